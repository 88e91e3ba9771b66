"""Counts the values in a JSON text without parsing it, since a small text can expand to a huge object."""

from typing import NamedTuple

MAX_VALUES = 2_000_000
MAX_CONTAINERS = 600_000  # lists and objects
SLICE = 2**20
ALL_BUT_STRUCTURE = bytes(set(range(256)).difference(b'",[{'))


class JsonSize(NamedTuple):
    values: int
    containers: int

    @property
    def excess(self) -> str | None:
        if self.containers > MAX_CONTAINERS:
            return f"more than {MAX_CONTAINERS:,} lists and objects"
        return f"more than {MAX_VALUES:,} values" if self.values > MAX_VALUES else None


def json_size(data: bytes) -> JsonSize:
    """An empty list or object counts as two values."""
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, ALL_BUT_STRUCTURE)
    values, containers, in_string = 1, 0, 0
    for start in range(0, len(marks), SLICE):
        parts = marks[start : start + SLICE].replace(b'""', b"").split(b'"')
        outside = b"".join(parts[in_string::2])
        in_string ^= (len(parts) - 1) % 2
        values += len(outside)
        containers += len(outside) - outside.count(b",")
    return JsonSize(values, containers)
