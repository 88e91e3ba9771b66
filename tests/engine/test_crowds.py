import asyncio
import gc

import pytest

from planloom.runtime.runner import GC_UNDER_LOAD, MANY_RUNS
from planloom.testing import ScriptedModel
from tests.helpers import Hold, first_event


@pytest.mark.parametrize(
    ("own", "in_the_crowd"), [((700, 10, 10), GC_UNDER_LOAD), ((999, 9, 9), (999, 9, 9))]
)
async def test_a_crowd_eases_the_collector_and_puts_it_back(engine_with, request, own, in_the_crowd):
    before = gc.get_threshold()
    request.addfinalizer(lambda: gc.set_threshold(*before))
    gc.set_threshold(*own)
    hold = Hold("Done.")
    engine = engine_with(ScriptedModel(steps={"step": hold}, answer=lambda r: r.messages[-1].content[:20]))
    runs = [await engine.start(f"Goal {number}.") for number in range(MANY_RUNS)]
    await first_event(runs[-1], event="started")
    assert gc.get_threshold()[:2] == in_the_crowd[:2]
    hold.release()
    results = await asyncio.gather(*(run.result() for run in runs))
    assert all(f"Goal {number}." in result.answer for number, result in enumerate(results))
    assert gc.get_threshold()[:2] == own[:2]
