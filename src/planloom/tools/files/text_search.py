"""Finds where plain text or a regular expression occurs in a line."""

from bisect import bisect_left

from pydantic_core import SchemaError, SchemaValidator, core_schema

from planloom.errors import ToolError
from planloom.tools.files.workspace import normalize


class PlainText:
    def __init__(self, text: str) -> None:
        self._wanted = normalize(text)

    def may_be_in(self, text: str) -> bool:
        return self._wanted in normalize(text)

    def find(self, line: str) -> int:
        return normalize(line).find(self._wanted)


class Regex:
    """Uses pydantic's engine, Rust's `regex`, which never backtracks: time is linear in the text."""

    def __init__(self, pattern: str) -> None:
        try:
            schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
            self._matches = SchemaValidator(schema).isinstance_python
        except SchemaError as error:
            raise ToolError(f"The regular expression is not valid: {str(error).splitlines()[-1]}") from None

    def may_be_in(self, text: str) -> bool:
        return True

    def find(self, line: str) -> int:
        """About where the first match ends, or -1. The engine only says whether there is one."""
        if not self._matches(line):
            return -1
        return bisect_left(range(len(line)), True, key=lambda end: self._matches(line[:end]))
