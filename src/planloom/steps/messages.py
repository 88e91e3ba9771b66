"""The first messages of a step's transcript."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from planloom.agent.images import images_for, with_images
from planloom.agent.loop import FirstMessages
from planloom.agent.prompting import prompt
from planloom.agent.session import Session
from planloom.agent.truncation import plain_mark, shares, truncate_to_fit
from planloom.core.effects import calls_of, signature
from planloom.core.events import Document
from planloom.core.loops import last_pass
from planloom.core.messages import Message
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.table_text import summary
from planloom.core.values import fill, references
from planloom.models.protocol import Request
from planloom.models.tokens import estimate_tokens
from planloom.stages.context import about
from planloom.stages.history import earlier_work
from planloom.steps.citation_patterns import find_citations
from planloom.steps.direct_call import PLANNED, result_of
from planloom.steps.item_source import ITEM
from planloom.steps.reduction import reduced

TRUNCATED = "[Dependency context truncated]"
TABLE_CHARS = 20_000
WHOLE_TABLE = (
    '[The whole table is a JSON array, with evidence: {code}read_result(id="{id}", offset=0) gives it.]'
)
TABLE_OR_CODE = re.compile(r"(?m)^[ \t]*(?:```|\|?[ :]*-{3,}[ :]*\|)")


async def task_messages(
    session: Session,
    step: StepState,
    room: int,
    role: str = "",
    background: str = "",
    also_shown: Sequence[StepState] = (),
) -> FirstMessages:
    """For a step of a plan. `role` joins the system prompt, and `background` follows the goal."""
    tried = result_of(step, PLANNED)
    before = last_pass(session.state.rounds[step.round - 1], step)
    values = {
        "tried": tried,
        "role": role,
        "several_tools": len(session.resources.tools) > 1,
        "background": background,
        "earlier_work": earlier_work(session, session.resources.roles[step.role]),
        "last_pass": before,
        "task": _task(step),
    }
    saved = session.state.options.plan.documents if session.state.options.plan else {}
    documents = {name: Document(round=0, name=name, path="", content=text) for name, text in saved.items()}
    documents |= session.state.outputs.documents
    if own := result_of(step, ITEM):
        documents[ITEM] = Document(round=0, name=step.spec.item or "", path="", content=own.content)
    return await first_messages(
        session,
        step,
        room,
        "steps/prompts/step.md",
        values,
        documents=list(documents.values()),
        also_shown=[*also_shown, *before],
        explored=_explored(session.state),
    )


async def first_messages(
    session: Session,
    step: StepState | None,  # None for a hedged turn, which comes before its step
    room: int,
    template: str,
    values: dict[str, Any],
    *,
    documents: Sequence[Document] = (),
    also_shown: Sequence[StepState] = (),
    earlier_turns: Sequence[Message] = (),
    explored: Mapping[str, str] = {},
) -> FirstMessages:
    """Shares the room out among the documents and the results of the step's dependencies."""
    round_ = session.state.rounds[step.round - 1] if step else None
    own = {"step": step, "goal": session.state.brief(round_, step)}
    values = about(session, round_) | values | own
    given = [need for need in step.needs if not need.not_taken] if step else []
    needs = list(dict.fromkeys([*also_shown, *given]))
    results = [_shown(session, need) for need in needs]
    was_cut = any(need.table for need in needs)  # so that `read_result` is on offer
    allowed = shares([len(result) for result in results], _char_budget(session, results))
    for index, need in enumerate(needs):
        tokens = min(room // (len(needs) + 1), estimate_tokens(results[index][: allowed[index]]))
        if step and need.spec.for_each and not need.table and estimate_tokens(results[index]) > tokens:
            results[index], was_cut = await reduced(session, step, need, tokens), True

    def mark(index: int, start: int, end: int, length: int) -> str:
        nonlocal was_cut
        if index >= len(needs) or needs[index] not in given:
            return plain_mark(index, start, end, length)
        was_cut, call = True, f'read_result(id="{needs[index].id}", offset={start})'
        return f"{TRUNCATED} from {start:,} to {end:,} of {length:,} characters; {call} gives that."

    contents = [*(document.content for document in documents), *explored.values()]

    def render(texts: list[str]) -> Request:
        rest = iter(texts)
        shown = {
            "results": [(need, next(rest)) for need in needs],
            "documents": [(document.name, next(rest)) for document in documents],
            "explored": [(call, next(rest)) for call in explored],
        }
        system, user = prompt(template, **shown, **values)
        return Request([system, *earlier_turns, user])

    def build(left: int) -> Request:
        chars = [*allowed, *map(len, contents)]
        return truncate_to_fit(render, results + contents, left, chars=chars, mark=mark)

    attachments = session.state.options.attachments
    images, attachments = images_for(step, attachments) if step else ([], attachments)
    request = with_images(build, room, images, attachments, session.notify_once)
    return list(request.messages), was_cut


def _shown(session: Session, need: StepState) -> str:
    if not need.table or need.status != "completed":
        return need.result or ""
    has_code = any(tool.code_parameter == "code" for tool in session.resources.tools.values())
    id_ = need.id.removeprefix(f"{need.parent.id}/" if need.parent else "")
    code = f'python has it as inputs["{id_}"], and ' if has_code else ""
    note = WHOLE_TABLE.format(code=code, id=need.id)
    return f"{note}\n{summary(need.table, min(TABLE_CHARS, session.state.rules.dag_dependency_chars // 2))}"


def _task(step: StepState) -> str:
    """With each `${id.field}` filled in. A whole result is shown once, above the task."""
    results = step.results_given()
    fields = [name for name in references(step.task) if name not in results]
    return fill(step.task, {name: fill(f"${{{name}}}", results) for name in fields})


def _explored(state: RunState) -> dict[str, str]:
    """What was read for the run's documents, by call, less the files that have been written since."""
    drafts = (step for step in state.steps if step.spec.kind == "draft") if state.outputs.documents else ()
    return {
        signature(call.tool, call.arguments): result.content
        for draft in drafts
        for call, result in calls_of(draft)
        if result.ok and not any(source.location in state.outputs.files for source in result.sources)
    }


def _char_budget(session: Session, results: list[str]) -> int:
    rules = session.state.rules
    too_long = sum(map(len, results)) > rules.dag_dependency_chars
    if too_long and any(map(_is_structured, results)):
        return int(rules.dag_dependency_chars * rules.dag_structured_context_multiplier)
    return rules.dag_dependency_chars


@lru_cache(8)  # every item of a fan-out asks of the same results
def _is_structured(result: str) -> bool:
    return bool(TABLE_OR_CODE.search(result) or find_citations(result))
