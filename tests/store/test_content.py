"""Content by hash, and the long values of events."""

import asyncio
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.core.events import FollowUp, StepProgress
from planloom.errors import StoreError, UsageError
from planloom.store import content, content_hash
from tests.store.support import DONE, finished_run, note, notes, sql, started

PICTURE = bytes(range(256)) * 500
TEXT = random.Random(1).randbytes(95_000).hex()


def call(**arguments):
    return StepProgress(step_id="a", round=1, event="iteration", arguments=arguments)


async def stored(log):
    [[bodies]] = await sql(log, "SELECT coalesce(sum(length(body)), 0) FROM events")
    [[data]] = await sql(log, "SELECT coalesce(sum(length(data)), 0) FROM content")
    return bodies + data


async def test_content_is_read_only_through_a_run_that_refers_to_it(log, other):
    await finished_run(log, "stranger")
    writer = log.create(started(), content=[b"", b"123"])
    sha256 = writer.put_content(PICTURE)
    assert await writer.content(sha256) == PICTURE
    await other.post("run", FollowUp(content="And this."), content=[b"posted"])
    for data in (b"", b"123", b"posted", PICTURE):
        assert await other.content("run", content_hash(data)) == data
    assert await other.content("stranger", sha256) is await other.content("run", "\0") is None
    with pytest.raises(StoreError, match="damaged"):
        await writer.content(content_hash(b"other"))
    assert writer.error is None  # a caller may do without that content, as reuse does


async def test_content_is_stored_once_and_freed_with_its_last_run(log, other):
    for each, run_id in (log, "a"), (other, "b"), (log, "c"):
        assert await each.create(started(run_id), content=[PICTURE]).finish(DONE)
    assert len(await sql(log, "SELECT 1 FROM content")) == 1
    await log.delete("a")
    assert await log.content("a", content_hash(PICTURE)) is None
    assert await log.content("b", content_hash(PICTURE)) == PICTURE
    await asyncio.gather(log.delete("b"), other.delete("c"))
    assert await stored(log) == 0


async def test_content_that_is_put_while_its_last_run_is_deleted_stays(log, other):
    assert await log.create(started("0"), content=[PICTURE]).finish(DONE)
    for n in range(1, 10):
        await asyncio.gather(
            other.delete(str(n - 1)), log.create(started(str(n)), content=[PICTURE]).finish(DONE)
        )
        assert await log.content(str(n), content_hash(PICTURE)) == PICTURE


async def test_too_much_content_is_refused(connect, monkeypatch):
    monkeypatch.setattr(content, "MAX_CONTENT_BYTES", 10)
    with pytest.raises(UsageError, match="limit is 10"):
        connect().create(started(), content=[b"x" * 11])


@pytest.mark.parametrize(
    ("argument", "growth"),
    [
        (lambda n: TEXT, 1.2),
        (lambda n: TEXT.split("a"), 1.5),
        (lambda n: f"Item {n**n}: {TEXT} ({n})", 4),
    ],
    ids=["the same text", "the same list", "a text round the item"],
)
async def test_a_log_grows_with_what_is_new_in_it(log, other, argument, growth):
    events = [call(item=n, shared=argument(n)) for n in range(30)]
    await finished_run(log, "run", *events, goal=TEXT)
    assert [event.arguments for event in (await other.read("run"))[1:-1]] == [e.arguments for e in events]
    assert (await other.summary("run")).goal == TEXT
    assert await stored(log) - len(TEXT) < growth * len(TEXT)
    await log.delete("run")
    assert await stored(log) == 0


async def test_a_missing_chunk_is_named_as_damage(log):
    await finished_run(log, "run", note(TEXT))
    assert notes(await log.read("run")) == [TEXT]
    await sql(log, "DELETE FROM content WHERE sha256 = (SELECT min(sha256) FROM content)")
    with pytest.raises(StoreError, match=r"Event 2 of run run .* damaged"):
        await log.read("run")


LEAVES = st.none() | st.integers() | st.floats(allow_nan=False) | st.text().map(lambda text: text * 900)
NAMES = st.sampled_from(["a", "0", content.KEY])


@given(
    st.recursive(LEAVES, lambda v: st.lists(v).map(lambda x: x * 3) | st.dictionaries(NAMES, v), max_leaves=6)
)
def test_any_value_comes_back_as_it_was(value):
    packer = content.Packer()
    fields = json.loads(packer.pack(json.dumps({"arguments": value})))
    if content.KEY in fields:
        content.Unpacker(lambda hashes: packer.new).unpack(fields)
    assert fields == {"arguments": value}
