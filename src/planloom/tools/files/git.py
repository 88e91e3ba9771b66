"""Recognizes the files under `.git`, so that a commit can be reviewed and undone."""

import re
import struct
from contextlib import suppress
from pathlib import Path

OBJECT = re.compile(r"\.git/objects/([0-9a-f]{2})/([0-9a-f]{38,62})")
LOGIN = re.compile(r"https?://([^/@\s]+)@|authorization: \w+ ([^\s\"]+)", re.IGNORECASE)


def logins(root: Path) -> list[str]:
    """The passwords and tokens in a repository's settings, which `git remote -v` would print."""
    try:
        config = (root / ".git/config").read_text(errors="replace")
    except OSError:
        return []
    found = (in_url or in_header for in_url, in_header in LOGIN.findall(config))
    return [each for each in found if ":" in each or len(each) >= 20]  # a shorter one is a user's name


def is_in_git(name: str) -> bool:
    return name.partition("/")[0] == ".git"


def is_index(name: str) -> bool:
    return name == ".git/index"


def is_ref(name: str) -> bool:
    return name == ".git/HEAD" or name.startswith(".git/refs/")


def is_staging(name: str, *, is_new: bool) -> bool:
    """What `git add` writes."""
    return is_index(name) or (is_new and bool(OBJECT.fullmatch(name)))


def staged(index: bytes) -> object:
    """An index's entries without their times, which git rewrites whenever it looks at the files."""
    with suppress(struct.error, ValueError):
        signature, version, count = struct.unpack_from(">4sII", index)
        if signature == b"DIRC" and version in (2, 3):
            entries, start = [], 12
            for _ in range(count):
                mode, sha, flags = struct.unpack_from(">24xI12x20sH", index, start)
                name = start + (64 if flags & 0x4000 else 62)
                end = index.index(b"\0", name)
                entries.append((mode, sha, flags, index[start + 62 : name], index[name:end]))
                start += (end - start + 8) // 8 * 8
            return entries
    return index


def restaged(before: bytes, after: bytes) -> list[str]:
    """The files whose entries differ between two indexes, as far as they can be read."""
    old, new = (set(found) if isinstance(found := staged(each), list) else set() for each in (before, after))
    return sorted({name.decode(errors="replace") for *_, name in old ^ new})
