"""What a tool lists reaches a fan-out as it is."""

import json
from pathlib import Path

import pytest

from planloom.testing import ScriptedModel
from tests.tools.support import with_shell, write


async def run_over(make_engine, tool, arguments, **settings):
    plan = [
        {"id": "find", "task": "List", "tool": tool, "arguments": arguments},
        {"id": "each", "task": "Do ${item}", "for_each": "find"},
    ]
    model = ScriptedModel()
    result = await make_engine(model, **settings).run("Do all", plan=plan)
    assert "items" not in [request.purpose for request in model.requests]
    return [entry["item"] for entry in json.loads(next(s for s in result.steps if s.id == "each").result)]


@pytest.mark.parametrize("names", [["1. Scope.md", "2. Terms.md"], ["Brandt, Ida.md"], ["- draft.md"]])
async def test_file_names_are_data(make_engine, names):
    write(Path(), dict.fromkeys(names, "text"))
    assert await run_over(make_engine, "list_files", {"path": "*.md"}) == names
    assert await run_over(make_engine, "python", {"code": f"for n in {names}: print(n)"}) == names


@pytest.mark.parametrize("printed", [r"1. a\nb, c", '["1. a", "b, c"]'])
async def test_stderr_is_no_part_of_a_list(make_engine, printed):
    command = f"echo 'warning: old' >&2; printf '{printed}'"
    assert await run_over(make_engine, "shell", {"command": command}, **with_shell()) == ["1. a", "b, c"]
    code = f"import sys\nprint('warning: old', file=sys.stderr)\nprint('{printed}')"
    assert await run_over(make_engine, "python", {"code": code}) == ["1. a", "b, c"]


async def test_a_step_that_is_no_list_keeps_its_stderr(make_engine):
    plan = [{"id": "test", "task": "Test", "tool": "shell", "arguments": {"command": "echo OK >&2"}}]
    result = await make_engine(ScriptedModel(), **with_shell()).run("Test", plan=plan)
    assert result.steps[0].result == "OK"


@pytest.mark.parametrize(
    "rows",
    [
        ["name,address", 'Ida,"1 Quay St.\n\nBergen"', 'Bo,"a ""b"""'],
        ["name;address", 'Ida;"1 Quay St\nBergen"', "Bo;Oslo"],
        ["name,size", 'Pipe,"5', 'Rod,3" long', "Bar,2"],
    ],
)
async def test_a_row_of_a_csv_is_one_item(make_engine, rows):
    write(Path(), {"a.csv": "\r\n".join(rows) + "\r\n"})
    assert await run_over(make_engine, "read_file", {"path": "a.csv"}) == rows
