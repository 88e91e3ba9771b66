"""Made-up agreements, and a model that reads them by pattern."""

import json
import re

from planloom.core.messages import Reply, Usage
from planloom.testing import ScriptedModel
from tests.helpers import step

TEXT = """\
SUPPLY AGREEMENT

1. Parties. This agreement is made with {party} (the Supplier).
2. Term. It runs for two years, and renews unless either side objects.
3. Payment. Invoices are due within thirty days of their receipt.
4. Liability. Neither side is liable for more than ${cap:,} in a year.
5. Governing law. The laws of {law} govern this agreement.
6. Notices. A notice must be in writing, and counts from its delivery.
"""
PATTERNS = {"party": r"made with (.+) \(", "law": r"laws of (.+) govern", "cap": r"\$([\d,]+)"}
COLUMNS = {"party": "The supplier", "law": "Whose law governs it", "cap": {"type": "integer"}}


def write(folder, name, party="Alder Freight", law="Ohio", cap=50_000):
    """With no `law` it has no such clause, and the model invents one."""
    text = TEXT.format(party=party, law=law, cap=cap)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text if law else re.sub(r"5\. .*\n6", "5", text), encoding="utf-8")


def terms(files="in", **fields):
    fields = {"for_each": {"files": files}, "columns": COLUMNS} | fields
    return step("terms", task="Read the terms of each agreement", **fields)


class Reader:
    """Answers a table's requests, after awaiting `pause(their items)`, and leaves the rest to a script."""

    name = "scripted"

    def __init__(self, *plan, pause=None, **script):
        self.script, self._pause = ScriptedModel(list(plan), **script), pause

    async def complete(self, request, on_text):
        if request.purpose != "table":
            return await self.script.complete(request, on_text)
        asked = request.messages[-1].content
        if self._pause:
            await self._pause(asked)
        cells = request.schema.parameters["properties"]["rows"]["items"]["properties"]
        rows = [
            {"item": int(number)}
            | {name: _cell(name, cells[name], text) for name in PATTERNS if name in cells}
            for number, text in re.findall(r'<item id="(\d+)">(.*?)</item>', asked, re.DOTALL)
        ]
        reply = json.dumps({"rows": rows})
        return Reply(text=reply, usage=Usage(input_tokens=len(asked) // 4, output_tokens=len(reply) // 4))


def _cell(name, schema, text):
    found = re.search(PATTERNS[name], text)
    value = found[1] if found else "Delaware"
    value = int(value.replace(",", "")) if name == "cap" else value
    return {"quote": found and found[0], "value": value} if "properties" in schema else value
