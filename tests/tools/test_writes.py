"""What a write keeps: the user's edits, other steps' work, keys, modes, dates and untouched bytes."""

import asyncio
import codecs
import os
import re

import pytest

from planloom import Engine
from planloom.testing import ScriptedModel, call
from planloom.tools.code.sandbox import Runner
from planloom.tools.files import changes
from tests.helpers import direct, step, text_of
from tests.support import slow_except
from tests.tools.support import Toolbox, tree, with_shell, write

SECRETS = {
    "DATABASE_URL": "postgresql://postgres:postgres@db/x",
    "PARTITION_KEY": "customer_region",
    "SHOP_TOKEN": "made-up-token-4711",
}


def engine_for(workspace, *turns, **settings):
    model = ScriptedModel(steps={"react": [*turns, "Done."]})
    return Engine(model=model, workspace=workspace, settings=with_shell() | settings)


async def results(engine, run):
    return [event for event in await engine.log.read(run.run_id) if event.type == "tool_result"]


async def answered(engine, waiting, granted=True):
    run = engine.handle(waiting.run_id)
    await run.answer(waiting.approvals[0].approval_id, granted, comment="Yes.")
    return await run.result()


@pytest.fixture(params=slow_except(["overlay", "copy"], "overlay"))
def scratch(request, monkeypatch):
    monkeypatch.setattr(Runner, "overlay", request.param == "overlay")


@pytest.mark.parametrize(
    "again",
    [call("write_file", path="draft.md", content="two"), call("shell", command="printf two >draft.md")],
)
async def test_a_draft_that_the_user_has_edited_is_theirs(workspace, again):
    turns = call("write_file", path="draft.md", content="one"), call("ask_user", question="Well?"), again
    async with engine_for(workspace, *turns) as engine:
        waiting = await engine.run("Draft", mode="react")
        write(workspace, {"draft.md": "mine"})
        waiting = await answered(engine, waiting)
        assert waiting.approvals[0].kind == "tool" and tree(workspace) == {"draft.md": b"mine"}
        await answered(engine, waiting)
        assert tree(workspace) == {"draft.md": b"two"}
        assert (await engine.handle(waiting.run_id).undo()).restored == ["draft.md"]
    assert tree(workspace) == {"draft.md": b"mine"}


async def test_an_approval_does_not_cover_what_the_user_writes_after_it_was_asked_for(workspace):
    write(workspace, {"a.md": "old\n"})
    async with engine_for(workspace, call("write_file", path="a.md", content="new\n")) as engine:
        waiting = await engine.run("Write", mode="react")
        write(workspace, {"a.md": "later\n"})
        waiting = await answered(engine, waiting)
        assert "-later\n+new" in waiting.approvals[0].arguments["diff"]
        await answered(engine, waiting, granted=False)
    assert tree(workspace) == {"a.md": b"later\n"}


@pytest.mark.parametrize("at_once", [1, 4])
@pytest.mark.parametrize("tool", ["write_file", "shell"])
async def test_the_second_of_two_parallel_writes_is_told(workspace, tool, at_once):
    def writer(id_, *needs):
        arguments = (
            {"command": f"printf {id_} >x.md"} if tool == "shell" else {"path": "x.md", "content": id_}
        )
        return direct(id_, tool, *needs, **arguments)

    async with engine_for(workspace, MAX_CONCURRENCY=at_once) as engine:
        run = await engine.run("Write", plan={"steps": [writer("a"), writer("b")]})
        lost, saved = sorted(await results(engine, run), key=lambda result: result.ok)
        assert not lost.ok and "No file was saved" in lost.content and "x.md" in lost.content
        assert tree(workspace) == {"x.md": saved.step_id.encode()}
        (workspace / "x.md").unlink()
        await engine.run("Write", plan={"steps": [writer("a"), step("m", "a"), writer("b", "m")]})
    assert tree(workspace) == {"x.md": b"b"}


async def test_parallel_edits_of_one_file_all_survive_with_one_approval_each(workspace):
    write(workspace, {"a.txt": "".join(f"<{n}>" for n in range(8))})
    steps = [direct(f"s{n}", "edit_file", path="a.txt", old_text=f"<{n}>", new_text="x") for n in range(8)]
    async with engine_for(workspace) as engine:
        run = await engine.run("Edit", plan={"steps": steps}, approvals="grant")
        assert sum(event.type == "approval" for event in await engine.log.read(run.run_id)) == 16
    assert tree(workspace) == {"a.txt": b"x" * 8}


async def test_redaction_changes_no_file_and_prevents_no_undo(workspace, tmp_path):
    text = "customer_region,postgres:postgres,made-up-token-4711\n"
    write(workspace, {"a.csv": text})
    steps = [
        direct("read", "read_file", path="a.csv"),
        direct("copy", "write_file", "read", path="b.csv", content="${read}"),
        direct("cat", "shell", "read", command="cat $INPUTS/read >c.csv; echo 1 >>a.csv"),
    ]
    async with engine_for(workspace, **SECRETS) as engine:
        run = await engine.run("Copy customer_region", plan={"steps": steps}, approvals="grant")
        copy = text.encode()
        assert tree(workspace) == {"a.csv": copy + b"1\n", "b.csv": copy, "c.csv": copy}
        assert not (await engine.handle(run.run_id).undo()).refused
        stored = b"".join(path.read_bytes() for path in engine.settings.home.rglob("*") if path.is_file())
    assert tree(workspace) == {"a.csv": copy} and b"customer_region" in stored
    assert b"made-up-token" not in stored and b"postgres:postgres" not in stored


async def test_a_key_is_not_overwritten_with_the_mark_that_hid_it(workspace):
    write(workspace, {"a.ini": "token = made-up-token-4711\nport = 1\n"})
    tools = Toolbox(workspace, **SECRETS)
    succeeded, output = await tools.call("write_file", path="a.ini", content="token = [redacted]\nport = 2\n")
    assert not succeeded and "replace a key in a.ini" in output.text
    await tools.output("write_file", path="a.ini", content="port = 2\n")
    assert tree(workspace) == {"a.ini": b"port = 2\n"}


async def test_a_line_with_a_key_can_be_edited_but_no_key_can_be_conjured(workspace):
    write(workspace, {"a.ini": "token = made-up-token-4711\n"})
    tools = Toolbox(workspace, **SECRETS)
    line = (await tools.text("read_file", path="a.ini")).strip()
    assert re.fullmatch(r"token = \[redacted:\w+]", line)
    await tools.output(
        "edit_file", path="a.ini", old_text=line, new_text=f"{line} [redacted] [redacted:000000]"
    )
    assert tree(workspace) == {"a.ini": b"token = made-up-token-4711 [redacted] [redacted:000000]\n"}


@pytest.mark.parametrize("command", ["mv env.txt .env", "rm big; touch new", "mv env.txt planloom.toml"])
async def test_a_command_that_cannot_be_saved_whole_fails(workspace, monkeypatch, command):
    monkeypatch.setattr(changes, "MAX_BYTES", 100)
    write(workspace, files := {"env.txt": b"A=1", "big": b"x" * 101})
    async with engine_for(workspace) as engine:
        run = await engine.run(
            "Do", plan={"steps": [direct("a", "shell", command=command)]}, approvals="grant"
        )
        [result] = await results(engine, run)
    assert not result.ok and "No file was saved" in result.content and tree(workspace) == files


async def test_a_denied_move_leaves_no_copies(workspace):
    write(workspace, files := {"a": b"a", "b": b"b"})
    async with engine_for(workspace, call("shell", command="mkdir old; mv a b old")) as engine:
        await engine.run("Move", mode="react", approvals="deny")
    assert tree(workspace) == files


@pytest.mark.parametrize("command", ["sed -i s/a/b/ d/a.txt", "echo b >>d/a.txt"])
@pytest.mark.parametrize("renamed", ["d/a.txt", "d"])
async def test_a_file_that_is_renamed_meanwhile_does_not_return(workspace, monkeypatch, command, renamed):
    def rename_first(*arguments, real=Runner._finished):
        (workspace / renamed).rename(workspace / "renamed")
        return real(*arguments)

    write(workspace, {"d/a.txt": "a"})
    monkeypatch.setattr(Runner, "_finished", rename_first)
    assert "meanwhile" in await Toolbox(workspace, **with_shell()).error("shell", command=command)
    assert not (workspace / "d/a.txt").exists()


async def test_modes_and_dates_are_as_on_a_real_file_system(workspace, scratch):
    def mode_and_date(name):
        return (status := (workspace / name).stat()).st_mode & 0o777, status.st_mtime

    write(workspace, {"d/a": "a", "old": "o", "same": "s", "gone/g": "g", "closed/.env": "A=1"})
    for name, mode in {"d": 0o755, "old": 0o640, "same": 0o644, "gone": 0o750, "closed": 0o700}.items():
        (workspace / name).chmod(mode)
        os.utime(workspace / name, (1.5e9, 1.5e9))
    command = "mkdir -m 700 p; chmod 700 d; mv old p/; touch -d @1600000000 same; rm -r gone"
    async with engine_for(workspace, call("shell", command=command)) as engine:
        run = await engine.run("Do", mode="react", approvals="grant")
        assert [mode_and_date(name)[0] for name in ("p", "d", "closed")] == [0o700] * 3
        assert (mode_and_date("p/old"), mode_and_date("same")) == ((0o640, 1.5e9), (0o644, 1.6e9))
        await engine.handle(run.run_id).undo()
    assert [mode_and_date(name)[0] for name in ("d", "gone")] == [0o755, 0o750]
    assert (mode_and_date("old"), mode_and_date("same")) == ((0o640, 1.5e9), (0o644, 1.5e9))


async def test_a_folder_that_must_stay_fails_the_command_that_removes_it(workspace, scratch):
    write(workspace, {"p/a": "a", "p/.env": "A=1", "q/__pycache__/b.pyc": "b", "q/b.py": "b"})
    before = tree(workspace)
    turns = call("shell", command="mv p moved"), call("shell", command="rm -r q")
    async with engine_for(workspace, *turns) as engine:
        moved, removed = await results(engine, await engine.run("Do", mode="react", approvals="grant"))
    assert not moved.ok and ".env" in moved.content and removed.ok
    assert tree(workspace) == {name: data for name, data in before.items() if name[0] == "p"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (codecs.BOM_UTF8 + b"a\r\nb\r\n", codecs.BOM_UTF8 + "é\r\ny\r\n".encode()),
        (
            codecs.BOM_UTF16_BE + "a\r\n".encode("utf-16-be"),
            codecs.BOM_UTF16_BE + "é\r\ny\r\n".encode("utf-16-be"),
        ),
        (b"a\rb\r", "é\ry\r".encode()),
        (b"a\nb\nc\r\n", "é\ny\n".encode()),
    ],
)
async def test_write_file_keeps_the_byte_order_mark_and_the_line_ends(tools, workspace, old, new):
    write(workspace, {"a.csv": old})
    await tools.output("write_file", path="a.csv", content="é\ny\n")
    assert tree(workspace) == {"a.csv": new}


JAPANESE = "これは日本語の文章です。顧客の名前を確認してください。".encode("cp932") * 3 + b"\xfb\xfc\x8b\xb4"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a\r\nb\r\n-\na\nb\n-a\rb", b"a\r\nc\r\n-\na\nc\n-a\rc"),
        (JAPANESE + b"a\r\nb" + JAPANESE, JAPANESE + b"a\r\nc" + JAPANESE),
        (codecs.BOM_UTF16_BE + "a\nb".encode("utf-16-be"), codecs.BOM_UTF16_BE + "a\nc".encode("utf-16-be")),
    ],
)
async def test_an_edit_changes_only_the_edited_bytes(tools, workspace, old, new):
    write(workspace, {"a.txt": old})
    await tools.output("edit_file", path="a.txt", old_text="a\nb", new_text="a\nc", replace_all=True)
    assert tree(workspace) == {"a.txt": new}


async def test_links_modes_and_groups_are_kept_or_the_write_is_refused(tools, workspace):
    write(workspace, dict.fromkeys(["linked", "locked", "shared"], "a"))
    os.link(workspace / "linked", workspace / "twin")
    (workspace / "locked").chmod(0o444)
    groups = [4711] if os.geteuid() == 0 else os.getgroups() or [os.getegid()]
    os.chown(workspace / "shared", -1, groups[-1])
    assert "hard links" in await tools.error("edit_file", path="linked", old_text="a", new_text="b")
    assert "read-only" in await tools.error("write_file", path="locked", content="b")
    await tools.output("edit_file", path="shared", old_text="a", new_text="b")
    assert tree(workspace) == {"linked": b"a", "twin": b"a", "locked": b"a", "shared": b"b"}
    assert (workspace / "shared").stat().st_gid == groups[-1]


@pytest.mark.parametrize("corrects", [True, False])
async def test_a_doubted_citation_is_corrected_in_the_file_too_or_named(workspace, corrects):
    invented = "See Smith v. Jones, 123 F.3d 456 (9th Cir. 1999)."
    turns = [
        call("write_file", path="memo.md", content=invented),
        invented,
        *[call("write_file", path="memo.md", content="No case.")] * corrects,
        "No case.",
    ]
    check = {"sound": False, "corrections": "There is no such case."}
    model = ScriptedModel([step("a")], steps={"a": turns}, replies={"citations": check})
    async with Engine(model=model, workspace=workspace) as engine:
        result = await engine.run("Write a memo", mode="dag")
    assert (tree(workspace) == {"memo.md": b"No case."}) == ("no such case" not in result.answer) == corrects
    assert any("files that you wrote: memo.md" in text_of(request) for request in model.requests)


async def test_credentials_in_the_workspace_reach_no_model(workspace):
    config = '[remote "origin"]\nurl = https://ada:made-up@example.com/a\n'
    config += "[http]\nextraheader = AUTHORIZATION: basic bWFkZS11cC1mb3ItdGhpcy10ZXN0\n"
    write(workspace, {".git/config": config, ".netrc": "hush", ".ssh/id": "hush"})
    tools = Toolbox(workspace, **with_shell())
    for text in (
        await tools.text("shell", command="cat .git/config"),
        await tools.text("read_file", path=".git/config"),
    ):
        assert "example.com" in text and "made-up" not in text and "bWFk" not in text
    for name in (".netrc", ".ssh/id"):
        assert "is private" in await tools.error("read_file", path=name)


async def test_an_edit_of_a_plan_that_comes_too_late_is_brought_back_by_undo(workspace):
    def edit(_request):
        path.write_text("My notes")
        return "Done."

    model = ScriptedModel(steps={"plan": "- [ ] Count\n- [ ] Report\n", "1": edit})
    async with Engine(model=model, workspace=workspace) as engine:
        waiting = await engine.run("Tidy up", mode="plan")
        path = workspace / waiting.approvals[0].subject
        await engine.resume(waiting.run_id, approvals="grant")
        assert path.read_text() == "- [x] Count\n- [x] Report\n"
        await engine.handle(waiting.run_id).undo()
    assert path.read_text() == "My notes"


async def test_a_cancel_waits_for_files_that_are_being_saved(workspace, monkeypatch):
    def cancel_first(*arguments, real=changes.apply, **options):
        asyncio.run_coroutine_threadsafe(run.cancel(), loop)
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.2), loop).result()
        real(*arguments, **options)

    loop = asyncio.get_running_loop()
    monkeypatch.setattr(changes, "apply", cancel_first)
    async with engine_for(workspace, call("write_file", path="a", content="a")) as engine:
        run = await engine.start("Write", mode="react")
        result = await run.result()
    assert (result.status, result.files, tree(workspace)) == ("cancelled", ("a",), {"a": b"a"})
