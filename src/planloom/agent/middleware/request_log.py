"""Model middleware that logs every attempt with its request, and the reader for those requests."""

import hashlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from planloom.agent.session import ModelCallContext, NextModel
from planloom.core.events import ModelCall, Notice
from planloom.core.messages import Message, Reply, Usage
from planloom.models.protocol import Request
from planloom.store.content import REQUEST_MARK

SHARED_CHARS = 4096  # a longer part is stored by itself, since other requests may hold it too
SECTION = re.compile(r"(?<=</step>\n)|(?<=</document>\n)|(?<=</evidence>\n)|(?<=</history>\n)")
DETAILS = ("purpose", "schema", "json_mode", "max_tokens", "round", "step_id")


async def log_attempts(call: ModelCallContext, inner: NextModel) -> Reply:
    call.meter = AttemptLog(call)
    try:
        return await inner()
    finally:
        del call.meter  # a reference cycle would keep the request until the next garbage collection


class AttemptLog:
    """A meter that records a `model_call` event for each attempt."""

    def __init__(self, call: ModelCallContext, *, reused: bool = False) -> None:
        self._call, self._reused, self._began = call, reused, time.monotonic()
        self.fingerprint = _fingerprint(call)

    async def reserve(self, request: Request) -> Request:
        for notice in self._call.role.endpoint.take_notices():
            self._call.session.record(Notice(message=notice))
        self._began = time.monotonic()
        return request

    def settle(self, sent: Request, usage: Usage, reply: Reply | None, error: str | None) -> None:
        call, role, work = self._call, self._call.role, self._call.work
        requests = call.session.instance(RequestWriter)
        call.record(
            ModelCall(
                purpose=sent.purpose,
                key=call.key,
                role=role.name,
                model=role.model.name,
                provider=role.config.provider.name,
                usage=usage,
                seconds=round(time.monotonic() - self._began, 4),
                reply=reply,
                error=error,
                request=requests.write(call.key, sent, call.session.journal.put_content),
                fingerprint=self.fingerprint,
                reused=self._reused,
                round=work.round,
                step_id=work.step_id or None,
                version=work.version,
            )
        )
        if reply and not reply.tool_calls:
            requests.forget(call.key)


def _fingerprint(call: ModelCallContext) -> str:
    """A hash of the request. For an agent's turn, it is that of the first messages and that of the rest."""
    role, request, options = call.role, call.request, call.role.config.options
    model = role.model.name, options.temperature, options.reasoning_effort, options.extra_body
    first, rest = request.messages[:2], request.messages[2:]
    parts = first, (model, rest, request.tools, request.schema, request.json_mode)
    hashes = (hashlib.sha256(to_json(part, fallback=str)).hexdigest()[:24] for part in parts)
    return (":" if request.purpose == "turn" else "").join(hashes)


class RequestWriter:
    """Stores a request as its difference from the last one of the same key, so the log grows linearly."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, Request]] = {}

    def write(self, key: str, request: Request, put: Callable[[bytes], str]) -> str:
        def store(value: object) -> str:
            return put(REQUEST_MARK + to_json(value, fallback=str))

        def part(text: str) -> Any:
            return text if len(text) < SHARED_CHARS else {"sha256": store(text)}

        def parts(text: str) -> list[Any]:
            return [text] if len(text) < SHARED_CHARS else list(map(part, SECTION.split(text)))

        base, before = self._last.get(key, (None, Request([])))
        pairs = zip(before.messages, request.messages, strict=False)
        shared = next((n for n, (a, b) in enumerate(pairs) if a is not b and a != b), None)
        shared = min(len(before.messages), len(request.messages)) if shared is None else shared
        stored = {name: getattr(request, name) for name in DETAILS} | {
            "version": 1,
            "base": base,
            "shared": shared,
            "messages": [dict(each) | {"content": parts(each.content)} for each in request.messages[shared:]],
            "tools": None
            if base and before.tools == request.tools
            else part(to_json(request.tools).decode()),
        }
        sha256 = store(stored)
        self._last[key] = sha256, request
        return sha256

    def forget(self, key: str) -> None:
        self._last.pop(key, None)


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
