from pathlib import Path

import pytest

from planloom.errors import InvalidPlan
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, asked
from tests.modes.support import answer, events_of, follow_up, statuses

DRAFT = "# Tidy up\n\nThe notes are short.\n\n## Steps\n\n- [ ] Count\n- [ ] Report\n"


def file_of(result):
    return Path(result.approvals[0].subject)


async def test_it_explores_with_read_only_tools_and_runs_nothing_before_approval(make_engine):
    Path("notes.txt").write_text("seven")
    exploring = [
        [call("read_file", path="notes.txt"), call("write_file", path="early.txt", content="x")],
        DRAFT,
    ]
    model = ScriptedModel(steps={"plan": exploring})
    waiting = await make_engine(model).run("Tidy up", mode="plan")
    offered = {tool.name for tool in model.requests[0].tools}
    assert "read_file" in offered
    assert not offered & {"write_file", "edit_file"}
    assert "seven" in asked(model)[1]
    assert not Path("early.txt").exists()
    assert (waiting.status, statuses(waiting)) == ("waiting", {"plan": "completed"})
    assert file_of(waiting) == Path("plans", waiting.run_id, "plan.md")
    assert file_of(waiting).read_text() == waiting.approvals[0].document == DRAFT


async def test_the_edit_is_what_runs_in_order_and_is_ticked_as_it_goes(make_engine):
    seen = []

    def look(request):
        seen.append(path.read_text().count("[x]"))
        return f"Outcome {request.step_id}."

    model = ScriptedModel(steps={"plan": DRAFT, "1": look, "3": look, "4": look})
    engine = make_engine(model)
    path = file_of(waiting := await engine.run("Tidy up", mode="plan"))
    edit = "## Steps\n* Count twice\n  - with care\n- [x] Mine\n\nAnd then:\n3. Sort\n4) Report\n"
    result = await answer(engine, waiting, plan=edit.replace("\n", "\r\n"))
    assert result.status == "achieved"
    assert [step.task for step in result.steps[1:]] == ["Count twice\n- with care", "Sort", "Report"]
    assert seen == [1, 2, 3]
    assert path.read_text() == (
        "## Steps\n* [x] Count twice\n  - with care\n- [x] Mine\n\nAnd then:\n3. [x] Sort\n4) [x] Report\n"
    )
    [last] = asked(model, step_id="4")
    assert all(text in last for text in ("Outcome 1.", "Outcome 3.", "And then:"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("granting_all", [False, True])
async def test_an_edit_in_place_counts(make_engine, encoding, granting_all):
    engine = make_engine(ScriptedModel(steps={"plan": DRAFT}))
    waiting = await engine.run("Tidy up", mode="plan")
    file_of(waiting).write_text(DRAFT.replace("Count", "Compter les pièces"), encoding, newline="\r\n")
    await engine.resume(waiting.run_id)  # asks again, and must leave the file alone
    result = await (
        engine.resume(waiting.run_id, approvals="grant") if granting_all else answer(engine, waiting)
    )
    assert (result.status, result.steps[1].task) == ("achieved", "Compter les pièces")


async def test_comments_bring_new_drafts_as_often_as_the_user_likes(make_engine):
    model = ScriptedModel(steps={"plan": DRAFT} | {f"plan-{n}": f"- [ ] Draft {n}" for n in range(2, 9)})
    run = await make_engine(model).start("Tidy up", mode="plan")
    drafts = 0
    async for event in run.events():  # answers at once, as a program would
        if event.type == "approval" and event.status == "requested":
            assert Path(event.subject).read_text() == event.document
            drafts += 1
            await run.answer(event.approval_id, drafts == 8, comment=f"Remark {drafts}")
    assert (await run.result()).steps[-1].task == "Draft 8"
    assert all(text in asked(model, step_id="plan-3")[0] for text in ("Remark 2", "Draft 2"))


async def test_an_unusable_revision_does_not_lose_the_comment_or_the_edit(make_engine):
    model = ScriptedModel(steps={"plan": DRAFT, "plan-2": "Sure, will do!", "plan-3": "- [ ] Better"})
    engine = make_engine(model)
    waiting = await engine.run("Tidy up", mode="plan")
    waiting = await answer(engine, waiting, False, comment="Shorter", plan=DRAFT + "- [ ] My own\n")
    assert waiting.approvals[0].document == "- [ ] Better\n"
    assert all(text in asked(model, step_id="plan-3")[0] for text in ("Shorter", "My own", "open items"))


async def test_a_model_that_writes_no_checklist_fails_the_run_with_the_reason(make_engine):
    model = ScriptedModel()
    result = await make_engine(model).run("Tidy up", mode="plan")
    assert (result.status, len(model.requests)) == ("failed", 3)
    assert "no usable plan document" in result.error


@pytest.mark.parametrize("edit", ["", "Just do it.", "- [x] All done", "- a\n" * 201, "- " + "a" * 200_000])
async def test_an_edit_that_cannot_run_is_refused_and_the_question_stays(make_engine, edit):
    engine = make_engine(ScriptedModel(steps={"plan": DRAFT}))
    waiting = await engine.run("Tidy up", mode="plan")
    with pytest.raises(InvalidPlan, match="plan document"):
        await answer(engine, waiting, plan=edit)
    assert (await answer(engine, waiting)).status == "achieved"


async def test_a_refusal_cancels_the_run(make_engine):
    engine = make_engine(ScriptedModel(steps={"plan": DRAFT}))
    result = await answer(engine, await engine.run("Tidy up", mode="plan"), False)
    assert (result.status, list(statuses(result))) == ("cancelled", ["plan"])


async def test_a_failed_item_stops_those_after_it_and_the_next_plan_is_reviewed_too(make_engine):
    def draft(request):
        return DRAFT + "- [ ] Send\n" if request.round == 1 else "- [ ] Report by hand"

    model = ScriptedModel(
        replans=[None], steps={"plan": draft, "2": call("report_failure", reason="no printer")}
    )
    engine = make_engine(model)
    first = await engine.run("Tidy up", mode="plan")
    second = await answer(engine, first)
    assert [statuses(second)[id_] for id_ in "123"] == ["completed", "failed", "failed"]
    assert file_of(first).read_text().endswith("- [x] Count\n- [ ] Report\n- [ ] Send\n")
    assert file_of(second).name == "plan-2.md"
    assert "no printer" in asked(model, step_id="plan", round_=2)[0]
    assert (await answer(engine, second)).status == "achieved"
    assert "Result of 1." in asked(model, step_id="2.1")[0]


async def test_a_follow_up_lets_the_running_item_finish_and_brings_a_new_plan(make_engine):
    held = Hold()
    model = ScriptedModel(steps={"plan": lambda r: DRAFT if r.round == 1 else "- [ ] Chart", "1": held})
    engine = make_engine(model)
    run = await engine.start("Tidy up", mode="plan", approvals="grant")
    await held.reached.wait()
    await follow_up(engine, run, "Make it a chart")
    held.release()
    result = await run.result()
    assert [statuses(result)[id_] for id_ in ("1", "2", "2.1")] == ["completed", "skipped", "completed"]
    assert "- [x] Count\n- [ ] Report" in Path("plans", run.id, "plan.md").read_text()
    redraft = asked(model, step_id="plan", round_=2)[0]
    assert all(text in redraft for text in ("Make it a chart", "The notes are short."))


async def test_a_workspace_that_cannot_hold_the_file_costs_only_the_file(make_engine):
    Path("plans").write_text("in the way")
    engine = make_engine(ScriptedModel(steps={"plan": DRAFT}))
    result = await answer(engine, await engine.run("Tidy up", mode="plan"))
    assert result.status == "achieved"
    assert "could not be written" in (await events_of(engine, result.run_id, "notice"))[0].message


async def test_a_missed_goal_heads_each_result_with_its_item(make_engine):
    verdict = {"explanation": "No.", "achieved": False, "confidence": 1}
    model = ScriptedModel(
        steps={"plan": "- [ ] Count\n  - with care\n", "1": "Seven."},
        verdict=verdict,
        answer=ValueError("Down."),
    )
    result = await make_engine(model).run("Tidy up", mode="plan", approvals="grant")
    assert (result.status, result.answer) == ("not_achieved", "### 1: Count\n\nSeven.")
