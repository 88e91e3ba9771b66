"""A server's calls under way, with their progress and their questions to the user.

A tool that asks the user stops, and begins again from its top with the reply. The server may have acted
before it asked, so its call is held meanwhile and then continued. It is never simply sent again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

import mcp_types as types
from pydantic import BaseModel

from planloom.errors import ToolError
from planloom.tools.base import AwaitsReply, OutcomeUnknown, ToolContext
from planloom.tools.mcp.config import ResolvedConfig
from planloom.tools.mcp.connection import Connection, Refused
from planloom.tools.mcp.elicitation import elicit
from planloom.tools.mcp.login import Login

MAX_ROUNDS = 10
HOLD_SECONDS = 86_400
PROGRESS_SECONDS = 5  # between two reports in the log
CANCEL = types.ElicitResult(action="cancel")
Send = Callable[..., Awaitable[Any]]  # takes a client, and the SDK's keywords for a request

_current: ContextVar["Call | None"] = ContextVar("mcp_call", default=None)


class Question(BaseModel):
    asker: str
    request: types.ElicitRequestParams


class Checkpoint(BaseModel):
    """From protocol 2026-07-28 a server's question ends its request, so another process can continue."""

    earlier: list[Question]
    waiting: types.InputRequiredResult


class Call:
    def __init__(self, run_id: str, checkpoint: Checkpoint | None) -> None:
        self.run_id, self.checkpoint = run_id, checkpoint
        self.questions = list(checkpoint.earlier) if checkpoint else []
        self.replies: dict[int, asyncio.Future[types.ElicitResult]] = {}  # awaited ones, by position
        self.changed = asyncio.Event()
        self.progress = ""
        self.notes: list[str] = []
        self.task: asyncio.Task[Any]

    async def ask(self, question: Question) -> types.ElicitResult:
        position = len(self.questions)
        self.questions.append(question)
        self.replies[position] = asyncio.get_running_loop().create_future()
        self.changed.set()
        try:
            return await self.replies[position]
        finally:
            del self.replies[position]

    async def report(self, progress: float, total: float | None, message: str | None) -> None:
        self.progress = f"{progress:g}{f' of {total:g}' if total else ''} {(message or '')[:200]}".strip()
        self.changed.set()


class Calls:
    def __init__(self, name: str, config: ResolvedConfig, login: Login, timeout: float) -> None:
        self.connection = Connection(name, config, login, timeout, self._on_request)
        self._server, self._store = f"The MCP server '{name}'", login.store
        self._running: list[Call] = []
        self._held: dict[str, Call] = {}  # by the id of the open question

    async def run(self, what: str, send: Send, context: ToolContext, *, repeatable: bool) -> tuple[Any, str]:
        """The result, and a note for the model about questions that got no reply."""
        start = partial(self._start, what, send, context.run_id, repeatable)
        if asked := context._stopped_at:
            call = self._held.pop(asked, None)
            if not call and (saved := await self._store.note(f"call {asked}")):
                call = start(Checkpoint.model_validate_json(saved))
            try:
                if call:
                    return await self._follow(what, call, context)
            except Refused:
                if not (call and call.checkpoint):  # or else the server has forgotten its question
                    raise
            if not repeatable:
                raise OutcomeUnknown(f"{self._server} no longer waits for the reply to its question.")
        return await self._follow(what, start(None), context)

    async def aclose(self) -> None:
        for call in self._running:
            call.task.cancel()
        await self.connection.aclose()

    def _start(self, what: str, send: Send, run_id: str, repeat: bool, checkpoint: Checkpoint | None) -> Call:
        def forget(task: asyncio.Task[Any]) -> None:
            self._running.remove(call)
            call.changed.set()
            if not task.cancelled():
                task.exception()  # a held call may never be looked at again

        call = Call(run_id, checkpoint)
        call.task = asyncio.create_task(self._exchange(what, send, call, repeat))
        self._running.append(call)
        call.task.add_done_callback(forget)
        return call

    async def _exchange(self, what: str, send: Send, call: Call, repeatable: bool) -> Any:
        _current.set(call)
        for number in range(MAX_ROUNDS):
            more: dict[str, Any] = {}
            if call.checkpoint:
                waiting, responses = call.checkpoint.waiting, {}
                for key, request in (waiting.input_requests or {}).items():
                    if not isinstance(request, types.ElicitRequest):
                        raise ToolError(f"{self._server} asked for {request.method}, which planloom lacks.")
                    responses[key] = await call.ask(Question(asker=self._server, request=request.params))
                if not responses:
                    await asyncio.sleep(0.05 * number)  # the server only wants to be asked again
                more = {"input_responses": responses or None, "request_state": waiting.request_state}
            once = partial(send, progress_callback=call.report, allow_input_required=True, **more)
            result = await self.connection.request(what, once, repeatable=repeatable)
            if not isinstance(result, types.InputRequiredResult):
                return result
            if call.notes:
                break
            call.checkpoint = Checkpoint(earlier=list(call.questions), waiting=result)
        problem = f"{self._server} kept asking for input, and never finished {what}."
        raise ToolError(" ".join([problem, *call.notes]))

    async def _follow(self, what: str, call: Call, context: ToolContext) -> tuple[Any, str]:
        """Earlier questions are asked again, since the log knows their replies by their order."""
        position, reported = 0, -float("inf")
        try:
            while True:
                call.changed.clear()
                if call.progress and time.monotonic() - reported > PROGRESS_SECONDS:
                    context._notify(f"{self._server} reports on {what}: {call.progress}")
                    call.progress, reported = "", time.monotonic()
                if position < len(call.questions):
                    await self._answer(call, position, context)
                    position += 1
                elif call.task.done():
                    return call.task.result(), "\n".join(call.notes)
                else:
                    await call.changed.wait()
        except AwaitsReply as question:
            await self._hold(question.args[0], call)
            raise
        except BaseException:
            call.task.cancel()
            raise

    async def _answer(self, call: Call, position: int, context: ToolContext) -> None:
        question, problem = call.questions[position], ""
        try:
            result = await elicit(question.asker, question.request, context)
        except ToolError:
            result, problem = CANCEL, "the user gave no usable reply"
        reply = call.replies.get(position)
        if reply and not reply.done():
            reply.set_result(result)
            if problem:
                call.notes.append(f"[The server asked “{question.request.message}”, and {problem}.]")

    async def _hold(self, asked: str, call: Call) -> None:
        def expire() -> None:
            if self._held.get(asked) is call:
                self._held.pop(asked).task.cancel()

        self._held[asked] = call
        asyncio.get_running_loop().call_later(HOLD_SECONDS, expire)
        if call.checkpoint:
            await self._store.keep_note(f"call {asked}", call.checkpoint.model_dump_json(by_alias=True))

    async def _on_request(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        """Before 2026-07-28 a question names no call. Over HTTP it comes on its call's own stream."""
        own = [call for call in self._running if call is _current.get()]
        calls = own or [call for call in self._running if not call.replies]
        if len({call.run_id for call in calls}) != 1:  # it could be shown to another user
            for call in calls:
                call.notes.append("[The server asked a question while other runs used it. It was cancelled.]")
            return CANCEL
        asker = self._server + f", in one of {len(calls)} calls under way," * (len(calls) > 1)
        return await calls[0].ask(Question(asker=asker, request=params))
