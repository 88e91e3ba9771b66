"""Makes a model call, with usage metering and retries."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Protocol
from urllib.parse import parse_qsl, urlsplit

from planloom.common.concurrency import off_the_clock
from planloom.common.settings import REDACTED
from planloom.core.messages import Message, Reply, Usage
from planloom.models.attempt import Attempt, Stalled
from planloom.models.failures import EmptyReply, OutputLimit, Overflow
from planloom.models.limiter import Caller, Queue, on_response
from planloom.models.protocol import Adjusted, Listener, ModelError, Request, Throttled, Unavailable
from planloom.models.providers import OLLAMA_ADVICE
from planloom.models.roles import Role
from planloom.models.tokens import request_tokens

FIRST_WAIT, MAX_BACKOFF = 0.5, 10.0
NOTICE_SECONDS = 5
PAUSED = "{model} is not taking requests. The run waits for it, for up to {seconds:g} s."
ANYONE = Caller()
MAX_WAIT = 120.0  # a server that has taken no request yet and asks for more gets no retry
MAX_ADJUSTMENTS = 8
ABOUT_OUTPUT = re.compile(r"completion|max_tokens|output|tokens per min")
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
    role: Role, request: Request, listener: Listener, meter: Meter, caller: Caller = ANYONE
) -> Reply:
    """What the listener hears after its last restart is exactly the reply's text."""
    _check_images(role, request)
    adjustments, backoff = 0, Backoff(role, caller)
    stall_timeout = role.stall_timeout
    while True:
        native_tools, limit = role.native_tools, role.max_output_tokens
        try:
            return await _once(role, request, listener, meter, stall_timeout, caller, backoff.tries > 1)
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
            wait = backoff.after(error)
            if isinstance(error, Stalled):
                stall_timeout *= 2  # a model that is only slow gets through in the end
        with off_the_clock():
            await asyncio.sleep(wait)


class Backoff:
    """Decides whether one call is tried again, and when.

    A call has a few retries for failures of its own. A rate limit or an outage spends none of them, but
    ends the run if it lasts for `outage_seconds`.
    """

    def __init__(self, role: Role, caller: Caller) -> None:
        self._role, self._caller = role, caller
        self.tries, self._spent = 1, 0
        self._accepted = role.endpoint.accepted  # at this call's last failure
        self._first_failure = self._outage_began = 0.0

    def after(self, error: ModelError) -> float:
        """The seconds before the next try. Raises the error, with advice, if there is to be none."""
        role, now = self._role, asyncio.get_running_loop().time()
        options, accepted = role.config.options, role.endpoint.accepted
        others_pass, self._accepted = accepted > self._accepted, accepted
        self._first_failure = self._first_failure or now
        self._outage_began = now if others_pass else self._outage_began or now
        by_server = isinstance(error, Unavailable) or error.kind == "unreachable"
        patient = by_server and accepted and options.max_retries and self._caller.waits_out_outages
        wait = error.retry_after or self._backoff(error)
        if patient and (isinstance(error, Throttled) or not others_pass):
            if now + wait - self._outage_began > options.outage_seconds:
                raise ModelError("unreachable", _explained(role, error, 0) + _outage_advice(role)) from None
            if now + wait - self._outage_began > NOTICE_SECONDS:
                self._caller.notify(PAUSED.format(model=role.model.name, seconds=options.outage_seconds))
            # One that is refused for ever while others pass, as for its size, has to end too.
            self._spent += now - self._first_failure > options.outage_seconds
        else:
            self._spent += 1 if wait <= MAX_WAIT else options.max_retries + 1
        if self._spent > self._allowed(error):
            error.args = (_explained(role, error, self.tries),)
            raise error
        self.tries += 1
        # After a 429 the limiter holds every request back, this one too.
        return 0 if patient and isinstance(error, Throttled) and wait <= MAX_WAIT else wait

    def _backoff(self, error: ModelError) -> float:
        first = FIRST_WAIT * (4 if isinstance(error, Throttled) else 1)
        return min(first * 2.0 ** min(self.tries - 1, 20), MAX_BACKOFF) * random.uniform(0.5, 1)

    def _allowed(self, error: ModelError) -> int:
        retries = self._role.config.options.max_retries
        if (
            error.kind == "unreachable"
        ):  # at first, most likely a wrong address or a server that is not started
            return retries if self._role.endpoint.accepted else 0
        if isinstance(error, Stalled):
            return min(retries, RETRIES_AFTER_STALL)
        return retries if error.kind == "transient" else 0


def _outage_advice(role: Role) -> str:
    seconds, setting = role.config.options.outage_seconds, role.config.setting("outage_seconds")
    return f" It did not come back within {seconds:g} s ({setting}). Resume the run when it has."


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
    # vLLM counts the output allowance against the window, and Groq against the minute's tokens,
    # so the prompt itself may well fit.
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


@asynccontextmanager
async def _paced(role: Role, request: Request, caller: Caller, again: bool) -> AsyncIterator[list[Usage]]:
    """Waits for the request's turn, and tells the limiter what became of it. Put its usage in the list."""
    endpoint, limiter, now = role.endpoint, role.endpoint.limiter.get(), asyncio.get_running_loop().time
    queue, limit = (
        Queue(caller.owner, caller.run_id, role.config.model, request.bulk),
        endpoint.rate_limits[role.config.model],
    )
    # The embedded model does one request at a time, and its own queue knows no owners.
    most = 1 if role.config.provider.adapter == "embedded" else role.config.options.max_requests
    accepted, usage = False, list[Usage]()

    def hear(status: int, headers: Mapping[str, str]) -> None:
        nonlocal accepted
        limit.read_headers(sent, headers, now())
        if accepted := status == 200:
            endpoint.accepted += 1
            reply_begun()
            if limit.has_headers:
                limiter.widen()
        limiter.dispatch()

    caches = role.config.needs_cache_points
    warm_up = endpoint.warm_ups.get().turn(queue.model, request) if caches else nullcontext(lambda: None)
    async with warm_up as reply_begun, endpoint.slot(most, caller.owner):
        sent = await limiter.acquire(queue, request_tokens(request), again=again)
        token, in_flight = on_response.set(hear), limiter.in_flight
        try:
            yield usage
            endpoint.accepted += not accepted
            limiter.observe(queue.model, now() - sent.time, usage[0], in_flight)
        except ModelError as error:
            endpoint.accepted -= accepted  # it failed in mid-stream, which says nothing good of the server
            wait = error.retry_after if (error.retry_after or 0) <= MAX_WAIT else None
            if isinstance(error, Throttled):
                limit.refuse(sent, now(), wait)
            limiter.pause(wait or 0)
            raise
        finally:
            on_response.reset(token)
            limiter.release(queue)


async def _once(
    role: Role,
    request: Request,
    listener: Listener,
    meter: Meter,
    stall_timeout: float,
    caller: Caller,
    again: bool,
) -> Reply:
    async with _paced(role, request, caller, again) as used:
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
        used.append(attempt.usage(interrupted=False))
    reply = reply.model_copy(update={"usage": used[0]})
    meter.settle(attempt.sent, reply.usage, reply, None)
    streamed = attempt.streamed
    if not reply.text.startswith(streamed):
        listener.restart()
        streamed = ""
    if rest := reply.text[len(streamed) :]:
        listener.text(rest)
    return reply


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
        else "It is more than your plan allows in a minute. Send less, or raise that limit."
        if "tokens per min" in str(error)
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
            text = text.replace(secret, REDACTED)
    return role.settings.redact(text)
