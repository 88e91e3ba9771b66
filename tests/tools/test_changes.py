"""Changes to files in a run: their review, their record, and undoing them."""

import runpy
import subprocess
from dataclasses import asdict

import pytest

from planloom import Engine
from planloom.store import content_hash
from planloom.testing import ScriptedModel, call
from planloom.tools.files import changes
from tests.support import ROOT
from tests.tools.support import tree, with_shell, write

CHANGE = call("shell", command="head -c 9 /dev/urandom | base64 | tee a.txt new.txt; rm b.txt")
MINE = {"a.txt": b"mine\n", "b.txt": b"also mine\n"}


def engine_for(workspace, *turns, **settings):
    model = ScriptedModel(steps={"react": [*turns, "Done."]})
    return Engine(model=model, workspace=workspace, settings=with_shell() | settings)


async def results(engine, run_id):
    return [event for event in await engine.log.read(run_id) if event.type == "tool_result"]


async def waiting_run(workspace):
    write(workspace, MINE)
    async with engine_for(workspace, CHANGE) as engine:
        waiting = await engine.run("Change", mode="react")
    [asked] = waiting.approvals
    assert (asked.kind, asked.tool, tree(workspace)) == ("tool", "shell", MINE)
    return waiting.run_id, asked


async def test_what_was_reviewed_is_applied_by_another_engine_and_can_be_undone(workspace):
    run_id, asked = await waiting_run(workspace)
    async with engine_for(workspace, CHANGE) as engine:
        result = await engine.resume(run_id, approvals="grant")
        text = (workspace / "a.txt").read_text()
        assert f"-mine\n+{text}" in asked.arguments["diff"]  # so the command did not run again
        assert result.files == ("a.txt", "new.txt") and not (workspace / "b.txt").exists()
        [done] = await results(engine, run_id)
        assert done.content == f"{text}[Saved: a.txt, new.txt]\n[Deleted: b.txt]"
        assert (done.changes[0].before, done.changes[0].after) == (
            content_hash(b"mine\n"),
            content_hash(text.encode()),
        )
        undone = await engine.handle(run_id).undo()
        assert asdict(undone) == {"restored": ["a.txt", "b.txt"], "removed": ["new.txt"], "refused": {}}
        assert tree(workspace) == MINE
        assert not any(asdict(await engine.handle(run_id).undo()).values())


@pytest.mark.parametrize("meanwhile", ["denied", "edited"])
async def test_what_happens_at_the_gate(workspace, meanwhile):
    run_id, asked = await waiting_run(workspace)
    write(workspace, {"a.txt": "later"} if meanwhile == "edited" else {})
    async with engine_for(workspace, CHANGE) as engine:
        run = engine.handle(run_id)
        await run.answer(asked.approval_id, meanwhile != "denied", comment="Not those.")
        await run.result()
        [done] = await results(engine, run_id)
    words, files = {
        "denied": ("denied the changes to a.txt, b.txt, new.txt. Not those.", MINE),
        "edited": ("a.txt changed in the meantime", MINE | {"a.txt": b"later"}),
    }[meanwhile]
    assert words in done.content and tree(workspace) == files and not done.ok


async def test_a_direct_step_whose_changes_are_denied_fails_and_does_not_ask_again(workspace):
    write(workspace, MINE)
    plan = [{"id": "a", "task": "Change", "tool_hint": "shell", "tool_arguments": CHANGE.arguments}]
    async with engine_for(workspace) as engine:
        [step] = (await engine.run("Change", plan={"steps": plan}, approvals="deny")).steps
    assert (step.status, step.error) == ("failed", "The user denied the call of shell.")
    assert tree(workspace).items() >= MINE.items()


async def test_undo_covers_every_tool_and_refuses_what_has_changed_since(workspace):
    write(workspace, MINE | {"c.txt": "c", "key.txt": "sk-made-up-for-this-test 1"})
    (workspace / "b.txt").chmod(0o600)
    turns = [
        call("write_file", path="a.txt", content="one"),
        call("edit_file", path="a.txt", old_text="one", new_text="two"),
        call("write_file", path="x/y/new.txt", content=""),
        call("python", code="import os; os.remove('b.txt')", overwrite=["b.txt"]),
        call("write_file", path="c.txt", content="ours"),
        call("edit_file", path="key.txt", old_text=" 1", new_text=" 2"),
    ]
    settings = {"PLANLOOM_PYTHON_SANDBOX": "bubblewrap", "LLM_API_KEY": "sk-made-up-for-this-test"}
    async with engine_for(workspace, *turns, **settings) as engine:
        result = await engine.run("Change", mode="react", approvals="grant")
        write(workspace, {"c.txt": "later"})
        undone = await engine.handle(result.run_id).undo()
        [change] = (await results(engine, result.run_id))[-1].changes
        assert await engine.log.content(result.run_id, change.before) is None
    assert (undone.restored, undone.removed) == (["a.txt", "b.txt", "key.txt"], ["x/y/new.txt"])
    assert "changed since" in undone.refused["c.txt"]
    assert tree(workspace) == MINE | {"c.txt": b"later", "key.txt": b"sk-made-up-for-this-test 1"}
    assert (workspace / "b.txt").stat().st_mode & 0o777 == 0o600


async def test_a_write_that_fails_takes_back_those_before_it(workspace, monkeypatch):
    write(workspace, MINE)
    real = changes._replace

    def fill_disk(path, *rest):
        if path.name == "c.txt":
            raise OSError(28, "No space left on device")
        real(path, *rest)

    monkeypatch.setattr(changes, "_replace", fill_disk)
    async with engine_for(workspace, call("shell", command="rm b.txt; echo | tee a.txt c.txt")) as engine:
        [done] = await results(engine, (await engine.run("Change", mode="react", approvals="grant")).run_id)
    assert "No space left" in done.content and not done.ok and tree(workspace) == MINE


@pytest.mark.parametrize(
    ("limits", "offered"),
    [
        ({}, {"shell", "read_skill"}),
        ({"deny_tools": ["shell"]}, set()),
        ({"deny_tools": ["write_file"]}, set()),
        ({"allow_tools": ["read_file", "python"]}, set()),
        ({"allow_tools": ["shell"]}, {"shell"}),
    ],
)
async def test_the_shell_is_no_way_round_a_tool_that_is_ruled_out(workspace, limits, offered):
    async with engine_for(workspace) as engine:
        run = engine.handle((await engine.run("Look", mode="react", **limits)).run_id)
        assert set((await run.state()).options.tools) & {"shell", "read_skill"} == offered


async def test_a_bug_is_fixed_tested_and_committed_after_one_review(tmp_path):
    folder = tmp_path / "repository"
    runpy.run_path(ROOT / "examples/bugfix/make_repository.py")["make"](folder)

    def git(*words):
        command = ["git", "-C", folder, *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    git("config", "user.name", "Owner")
    git("config", "user.email", "owner@localhost")
    write(folder, {"planloom.toml": "# tracked, and hidden from the sandbox", ".env": "A=1"})
    git("add", "planloom.toml")
    git("commit", "--no-gpg-sign", "-qm", "Add settings")
    fix = "sed -i 's|/ 10)|/ 100)|' prices.py && python -m unittest"
    fix += " && git add -A && git commit -m 'Fix the discount'"
    turns = [call("shell", command=each) for each in ("python -m unittest", "git status -s; git diff", fix)]
    async with engine_for(folder, *turns) as engine:
        waiting = await engine.run("Fix it", mode="react")
        failed, looked = await results(engine, waiting.run_id)
        assert "FAILED" in failed.content and (looked.content, looked.changes) == ("(no output)", ())
        [asked] = waiting.approvals
        assert all(
            words in asked.arguments["diff"] for words in ("by Owner", "Fix the discount", "/ 100), 2)")
        )
        (folder / "test_prices.py").touch()
        assert git("status", "-s") == "?? .env\n"  # which rewrites the index, as an editor would
        run = engine.handle(waiting.run_id)
        await run.answer(asked.approval_id)
        result = await run.result()
        assert (result.status, result.files) == ("achieved", ("prices.py",))
        assert git("show", "--name-only", "--format=%s").split("\n") == [
            "Fix the discount",
            "",
            "prices.py",
            "",
        ]
        assert git("status", "-s") == "?? .env\n" and "S " not in git("ls-files", "-t") and not git("fsck")
        assert (await run.undo()).restored == [".git", "prices.py"]
    assert git("log", "-1", "--format=%s") == "Add settings\n" and git("status", "-s") == "?? .env\n"
