"""Models that follow a script, to test programs that use planloom. They prove wiring, not intelligence."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic_core import to_json

from planloom.core.messages import Reply, ToolCall
from planloom.models.protocol import MAX_CHARS_PER_TOKEN, Request

__all__ = ["FunctionModel", "ScriptedModel", "call"]

PIECE_CHARS = 24


def call(name: str, /, **arguments: Any) -> ToolCall:
    """A tool call, as a step's turn. A list of them is one turn with several calls."""
    return ToolCall(id="", name=name, arguments=json.dumps(arguments, ensure_ascii=False))


class FunctionModel:
    """Replies with what a function, plain or async, returns for each request.

    That may be text, a `call` or a list of them, a `Reply`, or anything else, which is sent as JSON. The
    request's `purpose`, `round`, `step_id` and `messages` say what is being asked.
    """

    vision = True

    def __init__(self, function: Callable[[Request], Any], *, name: str = "scripted") -> None:
        self.name = name
        self.requests: list[Request] = []
        self._function = function

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        self.requests.append(request)
        said: Any = self._function
        while callable(said) or inspect.isawaitable(said):
            said = said(request) if callable(said) else await said
        reply = _as_reply(said)
        # A stream is cut off at the output limit, so the rest of a long scripted reply comes at once.
        streamed = min(len(reply.text), (request.max_tokens or len(reply.text)) * MAX_CHARS_PER_TOKEN)
        for start in range(0, streamed, PIECE_CHARS):
            on_text(reply.text[start : start + PIECE_CHARS])
            if request.purpose != "route":  # a route that takes no time leaves none for a hedged turn
                await asyncio.sleep(0)
        return reply


class ScriptedModel(FunctionModel):
    """Plays a whole run. It keeps no place in its script, so it serves many runs, and resumed ones.

    `plan` is a list of steps, and `replans` those of later rounds. `steps` gives each step's turns by its
    id ("react" in `react` mode); the last turn repeats. Every verdict is `achieved` once no replan is left,
    unless `verdict` gives its fields. `replies` answers other purposes. Any reply may be a function of the
    request, or an exception to raise.
    """

    def __init__(
        self,
        plan: Any = ({"id": "step", "task": "Reach the goal."},),
        *,
        replans: Sequence[Any] = (),
        steps: Mapping[str, Any] | None = None,
        verdict: Any = None,
        answer: Any = "Done.",
        route: str = "dag",
        replies: Mapping[str, Any] | None = None,
        name: str = "scripted",
    ) -> None:
        super().__init__(self._reply, name=name)
        self._plans, self._steps, self._verdict, self._answer = [plan, *replans], steps or {}, verdict, answer
        self._replies = {
            "route": {"mode": route},
            "citations": {"sound": True},
            "reassignment": {"retry": True, "advice": "Try again."},
            **(replies or {}),
        }

    def _reply(self, request: Request) -> Any:
        if request.purpose in self._replies:
            return self._replies[request.purpose]
        if request.purpose == "plan":
            plan = self._plans[min(request.round, len(self._plans)) - 1]
            return {"steps": plan} if isinstance(plan, list | tuple) else plan
        if request.purpose == "verdict":
            achieved = request.round >= len(self._plans)
            usual = {
                "explanation": "As scripted.",
                "achieved": achieved,
                "confidence": 0.9 if achieved else 0.3,
            }
            verdict = {"achieved": self._verdict} if isinstance(self._verdict, bool) else self._verdict or {}
            return usual | dict(verdict) if isinstance(verdict, Mapping) else verdict
        if request.purpose == "turn":
            return self._turn(request, request.step_id or "")
        return self._answer if request.purpose == "answer" else "A summary."

    def _turn(self, request: Request, step_id: str) -> Any:
        usual = self._answer if step_id == "react" else f"Result of {step_id}."
        script = self._steps.get(step_id) or self._steps.get(step_id.partition("[")[0]) or usual
        turns = script if isinstance(script, list | tuple) else [script]
        return turns[min(sum(message.role == "assistant" for message in _own(request)), len(turns) - 1)]


def _own(request: Request) -> Sequence[Any]:
    """A step's own messages: those from its first tool call on, or else none but a conversation's history."""
    first = next((index for index, message in enumerate(request.messages) if message.tool_calls), None)
    if first is None and request.step_id == "react":
        return ()
    return request.messages[first or 0 :]


def _as_reply(said: Any) -> Reply:
    if isinstance(said, BaseException):
        raise said
    if isinstance(said, Reply):
        return said
    calls = said if isinstance(said, list | tuple) else [said]
    if calls and all(isinstance(each, ToolCall) for each in calls):
        return Reply(tool_calls=tuple(calls))
    return Reply(text=said if isinstance(said, str) else to_json(said).decode())
