"""The single agent of `react` mode. It sees the conversation, and its last turn streams as the answer."""

from functools import partial

from planloom.agent.loop import FirstMessages
from planloom.agent.session import Session
from planloom.agent.transcript import Transcript
from planloom.core.events import StepNote, ToolResult
from planloom.core.steps import StepState
from planloom.stages.answer import AnswerStream
from planloom.stages.context import catalogs, looking_back, record_gaps
from planloom.stages.history import history
from planloom.steps.citation_patterns import find_citations
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.messages import first_messages
from planloom.steps.sub_plan import hand_over_actions

PREAMBLE_CHARS = 240  # shorter text may only lead up to a tool call, so it is not shown as the answer yet
SEARCH_FIRST = (
    "You have not searched yet. Check the facts and citations with web_search, then answer in full."
)
UNSEARCHED = "no search succeeded, so its citations are unchecked."


async def whole_goal(context: StepContext, inner: Inner) -> StepOutput:
    session, step, agent = context.session, context.step, context.agent
    state, must_search = session.state, bool(session.state.domain) and "web_search" in agent.tools
    agent.first_messages = partial(react_messages, session, step)
    agent.max_turns, agent.resumable = state.rules.react_max_iterations, True
    agent.actions = await hand_over_actions(session, session.resources.roles[step.role], step)
    if must_search:
        agent.reviews.append(partial(_search_first, step))
    if not state.domain and not state.options.output_schema:  # a specialist's answer is checked first
        agent.listener = AnswerStream(session, lambda text: not agent.tools or len(text) > PREAMBLE_CHARS)
    output = await inner()
    await record_gaps(session, state.rounds[step.round - 1])
    must_search = must_search and not _rests_on_files(step, output.text)
    unsearched = must_search and not any(search.ok for search in _searches(step))
    return output.doubted(UNSEARCHED) if unsearched else output


async def react_messages(session: Session, step: StepState | None, token_budget: int) -> FirstMessages:
    values = looking_back(session.state, step.round if step else 1) | {
        "earlier": (),
        "reason": None,
        "catalogs": catalogs(session),
        "search": "web_search" in session.resources.tools,
    }
    turns = await history(session)
    return await first_messages(
        session, step, token_budget, "modes/react/react.md", values, earlier_turns=turns
    )


def _rests_on_files(step: StepState, result: str) -> bool:
    """Then there is nothing to check on the web, and a search would only send the user's text there."""
    return any(source.kind == "file" for source in step.sources()) and not find_citations(result)


def _searches(step: StepState) -> list[ToolResult]:
    return [result for result in step.tool_results() if result.tool == "web_search"]


async def _search_first(step: StepState, result: str, turn_left: bool) -> StepNote | None:
    if _searches(step) or not turn_left or Transcript(step).notes("search") or _rests_on_files(step, result):
        return None
    return step.event(StepNote, kind="search", content=SEARCH_FIRST)
