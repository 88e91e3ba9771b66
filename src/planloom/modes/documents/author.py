"""The agent that drafts a document. It may only read, and the user does the checking."""

from functools import partial

from planloom.agent.loop import FirstMessages
from planloom.agent.session import Session
from planloom.core.steps import StepState
from planloom.stages.context import catalogs, looking_back
from planloom.stages.history import history_text
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.messages import first_messages


def name_of(draft_id: str) -> str:
    return draft_id.partition("-")[0]


async def author(context: StepContext, inner: Inner) -> StepOutput:
    if context.step.spec.kind == "draft":
        agent = context.agent
        agent.first_messages, agent.checks_result = partial(_messages, context.session, context.step), False
        agent.tools = {name: tool for name, tool in agent.tools.items() if tool.read_only}
    return await inner()


async def _messages(session: Session, step: StepState, room: int) -> FirstMessages:
    state, name = session.state, name_of(step.id)
    values = looking_back(state, step.round) | {
        "name": name,
        "history": await history_text(session),
        "catalogs": catalogs(session),
        "tool_names": list(session.resources.tools),
    }
    others = [
        each for each in state.outputs.documents.values() if each.name != name or each.round < step.round
    ]
    return await first_messages(session, step, room, "modes/documents/draft.md", values, documents=others)
