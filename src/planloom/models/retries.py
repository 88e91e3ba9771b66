"""Makes a model call, with usage metering and retries."""

import asyncio
import random
import re
from dataclasses import replace
from typing import Protocol
from urllib.parse import parse_qsl, urlsplit

from planloom.core.messages import Message, Reply, Usage
from planloom.models.attempt import Attempt, Stalled
from planloom.models.failures import EmptyReply, OutputLimit, Overflow
from planloom.models.protocol import Adjusted, Listener, ModelError, Request, Throttled
from planloom.models.providers import OLLAMA_ADVICE
from planloom.models.roles import Role
from planloom.models.tokens import request_tokens

FIRST_WAIT, MAX_BACKOFF = 0.5, 30.0
MAX_WAIT = 120.0  # a server that asks for more gets no retry
MAX_ADJUSTMENTS = 8
ABOUT_OUTPUT = re.compile(r"completion|max_tokens|output")
RETRIES_AFTER_STALL = 2  # each waits twice as long as the last
MIN_WINDOW = 2000  # a smaller one is not worked out from a server's error, which is then surely wrong
CONTINUE = Message(
    role="user", content="Your reply was empty. Go on: call another tool, or write your result."
)


class Meter(Protocol):
    """Every attempt is reserved, and then settled exactly once, even if it is cancelled."""

    async def reserve(self, request: Request) -> Request:
        """May lower `max_tokens`. Raises `BudgetSpent`."""

    def settle(self, sent: Request, usage: Usage, reply: Reply | None, error: str | None) -> None: ...


async def complete(
    role: Role, request: Request, listener: Listener, meter: Meter, owner: str | None = None
) -> Reply:
    """What the listener hears after its last restart is exactly the reply's text."""
    _check_images(role, request)
    retries = adjustments = 0
    stall_timeout = role.stall_timeout
    while True:
        native_tools, limit = role.native_tools, role.max_output_tokens
        try:
            return await _once(role, request, listener, meter, stall_timeout, owner)
        except ModelError as error:
            adjusted = isinstance(error, Adjusted) or _learn_limits(role, request, error, limit)
            if error.kind == "unsupported" and request.tools and native_tools:
                _do_without_tools(role, error)
                adjusted = True
            elif error.kind == "vision":
                role.unsupported.add("vision")
            elif isinstance(error, EmptyReply) and request.messages[-1].role == "tool":
                # The model takes its turn to be over, and would again if it were asked the same.
                request, adjusted = replace(request, messages=[*request.messages, CONTINUE]), True
            if adjusted and adjustments < MAX_ADJUSTMENTS:
                adjustments += 1
                continue
            wait = _wait(role, error, retries)
            if wait is None:
                error.args = (_explained(role, error, retries + 1),)
                raise
            if isinstance(error, Stalled):
                stall_timeout *= 2  # a model that is only slow gets through in the end
            if isinstance(error, Throttled) or error.retry_after:
                role.endpoint.cool_down(wait)
                wait = 0
        retries += 1
        await asyncio.sleep(wait)


def _check_images(role: Role, request: Request) -> None:
    if request.images and not role.vision:
        setting = role.config.setting("vision")
        cause = f" ({setting} is false)" if role.config.options.vision is False else ""
        error = ModelError("vision", f"The model takes no pictures{cause}.")
        raise ModelError("vision", _explained(role, error, 0))
    if missing := [image.sha256 for image in request.images if image.sha256 not in request.image_data]:
        raise ModelError("invalid", f"The picture {missing[0][:12]} came without its bytes.")


def _learn_limits(role: Role, request: Request, error: ModelError, output: int) -> bool:
    """Adopts a limit that the error names. True if the request, with less `output`, will now fit."""
    if isinstance(error, OutputLimit):
        role.limits.output = error.limit
        return error.limit < output
    if not isinstance(error, Overflow):
        return False
    if error.excess and (window := request_tokens(request) - error.excess) >= MIN_WINDOW:
        error.window = error.window or window
    role.limits.window = error.window or role.limits.window
    # vLLM counts the output allowance against the window, so the prompt itself may well fit.
    lowered = role.max_output_tokens < output and ABOUT_OUTPUT.search(str(error))
    return bool(lowered) and request_tokens(request) <= role.budget


def _do_without_tools(role: Role, error: ModelError) -> None:
    config = role.config
    role.unsupported.add("tools")
    advice = f"{config.setting('native_tools')}=false skips the attempt."
    if config.provider.responses and "responses" in str(error):
        advice = f"For native tools, use the model {config.provider.responses}:{config.model}."
    notice = f"{role.model.name} refused native tools, so it calls them by JSON in its text. {error} {advice}"
    role.endpoint.notify_once(f"tools:{config.model}", notice)


async def _once(
    role: Role, request: Request, listener: Listener, meter: Meter, stall_timeout: float, owner: str | None
) -> Reply:
    # The embedded model does one request at a time, and its own queue knows no owners.
    one = 1 if owner and role.config.provider.adapter == "embedded" else None
    async with role.endpoint.slot(one or role.config.options.max_requests, owner):
        await role.endpoint.cooled()
        limit = role.max_output_tokens
        request = await meter.reserve(replace(request, max_tokens=min(request.max_tokens or limit, limit)))
        attempt = Attempt(role, request, listener, stall_timeout)
        try:
            reply = await attempt.run()
        except BaseException as error:
            cancelled = isinstance(error, asyncio.CancelledError)
            if isinstance(error, ModelError):
                error.args = (_without_keys(role, str(error)),)
            usage = attempt.usage(interrupted=cancelled or isinstance(error, Stalled))
            meter.settle(attempt.sent, usage, None, "cancelled" if cancelled else str(error))
            if attempt.streamed and isinstance(error, ModelError):
                listener.restart()
            raise
    role.endpoint.answered = True
    reply = reply.model_copy(update={"usage": attempt.usage(interrupted=False)})
    meter.settle(attempt.sent, reply.usage, reply, None)
    streamed = attempt.streamed
    if not reply.text.startswith(streamed):
        listener.restart()
        streamed = ""
    if rest := reply.text[len(streamed) :]:
        listener.text(rest)
    return reply


def _wait(role: Role, error: ModelError, retries: int) -> float | None:
    """The seconds before the next try, or None if there is to be none."""
    allowed = role.config.options.max_retries
    if error.kind == "unreachable" and not role.endpoint.answered:
        allowed = 0  # most likely a wrong address or a server that was never started
    if isinstance(error, Stalled):
        allowed = min(allowed, RETRIES_AFTER_STALL)
    if error.kind not in ("transient", "unreachable") or retries >= allowed:
        return None
    if error.retry_after:
        return error.retry_after if error.retry_after <= MAX_WAIT else None
    first = FIRST_WAIT * (4 if isinstance(error, Throttled) and error.retry_after is None else 1)
    return min(first * 2.0**retries, MAX_BACKOFF) * random.uniform(0.5, 1)


def _explained(role: Role, error: ModelError, tries: int) -> str:
    config = role.config
    model, url = config.setting("model"), config.setting("base_url")
    advice = {
        "auth": f"Check {config.setting('api_key')}.",
        "billing": "Add credit, wait for the quota, or choose another model.",
        "setup": f"Check {model} and {url}." if config.base_url else "",
        "unreachable": f"Check that the server is running, and that {url} is right.",
        "overflow": OLLAMA_ADVICE
        if config.provider.truncates
        else f"Set {config.setting('context_size')} to the model's real window.",
        "vision": f"Choose one that does with {model}.",
        "transient": f"Gave up after {tries} tries." if tries > 1 else "",
    }.get(error.kind, "")
    if error.retry_after and error.retry_after > MAX_WAIT:
        advice = f"It asks for a wait of {error.retry_after:.0f} s, so try again later."
    location = f" at {config.address}" if config.address else ""
    return f"{role.model.name}{location}: {error} {advice}".strip()


def _without_keys(role: Role, text: str) -> str:
    """Servers quote keys back in their errors."""
    config = role.config
    url = urlsplit(config.base_url or "")
    headers = (word for value in config.options.extra_headers.values() for word in value.split())
    in_query = (value for _, value in parse_qsl(url.query))
    for secret in (config.api_key, url.password, *headers, *in_query):
        if secret and len(secret) >= 8:
            text = text.replace(secret, "[redacted]")
    return role.settings.redact(text)
