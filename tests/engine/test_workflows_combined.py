"""Loops, branches, typed steps and outputs, together with gates, hooks, exports and reuse."""

from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import BaseModel

from planloom import Engine, Hooks, Plan, PlanloomError, tool
from planloom.testing import ScriptedModel, call
from tests.helpers import direct, step


class Card(BaseModel):
    number: str


class Mask(Hooks):
    def before_answer(self, answer, run):
        return answer.replace("4111", "X")

    def after_tool(self, name, result, run):
        return result.replace("4111", "X") if name == "send" else None


CARD = '{"number": "4111"}'
TOOLS = [tool(lambda text: text, name="echo", read_only=True), tool(lambda text: text, name="send")]


def echo(id_, text, *needs, **fields):
    return direct(id_, "echo", *needs, text=text) | fields


def engine(*hooks, **turns):
    return Engine(TOOLS, model=ScriptedModel(steps=turns), hooks=hooks)


def statuses(result):
    return {each.id: each.status for each in result.steps}


async def through_the_gate(engine, plan, edit=None):
    waiting = await engine.run("Go.", plan=plan, approve=True)
    gate = waiting.approvals[0]
    await engine.handle(waiting.run_id).answer(gate.approval_id, plan=edit or gate.plan)
    return await engine.handle(waiting.run_id).result()


async def test_a_branch_that_leaves_a_loop_is_skipped_with_its_step_also_after_an_edit_and_an_export():
    steps = [
        echo("draft", "plain"),
        echo("legal", "risky", "draft", when={"draft": "contract"}),
        echo("review", "good", "draft", "legal", repeat="draft", until={"review": "good"}),
        direct("alert", "send", "legal", text="Call the lawyer."),
        echo("join", "over", "legal", "review"),
    ]
    async with engine() as made:
        edited = await through_the_gate(made, Plan(steps=steps, output="join"))
        exported = await made.run("Go.", plan=await made.handle(edited.run_id).plan())
    for result in (edited, exported):
        assert (statuses(result)["alert"], result.output) == ("skipped", "over")


@pytest.mark.parametrize("mended", [True, False])
async def test_a_step_after_a_loop_goes_by_the_last_pass(mended):
    failure, said = call("report_failure", reason="Down."), iter(["again", "good"])
    tries = iter([failure, "Got it." if mended else failure])
    steps = [
        step("try"),
        step("check", "try", partial=True, repeat="try", until={"check": "good"}),
        echo("use", "${try}", "try"),
    ]
    async with engine(**{"try": lambda _: next(tries), "check": lambda _: next(said)}) as made:
        result = await made.run("Go.", plan=Plan(steps=steps, output="use"))
    assert (result.status, result.output) == (("achieved", "Got it.") if mended else ("not_achieved", None))
    assert statuses(result)["use"] == ("completed" if mended else "failed")


async def test_python_types_outlast_a_gate_and_a_rerun():
    plan = Plan(steps=[echo("a", CARD, output_type=Card)], output="a")
    async with engine() as made, engine() as other:
        first = await through_the_gate(made, plan)
        again = await made.run("Go.", reuse=first.run_id)
        elsewhere = await other.run("Go.", reuse=first.run_id, output_type=Card)
    assert first.output == first.steps[0].output == again.output == elsewhere.output == Card(number="4111")


async def test_an_edit_may_change_the_output_and_a_type_but_not_misuse_tools():
    plan = Plan(steps=[echo("a", CARD, output_type=Card), echo("b", "B")], output="a")
    async with engine() as made:
        assert (await through_the_gate(made, plan, Plan(steps=plan.steps, output="b"))).output == "B"
        assert (
            await through_the_gate(made, plan, [echo("a", "3", output_schema={"type": "integer"})])
        ).output == 3
        with pytest.raises(PlanloomError, match="lists the tool 'sned'"):
            await through_the_gate(made, plan, [step("a", tools=["sned"])])


async def test_a_typed_output_is_what_the_hook_made_of_it():
    one = Plan(steps=[echo("a", CARD, output_type=Card)], output="a")
    each = Plan(steps=[echo("a", "[1]"), echo("b", CARD, for_each="a", output_type=Card)], output="b")
    async with engine(Mask()) as made:
        assert (await made.run("Go.", plan=one)).output == Card(number="X")
        assert (await made.run("Go.", plan=each)).output == [Card(number="X")]
        result = await made.run("Go.", plan=Plan(steps=[echo("a", "4111")], output="a"), output_type=int)
    assert (result.status, result.output) == ("failed", None)
    assert "does not fit the output type" in result.error


async def test_a_runs_type_is_not_passed_over_on_a_fan_out():
    plan = Plan(steps=[echo("a", "[1]"), echo("b", "${item}", for_each="a")], output="b")
    async with engine() as made:
        with pytest.raises(PlanloomError, match="of one item"):
            await made.run("Go.", plan=plan, output_type=list[int])


async def test_a_new_hook_sees_a_reused_result():
    async with engine() as plain, engine(Mask()) as masked:
        first = await plain.run("Go.", plan=Plan(steps=[direct("a", "send", text="4111")], output="a"))
        assert (await masked.run("Go.", reuse=first.run_id)).steps[0].result == "X"
        with pytest.raises(PlanloomError, match="takes a run's id"):
            await plain.run("Go.", reuse=first)


async def test_a_file_that_was_written_twice_is_put_back_as_it_ended():
    steps = [
        direct("a", "write_file", path="f", content="One."),
        direct("b", "write_file", "a", path="f", content="Two."),
    ]
    async with Engine(model=ScriptedModel()) as made:
        first = await made.run("Go.", plan=steps)
        Path("f").unlink()
        again = await made.run("Go.", reuse=first.run_id)
        assert (Path("f").read_text(), again.usage.calls) == ("Two.", 0)
        await made.handle(again.run_id).undo()
    assert not Path("f").exists()


async def test_approved_code_runs_again_when_its_inputs_differ():
    ran = []
    shell = replace(
        tool(lambda command: ran.append(command), name="host", approval=True), code_parameter="command"
    )
    async with Engine([*TOOLS, shell], model=ScriptedModel()) as made:
        earlier, counts = None, []
        for text in ("one", "one", "two"):
            plan = Plan(
                steps=[echo("a", text), direct("b", "host", "a", command="cat $INPUTS/a")], output="b"
            )
            earlier = (await made.run("Go.", plan=plan, reuse=earlier, approvals="grant")).run_id
            counts.append(len(ran))
    assert counts == [1, 1, 2]
