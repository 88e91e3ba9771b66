"""A table step from a plan: its requests, evidence, errors and file."""

import json
from datetime import date
from pathlib import Path
from typing import Literal

import pytest
from PIL import Image
from pydantic import BaseModel, Field

from planloom import Engine, Hooks, Step, ToolError
from planloom.core.messages import Reply
from planloom.errors import InvalidPlan
from planloom.models.protocol import ModelError
from planloom.testing import call
from tests.helpers import Hold, asked, direct, requests_of, step
from tests.tables.readers import cells_of, items_asked, items_of, read, reader, table, values, write_receipts


async def run(model, *steps, **arguments):
    return await Engine(model=model).run("Make a table.", plan=list(steps), **arguments)


async def test_small_items_share_a_request_and_each_value_has_its_passage():
    write_receipts()
    result = await run(model := reader(), table(save="out/t.jsonl"))
    assert result.status == "achieved"
    assert result.steps[0].table[1] == {
        "item": "in/001.txt",
        "shop": "Shop 1",
        "total": 2000.5,
        "evidence": {
            "shop": {"quote": "Shop: Shop 1", "location": "line 2", "found": True},
            "total": {"quote": "Total: $2,000.50", "location": "line 3", "found": True},
        },
        "error": None,
    }
    assert list(map(json.loads, Path("out/t.jsonl").read_text().splitlines())) == result.steps[0].table
    [request] = requests_of(model, "table")
    assert request.bulk and not request.tools and not any(cells_of(request).values())
    assert result.answer.endswith("> 3 of 3 files read in full; 0 of 6 values not found in their source.")
    assert "out/t.jsonl" in result.files


async def test_a_pydantic_model_gives_the_columns():
    class Receipt(BaseModel):
        shop: Literal["Shop 0", "Shop 1"] | None = Field(description="The seller")
        day: date

    write_receipts(2)
    spec = Step(id="t", task="Read.", for_each={"files": "in/*.txt"}, columns=Receipt)
    result = await run(model := reader(), spec)
    assert values(result, "day") == ["2021-05-03"] * 2
    assert cells_of(requests_of(model, "table")[0]) == {"shop": True, "day": False}


async def test_rows_keep_their_own_cells_and_the_verdict_gets_counts_and_a_sample():
    Path("m.csv").write_text("id,Mood\n" + "".join(f"{n},{'good' if n % 3 else 'bad'}\n" for n in range(600)))
    renamed = lambda request: {  # noqa: E731
        "rows": [{"item": id_, "tag": text.split()[-1]} for id_, text in items_of(request).items()]
    }
    spec = table(for_each={"rows": "m.csv"}, columns={"tag": {"type": ["good", "bad"]}})
    result = await run(model := reader(table=renamed), spec)
    assert values(result, "tag") == values(result, "Mood")
    [verdict] = asked(model, "verdict")
    assert "tag: good 400, bad 200" in verdict and "row 2 " in verdict and "row 600" not in verdict


@pytest.mark.parametrize("fault", ["skips", "doubles"])
async def test_an_item_that_a_reply_skips_or_doubles_is_asked_again(fault):
    def faulty(request):
        rows = read(request)["rows"]
        return {"rows": rows if len(rows) == 1 else rows[1:] if fault == "skips" else [*rows, rows[0]]}

    write_receipts()
    result = await run(model := reader(table=faulty), table())
    assert values(result, "shop") == ["Shop 0", "Shop 1", "Shop 2"]
    assert len(items_asked(model)) == 4


async def test_a_value_from_a_neighbour_is_retried_once_on_smart_and_then_marked():
    def mixed_up(request):
        rows = read(request)["rows"]
        wrong = {"quote": "Shop: Shop 1", "value": "Shop 1"} if cells_of(request)["shop"] else "Shop 1"
        return {"rows": [rows[0] | {"shop": wrong}, *rows[1:]]}

    write_receipts()
    general, smart = reader(table=mixed_up), reader(table=mixed_up, name="smart")
    result = await Engine(model=general, models={"smart": smart}).run("Go.", plan=[table()])
    assert [row["evidence"]["shop"]["found"] for row in result.steps[0].table] == [False, True, True]
    assert values(result, "shop")[0] == "Shop 1"
    assert [cells_of(request) for request in requests_of(smart, "table")] == [{"shop": True}]
    assert "1 of 6 values not found" in result.answer


async def test_a_null_is_not_retried_and_a_value_of_the_wrong_type_is_shown():
    write_receipts(1)
    result = await run(model := reader(), table(columns={"tax": None, "shop": {"type": "date"}}))
    [row] = result.steps[0].table
    assert (row["tax"], row["shop"]) == (None, None)
    assert row["evidence"] == {"shop": {"quote": "Shop 0", "location": None, "found": False}}
    assert [list(cells_of(request)) for request in requests_of(model, "table")] == [["tax", "shop"], ["shop"]]


async def test_a_column_that_is_mostly_not_found_comes_with_quotes_from_then_on(monkeypatch):
    def summarising(request):
        cell = {"quote": "RECEIPT", "value": "A sale."} if cells_of(request)["gist"] else "A sale."
        return {"rows": [{"item": id_, "gist": cell} for id_ in items_of(request)]}

    monkeypatch.setattr("planloom.tables.run.FIRST_REQUESTS", 1)
    write_receipts(100)
    result = await run(model := reader(table=summarising), table(columns=["gist"]))
    assert (result.steps[0].coverage.not_found, len(items_asked(model))) == (0, 125)


def write_long(*lines):
    Path("in").mkdir()
    Path("in/long.txt").write_text(("Nothing to see here.\n" * 5000).join(f"{line}\n" for line in lines))


async def test_a_long_item_is_split_and_its_parts_are_settled():
    def settling(request):
        if "different values" not in request.messages[1].content:
            return read(request)
        assert all(name in items_of(request)["1"] for name in ("Old Shop", "New Shop"))
        return {"rows": [{"item": 1, "shop": {"quote": "Shop: New Shop", "value": "New Shop"}}]}

    write_long("Shop: Old Shop", "Total: 7", "Shop: New Shop")
    [row] = (await run(reader(table=settling), table())).steps[0].table
    assert (row["shop"], row["total"], row["evidence"]["shop"]["location"]) == ("New Shop", 7, "line 10003")


async def test_many_gives_any_number_of_rows_and_splits_an_item_whose_reply_is_too_long():
    def every(request):
        found = {
            id_: [x[5:] for x in t.splitlines() if x[:4] == "Due:"] for id_, t in items_of(request).items()
        }
        rows = [{"item": id_, "due": each} for id_, dues in found.items() for each in dues or [None]]
        return {"rows": rows} if len(rows) <= 30 else Reply(text="{", finish="length")

    Path("in").mkdir()
    Path("in/a.txt").write_text("".join(f"Due: task {n}\n" for n in range(100)))
    Path("in/b.txt").write_text("Nothing is due.")
    result = await run(reader(table=every), table(columns=["due"], many=True))
    assert values(result, "due") == [f"task {n}" for n in range(100)]
    assert result.steps[0].coverage.read == 2


async def test_an_unreadable_file_and_a_refused_item_are_rows_with_their_errors():
    def refusing(request):
        return (
            ModelError("refusal", "Declined.") if "Shop 1" in request.messages[1].content else read(request)
        )

    write_receipts()
    Path("in/old.doc").write_bytes(b"\0\1")
    result = await run(reader(table=refusing), table())
    assert values(result, "shop") == ["Shop 0", None, "Shop 2", None]
    assert "Declined" in values(result, "error")[1] and ".docx" in values(result, "error")[3]
    assert "2 of 4 files read in full; 1 unreadable; 1 failed" in result.answer


async def test_the_time_limit_is_for_each_request(monkeypatch):
    monkeypatch.setenv("DAG_STEP_TIMEOUT", "0.2")
    write_receipts(2)
    stuck = lambda request: Hold() if "Shop 1" in request.messages[1].content else read(request)  # noqa: E731
    result = await run(reader(table=stuck), table())
    assert values(result, "shop") == ["Shop 0", None] and "DAG_STEP_TIMEOUT" in values(result, "error")[1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"for_each": {"files": "in/*.pdf"}}, r"in/\*.pdf"),
        ({"for_each": {"folder": "in"}}, "Give `files`, `rows` or `pages`"),
        ({"for_each": None}, "must name files, rows or pages"),
        ({"columns": ["shop", "Shop"]}, "given twice"),
        ({"columns": {"error": "What went wrong"}}, "Rename the column"),
        ({"columns": {"a": {"type": "money"}}}, "Use text, number"),
        ({"for_each": {"rows": "m.csv"}}, "has a column `shop` already"),
        ({"save": "out.pdf"}, "End the name in .xlsx"),
        ({"save": "../out.jsonl"}, "outside the workspace"),
        ({"for_each": {"files": "${folder}"}}, "Give that parameter a value"),
        ({"tools": ["write_file"]}, "needs the tool read_file"),
    ],
)
async def test_bad_input_is_refused_before_any_call(fields, message):
    write_receipts()
    Path("m.csv").write_text("Shop\nA\n")
    with pytest.raises(InvalidPlan, match=message):
        await run(model := reader(), table(**fields))
    assert not model.requests


async def test_parameters_reach_the_paths_and_an_output_step_needs_no_verdict():
    write_receipts(2, "may")
    plan = {"steps": [table(for_each={"files": "${month}"}, save="${month}.jsonl")], "output": "t"}
    result = await Engine(model=(model := reader())).run("Go.", plan=plan, parameters={"month": "may"})
    assert result.files == ("may.jsonl",) and result.output == result.steps[0].table
    assert "| may/001.txt | Shop 1 | 2000.5 |" in result.answer and len(model.requests) == 1


async def test_a_dependent_step_gets_all_rows_as_data_with_no_summary_call():
    write_receipts(400)
    code = 'import json\nprint(sum(row["total"] for row in json.loads(inputs["t"])))'
    paging = [call("read_result", id="t", offset=0), "Read."]
    model = reader(steps={"agent": paging})
    result = await run(model, table(), direct("sum", "python", "t", code=code), step("agent", "t"))
    assert float(result.steps[1].result) == sum(n * 1000 + 0.5 for n in range(1, 401))
    first, second = asked(model, step_id="agent")
    assert 'inputs["t"]' in first and '"location": "line 2"' in second
    assert {request.purpose for request in model.requests} == {"table", "turn", "verdict", "answer"}


async def test_a_named_folder_that_a_table_read_counts_as_read():
    write_receipts()
    result = await Engine(model=reader()).run("Read all of in/", plan=[table(task="Read in/")])
    assert not result.gaps and len(result.sources) == 3


async def test_hooks_and_keys_hold_for_what_a_table_reads(monkeypatch):
    class Guard(Hooks):
        def before_tool(self, name, arguments, run):
            if arguments["path"] == "in/000.txt":
                raise ToolError("Not that one.")

        def after_tool(self, name, result, run):
            return result.replace("Shop 1", "[hidden]")

    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "k3y" * 10)
    write_receipts(2)
    Path("in/key.txt").write_text(f"Shop: {key}")
    result = await Engine(model=(model := reader()), hooks=[Guard()]).run("Go.", plan=[table()])
    assert values(result, "error")[0] == "Not that one." and values(result, "shop")[1] == "[hidden]"
    assert key not in "".join(items_asked(model))


async def test_an_agent_gets_its_file_or_row_in_its_first_request():
    write_receipts(2)
    Path("m.csv").write_text("name,city\nAda,Oslo\n")
    files = step("f", task="Check ${item}.", for_each={"files": "in"})
    rows = step("r", task="Write to ${item.name}.", for_each={"rows": "m.csv"})
    result = await run(model := reader(), files, rows)
    assert result.status == "achieved" and not result.gaps
    [second], [row] = asked(model, step_id="f[2]"), asked(model, step_id="r[1]")
    assert "Shop 1" in second and "Shop 0" not in second
    assert "Write to Ada." in row and "Oslo" in row


async def test_a_fan_out_over_a_table_runs_for_each_row():
    write_receipts(2)
    await run(model := reader(), table(), step("f", task="Call ${item.shop}.", for_each="t"))
    assert "Call Shop 1." in asked(model, step_id="f[2]")[0]


async def test_a_table_whose_first_hundred_items_all_fail_stops(monkeypatch):
    monkeypatch.setattr("planloom.tables.run.FIRST_REQUESTS", 1)
    write_receipts(400)
    result = await run(reader(table=ModelError("refusal", "Declined.")), table())
    [stopped] = result.steps
    assert stopped.status == "failed" and "Declined." in stopped.error and stopped.coverage.done < 400


async def test_a_scan_goes_as_an_image_and_its_values_count_as_unchecked():
    Path("in").mkdir()
    Image.new("RGB", (300, 200), "white").save("in/scan.png")
    result = await run(model := reader(table={"rows": [{"item": 1, "shop": "A", "total": 1}]}), table())
    [request] = requests_of(model, "table")
    assert len(request.image_data) == 1 and result.steps[0].table[0]["evidence"]["shop"]["found"] is None
    assert "2 values from images not checked" in result.answer


async def test_a_small_model_is_held_to_one_row_for_each_item(monkeypatch):
    monkeypatch.setenv("LLM_PROFILE", "small")
    write_receipts(2)
    await run(model := reader(), table())
    for request in requests_of(model, "table"):
        rows = request.schema.parameters["properties"]["rows"]
        assert rows["minItems"] == rows["maxItems"] == len(items_of(request))
    assert len(items_asked(model)) == 2
