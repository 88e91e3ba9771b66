"""The model checks of `planloom doctor`. Each returns a remark, or raises an error that names the fix."""

import hashlib
import struct
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from planloom.core.messages import ImageRef, Message, Reply, Usage
from planloom.errors import PlanloomError
from planloom.models.json_text import json_values
from planloom.models.limiter import Caller
from planloom.models.protocol import Listener, ModelError, Request, Schema
from planloom.models.retries import complete
from planloom.models.roles import Role
from planloom.models.structured import Unreadable, structured
from planloom.models.tokens import estimate_tokens

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = Schema("get_weather", "Gets today's weather in a city.", CITY)
MAX_PROMPT_TOKENS = 32_000  # a whole window of a million would cost dollars
CODE_WORD = "marzipan"
FILLER = "The ferry left the harbour early, and came back before the rain.\n"


class Skipped(Exception):
    pass


@dataclass
class Probe(Listener):
    """Asks one model, as a meter with no budget and a listener that counts."""

    role: Role
    usage: Usage = field(default_factory=Usage)
    pieces: int = 0
    called: list[Message] = field(default_factory=list)  # a transcript that ends in a tool call

    async def ask(self, request: Request) -> Reply:
        self.restart()
        reply = await complete(self.role, request, self, self, Caller(waits_out_outages=False))
        if not (reply.text.strip() or reply.tool_calls):
            limit = self.role.config.setting("max_output_tokens")
            raise PlanloomError(f"The output limit came before any text. Raise {limit}.")
        return reply

    async def reserve(self, request: Request) -> Request:
        return request

    def settle(self, sent: Request, usage: Usage, reply: Reply | None, error: str | None) -> None:
        self.usage += usage

    def text(self, piece: str) -> None:
        self.pieces += 1

    def restart(self) -> None:
        self.pieces = 0


def _asking(question: str, purpose: str = "doctor", **more: Any) -> Request:
    return Request([Message(role="user", content=question)], purpose, **more)


def _tools_advice(role: Role) -> str:
    if role.native_tools:
        return f"If its server mishandles tools, set {role.config.setting('native_tools')}=false."
    return f"Choose a stronger one with {role.config.setting('model')}."


def _has_city(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("city"), str)


async def plain_reply(probe: Probe) -> str:
    await probe.ask(_asking("Reply with one word: hello"))
    return ""


async def streaming(probe: Probe) -> str:
    await probe.ask(_asking("Count from one to forty, in words."))
    if probe.pieces < 2:
        config = probe.role.config
        raise PlanloomError(
            "The reply came in one piece, so a long one will look like a stall. Raise "
            f"{config.setting('stall_timeout')}, or point {config.setting('base_url')} past any proxy."
        )
    return f"{probe.pieces} pieces"


async def tool_call(probe: Probe) -> str:
    request = _asking("Use the get_weather tool for the city of Oslo, then tell me.", tools=[WEATHER])
    reply = await probe.ask(request)
    if not any(
        call.name == WEATHER.name and _has_city(next(json_values(call.arguments), None))
        for call in reply.tool_calls
    ):
        raise PlanloomError(f"The model did not call the tool as asked. {_tools_advice(probe.role)}")
    probe.called = [*request.messages, reply.as_message()]
    return "native" if probe.role.native_tools else "as JSON actions"


async def tool_result(probe: Probe) -> str:
    if not probe.called:
        raise Skipped("there was no call to answer")
    calls = probe.called[-1].tool_calls
    results = [Message(role="tool", content="It is 17 degrees.", tool_call_id=call.id) for call in calls]
    try:
        reply = await probe.ask(Request([*probe.called, *results], "doctor", tools=[WEATHER]))
    except ModelError as error:
        if error.ends_run:
            raise
        raise PlanloomError(f"{error} {_tools_advice(probe.role)}") from None
    if "17" not in reply.text and "seventeen" not in reply.text.lower():
        raise PlanloomError(f"The model did not use the tool's result. {_tools_advice(probe.role)}")
    return ""


async def structured_reply(probe: Probe) -> str:
    def parse(value: Any) -> Any:
        if not _has_city(value):
            raise ValueError("it needs the text field `city`")
        return value

    role, schema = probe.role, Schema("capital", "", CITY)
    request = _asking('Give the capital of Norway, as JSON with the field "city".', "reply", schema=schema)
    try:
        result = await structured(partial(complete, role, meter=probe), role, request, parse)
    except Unreadable as error:
        raise PlanloomError(f"{error} Choose a stronger one with {role.config.setting('model')}.") from None
    return {"native": "native", "json": "in JSON mode", "text": "from plain text"}[result.level]


async def image_input(probe: Probe) -> str:
    setting = probe.role.config.setting("vision")
    if not probe.role.vision:
        raise Skipped("the model takes no pictures")
    data = _two_colours(size := 128)
    image = ImageRef(sha256=hashlib.sha256(data).hexdigest(), media_type="image/png", width=size, height=size)
    question = Message(role="user", content="Name the two colours in this picture.", images=(image,))
    advice = f"Set {setting}=false, so that it is sent none."
    try:
        reply = await probe.ask(Request([question], "doctor", image_data={image.sha256: data}))
    except ModelError as error:
        if error.ends_run:
            raise
        raise PlanloomError(f"{error} {advice}") from None
    if not all(colour in reply.text.lower() for colour in ("green", "yellow")):
        raise PlanloomError(f"The model did not see the picture. {advice}")
    return ""


def _two_colours(size: int) -> bytes:
    """A square PNG, half green and half yellow. Pillow is not in the base install."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    row = b"\0" + bytes((0, 160, 0)) * (size // 2) + bytes((255, 255, 0)) * (size // 2)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(row * size)) + chunk(b"IEND", b"")


async def window(probe: Probe) -> str:
    role, believed = probe.role, probe.role.context_size
    setting = role.config.setting("context_size")
    size = min(role.budget * 9 // 10, MAX_PROMPT_TOKENS)
    filler = FILLER * (size // estimate_tokens(FILLER))
    question = f"The code word is {CODE_WORD}.\n{filler}What is the code word in the first line?"
    try:
        reply = await probe.ask(_asking(question))
    except ModelError as error:
        if error.ends_run or (error.kind == "overflow" and role.context_size >= believed):
            raise  # it names the fix
        if error.kind != "overflow":
            raise PlanloomError(f"{error} If the prompt was too long, lower {setting}.") from None
    if role.context_size < believed:
        raise PlanloomError(
            f"The server's window is not {believed:,} tokens. Set {setting}={role.context_size}."
        )
    if CODE_WORD not in reply.text.lower():
        raise PlanloomError(
            f"The model lost the start of a prompt of about {size:,} tokens, so its server may be cutting "
            f"prompts. Raise the server's window, or set {setting} to it."
        )
    return f"about {size:,} of {believed:,} tokens tried"


Check = Callable[[Probe], Awaitable[str]]
CHECKS: dict[str, Check] = {
    "plain reply": plain_reply,
    "streaming": streaming,
    "tool call": tool_call,
    "tool result": tool_result,
    "structured reply": structured_reply,
    "picture": image_input,
    "long prompt": window,
}
QUICK_CHECKS = (plain_reply, tool_call, structured_reply)
