"""The examples run as they are, against a scripted model server."""

import runpy
import tempfile

import pytest

from planloom.api.plan_file import load_plan
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, text_of
from tests.model_server import ModelServer
from tests.support import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def run_example(monkeypatch, capsys, tmp_path):
    def run(name, model, typed=()):
        lines = list(typed)
        monkeypatch.setattr("builtins.input", lambda prompt: lines.pop(0))
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        monkeypatch.syspath_prepend((EXAMPLES / name).parent)
        with ModelServer(model) as server:
            for setting, value in server.env.items():
                monkeypatch.setenv(setting, value)
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert not lines
        return capsys.readouterr().out

    return run


def written(tmp_path, name):
    [file] = tmp_path.glob(f"planloom-*/{name}")
    return file.read_text()


def test_direct(run_example):
    assert (
        run_example("modes/direct.py", ScriptedModel(answer="The longest chain.")) == "The longest chain.\n"
    )


def test_dag(run_example):
    plan = [
        {"id": w, "task": w, "tool_hint": "stock", "tool_arguments": {"warehouse": w}}
        for w in ("north", "south")
    ]
    assert (
        run_example("modes/dag.py", ScriptedModel(plan, answer="South."))
        == "north: 128\nsouth: 215\nSouth.\n"
    )


def test_plan(run_example, tmp_path):
    def draft(request):
        return "- [ ] Write todo.md" if "Shorter" in text_of(request) else "- [ ] Think\n- [ ] Write todo.md"

    steps = {
        "plan": [call("read_file", path="notes.txt"), draft],
        "Write todo.md": [call("write_file", path="todo.md", content="# Ann"), "Written."],
    }
    model = ScriptedModel(steps=steps)
    assert "- [ ] Think" in run_example("modes/plan.py", model, ["Shorter", ""])
    assert "order 40 desks" in asked(model)[1]
    assert (written(tmp_path, "todo.md"), written(tmp_path, "plans/*/plan.md")) == (
        "# Ann",
        "- [x] Write todo.md\n",
    )


def test_spec(run_example, tmp_path):
    steps = {
        "requirements": "- AC-1: No address is there twice",
        "tasks": "- [ ] Write it (AC-1)",
        "Write it (AC-1)": [call("write_file", path="clean.csv", content="name,email"), "Written."],
    }
    model = ScriptedModel(
        steps=steps, verdict={"criteria": [{"id": "AC-1", "met": True, "evidence": "Read."}]}
    )
    assert "| AC-1: No address is there twice | 1 | yes | Read. |" in run_example(
        "modes/spec.py", model, [""] * 3
    )
    assert written(tmp_path, "clean.csv") == "name,email"


def test_team(run_example, tmp_path):
    plan = [{"id": "embedding", "task": "Embed", "blocks": ["store"]}, {"id": "store", "task": "Store"}]
    model = ScriptedModel(
        plan, steps={"store": [call("write_file", path="store.py", content="pass"), "Written."]}
    )
    assert "store (after embedding): Store" in run_example("modes/team.py", model, [""])
    assert written(tmp_path, "store.py") == "pass"


def test_fan_out(run_example):
    model = ScriptedModel()
    assert "shop[3]: completed" in run_example("plans/fan_out.py", model)
    assert any("Your task: Read sales/west.csv" in text for text in asked(model))


@pytest.mark.parametrize(("parameters", "total"), [({}, "407"), ({"product": "helmets"}, "127")])
async def test_the_saved_plan(make_engine, monkeypatch, parameters, total):
    monkeypatch.chdir(EXAMPLES / "plans")
    model = ScriptedModel()
    result = await make_engine(model).run(
        load_plan("sales.yaml").goal, plan="sales.yaml", parameters=parameters
    )
    assert {step.id: step.result for step in result.steps}["total"] == total
    assert [request.purpose for request in model.requests] == ["verdict", "answer"]
