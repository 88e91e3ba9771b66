from dataclasses import replace

import pytest

from planloom import ToolContext, tool
from planloom.testing import ScriptedModel, call
from tests.agent.harness import look, play, writer
from tests.helpers import direct, step, text_of


def code_tool():
    async def python(code: str, context: ToolContext) -> str:
        return f"{code} with {dict(context.inputs)}"

    return replace(tool(python, read_only=True), code_parameter="code")


async def test_a_planned_call_needs_no_model_and_one_string_may_cite_two_results():
    plan = [direct(1, "look", key='a "b"'), direct(2, "look", 1, key="${1}\\")]
    played = await play(ScriptedModel([*plan, direct(3, "look", 1, 2, key="${1}+${2}")]), look)
    assert played.step("3").result == 'value of value of a "b"+value of value of a "b"\\'
    assert not played.asked("turn")


async def test_results_fill_nested_and_numeric_arguments_and_are_not_expanded_again():
    @tool(read_only=True)
    async def take(count: int, rows: list[dict[str, str]]):
        return [count + 1, rows]

    plan = [step("n"), step("t"), direct("c", "take", "n", "t", count="${n}", rows=[{"k": "${t}"}])]
    played = await play(ScriptedModel(plan, steps={"n": "41", "t": "${n}"}), take)
    assert played.step("c").result == '[42, [{"k": "${n}"}]]'


async def test_code_gets_results_as_inputs():
    plan = [step("a"), direct("b", "python", "a", code="len(inputs)")]
    played = await play(ScriptedModel(plan), code_tool())
    assert played.step("b").result == "len(inputs) with {'a': 'Result of a.'}"


@pytest.mark.parametrize(
    ("name", "arguments", "seen"),
    [
        ("write", '{"text": "${nowhere}"}', "${nowhere} names nothing"),
        ("write", '{"txet": "x"}', "Invalid arguments"),
        ("write", '{"text": "cut of', "not valid JSON"),
        ("python", '{"code": "print(${a})"}', 'inputs["a"]'),
        ("broken", "{}", "ZeroDivisionError"),
    ],
)
async def test_a_call_that_fails_goes_on_as_an_agent_that_has_seen_the_error(name, arguments, seen):
    write, written = writer()
    plan = [step("a"), step("b", "a", tool_hint=name, tool_arguments=arguments)]
    model = ScriptedModel(plan, steps={"b": [call("write", text="mended"), "Done."]})
    played = await play(model, write, code_tool(), tool(lambda: 1 / 0, name="broken"))
    assert seen in text_of(played.asked("turn", "b")[0])
    assert (played.step("b").result, written) == ("Done.", ["mended"]) and "python" not in played.ran()


async def test_a_hint_of_no_known_tool_leaves_the_step_to_an_agent():
    played = await play(ScriptedModel([direct("a", "unheard_of", x=1)]), look)
    assert played.step("a").result == "Result of a."
