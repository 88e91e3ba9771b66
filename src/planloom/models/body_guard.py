"""Watches a response's raw bytes: keep-alives reset the stall timer, and an endless body is cut off."""

import time
from collections.abc import Callable

from planloom.models.protocol import ModelError

MAX_ERROR_BYTES = 65_536  # the rest of an error's body is not read
MAX_LINE_BYTES = 8_000_000
BYTES_PER_TOKEN = 2000  # each token may come in an event of its own, of a few hundred bytes
MAX_QUEUED_SECONDS = 1800  # a step's limit comes sooner, but a planner's call has no other


class BodyGuard:
    def __init__(self, max_tokens: int | None, on_text: Callable[[str], None]) -> None:
        self._limit = MAX_LINE_BYTES + BYTES_PER_TOKEN * (max_tokens or 0)
        self._on_text = on_text
        self._size = self._line = 0
        self._queued_until = time.monotonic() + MAX_QUEUED_SECONDS

    def check(self, data: bytes) -> None:
        self._size += len(data)
        newline = data.rfind(b"\n")
        self._line = len(data) - newline if newline >= 0 else self._line + len(data)
        if self._size > self._limit or self._line > MAX_LINE_BYTES:
            raise ModelError("transient", f"The reply had not ended after {self._size // 10**6} MB.")
        keeps_alive = data.startswith((b":", b"\n", b"\r\n", b"event: ping"))
        if keeps_alive and time.monotonic() < self._queued_until:
            self._on_text("")
