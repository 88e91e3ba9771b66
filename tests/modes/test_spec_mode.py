from pathlib import Path

import pytest

from planloom.errors import InvalidPlan
from planloom.testing import ScriptedModel, call
from tests.helpers import asked
from tests.modes.support import answer, statuses

REQUIREMENTS = "## Acceptance criteria\n\n- AC-1: a.txt exists\n- AC-2: a.txt says A|B\n"
TASKS = "## Tasks\n\n- [ ] Write a.txt (AC-1)\n- [ ] Check it (AC-1, AC-2)\n"
STEPS = {
    "requirements": REQUIREMENTS,
    "design": "One file.",
    "tasks": TASKS,
    "1": [call("write_file", path="a.txt", content="A|B from the tool"), "Written."],
    "2": [call("read_file", path="a.txt"), "Checked."],
}


def judged(*met):
    rows = [{"id": f"AC-{n}", "met": each, "evidence": f"proof {n}"} for n, each in enumerate(met, 1)]
    return {"explanation": "Fine.", "criteria": rows, "achieved": True, "confidence": 0.99}


async def at_the_tasks(engine):
    return await answer(engine, await answer(engine, await engine.run("Make a.txt", mode="spec")))


async def test_three_documents_are_reviewed_in_turn_and_the_answer_ends_with_the_table(make_engine):
    model = ScriptedModel(steps=STEPS, verdict=judged(True, True), answer="It is made.")
    engine = make_engine(model)
    result = await engine.run("Make a.txt", mode="spec")
    folder = Path("plans", result.run_id)
    for count, name in enumerate(["requirements", "design", "tasks"], 1):
        assert result.approvals[0].subject == f"{folder}/{name}.md"
        assert len(list(folder.iterdir())) == len(model.requests) == count
        result = await answer(engine, result, plan="One small file." if name == "design" else None)
    assert all(text in asked(model, step_id="tasks")[0] for text in ("a.txt exists", "One small file."))
    assert "returned: A|B from the tool" in asked(model, "verdict")[0]
    assert result.status == "achieved"
    assert result.answer == (
        "It is made.\n\n"
        "| Criterion | Tasks | Met | Evidence |\n"
        "| --- | --- | --- | --- |\n"
        "| AC-1: a.txt exists | 1, 2 | yes | proof 1 |\n"
        "| AC-2: a.txt says A\\|B | 2 | yes | proof 2 |"
    )
    assert (folder / "tasks.md").read_text() == TASKS.replace("[ ]", "[x]")


async def test_a_criterion_that_the_user_adds_and_no_task_serves_goes_back_to_the_model(make_engine):
    model = ScriptedModel(steps=STEPS | {"tasks-2": TASKS + "- [ ] Count lines (AC-3)"})
    engine = make_engine(model)
    waiting = await engine.run("Make a.txt", mode="spec")
    waiting = await answer(engine, await answer(engine, waiting, plan=REQUIREMENTS + "* AC3 one line\r\n"))
    assert "No task serves AC-3" in asked(model, step_id="tasks-2")[0]
    assert "Count lines" in waiting.approvals[0].document
    assert not Path("a.txt").exists()


@pytest.mark.parametrize(
    ("edit", "message"),
    [("- Write a.txt (AC-1)", "No task serves AC-2"), (TASKS + "- More (AC-9)", "cites AC-9")],
)
async def test_an_edit_that_leaves_a_criterion_unserved_is_caught_before_anything_runs(
    make_engine, edit, message
):
    engine = make_engine(ScriptedModel(steps=STEPS))
    waiting = await at_the_tasks(engine)
    with pytest.raises(InvalidPlan, match=message):
        await answer(engine, waiting, plan=edit)
    Path(waiting.approvals[0].subject).write_text(edit)
    with pytest.raises(InvalidPlan, match=message):
        await engine.resume(waiting.run_id, approvals="grant")
    assert Path(waiting.approvals[0].subject).read_text() == edit
    assert not Path("a.txt").exists()


async def test_an_unmet_criterion_outranks_a_confident_verdict_and_drives_the_replan(make_engine):
    steps = STEPS | {"tasks": lambda request: TASKS if request.round == 1 else "- [ ] Mend it (AC-2)"}
    model = ScriptedModel(steps=steps, verdict=lambda request: judged(True, request.round == 2))
    result = await make_engine(model).run("Make a.txt", mode="spec", approvals="grant")
    assert [step.id for step in result.steps if step.round == 2] == ["tasks", "2.1"]
    assert "Unmet criteria: AC-2 (proof 2)" in asked(model, step_id="tasks", round_=2)[0]
    assert result.status == "achieved"
    assert result.answer.endswith("| 2, 2.1 | yes | proof 2 |")


async def test_a_criterion_that_stays_unmet_is_shown_as_such(make_engine):
    model = ScriptedModel(steps=STEPS, verdict=judged(True, False))
    result = await make_engine(model, DAG_MAX_REPLAN_ROUNDS=1).run(
        "Make a.txt", mode="spec", approvals="grant"
    )
    assert result.status == "not_achieved"
    assert result.answer.endswith("| 2 | no | proof 2 |")


async def test_a_follow_up_begins_again_at_the_requirements_and_old_tasks_serve_no_new_criterion(make_engine):
    steps = STEPS | {
        "requirements": lambda request: REQUIREMENTS if request.round == 1 else "- AC-1: b.txt exists",
        "tasks": lambda request: TASKS if request.round == 1 else "- [ ] Write b.txt (AC-1)",
    }
    model = ScriptedModel(steps=steps, verdict=judged(True))
    engine = make_engine(model)
    run = engine.handle((await at_the_tasks(engine)).run_id)
    await run.follow_up("Make b.txt instead")
    assert (await run.result()).approvals[0].subject.endswith("requirements-2.md")
    assert "a.txt exists" in asked(model, step_id="requirements", round_=2)[0]
    result = await engine.resume(run.id, approvals="grant")
    assert result.answer.endswith("| --- |\n| AC-1: b.txt exists | 2.1 | yes | proof 1 |")
    assert "1" not in statuses(result)


async def test_a_change_to_an_approved_file_is_not_overwritten(make_engine):
    engine = make_engine(ScriptedModel(steps=STEPS, verdict=judged(True, True)))
    waiting = await at_the_tasks(engine)
    (design := Path("plans", waiting.run_id, "design.md")).write_text("My notes")
    assert (await answer(engine, waiting)).status == "achieved"
    assert design.read_text() == "My notes"
