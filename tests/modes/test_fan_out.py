import asyncio
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom import tool
from planloom.core.fan_out import read_items
from planloom.models.tokens import request_tokens
from planloom.steps.reduction import batches
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, asked, text_of
from tests.modes.support import follow_up, statuses
from tests.tools.support import write

PLAN = [
    {"id": "find", "task": "List the cities."},
    {"id": "each", "task": "Look up ${item}.", "for_each": "find"},
    {"id": "sum", "task": "Add them up.", "dependencies": ["each"]},
]
EACH_FILE = [
    {"id": "find", "task": "List", "tool_hint": "list_files", "tool_arguments": {"path": "*.txt"}},
    {"id": "each", "task": "Read", "for_each": "find", "tool": "read_file", "arguments": {"path": "${item}"}},
]


def step_in(result, id_):
    return next(step for step in result.steps if step.id == id_)


@pytest.mark.parametrize(
    ("result", "from_tool", "items"),
    [
        ('["a", 2, {"b": "é"}]', False, ["a", "2", '{"b": "é"}']),
        ('Here:\n```json\n{"cities": ["a"]}\n```', False, ["a"]),
        ("['a', \"b's\"]", True, ["a", "b's"]),
        ("1. a\r\n\r\n2. b", False, ["a", "b"]),
        ("a b.txt", True, ["a b.txt"]),
        ("a\n\nb", True, ["a", "b"]),
        ("", True, []),
        ("I found Lyon\nand Graz", False, None),
        ("Lyon, Graz and Porto", True, None),
        ("A page.\n\nIts second paragraph.", True, None),
        ('{"a": [1],\n"b": [2]}', True, None),
    ],
)
def test_lists_are_read_without_a_model_and_prose_is_not_guessed_at(result, from_tool, items):
    assert read_items(result, from_tool=from_tool) == items


@given(st.lists(st.text() | st.just("```\n[1]\n```")), st.text(), st.booleans())
def test_a_json_array_is_read_exactly_and_no_text_is_an_error(items, text, from_tool):
    assert read_items(json.dumps(items), from_tool=from_tool) == items
    assert all(isinstance(item, str) for item in read_items(text, from_tool=from_tool) or [])


@given(st.lists(st.text("ab 語", max_size=300)), st.integers(5, 100))
def test_batches_lose_nothing(texts, tokens):
    assert "".join(batches(texts, tokens)).replace("\n", "") == "".join(texts)


@pytest.mark.parametrize("count", [0, 1, 12])
async def test_every_file_in_a_folder_with_no_model_call(make_engine, count):
    files = {f"見積 {number:02}.txt": f"text {number}" for number in range(count)}
    write(Path(), files)
    model = ScriptedModel()
    result = await make_engine(model).run("Read all", plan=EACH_FILE)
    assert json.loads(step_in(result, "each").result) == [{"item": k, "result": v} for k, v in files.items()]
    assert [request.purpose for request in model.requests] == ["verdict", "answer"]


async def test_a_model_picks_the_items_out_of_prose(make_engine):
    model = ScriptedModel(
        PLAN, steps={"find": "Lyon and Graz."}, replies={"items": {"items": ["Lyon", "Graz"]}}
    )
    result = await make_engine(model).run("Sum", mode="dag")
    assert [step_in(result, f"each[{n}]").task for n in (1, 2)] == ["Look up Lyon.", "Look up Graz."]
    assert "Lyon" not in asked(model, step_id="each[2]")[0]


async def test_items_fill_the_slots_and_no_more(make_engine):
    running, most, full = set(), [], asyncio.Event()

    async def item(request):
        running.add(request.step_id)
        most.append(len(running))
        if len(running) == 3:
            full.set()
        await full.wait()
        await asyncio.sleep(0)
        running.remove(request.step_id)
        return "ok"

    model = ScriptedModel(PLAN, steps={"find": json.dumps(list(range(20))), "each": item})
    await make_engine(model, MAX_CONCURRENCY=3).run("Sum", mode="dag")
    assert (len(most), max(most)) == (20, 3)


async def test_a_failed_item_is_reported_to_all_and_sinks_nothing(make_engine):
    again = {"id": "again", "task": "Check ${item}", "for_each": "each"}
    model = ScriptedModel(
        [*PLAN, again],
        steps={"find": "- Lyon\n- Ys\n- Graz", "each[2]": call("report_failure", reason="it sank")},
    )
    result = await make_engine(model).run("Sum", mode="dag")
    report = "1 of 3 items failed: Ys."
    assert all(text in asked(model, step_id="sum")[0] for text in (report, "it sank", "Result of each[3]."))
    assert report in asked(model, "verdict")[0]
    assert report in result.answer
    assert [id_ for id_ in statuses(result) if id_.startswith("again[")] == ["again[1]", "again[2]"]


async def test_it_fails_if_every_item_does(make_engine):
    model = ScriptedModel(
        PLAN, steps={"find": "- a\n- b", "each": call("report_failure", reason="no network")}
    )
    result = await make_engine(model).run("Sum", mode="dag")
    assert "no network" in step_in(result, "each").error
    assert statuses(result)["sum"] == "failed"


async def test_the_width_is_limited(make_engine):
    @tool(read_only=True)
    async def count(to: int):
        return list(range(to))

    async def run(width):
        plan = [
            {"id": "find", "task": "Count", "tool": "count", "arguments": {"to": width}},
            {"id": "each", "task": "Each", "for_each": "find", "tool": "count", "arguments": {"to": 1}},
        ]
        return await make_engine(ScriptedModel(), [count]).run("Count", plan=plan)

    assert list(statuses(await run(1000)).values()) == ["completed"] * 1002
    refused = await run(1001)
    assert len(refused.steps) == 2
    assert "1,001 items, and DAG_MAX_FAN_OUT is 1,000" in step_in(refused, "each").error


@pytest.mark.parametrize(
    ("listing", "settings"),
    [
        ({"tool_hint": "list_files", "tool_arguments": {}}, {}),
        ({"tool_hint": "read_file", "tool_arguments": {"path": "list.txt", "chunk": 2}}, {}),
        ({"tool_hint": "search_files", "tool_arguments": {"text": "x"}}, {}),
    ],
)
async def test_a_list_that_a_tool_cut_short_is_not_taken_for_the_whole(make_engine, listing, settings):
    write(Path(), {f"{number}.txt": "" for number in range(1001)} | {"list.txt": ("x" * 99 + "\n") * 300})
    result = await make_engine(ScriptedModel(), **settings).run(
        "Read", plan=[EACH_FILE[0] | listing, EACH_FILE[1]]
    )
    assert "is not whole" in step_in(result, "each").error


async def test_results_that_do_not_fit_are_reduced_in_stages_and_none_is_dropped(make_engine):
    def condense(request):
        return " ".join(re.findall(r"<each\[\d+]>", text_of(request))) + " filler" * 300

    steps = {
        "find": json.dumps(list(range(60))),
        "each": lambda request: f"<{request.step_id}>" + " filler" * 600,
        "sum": [call("read_result", id="each", offset=0), "Summed."],
    }
    model = ScriptedModel(PLAN, steps=steps, replies={"reduction": condense})
    await make_engine(model, [], LLM_CONTEXT_SIZE=8000, LLM_MAX_OUTPUT_TOKENS=1000).run("Sum", mode="dag")
    first, second = asked(model, step_id="sum")
    assert all(f"<each[{number}]>" in first for number in range(1, 61))
    assert "condensed to fit" in first
    assert any('"item"' not in text for text in asked(model, "reduction"))  # summaries of summaries
    assert '{"item": "0", "result": "<each[1]>' in second
    assert max(map(request_tokens, model.requests)) <= 7000


async def test_a_follow_up_skips_the_items_that_have_not_begun_and_keeps_the_rest(make_engine):
    held = Hold("Half a million.")
    use = {"id": "use", "task": "Use it", "dependencies": ["each"]}
    model = ScriptedModel(PLAN, replans=[[use]], steps={"find": "- Lyon\n- Graz", "each[1]": held})
    engine = make_engine(model, MAX_CONCURRENCY=1)
    run = await engine.start("Sum", mode="dag")
    await held.reached.wait()
    await follow_up(engine, run, "Lyon is enough")
    held.release()
    assert statuses(await run.result())["each[2]"] == "skipped"
    assert all(text in asked(model, step_id="use")[0] for text in ("Half a million.", "were not done: Graz"))
