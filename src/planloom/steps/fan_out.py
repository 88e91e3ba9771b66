"""`for_each`: the step runs once for each item of a dependency's result, or of a source."""

from collections.abc import Iterable
from typing import Any

from planloom.agent.outcomes import Paused, StepFailed
from planloom.agent.prompting import prompt
from planloom.agent.schemas import TEXTS, field_of, schema_of
from planloom.agent.session import Session, fixed_request
from planloom.core.events import ModelCall, StepPlanned
from planloom.core.fan_out import entries, item_steps, losses, read_items
from planloom.core.steps import StepState
from planloom.core.values import as_text
from planloom.models.protocol import Request
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.estimate import confirm, of_fan_out, unconfirmed_limit
from planloom.steps.item_source import source_items
from planloom.steps.reduction import batches
from planloom.tables.projection import SAMPLE
from planloom.tools.base import ToolOutput

ITEMS = schema_of("items", items=TEXTS)
AGENT_TOKENS = 20_000  # more than most items take


async def fan_out(context: StepContext, inner: Inner) -> StepOutput:
    session, step = context.session, context.step
    if not step.spec.for_each:
        return await inner()
    items, limit = await _items(context), session.state.rules.dag_max_fan_out
    if len(items) > limit:
        raise StepFailed(f"It would run for {len(items):,} items, and DAG_MAX_FAN_OUT is {limit:,}.")
    children = item_steps(step, items)
    _estimate(session, step, children)
    await_children(session, step, children)
    result, lost = "[\n" + ",\n".join(entries(step)) + "\n]", losses(step)
    if lost and not any(child.status == "completed" for child in step.children):
        raise StepFailed(f"{lost} The first error: {step.children[0].error}", result)
    values = ", ".join(child.data for child in step.children if child.data)
    return StepOutput(result, lost, None if step.spec.output_schema is None else f"[{values}]")


def _estimate(session: Session, step: StepState, children: list[StepPlanned]) -> None:
    """An agent's tokens are known only once it has run, so a fan-out that may be large runs a few first."""
    limit, count = unconfirmed_limit(session, step), len(children)
    if limit is None or step.spec.tool_arguments is not None or len(step.children) > SAMPLE:
        return
    if count > SAMPLE and count * AGENT_TOKENS > limit:
        await_children(session, step, children[:SAMPLE])
        estimate = of_fan_out(step, count, session.state.rules.max_concurrency)
        if estimate.tokens > limit:
            raise confirm(session, step, estimate)


async def _items(context: StepContext) -> list[str]:
    session, step = context.session, context.step
    if step.spec.source:
        return await source_items(context)
    source = next(need for need in step.needs if need.id == step.spec.for_each)
    if source.status != "completed":
        raise StepFailed(f"It has no items, because '{source.id}' did not complete.")
    if source.output_lost:
        raise StepFailed(f"It has no items, because the output of '{source.id}' was lost.")
    if source.table:
        rows = (row for row in source.table.records() if not row["error"])
        return [
            as_text({name: row[name] for name in row if name not in ("evidence", "error")}) for row in rows
        ]
    if source.spec.for_each:
        return entries(source, with_failures=False)
    text, from_tool = source.result or "", not any(isinstance(entry, ModelCall) for entry in source.journal)
    if from_tool and not all(result.whole for result in source.tool_results()):
        raise StepFailed(
            f"The list from '{source.id}' is not whole, so items would be missed. {source.warnings}"
        )
    if from_tool and (items := _listed_by_tool(session, source)) is not None:
        return items
    if (items := read_items(text, from_tool=from_tool)) is not None:
        return items
    role, found = session.resources.roles["fast"], []
    for number, part in enumerate(batches(text.splitlines(), session.token_budget(role) // 2)):
        request = Request(prompt("steps/prompts/items.md", task=step.task, text=part), "items", schema=ITEMS)
        found += await session.value(role, step.work, f"items/{number}", fixed_request(request), _read_items)
    return found


def _listed_by_tool(session: Session, source: StepState) -> list[str] | None:
    for result in source.tool_results()[-1:]:
        if (tool := session.resources.tools.get(result.tool)) and tool.items:
            return tool.items(ToolOutput(source.result or "", result.sources))
    return None


def _read_items(written: Any) -> list[str]:
    return [str(item) for item in field_of(written, "items", list)]


def await_children(session: Session, step: StepState, children: Iterable[StepPlanned]) -> None:
    round_ = session.state.rounds[step.round - 1]
    for child in children:
        if child.step_id not in round_.graph.steps:
            session.record(child.model_copy(update={"version": round_.versions[child.step_id]}))
    if step.node.waiting_on:
        raise Paused("children")
