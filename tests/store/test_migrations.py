"""Format 3 on stores that the released fixtures do not cover. `tests/golden/test_stores.py` has those."""

import json

import pytest

from planloom.core.events import Done, FollowUp, RunStarted
from planloom.core.messages import Message
from planloom.core.options import Options
from planloom.errors import StoreError
from planloom.store import migrations
from tests.store.support import sql

LONG = "word " * 2000


def turns(*texts):
    return tuple(Message(role=("user", "assistant")[n % 2], content=text) for n, text in enumerate(texts))


async def add(log, number, goal, *events, history=(), conversation="talk", owner=None):
    options = Options(history=history, owner=owner)
    writer = log.create(
        RunStarted(
            run_id=f"r{number}",
            time=number,
            goal=goal,
            mode="dag",
            conversation_id=conversation,
            options=options,
        )
    )
    for event in events:
        writer.append(event)
    await writer.release()


async def migrated_history(log, number):
    await log.writing.write(lambda db: migrations.migrate(db, 2))
    return (await log.read(f"r{number}"))[0].options.history


def answered(answer, status="achieved"):
    return Done(status=status, answer=answer)


@pytest.mark.parametrize(
    ("events", "copy"),
    [
        ([answered("Yes.")], ("Is it?", "Yes.")),
        ([answered(LONG)], ("Is it?", LONG.strip())),
        ([answered("No.", "not_achieved")], ("Is it?", "No.\n\n[Status: not achieved]")),
        ([FollowUp(content="Why?"), answered("So.")], ("Is it?\n\n[User follow-up]: Why?", "So.")),
        ([FollowUp(content="Why?"), answered("So.")], ("Is it?", "[Status: waiting]")),
    ],
    ids=["achieved", "long", "missed", "with a follow-up", "copied before it ended"],
)
async def test_a_copied_turn_goes_and_the_callers_own_history_stays(log, events, copy):
    await add(log, 1, "Is it?", *events)
    await add(log, 2, "Next.", history=turns(*copy, *copy))
    assert await migrated_history(log, 2) == turns(*copy)


async def test_no_upgrade_while_a_live_process_drives_a_run(log):
    writer = log.create(RunStarted(run_id="r1", goal="Go.", mode="dag"))
    await writer.flush()
    with pytest.raises(StoreError, match="older release of planloom is still using the log"):
        await migrated_history(log, 1)
    await writer.release()
    assert await migrated_history(log, 1) == ()


async def test_the_only_copy_of_a_deleted_turn_stays(log):
    await add(log, 1, "Again?", answered("Kept."))
    await add(log, 3, "Next.", history=turns("Again?", "Kept.", "Again?", "Deleted."))
    assert await migrated_history(log, 3) == turns("Again?", "Deleted.")


@pytest.mark.parametrize("elsewhere", [{"conversation": "other"}, {"owner": "ada"}])
async def test_another_conversation_does_not_count(log, elsewhere):
    await add(log, 1, "Is it?", answered("Yes."), **elsewhere)
    await add(log, 2, "Next.", history=turns("Is it?", "Yes."))
    assert await migrated_history(log, 2) == turns("Is it?", "Yes.")


async def test_a_run_of_format_2_keeps_its_history_beside_a_damaged_run(log):
    await add(log, 0, "Lost.")
    await add(log, 1, "Is it?", answered("Yes."))
    await add(log, 2, "Next.", history=turns("Is it?", "Yes."))
    [[body]] = await sql(log, "SELECT body FROM events WHERE run_id = 'r2'")
    fields = json.loads(body)
    fields["options"]["recalls"] = True
    for run_id, text in ("r2", json.dumps(fields)), ("r0", "{damaged"):
        update = "UPDATE events SET body = ? WHERE run_id = ?"
        await log.writing.write(lambda db, update=update, values=(text, run_id): db.execute(update, values))
    assert await migrated_history(log, 2) == turns("Is it?", "Yes.")
