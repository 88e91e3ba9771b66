"""Each request as its model got it, stored so that a run's log grows only with what is new in it."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import date
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from planloom.core.messages import Message
from planloom.models.protocol import Request
from planloom.models.roles import Role
from planloom.store.content import REQUEST_MARK

SHARED_CHARS = 4096  # a longer part is stored by itself, since other requests may hold it too
SECTION = re.compile(r"(?<=</step>\n)|(?<=</document>\n)|(?<=</evidence>\n)|(?<=</history>\n)")
NOW = re.compile(r"\nNow: [^\n]*\Z")
DETAILS = ("purpose", "schema", "json_mode", "max_tokens", "round", "step_id")


def fingerprint(role: Role, request: Request, today: date) -> str:
    """The same for two requests only if they differ in nothing but the clock."""
    messages = list(request.messages)
    for index, message in enumerate(messages):
        if message.role in ("system", "user"):
            before, _, after = NOW.sub("", message.content).rpartition(f"Today: {today}")
            messages[index] = message.model_copy(update={"content": before + after})
    options = role.config.options
    model = role.model.name, options.temperature, options.reasoning_effort, options.extra_body
    asked = model, messages, request.tools, request.schema, request.json_mode
    return hashlib.sha256(to_json(asked, fallback=str)).hexdigest()[:32]


class RequestWriter:
    """A request is stored as its difference from the one before it under the same key."""

    def __init__(self, put: Callable[[bytes], str]) -> None:
        self._put = put
        self._last: dict[str, tuple[str, Request]] = {}

    def write(self, key: str, request: Request) -> str:
        base, before = self._last.get(key, (None, Request([])))
        pairs = zip(before.messages, request.messages, strict=False)
        shared = next((n for n, (a, b) in enumerate(pairs) if a != b), None)
        shared = min(len(before.messages), len(request.messages)) if shared is None else shared
        stored = {name: getattr(request, name) for name in DETAILS} | {
            "version": 1,
            "base": base,
            "shared": shared,
            "messages": [
                dict(each) | {"content": self._parts(each.content)} for each in request.messages[shared:]
            ],
            "tools": None
            if base and before.tools == request.tools
            else self._part(to_json(request.tools).decode()),
        }
        sha256 = self._store(stored)
        self._last[key] = sha256, request
        return sha256

    def forget(self, key: str) -> None:
        self._last.pop(key, None)

    def _parts(self, text: str) -> list[Any]:
        return [text] if len(text) < SHARED_CHARS else list(map(self._part, SECTION.split(text)))

    def _part(self, text: str) -> Any:
        return text if len(text) < SHARED_CHARS else {"sha256": self._store(text)}

    def _store(self, value: object) -> str:
        return self._put(REQUEST_MARK + to_json(value, fallback=str))


class RequestReader:
    def __init__(self, get: Callable[[str], Awaitable[bytes | None]]) -> None:
        self._get, self._adapter = get, TypeAdapter(Request)
        self._read: dict[str, Request] = {}

    async def read(self, sha256: str) -> Request | None:
        """None if it was deleted with an earlier turn of its conversation. Read them in the log's order."""
        if (stored := await self._load(sha256)) is None:
            return None
        base = stored["base"] and (self._read.get(stored["base"]) or await self.read(stored["base"]))
        messages = list(base.messages[: stored["shared"]]) if base else []
        for each in stored["messages"]:
            content = "".join([await self._text(part) for part in each["content"]])
            messages.append(Message.model_validate(each | {"content": content}))
        tools = [] if stored["tools"] is None else json.loads(await self._text(stored["tools"]))
        request = self._adapter.validate_python({**stored, "messages": [], "tools": tools})
        tools = base.tools if base and stored["tools"] is None else request.tools
        self._read[sha256] = replace(request, messages=messages, tools=tools)
        return self._read[sha256]

    async def _text(self, part: Any) -> str:
        return part if isinstance(part, str) else str(await self._load(part["sha256"]))

    async def _load(self, sha256: str) -> Any:
        data = await self._get(sha256)
        return None if data is None else json.loads(data.removeprefix(REQUEST_MARK))
