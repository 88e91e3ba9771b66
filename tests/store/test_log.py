"""What every backend promises."""

import asyncio
import gc
import random
import threading
import weakref
from contextlib import ExitStack

import pytest

from planloom.core.events import Answer, Approval, FollowUp, ModelCall, RunResumed, RunWaiting
from planloom.core.messages import Usage
from planloom.errors import Fenced, RunConflict, StoreError, UnknownRun
from planloom.store import buffers
from planloom.store.buffers import FOLLOWER_BUFFER
from tests.helpers import until
from tests.store.support import DONE, Heard, collect, finished_run, note, notes, process, sql, started


async def test_events_are_numbered_and_read_back(log, other):
    await finished_run(log, "run", note("a"), note("b"))
    events = await other.read("run")
    assert [(e.run_id, e.seq, e.type) for e in events] == [
        ("run", 1, "run_started"),
        ("run", 2, "notice"),
        ("run", 3, "notice"),
        ("run", 4, "done"),
    ]
    assert await other.read("run", after=2) == events[2:]
    assert await other.read("run", after=2**70) == []


async def test_a_process_reads_what_it_has_just_appended(log):
    writer = log.create(started())
    assert [run.status for run in await log.runs()] == ["running"]
    writer.append(note("a"))
    assert notes(await log.read("run")) == ["a"]


@pytest.mark.parametrize("run_id", ["nope", "", "a\0b", "\ud800", "x" * 9000], ids=range(5))
async def test_an_unknown_run_is_named(log, run_id):
    for attempt in (
        log.read(run_id),
        log.claim(run_id),
        log.summary(run_id),
        log.delete(run_id),
        log.post(run_id, FollowUp(content="x")),
        log.runs(before=run_id),
        collect(log.follow(run_id)),
    ):
        with pytest.raises(UnknownRun, match="planloom runs"):
            await attempt


async def test_neighbouring_deltas_are_merged_but_not_across_a_reset(log):
    deltas = [Answer(status="delta", content=text) for text in "abcd"]
    await finished_run(log, "run", *deltas[:2], Answer(status="reset"), *deltas[2:])
    answers = [(e.status, e.content) for e in await log.read("run") if e.type == "answer"]
    assert answers == [("delta", "ab"), ("reset", ""), ("delta", "cd")]


async def test_any_text_is_stored_and_listeners_see_what_was_stored(log, other):
    conversation = "c\0" + random.Random(0).randbytes(5000).hex()
    writer = log.create(started(goal="nul \0 lone \ud83d 日本 ? %s '", conversation_id=conversation))
    live = asyncio.create_task(collect(log.follow("run")))
    writer.append(
        Approval(approval_id="1", status="requested", subject="", kind="tool", arguments={"a": "\udc00"})
    )
    await writer.finish(DONE)
    events = await other.read("run")
    assert await live == events
    assert events[0].goal == "nul \0 lone \ufffd 日本 ? %s '"
    assert [run.conversation_id for run in await other.runs(conversation_id=conversation)] == [conversation]


async def test_an_event_that_is_not_json_fails_only_its_own_run(log):
    bad, good = log.create(started("bad")), log.create(started("good"))
    bad.append(
        Approval(approval_id="1", status="requested", subject="", kind="tool", arguments={"a": object()})
    )
    assert await good.finish(DONE)
    with pytest.raises(StoreError, match="cannot be saved"):
        await bad.flush()
    with pytest.raises(StoreError, match="cannot be saved"):
        await collect(log.follow("bad"))


async def test_a_newer_releases_events_and_fields_are_passed_over(log):
    await finished_run(log, "run", note("a"), note("b"))
    await sql(log, "UPDATE events SET type = 'hologram' WHERE seq = 2")
    await sql(log, "UPDATE events SET body = ? WHERE seq = 3", '{"type":"notice","message":"b","hue":1}')
    assert [event.seq for event in await log.read("run")] == [1, 3, 4]
    assert await collect(log.follow("run")) == await log.read("run")


async def test_a_damaged_event_is_named_and_its_run_can_be_listed_and_deleted(log):
    await finished_run(log, "good")
    await finished_run(log, "bad")
    await sql(log, "UPDATE events SET body = '{\"ty' WHERE run_id = 'bad'")
    with pytest.raises(StoreError, match="Event 1 of run bad"):
        await log.claim("bad")
    assert [run.goal for run in await log.runs()] == ["(cannot be read)", "Find out."]
    await log.delete("bad")
    assert [run.run_id for run in await log.runs()] == ["good"]


async def test_a_second_run_with_the_same_id_is_refused(log):
    await finished_run(log)
    with pytest.raises(StoreError, match="already has"):
        await log.create(started()).flush()
    assert len(await log.read("run")) == 2


# Ownership


async def test_a_live_owner_is_not_displaced(log, other):
    writer = log.create(started())
    await writer.flush()
    for attempt in log.claim("run"), other.claim("run"), other.delete("run"):
        with pytest.raises(RunConflict, match="alive"):
            await attempt
    await writer.release()
    assert (await other.summary("run")).status == "interrupted"
    assert [event.type for event in (await other.claim("run")).past] == ["run_started"]
    assert (await log.summary("run")).status == "running"


async def test_a_killed_owners_run_can_be_claimed(log):
    owner = "await log.create(started()).flush(); print(flush=True); await asyncio.sleep(100)"
    with process(owner) as child:
        child.stdout.readline()
        assert (await log.summary("run")).status == "running"
        with pytest.raises(RunConflict):
            await log.claim("run")
    async with asyncio.timeout(10):  # Postgres needs a moment to see the socket close
        while not await log.runs(status="interrupted"):
            pass
    assert await (await log.claim("run")).finish(DONE)


async def test_only_one_of_many_claimants_wins(log, connect):
    await log.create(started()).release()
    results = await asyncio.gather(*(connect().claim("run") for _ in range(6)), return_exceptions=True)
    assert sum(isinstance(result, RunConflict) for result in results) == 5


async def test_a_fenced_writer_writes_nothing_and_sinks_no_other(log, other):
    fenced, bystander = log.create(started("a"), placed=True), log.create(started("b"))
    heard = Heard(fenced)
    await fenced.flush()
    live = asyncio.create_task(collect(log.follow("a")))
    successor = await other.claim_as_worker("a", "", 1)
    fenced.append(note("late"))
    assert await bystander.finish(DONE)
    with pytest.raises(Fenced):
        await fenced.flush()
    await fenced.release()
    assert [type(error) for error in heard.errors] == [Fenced]
    assert await successor.finish(DONE)
    assert [event.type for event in await live] == ["run_started", "done"]


async def test_a_durable_flush_checks_the_token_with_nothing_to_write(log, other):
    writer = log.create(started(), placed=True)
    await writer.flush(durable=True)
    await other.claim_as_worker("run", "", 1)
    with pytest.raises(Fenced):
        await writer.flush(durable=True)


async def test_a_process_frozen_after_a_durable_commit_checks_again(log, other, monkeypatch):
    monkeypatch.setattr(buffers, "STALE_PROOF_SECONDS", 0)
    writer = log.create(started(), placed=True)
    await writer.flush()
    write, taken = log.writing.db.write, threading.Event()

    def write_then_freeze(*arguments):
        result = write(*arguments)
        taken.wait(60)
        return result

    monkeypatch.setattr(log.writing.db, "write", write_then_freeze)
    writer.append(note("about to send"))
    flush = asyncio.create_task(writer.flush(durable=True))
    while not notes(await other.read("run")):
        pass
    await other.claim_as_worker("run", "", 1)
    taken.set()
    with pytest.raises(Fenced):
        await flush


async def test_an_idle_writer_hears_that_it_is_fenced(log, other):
    writer = log.create(started(), placed=True)
    heard = Heard(writer)
    await writer.flush()
    await other.claim_as_worker("run", "", 1)
    await until(lambda: heard.errors)


async def test_steps_have_claims_of_their_own_until_the_run_ends(log, other):
    driver = log.create(started(), placed=True)
    await driver.flush()
    step = await other.claim_as_worker("run", "1/a", 1)
    driver = await log.claim_as_worker("run", "", 1)
    await step.flush(durable=True)
    assert await driver.finish(DONE)
    with pytest.raises(Fenced):
        await step.flush(durable=True)
    with pytest.raises(RunConflict, match="no work"):
        await other.claim_as_worker("run", "1/a", 2)


# Others' events


async def test_posts_reach_the_writer_in_order_from_any_process(log, other):
    writer = log.create(started())
    await log.post("run", note("before listening"))
    heard = Heard(writer)
    await other.post("run", note("far"))
    await log.post("run", note("near"))
    await other.post("run", note("far again"))
    await until(lambda: len(heard.events) == 4)
    assert heard.events == await log.read("run", after=1)


async def test_a_run_cannot_finish_past_a_post_that_it_has_not_seen(log, other):
    for number in range(30):
        run_id = f"race{number}"
        writer = log.create(started(run_id))
        heard = Heard(writer)
        await writer.flush()
        post = asyncio.create_task((log, other)[number % 2].post(run_id, FollowUp(content="more")))
        await asyncio.sleep(number // 2 * 0.0005)
        known = len(heard.events)
        finished = await writer.finish(DONE)
        [refused] = await asyncio.gather(post, return_exceptions=True)
        assert finished == (isinstance(refused, RunConflict) or known == 1)
        assert finished or (len(heard.events) == 1 and await writer.finish(DONE))
        assert (await log.read(run_id))[-1].type == "done"


async def test_a_post_heard_while_finish_waits_its_turn_still_stops_it(log):
    writer = log.create(started())
    await writer.flush()
    heard = Heard(writer)
    await log.post("run", FollowUp(content="more"))
    await until(lambda: writer.unsaved or heard.events)
    known = len(heard.events)
    assert await writer.finish(DONE) == bool(known)


async def test_a_waiting_run_has_no_owner_and_takes_posts(log, other):
    assert await log.create(started()).finish(RunWaiting(approval_ids=("1",)))
    await other.post("run", FollowUp(content="more"))
    assert (await other.summary("run")).status == "waiting"
    writer = await other.claim("run")
    writer.append(RunResumed())
    assert (await other.summary("run")).status == "running"


async def test_many_writers_and_listeners_each_get_every_event_once(log, other, connect):
    chance = random.Random(1)
    driver = log.create(started(), placed=True)
    await driver.flush()
    logs = [log, other, connect()]
    writers = [driver] + [await logs[n % 3].claim_as_worker("run", f"step{n}", 1) for n in range(5)]
    heard = [Heard(writer) for writer in writers]
    followers = [asyncio.create_task(collect(each.follow("run"))) for each in logs]
    for number in range(300):
        index = chance.randrange(len(writers))
        writers[index].append(note(f"{index}:{number}"))
        await asyncio.sleep(chance.choice([0, 0, 0.003]))
    await until(lambda: all(writer.seen == 301 for writer in writers))
    stored = await log.read("run", after=1)
    assert sorted(int(text.split(":")[1]) for text in notes(stored)) == list(range(300))
    for index, listener in enumerate(heard):
        assert listener.events == [event for event in stored if not event.message.startswith(f"{index}:")]
    assert await driver.finish(DONE)
    assert await asyncio.gather(*followers) == [await log.read("run")] * 3


@pytest.mark.slow
async def test_many_processes_start_a_store_and_write_to_it_at_once(log):
    body = """
        for number in range(10):
            await finished_run(log, f"{sys.argv[1]}-{number}", *map(note, range(20)))
    """
    with ExitStack() as stack:
        children = [stack.enter_context(process(body, str(number))) for number in range(5)]
        assert [child.wait() for child in children] == [0] * 5
    assert [(run.status, run.last_seq) for run in await log.runs(limit=100)] == [("achieved", 22)] * 50


async def test_a_listener_that_raises_stops_only_its_own_run(log):
    broken, sound = log.create(started("a"), placed=True), log.create(started("b"))
    errors = []
    broken.listen(lambda event: 1 / 0, errors.append)
    await log.post("a", note("x"))
    await until(lambda: errors)
    assert await sound.finish(DONE)


# Following


async def test_a_follower_gets_only_committed_events(log, other):
    writer = log.create(started())
    async for event in log.follow("run"):
        assert event in await other.read("run")
        if event.seq < 5:
            writer.append(note(event.seq))
        else:
            await writer.finish(DONE)


async def test_following_goes_past_a_done_that_is_not_last(log):
    await finished_run(log)
    assert await collect(log.follow("run", after=2)) == await collect(log.follow("run", after=2**31)) == []
    writer = await log.claim("run")
    writer.append(RunResumed())
    events = log.follow("run")
    assert [(await anext(events)).type for _ in range(3)] == ["run_started", "done", "run_resumed"]
    await writer.finish(DONE)
    assert [event.seq for event in await collect(events)] == [4]


async def test_a_slow_reader_holds_little_and_misses_nothing(log):
    writer = log.create(started())
    slow, quick = log.follow("run"), log.follow("run")
    await asyncio.gather(anext(slow), anext(quick))
    writer.append(note("first"))
    first = weakref.ref(await anext(quick))
    await quick.aclose()
    for number in range(3 * FOLLOWER_BUFFER):
        writer.append(note(number))
    await writer.finish(DONE)
    gc.collect()
    assert first() is None
    assert [event.seq for event in await collect(slow)] == list(range(2, 3 * FOLLOWER_BUFFER + 4))


async def test_deleting_a_run_ends_its_followers(log, other):
    await log.create(started()).release()
    events = other.follow("run")
    await anext(events)
    await log.delete("run")
    with pytest.raises(UnknownRun):
        await anext(events)
    assert await sql(log, "SELECT * FROM events") == []


async def test_nothing_is_left_running_or_held(backend, connect):
    tasks, threads = asyncio.all_tasks(), set(threading.enumerate())
    log = connect()
    writer = log.create(started())
    await asyncio.gather(collect(log.follow("run")), writer.finish(DONE))
    assert asyncio.all_tasks() == tasks
    held = weakref.ref(writer)
    del writer
    await until(lambda: not asyncio.get_running_loop()._scheduled[1:])  # all but this wait's own timeout
    gc.collect()
    assert held() is None
    await log.aclose()
    assert set(threading.enumerate()) <= threads


async def test_closing_commits_and_lets_go(log, other):
    log.create(started()).append(note("last words"))
    live = asyncio.create_task(collect(log.follow("run")))
    await log.aclose()
    with pytest.raises(StoreError, match="closed"):
        await live
    assert notes((await other.claim("run")).past) == ["last words"]


# Lists


async def test_a_summary_follows_the_run(log):
    writer = log.create(started(conversation_id="c", time=5))
    usage = Usage(calls=1, input_tokens=10, cost=0.5)
    for _ in range(2):
        writer.append(ModelCall(purpose="turn", key="k", role="fast", model="m", usage=usage, seconds=1))
        await log.post("run", FollowUp(content="more", time=7))
    summary = await log.summary("run")
    assert (summary.goal, summary.follow_ups, summary.usage) == ("Find out.", ("more", "more"), usage + usage)
    assert (summary.created, summary.updated, summary.last_seq, summary.answer) == (5, 7, 5, "")
    while not await writer.finish(DONE.model_copy(update={"status": "failed", "error": "No key."})):
        pass
    summary = await log.summary("run")
    assert (summary.status, summary.answer, summary.error) == ("failed", "42", "No key.")
    (await log.claim("run")).append(RunResumed())
    summary = await log.summary("run")
    assert (summary.status, summary.answer, summary.error) == ("running", "", None)


async def test_runs_and_conversations_are_paged_newest_first(log):
    for number in range(7):
        conversation = [None, "x", "y"][number % 3]
        await finished_run(
            log, f"r{number}", goal=f"g{number}", conversation_id=conversation, time=number // 2
        )

    async def ids(**filters):
        return "".join(run.run_id[1] for run in await log.runs(**filters))

    assert [await ids(limit=2), await ids(limit=3, before="r5"), await ids(before="r0")] == ["65", "432", ""]
    assert [await ids(conversation_id="x"), await ids(status="failed")] == ["41", ""]
    listed = await log.conversations()
    assert [(c.conversation_id, c.title, c.runs) for c in listed] == [("y", "g2", 2), ("x", "g1", 2)]
    assert await log.conversations(limit=1) + await log.conversations(before="y") == listed
    assert [await log.matching(prefix, 2) for prefix in ("r", "r3", "q", "%")] == [
        ["r0", "r1"],
        ["r3"],
        [],
        [],
    ]


async def test_a_burst_of_events_is_committed_in_parts_and_in_order(log, monkeypatch):
    monkeypatch.setattr("planloom.store.buffers.MAX_RELAXED_BATCH", 3)
    writer = log.create(started())
    for number in range(10):
        writer.append(note(number))
    seen = set()
    await until(lambda: seen.add(writer.seen) or writer.seen == 11)
    assert seen <= {0, 3, 6, 9, 11}
    assert notes(await log.read("run")) == [str(number) for number in range(10)]
