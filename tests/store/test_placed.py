"""Runs that are in a cluster's hands: ranked claims, and the shared budget."""

import asyncio
import time

import pytest

from planloom.core.events import ModelCall, RunWaiting, StepProgress
from planloom.core.messages import Usage
from planloom.errors import BudgetSpent, Fenced, RunConflict
from planloom.store import Spending
from tests.store.support import DONE, note, sql, started

CALL = Spending(Usage(calls=1, input_tokens=100))


def at_most(calls):
    def check(total):
        if total.usage.calls > calls:
            raise BudgetSpent

    return check


@pytest.fixture
async def placed(log):
    await log.create(started(), placed=True).release()


async def test_an_older_attempt_cannot_displace_a_newer_one(placed, log, other):
    newer = await log.claim_as_worker("run", "a", 2)
    with pytest.raises(Fenced):
        await other.claim_as_worker("run", "a", 1)
    await newer.flush(durable=True)


async def test_a_placed_run_needs_a_worker_unless_it_has_one_or_waits(placed, log, other):
    async def needs():
        return (await other.summary("run")).status, await other.unclaimed(time.time() + 1, 10)

    assert await needs() == ("running", ["run"])
    assert await other.unclaimed(time.time() - 3600, 10) == []
    driver = await log.claim_as_worker("run", "", 1)
    assert await needs() == ("running", [])
    assert await driver.finish(RunWaiting(approval_ids=("1",)))
    assert await needs() == ("waiting", [])
    with pytest.raises(RunConflict):
        await log.claim_as_worker("run", "", 2)
    await other.post("run", note("granted"))
    assert await needs() == ("running", ["run"])


async def test_a_process_that_takes_a_run_from_the_cluster_shuts_its_workers_out(placed, log, other):
    step = await other.claim_as_worker("run", "a", 1)
    await (await log.claim("run")).release()
    with pytest.raises(Fenced):
        await step.flush(durable=True)
    with pytest.raises(RunConflict):
        await other.claim_as_worker("run", "a", 2)
    assert (await other.summary("run")).status == "interrupted"


async def test_a_worker_reads_only_what_is_new_to_it(placed, log):
    for number in range(3):
        await log.post("run", note(number))
    assert [event.seq for event in (await log.claim_as_worker("run", "a", 1, after=2)).past] == [3, 4]


async def test_workers_that_reserve_at_once_stay_within_the_limit(placed, connect):
    logs = [connect() for _ in range(6)]
    writers = [await log.claim_as_worker("run", str(number), 1) for number, log in enumerate(logs)]
    attempts = (log.reserve(writer, CALL, at_most(4)) for log, writer in zip(logs, writers, strict=True))
    outcomes = await asyncio.gather(*attempts, return_exceptions=True)
    assert sorted(outcome[1].usage.calls for outcome in outcomes if isinstance(outcome, tuple)) == [
        1,
        2,
        3,
        4,
    ]
    assert sum(isinstance(outcome, BudgetSpent) for outcome in outcomes) == 2


async def test_a_recorded_call_takes_its_reservations_place(placed, log):
    writer = await log.claim_as_worker("run", "a", 1)
    for id_, _ in [await log.reserve(writer, each, at_most(9)) for each in (CALL, Spending(tool_calls=1))]:
        writer.free(id_)
    used = Usage(calls=1, input_tokens=7)
    writer.append(ModelCall(purpose="turn", key="k", role="general", model="m", usage=used, seconds=1))
    writer.append(StepProgress(step_id="a", round=1, event="iteration", tool="look"))
    assert (await log.reserve(writer, Spending(), at_most(9)))[1] == Spending(used, 1)


async def test_a_lost_workers_reservation_ends_with_its_claim(placed, log, other):
    lost = await other.claim_as_worker("run", "", 1)
    await other.reserve(lost, CALL, at_most(1))
    heir = await log.claim_as_worker("run", "", 2)
    with pytest.raises(Fenced):
        await other.reserve(lost, CALL, at_most(9))
    await log.reserve(heir, CALL, at_most(1))
    assert await heir.finish(DONE)
    assert await sql(log, "SELECT * FROM reservations") == []
