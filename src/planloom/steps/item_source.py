"""`for_each` with a source, for agents: the items, and each one's content in its first request."""

import json

from planloom.agent.outcomes import StepFailed
from planloom.core.messages import ToolCall
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.direct_call import call_once, result_of
from planloom.tables.reading import ITEMS, ItemReader
from planloom.tools.files.items import Item

ITEM = "item"  # the id of the call that reads an item's file


async def source_items(context: StepContext) -> list[str]:
    """Files go by their paths. Rows and pages go by their content, so that reuse follows a row that moves."""
    step, limit = context.step, context.session.state.rules.dag_max_fan_out
    if not (listed := result_of(step, ITEMS)):  # it is logged, since the items may add files to the folder
        reader = ItemReader(context.session, step, context.agent.tools)
        items = (await reader.listing()).items
        if len(items) > limit:
            raise StepFailed(
                f"It would run for {len(items):,} items, and DAG_MAX_FAN_OUT is {limit:,}. "
                "A step with `columns` takes more."
            )
        if step.spec.source and step.spec.source.files:
            reader.record(json.dumps([item.path for item in items]), (), "list_files")
        else:
            texts = [_as_text(await reader.masked(item)) async for item in reader.each(items, vision=False)]
            reader.record(json.dumps(texts, ensure_ascii=False), [items[0].path])
        listed = result_of(step, ITEMS)
    assert listed
    return list(json.loads(listed.content))


def _as_text(item: Item) -> str:
    if item.original:
        return json.dumps(item.original, ensure_ascii=False)
    return f"[{item.path}, {item.name}]\n" + (item.error or "\n".join(part.text for part in item.parts))


async def read_own_file(context: StepContext, inner: Inner) -> StepOutput:
    step = context.step
    source = step.parent.spec.source if step.parent and step.spec.item is not None else None
    if source and source.files:
        call = ToolCall(id=ITEM, name="read_file", arguments=json.dumps({"path": step.spec.item}))
        if not (result := await call_once(context.session, step, call)).ok:
            raise StepFailed(result.content)
    return await inner()
