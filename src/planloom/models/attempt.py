"""One request to a model: watched for stalls and endless replies, tidied, and accounted for."""

import asyncio
import logging
import time

from planloom.core.messages import Reply, Usage
from planloom.errors import PlanloomError
from planloom.models.caching import caches_whole
from planloom.models.failures import EmptyReply, ModelBug
from planloom.models.json_actions import as_text, read_actions, read_leaked_calls, read_turn
from planloom.models.json_text import string_so_far
from planloom.models.protocol import MAX_CHARS_PER_TOKEN, Failure, Listener, ModelError, Request, report_spent
from planloom.models.roles import Role
from planloom.models.tokens import estimate_tokens, request_tokens
from planloom.models.tool_calls import wire_names, with_names, with_our_calls

logger = logging.getLogger("planloom")


class Stalled(ModelError):
    def __init__(self, seconds: float, setting: str) -> None:
        super().__init__("transient", f"The model was silent for {seconds:g} s ({setting} sets the limit).")


class _Overran(Exception):
    """Stops a model that writes on past its limit."""


class Attempt:
    def __init__(self, role: Role, request: Request, listener: Listener, stall_timeout: float) -> None:
        self._role, self._request, self._listener = role, request, listener
        self._stall_timeout = stall_timeout
        has_tools = request.tools or any(message.tool_calls for message in request.messages)
        self.in_text = bool(has_tools) and not role.native_tools  # JSON actions
        self._names = {} if self.in_text else wire_names(request)
        self._constrained = bool(request.tools) and role.constrains_turns
        self._answer = ""  # what has been streamed of a constrained turn's answer
        self.sent = (
            as_text(request, constrained=self._constrained)
            if self.in_text
            else with_names(request, self._names)
        )
        self._pieces: list[str] = []
        self._room = (request.max_tokens or role.max_output_tokens) * MAX_CHARS_PER_TOKEN
        self._overran = False
        self._deadline = asyncio.timeout(None)
        self._last_activity = time.monotonic()
        self._listener_error: Exception | None = None
        self._reply: Reply | None = None
        self._spent = Usage(), 0  # see `report_spent`

    async def run(self) -> Reply:
        request, names, sent = self._request, self._names, self.sent
        reply = self._reply = await self._watched(sent)
        await self._role.price.load()
        if request.tools and reply.finish != "refusal":
            read = read_turn if self._constrained else read_actions
            reply = read(reply, request) if self.in_text else read_leaked_calls(reply, sent)
        reply = with_our_calls(reply, names)
        if reply.finish == "refusal":
            raise ModelError("refusal", f"The model declined to answer. {reply.text[:300]}".strip())
        if reply.finish == "stop" and not reply.tool_calls and not reply.text.strip():
            raise EmptyReply
        self._warn_if_truncated(sent, reply.usage.input_tokens)
        return reply

    @property
    def streamed(self) -> str:
        """What the listener has been told."""
        return self._answer if self.in_text else "".join(self._pieces)

    def usage(self, *, interrupted: bool) -> Usage:
        """As reported, or else estimated. A request that was turned away counts as a call and no more."""
        reply, (stated, chars), price = self._reply, self._spent, self._role.price
        if reply and reply.usage.input_tokens:
            # A model may know its own cost better, as with the price of writing to a cache.
            return reply.usage.model_copy(
                update={"calls": 1, "cost": reply.usage.cost or price.cost(reply.usage)}
            )
        if not (reply or self._pieces or interrupted or chars or stated.input_tokens):
            return Usage(calls=1, cost=price.cost(Usage()))
        texts = [reply.text, *(call.arguments for call in reply.tool_calls)] if reply else self._pieces
        written = max(estimate_tokens("".join(texts)), chars // 4, stated.output_tokens)
        read = stated.input_tokens or request_tokens(self._request)
        usage = Usage(calls=1, input_tokens=read, output_tokens=written, cached_tokens=stated.cached_tokens)
        writes = self._role.config.needs_cache_points and caches_whole(self._request)
        cost = (reply and reply.usage.cost) or stated.cost or price.cost(usage, read if writes else 0)
        return usage.model_copy(update={"cost": cost})

    def _on_spent(self, stated: Usage, chars: int) -> None:
        self._spent = stated, chars

    def _on_text(self, piece: str) -> None:
        self._last_activity = time.monotonic()
        if not piece:
            return
        if self._room < 0:
            if not (self._overran or self._deadline.expired()):
                self._deadline.reschedule(0)  # for a model that swallows the exception
            self._overran = True
            raise _Overran
        self._room -= len(piece)
        self._pieces.append(piece)
        if self._constrained:
            piece = (string_so_far("".join(self._pieces), "answer") or "")[len(self._answer) :]
            self._answer += piece
        if piece and (self._constrained or not self.in_text):
            try:
                self._listener.text(piece)
            except Exception as error:
                self._listener_error = error
                raise

    async def _watched(self, request: Request) -> Reply:
        self._timer = asyncio.get_running_loop().call_later(self._stall_timeout, self._watch)
        token = report_spent.set(self._on_spent)
        try:
            async with self._deadline:
                reply = await self._role.model.complete(request, self._on_text)
        except Exception as error:
            if self._listener_error:  # not the model's failure, whatever the adapter made of it
                raise self._listener_error from None
            if not self._overran:
                failure = self._failure(error)
                raise failure from (error.__cause__ if failure is error else error)
        finally:
            self._timer.cancel()
            report_spent.reset(token)
        return Reply(text="".join(self._pieces), finish="length") if self._overran else reply

    def _failure(self, error: Exception) -> Exception:
        if self._deadline.expired():
            return Stalled(self._stall_timeout, self._role.config.setting("stall_timeout"))
        if isinstance(error, PlanloomError):
            return error
        logger.debug("The model %s raised an exception.", self._role.config.model, exc_info=error)
        message = f"The model raised {type(error).__name__}: {error}"
        if isinstance(error, OSError | NotImplementedError):
            return ModelError("transient" if isinstance(error, OSError) else "invalid", message)
        # A step fails by itself. Outside one, a model that has never answered would fail every later call.
        kind: Failure = "invalid" if self._request.step_id or self._role.endpoint.accepted else "setup"
        return ModelBug(kind, message)

    def _watch(self) -> None:
        """Looks again when the timeout may have passed: cheaper than a new deadline for every chunk."""
        loop = asyncio.get_running_loop()
        if (left := self._last_activity + self._stall_timeout - time.monotonic()) > 0:
            self._timer = loop.call_later(left, self._watch)
        elif not self._deadline.expired():
            self._deadline.reschedule(loop.time())

    def _warn_if_truncated(self, request: Request, counted: int) -> None:
        """Some servers drop the start of a prompt that passes their window, and say nothing."""
        role = self._role
        if counted < 1000 or "long_prompts" in role.unsupported or not role.config.base_url:
            return
        if not request.images and counted < (estimate := request_tokens(request)) * 0.4:
            role.unsupported.add("long_prompts")
            logger.warning(
                f"{role.config.model} read only {counted} tokens of a prompt of about {estimate}, so its "
                "server may be cutting prompts. Raise the server's window (for Ollama, OLLAMA_CONTEXT_LENGTH "
                f"or num_ctx in a Modelfile), and set {role.config.setting('context_size')} to match."
            )
