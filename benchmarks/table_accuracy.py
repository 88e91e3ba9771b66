"""How often a table is right on the real embedded model, with and without packing.

    python -m benchmarks.table_accuracy DATA [--receipts 40] [--messages 100]

DATA has `sroie_200.jsonl` (SROIE's labelled receipts) and `banking77_test.csv`. The receipts are the
shortest ones, since the model reads slowly. The baseline is one schema-constrained request for each receipt.
"""

import argparse
import asyncio
import csv
import json
import random
import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from planloom import Engine, Plan
from planloom.common.settings import Settings
from planloom.core.messages import Message
from planloom.models.local import EmbeddedModel, embedded_model
from planloom.models.protocol import Request, Schema
from planloom.tables import run

COLUMNS = {"company": "The seller's name", "date": "The date of the sale", "total": "The total amount paid"}
Rows = list[dict[str, Any]]


def is_right(value: object, label: str) -> bool:
    """Equal but for case, spaces, punctuation and a currency sign."""
    said, wanted = (re.sub(r"^rm|\W", "", str(text).strip().lower()) for text in (value, label))
    return said == wanted


async def one_request_each(model: EmbeddedModel, receipts: Rows) -> Rows:
    fields = {name: {"type": "string"} for name in COLUMNS}
    schema = Schema("row", "", {"type": "object", "properties": fields, "required": list(fields)})
    task = Message(
        role="system", content=f"Copy these fields from the receipt, as JSON: {json.dumps(COLUMNS)}"
    )
    rows = []
    for receipt in receipts:
        request = Request(
            [task, Message(role="user", content=receipt["text"])], schema=schema, max_tokens=200
        )
        reply = await model.complete(request, lambda _: None)
        rows.append(json.loads(reply.text) if reply.finish == "stop" else {})
    return rows


async def table(folder: Path, source: dict[str, str], columns: dict[str, Any], packed: int) -> Rows:
    step = {"id": "table", "task": "Fill the columns.", "for_each": source, "columns": columns}
    with patch.object(run, "SMALL", replace(run.SMALL, items=packed)):
        async with Engine(workspace=folder, settings={"PLANLOOM_HOME": str(folder / ".home")}) as engine:
            result = await engine.run("Make a table.", plan=Plan(steps=[step], output="table"))
    return list(result.steps[0].table or ())


def report(name: str, rows: Rows, labelled: Rows, columns: list[str], began: float) -> None:
    right = sum(
        is_right(row.get(c), label[c]) for row, label in zip(rows, labelled, strict=True) for c in columns
    )
    print(
        f"| {name} | {right} of {len(labelled) * len(columns)} | {time.monotonic() - began:.0f} |", flush=True
    )


async def main(data: Path, receipts: int, messages: int, folder: Path) -> None:
    model = embedded_model(None, Settings(), None)
    await model.prepare()  # and it stays in memory for the engines
    print("| Job | Right values | Seconds |\n|---|--:|--:|")
    lines = (data / "sroie_200.jsonl").read_text(encoding="utf-8").splitlines()
    chosen = sorted(map(json.loads, lines), key=lambda receipt: len(receipt["text"]))[:receipts]
    for number, receipt in enumerate(chosen):
        (folder / f"{number:03}.txt").write_text(receipt["text"], encoding="utf-8")
    if chosen:
        began = time.monotonic()
        report("Receipts, one request each", await one_request_each(model, chosen), chosen, [*COLUMNS], began)
    for packed in (1, 4) if chosen else ():
        began, rows = time.monotonic(), await table(folder, {"files": "*.txt"}, COLUMNS, packed)
        report(f"Receipts, a table with {packed} to a request", rows, chosen, [*COLUMNS], began)

    with (data / "banking77_test.csv").open(newline="", encoding="utf-8") as file:
        everything = list(csv.DictReader(file))
    sample = random.Random(0).sample(everything, messages)
    with (folder / "messages.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text"], *([row["text"]] for row in sample)])
    topics = {"category": {"type": sorted({row["category"] for row in everything})}}
    for packed in (1, 10) if sample else ():
        began, rows = time.monotonic(), await table(folder, {"rows": "messages.csv"}, topics, packed)
        report(f"Messages, a table with {packed} to a request", rows, sample, ["category"], began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--receipts", type=int, default=40)
    parser.add_argument("--messages", type=int, default=100)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(**vars(parser.parse_args()), folder=Path(scratch)))
