"""What the log knows better than a model: unread files, calls written as text, and misused plan fields."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom import Engine
from planloom.agent.prose_calls import unmade_calls
from planloom.common.settings import Settings
from planloom.core.messages import ToolCall
from planloom.testing import ScriptedModel, call
from planloom.tools.files.mentions import named_files
from planloom.tools.files.workspace import Workspace
from tests.helpers import asked, direct, in_turn, requests_of, step

FILES = ["a.txt", "Q3 report.md", "売上.csv", "receipts/1.txt", "receipts/2.txt", "tests/test_a.py"]
RECEIPTS = ["receipts/1.txt", "receipts/2.txt"]


@pytest.fixture
def folder(tmp_path):
    for name in FILES:
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text("Total: 5\n", encoding="utf-8")
    return tmp_path / "work"


async def run(folder, model, goal="Go.", mode="dag", **settings):
    async with Engine(model=model, workspace=folder, settings=settings) as engine:
        return await engine.run(goal, mode=mode)


def gaps(result):
    return {gap.kind: list(gap.names) for gap in result.gaps}


@pytest.mark.parametrize(("profile", "listed"), [("standard", 100), ("small", 25)])
async def test_the_planner_is_told_that_there_are_more_files_than_it_sees(tmp_path, profile, listed):
    (folder := tmp_path / "work").mkdir()
    for number in range(101):
        (folder / f"note.{number}").touch()
    await run(folder, model := ScriptedModel(), LLM_PROFILE=profile)
    [prompt] = asked(model, "plan")
    assert prompt.count(" note.") == listed and "and more" in prompt


@pytest.mark.parametrize("mode", ["dag", "react"])
@pytest.mark.parametrize("second_try", [False, True])
async def test_a_denied_change_is_a_gap_until_the_file_is_saved(folder, mode, second_try):
    turns = [*[call("write_file", path="a.txt", content=text) for text in "12"], "I saved it."]
    model = ScriptedModel(steps={"step": turns, "react": turns}, answer="I saved it.")
    async with Engine(model=model, workspace=folder) as engine:
        started = await engine.start("Go.", mode=mode)
        for granted in (False, second_try):
            await started.answer((await started.result()).approvals[0].approval_id, granted)
        result = await started.result()
    assert gaps(result) == ({} if second_try else {"denied": ["a.txt"]})
    assert result.answer.endswith("the change was denied: a.txt.") != second_try


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("Sum up a.txt.", ["a.txt"]),
        ('Compare "./a.txt" with the Q3 report.md, please', ["a.txt", "Q3 report.md"]),
        ("今月の売上.csvを読んで", ["売上.csv"]),
        ("Every receipt in receipts/", RECEIPTS),
        ("Total receipts/*.txt", RECEIPTS),
        ("See (receipts/1.txt).", RECEIPTS[:1]),
        ("Run the tests and/or write data.txt, e.g. for example.com, at 3/4 speed ./ or /", []),
        ("Read ../outside.txt, /etc/passwd and .env", []),
    ],
)
def test_the_files_that_a_text_names(folder, text, files):
    (folder.parent / "outside.txt").touch()
    (folder / ".env").touch()
    assert [
        name for each in named_files([text], Workspace(folder, Settings())).values() for name in each
    ] == files


@given(st.text(st.sampled_from("a./* \n\0\\[x-売"), max_size=300))
def test_any_text_names_only_files_that_exist(tmp_path_factory, text):
    assert named_files([text], Workspace(tmp_path_factory.mktemp("empty"), Settings())) == {}


async def test_a_table_of_placeholders_is_told_to_the_verdict_and_the_reader(folder):
    plan = [step("read", tool_hint="read_file"), direct("save", "write_file", path="table.csv", content="")]
    model = ScriptedModel([*plan, step("think")], answer="Here it is.")
    result = await run(folder, model, "Make a table of every receipt in receipts/")
    assert gaps(result) == {"unread": RECEIPTS, "no_tool": ["read"], "empty": ["table.csv"]}
    notes = ["Named but never read: receipts/1.txt, receipts/2.txt.", "Written but empty: table.csv."]
    [verdict] = asked(model, "verdict")
    assert all(note in verdict and f"\n> {note}" in result.answer for note in notes)
    assert "Steps that ran no tool: read, think." in verdict


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([call("read_file", path="long.txt")], {"partly_read": ["long.txt"]}),
        ([call("read_file", path="long.txt", chunk=n) for n in (1, 2)], {}),
        ([call("python", code="len(open('long.txt').read())")], {}),
        ([call("search_files", text="nothing", path="long.txt")], {}),
        ([call("list_files", path="long.txt")], {"unread": ["long.txt"]}),
        ([call("write_file", path="out.md", content="About long.txt")], {"unread": ["long.txt"]}),
    ],
)
@pytest.mark.parametrize("mode", ["dag", "react"])
async def test_what_counts_as_reading(folder, mode, calls, expected):
    (folder / "long.txt").write_text("a line\n" * 4000)
    model = ScriptedModel(steps=dict.fromkeys(["step", "react"], (calls, "Done.")))
    result = await run(folder, model, "Sum up long.txt", mode)
    assert (result.status, gaps(result)) == ("achieved", expected)
    assert ("long.txt" in result.answer) == bool(expected)


async def test_a_later_round_closes_a_gap(folder):
    model = ScriptedModel([step("guess")], replans=[[direct("read", "read_file", path="a.txt")]])
    result = await run(folder, model, "What is in a.txt?")
    assert ["never read: a.txt" in text for text in asked(model, "verdict")] == [True, False]
    assert (result.answer, result.gaps) == ("Done.", ())


async def test_an_agent_that_answers_without_reading_is_sent_back_once(folder):
    model = ScriptedModel(steps={"react": in_turn("It is 7.", call("read_file", path="a.txt"), "It is 5.")})
    assert (await run(folder, model, "What is the total in a.txt?", "react")).answer == "It is 5."
    stubborn = ScriptedModel(answer="It is 7.")
    result = await run(folder, stubborn, "What is the total in a.txt?", "react")
    assert (len(stubborn.requests), result.answer) == (2, "It is 7.\n\n> Named but never read: a.txt.")


PROSE = [
    'I will read it.\n```python\nread_file("a.txt")\n```',
    '1. text = read_file(path="a.txt")\n2. Add it up.',
    'First I call `read_file("a.txt")`, and then add.',
    '{"name": "read_file", "arguments": {"path": "a.txt"}}',
    '<tool_call>\n{"name": "read_file", "parameters": {"path": "a.txt"}}',
    "<function=read_file><parameter=path>a.txt</parameter></function>",
    'Action: read_file {"path": "a.txt"}',
]


@pytest.mark.parametrize("text", PROSE)
def test_calls_written_as_text_are_found_unless_they_were_made(text):
    made, other = (ToolCall(id="1", name="read_file", arguments=f'{{"path": "{n}.txt"}}') for n in "ab")
    assert unmade_calls(text, ["read_file"], []) == ["read_file"]
    assert unmade_calls(text, ["read_file"], [made]) == unmade_calls(text, ["python"], []) == []
    assert unmade_calls(text, ["read_file"], [other]) == ["read_file"] * ("<function" not in text)


@pytest.mark.parametrize(
    "text",
    ["I used read_file (twice).", "def read_file(path):", "python (3.11)", '{"name": "python", "age": 3}'],
)
def test_talk_of_a_tool_is_no_call(text):
    assert unmade_calls(text, ["read_file", "python"], []) == []


@pytest.mark.parametrize(
    ("then", "status", "answer"),
    [
        ([call("read_file", path="a.txt"), "It is 5."], "achieved", "It is 5."),
        ([call("keep_reply")], "achieved", PROSE[0]),
        ([], "not_achieved", "Missed."),
    ],
)
async def test_a_reply_of_written_calls_is_asked_for_again(folder, then, status, answer):
    model = ScriptedModel(steps={"react": in_turn(PROSE[0], *then)}, answer="Missed.")
    result = await run(folder, model, mode="react")
    assert (result.status, result.answer) == (status, answer)
    assert "as text, so nothing ran" in asked(model)[1]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (step("each", task="Read ${item}."), "uses ${item} but has no `for_each`"),
        (step("each", "${item}"), "uses ${item} but has no `for_each`"),
        (direct("each", "read_file", path="${item}"), "uses ${item} but has no `for_each`"),
        (step("each", for_each="receipts"), "'receipts', which is no step of this plan"),
    ],
)
async def test_a_misused_field_goes_back_to_the_planner_once(folder, bad, reason):
    model = ScriptedModel(replies={"plan": in_turn({"steps": [bad]}, {"steps": [step("good")]})})
    result = await run(folder, model)
    assert (result.status, [each.id for each in result.steps]) == ("achieved", ["good"])
    assert reason in asked(model, "plan")[1]
    twice = await run(folder, ScriptedModel([bad]))
    assert twice.status == "failed" and reason in twice.error


async def test_an_unknown_dependency_and_codes_own_item_need_no_new_plan(folder):
    model = ScriptedModel([step("a", "ghost"), direct("b", "python", code="'${item}'")])
    assert (await run(folder, model)).status == "achieved"
    assert len(asked(model, "plan")) == 1


def names(request):
    return {tool.name for tool in request.tools} - {"report_failure", "split_task"}


async def test_a_step_starts_with_the_tools_that_the_planner_gives_it_and_can_ask_for_more(folder):
    plan = [step("none", tools=[]), step("some", tools=["python", "ghost"]), step("all", tools=None)]
    turns = [call("request_tools", names=["read_file"]), call("read_file", path="a.txt"), "Five."]
    model = ScriptedModel(plan, steps={"none": turns})
    await run(folder, model)
    first, second, third = requests_of(model, step_id="none")
    assert (names(first), names(second)) == ({"request_tools"}, {"request_tools", "read_file"})
    assert third.messages[-1].content.startswith("Total: 5")
    assert names(requests_of(model, step_id="some")[0]) == {"python", "request_tools"}
    assert {"python", "read_file", "edit_file"} < names(requests_of(model, step_id="all")[0])


async def test_the_verdict_and_the_answer_begin_alike(folder):
    model = ScriptedModel(steps={"step": [call("read_file", path="a.txt"), "A long result."]})
    await run(folder, model)
    [verdict], [answer] = asked(model, "verdict"), asked(model, "answer")
    assert verdict.startswith(answer[: answer.index("A long result.\n</step>") + 22])


@pytest.mark.parametrize(
    ("first", "checked"), [("It is 9,860.", True), ("It is 86, at 115.00.", False), ("Nobody knows.", False)]
)
async def test_a_small_models_figure_that_no_tool_gave_is_checked_once(folder, first, checked):
    model = ScriptedModel(steps={"react": in_turn(first, call("python", code="86 * 115"), "It is 9,890.")})
    result = await run(folder, model, "What do 86 rooms earn at 115?", "react", LLM_PROFILE="small")
    assert result.answer == ("It is 9,890." if checked else first)


async def test_repeating_a_built_in_call_is_a_cycle_and_not_polling(folder):
    result = await run(folder, ScriptedModel(steps={"react": call("python", code="1")}), mode="react")
    assert (result.status, result.error) == ("not_achieved", "It kept repeating the same call of python.")
