"""`ask_user` and `ToolContext.ask`."""

import pytest

from planloom import Engine, ToolContext, tool
from planloom.errors import RunConflict
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, direct, step

WHICH = {"question": "Which report?", "choices": ["march.md", "april.md"]}


def asking():
    return ScriptedModel(steps={"step": [call("ask_user", **WHICH), "Over."]})


async def test_correct_the_report_with_two_reports_there_gets_a_question(tmp_path):
    for name in WHICH["choices"]:
        (tmp_path / name).write_text("Teh total.")

    def correct(request):
        name = request.messages[-1].content.partition("Which report?]: ")[2].split()[0]
        return call("write_file", path=name, content="The total.")

    plan = [direct("which", "ask_user", **WHICH), step("fix", "which"), step("other")]
    model = ScriptedModel(plan, steps={"fix": [correct, "Corrected."]})
    async with Engine(model=model, workspace=tmp_path) as engine:
        waiting = await engine.run("Correct the report.")
    [question] = waiting.approvals
    assert (question.kind, question.subject, question.choices) == (
        "question",
        "Which report?",
        ("march.md", "april.md"),
    )
    assert [each.status for each in waiting.steps] == ["paused", "pending", "completed"]
    assert waiting.answer == "Which report?\n- march.md\n- april.md"
    assert "can ask the user" in asked(model, "route")[0]
    assert all(words in asked(model, "plan")[0] for words in ("begin with an ask_user", "april.md, march.md"))

    async with Engine(model=model) as engine:
        await (run := engine.handle(waiting.run_id)).answer(question.approval_id, comment="april.md")
        [overwriting] = (await run.result()).approvals
        await run.answer(overwriting.approval_id)
        result = await run.result()
        assert (result.status, result.steps[0].result, (await run.state()).usage.tool_calls) == (
            "achieved",
            "april.md",
            2,
        )
    assert [(tmp_path / name).read_text() for name in WHICH["choices"]] == ["Teh total.", "The total."]
    assert "Which report?]: april.md" in asked(model, "verdict")[0]


@pytest.mark.parametrize("approvals", ["grant", "unattended", "deny"])
async def test_with_nobody_there_the_agent_and_the_answer_are_told(approvals):
    async with Engine(model=(model := asking())) as engine:
        assert (await engine.run("Go.", approvals=approvals)).status == "achieved"
    assert "Nobody is there" in asked(model, "turn")[1]
    assert "Which report?] The answer must state what was assumed" in asked(model, "answer")[0]
    assert "can ask the user" not in asked(model, "route")[0]


@pytest.mark.parametrize(
    ("act", "read"),
    [
        (lambda run, id_: run.resume(reply="april.md"), "april.md"),
        (lambda run, id_: run.resume(approvals="grant"), "Nobody is there"),
        (lambda run, id_: run.answer(id_), "Nobody is there"),  # a program that grants whatever is asked
        (lambda run, id_: run.follow_up("Both."), "[User follow-up]: Both."),
    ],
)
async def test_the_ways_past_an_open_question(act, read):
    model = asking()
    model._plans.append([step("next")])
    async with Engine(model=model) as engine:
        run = await engine.start("Go.")
        await act(run, (await run.result()).approvals[0].approval_id)
        assert (await run.result()).status == "achieved"
        with pytest.raises(RunConflict):
            await engine.resume(run.id, reply="Late.")
    assert read in asked(model, "turn", "step")[1]


async def test_a_tool_with_side_effects_asks_twice_and_acts_once(engine_with):
    booked = []

    async def book(run: ToolContext) -> str:
        """Books a trip."""
        try:
            booked.append((await run.ask("Where?"), await run.ask("When?")))
        except Exception:
            return "Swallowed."
        return "Booked."

    model = ScriptedModel([direct("a", "book")])
    result = await engine_with(model, [book]).run("Go.")
    for subject, reply in ("Where?", "Graz"), ("When?", "May"):
        assert [(each.kind, each.subject) for each in result.approvals] == [("question", subject)]
        result = await engine_with(model, [book]).resume(result.run_id, reply=reply)
    assert (result.steps[0].result, booked) == ("Booked.", [("Graz", "May")])


@pytest.mark.parametrize("arguments", [{}, {"approvals": "ask"}])
async def test_a_stream_gets_the_tool_only_if_it_says_how_gates_are_answered(arguments):
    async with Engine(model=(model := ScriptedModel())) as engine:
        events = [event async for event in engine.stream("Go.", **arguments)]
    assert (
        ("ask_user" in events[0].options.tools) == ("ask_user" in asked(model, "plan")[0]) == bool(arguments)
    )


async def test_built_in_tools_never_bring_on_a_selection():
    own = [tool(lambda: "", name=f"own_{n}", description="Acts.") for n in range(12)]
    async with Engine(extra_tools=own, model=(model := ScriptedModel())) as engine:
        await engine.run("Go.")
    assert not asked(model, "selection")
