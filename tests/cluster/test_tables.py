"""A table whose worker dies."""

import asyncio

import pytest

from planloom import Engine
from tests.cluster.test_failures import QUICK, start  # noqa: F401
from tests.helpers import ThreadHold, first_event
from tests.tables.readers import ITEM, table, write_receipts

pytestmark = pytest.mark.heartbeat


async def test_a_killed_workers_table_goes_on_without_its_finished_rows(rig, start):  # noqa: F811
    hold, asked = ThreadHold(), []

    async def read(request):
        items = ITEM.findall(request.messages[-1].content)
        asked.extend(shops := [text.splitlines()[1].removeprefix("Shop: ") for _, text in items])
        if "Shop 29" in shops:
            await hold()
        return {"rows": [{"item": n, "shop": shop} for n, shop in enumerate(shops, 1)]}

    await asyncio.to_thread(write_receipts, 30, rig.cluster.workspace / "receipts")
    rig.script(replies={"table": read})
    doomed = await start(**QUICK)
    settings = rig.cluster.settings | QUICK
    async with Engine(workspace=rig.cluster.workspace, settings=settings) as engine:
        plan = [table(for_each={"files": "receipts"}, columns=["shop"], save="receipts.jsonl")]
        run = await engine.start("Make a table.", plan=plan, allow_tools=["read_file", "write_file"])
        first = await first_event(run, type="table_rows")
        doomed.stop()
        hold.release()
        await start(**QUICK)
        result = await run.result()
    assert [row["shop"] for row in result.steps[0].table] == [f"Shop {n}" for n in range(30)]
    assert all(asked.count(item.rows[0].values["shop"]) == 1 for item in first.items)
    assert result.status == "achieved" and result.files == ("receipts.jsonl",)
