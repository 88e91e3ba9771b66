"""A step that runs again starts from the files as it first found them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom import Engine
from planloom.core.file_history import merge
from planloom.testing import ScriptedModel, call
from tests.helpers import direct, step
from tests.tools.support import with_shell

RAISE = "echo $(( $(cat price) * 12 / 10 )) > price"


def in_order(*steps):
    return [
        each | {"dependencies": [before["id"] for before in steps[:n][-1:]]} for n, each in enumerate(steps)
    ]


def stamps():
    files = [path for path in Path().rglob("*") if path.is_file() and not path.parts[0].startswith(".")]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ino) for path in files}


class Job:
    def __init__(self, engine, model):
        self.engine, self.model, self.last = engine, model, None

    async def run(self, plan=None, approvals="grant", **arguments):
        reuse = self.last and self.last.run_id
        self.last = await self.engine.run("Go.", plan=plan, reuse=reuse, approvals=approvals, **arguments)
        assert self.last.status != "failed", self.last.error
        return self.last

    async def changes_nothing(self, plan=None):
        before = stamps()
        result = await self.run(plan, approvals="ask")
        assert (result.status, stamps()) == ("achieved", before)
        return result


@pytest.fixture
async def job():
    mails = []

    def mail(text: str) -> str:
        mails.append(text)
        return "Sent."

    def invoice(request):
        said = [message.content for message in request.messages if message.role == "tool"]
        number = str(int(said[0]) + 1) if said else ""
        turns = call("read_file", path="counter"), call("write_file", path="counter", content=number)
        return [*turns, call("mail", text=number), "Mailed."][len(said)]

    model = ScriptedModel(steps={"invoice": invoice})
    async with Engine(model=model, extra_tools=[mail]) as engine:
        made = Job(engine, model)
        made.mails = mails
        yield made


@pytest.fixture
def shell(monkeypatch):
    for name, value in with_shell().items():
        monkeypatch.setenv(name, value)


def priced(price):
    return in_order(
        direct("set", "write_file", path="price", content=price), direct("up", "shell", command=RAISE)
    )


async def test_a_change_is_not_applied_twice(shell, job):
    await job.run(priced("100"))
    for _ in range(2):
        assert all(each.reused for each in (await job.changes_nothing()).steps)
    for price, raised in ("120", "144\n"), ("100", "120\n"):
        await job.run(priced(price), approvals="ask")
        assert Path("price").read_text() == raised
    Path("price").write_text("130")
    await job.changes_nothing()
    Path("price").unlink()
    await job.run()
    assert Path("price").read_text() == "120\n"


async def test_a_row_is_appended_once_and_the_users_own_rows_stay(shell, job):
    def plan(row, task="Sum up."):
        return in_order(direct("add", "shell", command=f"echo {row} >> ledger"), step("sum") | {"task": task})

    (ledger := Path("ledger")).write_text("head\n")
    await job.run(plan("row"))
    await job.changes_nothing(plan("row", "Sum up in French."))
    ledger.write_text("head\nrow\nmine\n")
    await job.changes_nothing()
    await job.run(plan("other"))
    assert sorted(ledger.read_text().split()) == ["head", "mine", "other"]
    await job.changes_nothing()


async def test_the_changes_of_items_that_no_longer_occur_stay(shell, job):
    each = direct(
        "each", "shell", command="mkdir -p out; n=$(cat $INPUTS/item); cp $n out; echo $n >> ledger"
    )
    plan = [direct("list", "list_files", path="in"), each | {"for_each": "list"}]
    Path("in").mkdir()
    job.engine = Engine(model=job.model, settings={"MAX_CONCURRENCY": 1})
    async with job.engine:
        for names, rows in ("ab", "ab"), ("", "ab"), ("bc", "abc"), ("abc", "abc"):
            for file in Path("in").iterdir():
                file.unlink()
            for name in names:
                Path("in", name).write_text(name)
            await job.run(plan)
            assert Path("ledger").read_text().split() == [f"in/{name}" for name in rows]
            assert sorted(file.name for file in Path("out").iterdir()) == list(rows)


async def test_moved_files_are_found_where_they_were(shell, job):
    Path("a.txt").write_text("A")
    move = direct("move", "shell", command="mkdir done && mv a.txt done/")
    first = await job.run(
        in_order(direct("list", "list_files"), direct("read", "read_file", path="a.txt"), move)
    )
    again = await job.changes_nothing()
    assert [each.result for each in again.steps] == [each.result for each in first.steps]


async def test_a_template_is_filled_with_the_new_figure(job):
    for figure in "1", "2", "2", "1":
        fill = direct("fill", "edit_file", path="memo", old_text="X", new_text=figure)
        result = await job.run(
            in_order(direct("new", "write_file", path="memo", content="Sum: X"), fill), "ask"
        )
        assert (result.status, Path("memo").read_text()) == ("achieved", f"Sum: {figure}")
    await job.changes_nothing()


async def test_a_steps_own_write_is_no_change(job):
    Path("counter").write_text("41")
    await job.run([step("invoice"), step("other")])
    again = await job.changes_nothing([step("invoice"), step("other") | {"task": "Edited."}])
    assert (job.mails, [each.reused for each in again.steps]) == (["42"], [True, False])
    Path("counter").write_text("50")
    await job.run()
    assert (job.mails, Path("counter").read_text()) == (["42", "51"], "51")


@pytest.mark.parametrize("regenerated", ["draft\none\n", "draft\ntwo\n", "three, a draft"])
async def test_a_regenerated_file_is_edited_again(job, regenerated):
    Path("memo").write_text("draft\none\n")
    await job.run([direct("edit", "edit_file", path="memo", old_text="draft", new_text="final")])
    Path("memo").write_text(regenerated)
    await job.run()
    assert Path("memo").read_text() == regenerated.replace("draft", "final")


async def test_a_run_that_fails_rolls_nothing_back_and_undo_takes_back_only_its_own(job):
    def plan(text, *between):
        fill = direct("fill", "edit_file", path="memo", old_text="X", new_text=text)
        return in_order(direct("new", "write_file", path="memo", content="X"), *between, fill)

    failing = direct("check", "read_file", path="missing") | {"fallback": False}
    await job.run(plan("A"))
    await job.run(plan("B", failing))
    assert Path("memo").read_text() == "A"
    await job.run([*plan("B"), failing])
    assert Path("memo").read_text() == "B"
    await job.run(plan("A"))
    assert Path("memo").read_text() == "A"
    await job.engine.handle(job.last.run_id).undo()
    assert Path("memo").read_text() == "B"


async def test_a_runs_own_documents_are_no_change_and_a_dry_run_writes_none():
    model = ScriptedModel(steps={"plan": [call("list_files"), "## Steps\n- [ ] Do it."]})
    async with Engine(model=model) as engine:
        first = await engine.run("Go.", mode="plan", approvals="grant")
        before = stamps()
        await engine.run("Go.", reuse=first.run_id, dry_run=True)
        assert stamps() == before
        again = await engine.run("Go.", reuse=first.run_id)
    assert (again.status, again.usage.calls) == ("achieved", 0)


LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n"]), max_size=5).map(b"".join)


@given(LINES, LINES)
def test_a_merge_with_one_unchanged_side_gives_the_other(base, changed):
    assert merge(base, changed, base) == merge(base, base, changed) == changed
