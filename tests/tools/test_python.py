import socket
from importlib.util import find_spec

import pytest

from planloom.errors import UsageError
from planloom.tools.code.python import MODULES
from tests.support import missing
from tests.tools.support import Toolbox, assert_cancel_ends_its_process, sandbox, write


@pytest.fixture(params=["monty", "bubblewrap"])
def either(request, workspace):
    return lambda **settings: sandbox(request.param, workspace, **settings)


@pytest.fixture
def cpython(workspace):
    return sandbox(
        "bubblewrap", workspace, PLANLOOM_HOME=str(workspace / "state"), PLANLOOM_PYTHON_SECONDS=100
    )


async def test_prints_and_the_last_value_come_back(either):
    code = "print('合計')\nsum(int(n) for n in inputs['prices'].split(','))"
    assert await either().text("python", code=code) == "合計\n6"
    assert await either().text("python", code="x = 1") == "(no output)"
    assert either().by_name["python"].code_parameter == "code"


async def test_an_error_shows_its_line_and_what_was_printed(either):
    error = await either().error("python", code="print('before')\ntotal = 1 / 0")
    assert error.startswith("before\n") and "total = 1 / 0" in error and "ZeroDivisionError" in error
    assert "SyntaxError" in await either().error("python", code="def (")


async def test_code_reads_a_whole_file_and_names_it_as_a_source(either, workspace):
    write(workspace, {"data/a.csv": "n\n" + "2\n" * 30_000})
    code = "import csv\nsum(int(row['n']) for row in csv.DictReader(open('data/a.csv', newline='')))"
    output = await either().output("python", code=code)
    assert (output.text, [source.location for source in output.sources]) == ("60000", ["data/a.csv"])


async def test_time_memory_and_output_are_limited(either):
    assert "time limit" in await either(PLANLOOM_PYTHON_SECONDS=0.3).error("python", code="while True: pass")
    assert "MemoryError" in await either(PLANLOOM_PYTHON_MEMORY_MB=100).error("python", code="'a' * 10**9")
    assert "output limit" in await either().error("python", code="while True: print('x' * 999)")
    vast = "a = [1]\nfor _ in range(60): a = [a, a]\na"
    assert await either(PLANLOOM_PYTHON_SECONDS=0.5).error("python", code=vast)


async def test_cancelling_ends_the_process(either):
    tools = either(PLANLOOM_PYTHON_SECONDS=1000)
    await tools.output("python", code="1")  # the first call asks git who the user is
    await assert_cancel_ends_its_process(tools.call("python", code="while True: pass"))


async def test_code_sees_no_key_and_nothing_outside(either, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("SOMETHING", "hush")
    write(tmp_path, {"outside.txt": "hush"})
    for code in ("import os\nprint(os.environ)", f"open({str(tmp_path / 'outside.txt')!r}).read()"):
        assert "hush" not in (await either().call("python", code=code))[1].text


async def test_monty_is_read_only_and_has_what_its_description_says(tools, workspace):
    python = tools.by_name["python"]
    assert python.read_only
    assert "write_file" in await tools.error("python", code="open('a.txt', 'w')")
    await tools.error("python", code="from pathlib import Path\nPath('a.txt').write_text('x')")
    assert list(workspace.iterdir()) == []
    modules = MODULES.partition("only ")[2].replace(" and", ",").rstrip(".")
    await tools.output("python", code="\n".join(f"import {name}" for name in modules.split(", ")))


@pytest.mark.slow
async def test_cpython_has_pandas_and_matplotlib_and_reports_what_it_wrote(cpython, workspace):
    if not (find_spec("pandas") and find_spec("matplotlib")):
        missing("pandas and matplotlib (the `analysis` extra)")
    write(workspace, {"data/売上.csv": "n\n1\n2\n"})
    code = "import pandas; t = pandas.read_csv('data/売上.csv')"
    code += "; t.plot().figure.savefig('data/a.png'); t.n.sum()"
    assert not cpython.asks("python", code=code) and not cpython.by_name["python"].read_only
    output = await cpython.output("python", code=code)
    assert output.text.endswith("3") and output.note == "[Saved: data/a.png]"
    assert output.files == output.created == ("data/a.png",)
    assert (workspace / "data/a.png").read_bytes().startswith(b"\x89PNG")


async def test_cpython_changes_the_users_files_only_with_approval(cpython, workspace):
    write(workspace, {"theirs.txt": "old"})
    change = "print('new', end='', file=open('theirs.txt', 'w'))"
    assert "`overwrite`" in await cpython.error("python", code=change)
    replaced = await cpython.output("python", code=f"import os\nos.remove('theirs.txt')\n{change}")
    assert not replaced.saved  # it waits for a review
    assert (workspace / "theirs.txt").read_text() == "old"
    assert cpython.asks("python", code=change, overwrite=["theirs.txt"])
    output = await cpython.output("python", code=change, overwrite=["theirs.txt"])
    assert (output.files, output.created) == (("theirs.txt",), ())
    assert (workspace / "theirs.txt").read_text() == "new"


async def test_cpython_changes_the_runs_own_files_unless_it_fails(cpython, workspace):
    await cpython.output("write_file", path="ours.txt", content="a")
    append = "print('b', end='', file=open('ours.txt', 'a'))"
    assert (await cpython.output("python", code="1")).files == ()
    assert "No file was saved" in await cpython.error("python", code=f"{append}\n1 / 0")
    assert (await cpython.output("python", code=append)).files == ("ours.txt",)
    assert (workspace / "ours.txt").read_text() == "ab"


async def test_cpython_can_neither_read_nor_plant_settings(cpython, workspace, tmp_path):
    private = [".env", "sub/.env", "planloom.toml", "state/log.txt", ".git/config"]
    write(workspace, dict.fromkeys(private, "hush") | {"open.txt": "public"})
    write(tmp_path, {"outside.txt": "hush"})
    code = f"""
import os
for folder, _, names in os.walk("."):
    for name in names:
        try: print(open(folder + "/" + name).read())
        except OSError: pass
os.mkdir("new")
open("new/.env", "w").close()
os.symlink({str(tmp_path / "outside.txt")!r}, "copy.txt")
"""
    error = await cpython.error("python", code=code)
    assert error.startswith("public\n[No file was saved: new/.env is private") and "hush" not in error
    assert not (workspace / "copy.txt").exists() and not (workspace / "new").exists()


async def test_cpython_has_no_network(cpython):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket\nsocket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in await cpython.error("python", code=code)


def test_choosing_bubblewrap_without_it_is_a_clear_error(workspace, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="Install the bubblewrap package"):
        Toolbox(workspace, PLANLOOM_PYTHON_SANDBOX="bubblewrap")
