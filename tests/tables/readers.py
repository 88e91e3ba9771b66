"""A scripted model that fills tables from items whose lines read `name: value`."""

import re
from pathlib import Path

from planloom.testing import ScriptedModel
from tests.helpers import requests_of

ITEM = re.compile(r'<item id="(\d+)">(.*?)</item>', re.DOTALL)


def items_of(request):
    return dict(ITEM.findall(request.messages[1].content))


def cells_of(request):
    """The columns that a request asks for, and whether each comes with a quote."""
    row = request.schema.parameters["properties"]["rows"]["items"]["properties"]
    return {name: "properties" in cell for name, cell in row.items() if name != "item"}


def read(request):
    rows = []
    for id_, text in items_of(request).items():
        row = {"item": int(id_)}
        for name, quoted in cells_of(request).items():
            found = re.search(rf"(?im)^{name}: (.*)", text)
            value = found and found[1]
            row[name] = {"quote": found and found[0], "value": value} if quoted else value
        rows.append(row)
    return {"rows": rows}


def reader(*plan, table=read, **script):
    return ScriptedModel(*plan, replies={"table": table}, **script)


def items_asked(model):
    return [text for request in requests_of(model, "table") for text in items_of(request).values()]


def write_receipts(count=3, folder="in"):
    Path(folder).mkdir(exist_ok=True)
    for n in range(count):
        Path(folder, f"{n:03}.txt").write_text(
            f"RECEIPT\nShop: Shop {n}\nTotal: ${n + 1},000.50\nDay: 3 May 2021\n"
        )


def table(**fields):
    columns = {"shop": "The seller", "total": {"type": "number"}}
    return {"id": "t", "task": "Read the receipts.", "for_each": {"files": "in"}, "columns": columns} | fields


def values(result, name, step=-1):
    return [row[name] for row in [each for each in result.steps if each.table is not None][step].table]
