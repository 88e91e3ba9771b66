"""How owners share a model's slots."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom import Engine, Plan, Step
from planloom.models.limiter import Slots
from planloom.testing import ScriptedModel


@pytest.mark.looptime
@pytest.mark.parametrize(("slots", "item", "crowd"), [(1, 1, 1), (2, 30, 1), (4, 30, 1), (4, 30, 3)])
async def test_a_question_takes_at_most_twice_as_long_beside_fan_outs(slots, item, crowd):
    loop, shared = asyncio.get_running_loop(), Slots(slots)

    async def calls(owner, count, seconds):
        for _ in range(count):
            async with shared.hold(owner):
                await asyncio.sleep(seconds)

    items = [asyncio.create_task(calls(f"ada{n % crowd}", 1, item)) for n in range(200)]
    await asyncio.sleep(0.01)
    began = loop.time()
    await calls("bob", 3, 1)
    assert loop.time() - began <= 2 * 3
    await asyncio.gather(*items)


@given(st.integers(1, 4), st.lists(st.tuples(st.sampled_from([None, "a", "b"]), st.integers(0, 12))))
def test_no_slot_is_lost_or_made_up_whenever_a_caller_leaves(limit, callers):
    async def play():
        slots, inside = Slots(limit), []

        async def request(owner):
            async with slots.hold(owner):
                inside.append(owner)
                try:
                    assert len(inside) <= limit
                    await asyncio.sleep(0)
                finally:
                    inside.remove(owner)

        tasks = [asyncio.create_task(request(owner)) for owner, _ in callers]
        for tick in range(6):
            await asyncio.sleep(0)
            for task, (_, leaves) in zip(tasks, callers, strict=True):
                if leaves == tick:
                    task.cancel()
        ends = await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 20)
        assert not [end for end in ends if isinstance(end, Exception)]
        assert (slots._free, slots._held.total()) == (limit, 0)

    asyncio.run(play())


async def test_an_engine_keeps_its_last_slot_for_another_owner():
    busy, release = asyncio.Event(), asyncio.Event()

    async def held(request):
        busy.set()
        await release.wait()
        return "Done."

    plan = Plan(steps=[Step(id=f"s{n}", task=f"Do {n}.") for n in range(5)])
    model = ScriptedModel(replies={"turn": held})
    async with Engine([], model=model, settings={"LLM_MAX_REQUESTS": 2}) as engine:
        wide = await engine.scoped(owner="ada").start("Do all.", plan=plan)
        await busy.wait()
        asked = engine.scoped(owner="bob").run("Hello.", mode="direct")
        assert (await asyncio.wait_for(asked, 20)).status == "achieved"
        release.set()
        assert (await wide.result()).status == "achieved"
