"""`direct` mode: one model call, with no tools."""

from planloom.agent.images import with_images
from planloom.agent.prompting import prompt
from planloom.agent.session import Session, fixed_request
from planloom.core import phases
from planloom.core.events import Event
from planloom.core.state import Mode, RunState
from planloom.core.work import Work
from planloom.models.protocol import Request
from planloom.stages.answer import CUT_OFF, AnswerStream, deliver, typed_answer
from planloom.stages.context import about
from planloom.stages.history import history


async def answer(session: Session, work: Work) -> None:
    round_ = session.state.rounds[work.round - 1]
    system, user = prompt("modes/direct/direct.md", **about(session, round_))
    plain = fixed_request(Request([system, *await history(session), user], "answer"))

    def build(room: int) -> Request:
        return with_images(plain, room, (), session.state.options.attachments, session.notify_once)

    if session.state.options.output_schema:
        return await deliver(session, round_, await typed_answer(session, work, build))
    role = session.resources.roles["smart"]
    reply = await session.text(role, work, "answer", build, AnswerStream(session, bool))
    return await deliver(session, round_, reply.text, CUT_OFF if reply.finish == "length" else None)


class Direct(Mode):
    name = "direct"
    first_phase = "answering"
    work = {"answer": answer}

    def decide(self, state: RunState) -> list[Event]:
        return phases.answer(state, state.rounds[-1])
