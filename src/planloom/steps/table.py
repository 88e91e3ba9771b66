"""`columns`: the step fills a table from its source's items, with no agent."""

from planloom.agent.calls import Calls
from planloom.agent.outcomes import Paused, StepFailed
from planloom.core.messages import ToolCall
from planloom.core.table import Table
from planloom.core.table_text import summary
from planloom.core.values import fill, references
from planloom.models.json_text import compact
from planloom.models.protocol import ModelError
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.direct_call import result_of
from planloom.steps.estimate import confirm, unconfirmed_limit
from planloom.tables.reading import ITEMS, ItemReader
from planloom.tables.requests import Brief
from planloom.tables.run import TableRun
from planloom.tables.saving import saving_tool

SAVE = "save"


async def table_step(context: StepContext, inner: Inner) -> StepOutput:
    step = context.step
    if not step.spec.columns:
        return await inner()
    reader = ItemReader(context.session, step, context.agent.tools)
    if not result_of(step, ITEMS):  # else only the saving is left
        await _fill(context, reader)
    assert step.table
    saved = await _save(context, reader, step.table, step.spec.save) if step.spec.save else ""
    return StepOutput(saved + summary(step.table))


async def _fill(context: StepContext, reader: ItemReader) -> None:
    session, step = context.session, context.step
    limit = unconfirmed_limit(session, step)
    run = await TableRun.begin(session, step, _brief(context), reader)
    if limit is not None and (estimate := await run.estimate(limit)):
        raise confirm(session, step, estimate)
    if not await run.fill():
        raise Paused("plan")  # the step is skipped, and the next plan's table reuses its rows
    coverage, failed = run.table.coverage(), [each for each in run.table.results() if each.error]
    if lost := [each for each in failed if each.lost]:
        raise ModelError("transient", f"{len(lost):,} of its {coverage.unit} got no reply. {lost[0].error}")
    if len(failed) == coverage.done or coverage.done < coverage.total:
        raise StepFailed(f"{coverage}. The first error, of {failed[0].item}: {failed[0].error}")
    reader.record(str(coverage), run.paths_read())


def _brief(context: StepContext) -> Brief:
    """Tables that the step depends on are left out, since such a dependency only says what comes first."""
    state, step = context.session.state, context.step
    results = step.results_given()
    tables = {need.id.rpartition("/")[2] for need in step.needs if need.table}
    fields = {name: fill(f"${{{name}}}", results) for name in references(step.task) if name not in results}
    instructions = filter(None, [state.options.instructions, *context.agent.instructions])
    return Brief(
        task=state.dated(fill(step.task, fields | {"item": "the item"})),
        instructions="\n".join(instructions),
        inputs=tuple(each for each in results.items() if each[0] not in tables),
        many=step.spec.many,
    )


async def _save(context: StepContext, reader: ItemReader, table: Table, path: str) -> str:
    session, step, tool = context.session, context.step, saving_tool(reader.workspace, table)
    if not result_of(step, SAVE):
        call = ToolCall(id=SAVE, name=tool.name, arguments=compact({"path": path}))
        await Calls(session, step, {tool.name: tool}, direct=True).run([call])
    result = result_of(step, SAVE)
    assert result
    if not result.ok:
        raise StepFailed(f"The table was not saved as {path}. {result.content}", summary(table))
    return f"Saved as {path}. "
