"""A run's requests to models, read back from its log."""

from dataclasses import dataclass, fields
from functools import partial

from planloom.agent.middleware.request_log import RequestReader
from planloom.core.events import ModelCall
from planloom.core.messages import Reply
from planloom.models.protocol import Request
from planloom.store import Log


@dataclass(frozen=True, slots=True)
class RecordedRequest(Request):
    """It has no messages if an earlier release made it, or an earlier turn that it quoted was deleted."""

    model: str = ""
    reply: Reply | None = None
    error: str | None = None
    reused: bool = False  # the reply is an earlier run's, so the request was not sent this time


async def read_requests(log: Log, run_id: str, step_id: str | None = None) -> list[RecordedRequest]:
    reader, found = RequestReader(partial(log.content, run_id)), []
    for call in await log.read(run_id):
        if isinstance(call, ModelCall) and step_id in (None, call.step_id):
            request = await reader.read(call.request) if call.request else None
            request = request or Request([], call.purpose, round=call.round, step_id=call.step_id)
            sent = {field.name: getattr(request, field.name) for field in fields(Request)}
            found.append(
                RecordedRequest(
                    **sent, model=call.model, reply=call.reply, error=call.error, reused=call.reused
                )
            )
    return found
