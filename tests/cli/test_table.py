"""`planloom table`, its estimate and its progress bar."""

import json
from pathlib import Path

import openpyxl
import pytest

from planloom.cli.display.table_progress import figures
from planloom.core.columns import read_columns
from planloom.core.messages import Usage
from planloom.core.table import ItemResult, Table
from tests.helpers import ThreadHold
from tests.tables.readers import items_asked, read, reader, write_receipts

SHOP, OUT = ("--column", "shop=The seller: its name"), ("--out", "out.jsonl")


def saved(name):
    return [json.loads(line)[name] for line in Path("out.jsonl").read_text().splitlines()]


def test_a_folder_becomes_a_workbook_and_a_rerun_asks_only_for_what_changed(planloom, server):
    server.model = model = reader()
    write_receipts()
    command = "table", "in", *SHOP, "-c", "total:number", "--out", "out.xlsx"
    first = planloom(*command)
    assert first.status == 0 and "3 of 3 files read in full" in first.out
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1] == ("in/000.txt", "Shop 0", 1000.5, None)
    assert {request.purpose for request in model.requests} == {"table"}

    planloom("table", "in/000.txt", *SHOP, *OUT)
    model.requests.clear()
    written = Path("out.xlsx").stat().st_mtime_ns
    assert planloom(*command).status == 0
    assert (model.requests, Path("out.xlsx").stat().st_mtime_ns) == ([], written)

    Path("in/001.txt").write_text("Shop: Other\nTotal: 5")
    again = planloom(*command)
    assert again.status == 0 and len(items_asked(model)) == 1
    assert again.err.rstrip().endswith("reused 2 of 3 files")
    assert openpyxl.load_workbook("out.xlsx").active["B3"].value == "Other"
    assert planloom(*command, "--redo").status == 0 and len(items_asked(model)) == 4


def test_a_spreadsheets_rows_keep_their_columns(planloom, server):
    server.model = reader(table=lambda request: {"rows": [{"item": 1, "mood": "bad"}]})
    Path("a.csv").write_text("id;text\n7;Late again")
    assert planloom("table", "a.csv", "-c", "mood:good,bad", *OUT).status == 0
    assert (saved("id"), saved("text"), saved("mood")) == (["7"], ["Late again"], ["bad"])


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (("in/*.pdf", *SHOP, *OUT), "No file matches in/*.pdf"),
        (("in/000.txt", "in/001.txt", *SHOP, *OUT), "Put a pattern in quotes"),
        (("..", *SHOP, *OUT), "Give --workspace"),
        (("in", *OUT), "Say what to find with --column"),
        (("in", *SHOP, "-c", "Shop", *OUT), "given twice"),
        (("in", "-c", "total:money", *OUT), "Use text, number"),
        (("in", *SHOP, "--out", "out.pdf"), "ends in .xlsx, .csv or .jsonl"),
        (("a.csv", *SHOP, "--out", "./a.csv"), "would replace the input"),
        (("in", *SHOP, *OUT, "--sheet", "One"), "only with an Excel file"),
        (("in", *SHOP, *OUT, "--confirm-tokens=-1"), "0 or more"),
    ],
)
def test_bad_input_is_refused_before_any_call(planloom, server, arguments, fix):
    write_receipts()
    Path("a.csv").write_text("text\nHello")
    refused = planloom("table", *arguments)
    assert (refused.status, server.requests) == (2, []) and fix in refused.err


def test_a_script_gets_an_estimate_only_if_it_asks_and_can_answer_later(planloom, server):
    server.model = model = reader()
    write_receipts(12)
    waiting = planloom("table", "in", *SHOP, *OUT, "--confirm-tokens", "0")
    assert (
        waiting.status == 4 and waiting.err.count("; shop: Shop ") == 5 and "12 items: about" in waiting.err
    )
    assert planloom("approve", "last").status == 0
    assert len(saved("shop")) == len(items_asked(model)) == 12


def test_a_terminal_shows_the_estimate_and_then_a_bar(planloom, server):
    hold = ThreadHold(None)

    async def held_after_the_sample(request):
        if len(items_asked(model)) > 5:
            await hold()
        return read(request)

    server.model = model = reader(table=held_after_the_sample)
    write_receipts(12)
    terminal = planloom.terminal("table", "in", *SHOP, *OUT, "--confirm-tokens", "0")
    terminal.see("y continue").see("Shop ", 5).type("e").see("cannot be edited").type("y")
    terminal.see("─ 5 of 12 files").see("tokens so far")
    hold.release()
    assert terminal.wait().status == 0 and len(saved("shop")) == 12


def test_the_time_left_leaves_out_reused_items():
    table = Table("rows", read_columns(["a"]), 100, usage=Usage(calls=1, cost=0.25))
    table.add(ItemResult(index, "row", reused=index < 50) for index in range(60))
    assert figures(table, 5) == "60 of 100 rows · $0.2500 so far · about 20s left"
