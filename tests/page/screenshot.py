"""Makes the pictures in docs/images: `python -m tests.page.screenshot`.

The firms and their figures are made up, and the model is scripted. The engine, tools and page are real.
"""

import asyncio
import random
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from planloom import Engine
from planloom.server import create_app
from planloom.testing import ScriptedModel, call
from tests.helpers import step
from tests.page.rig import QUIET_CHROMIUM, TOKEN, Paced, after, send, serving, show
from tests.server.agreements import Reader, terms, write
from tests.support import ROOT

GOAL = "Which of our three freight carriers should we renew? Use last quarter's records, and write a memo."
EARLIER_GOALS = [
    "Draft release notes from the changelog",
    "Find duplicate invoices in the August export",
    "倉庫の点検記録を要約して",
    "Compare the two office leases",
]
FILES = {
    "shipments.csv": "carrier,loads,on_time,freight\n"
    "Alder,400,384,164800\nBirch,500,440,189500\nCedar,300,279,120300\n",
    "claims.csv": "carrier,month,paid\nAlder,Jul,800\nBirch,Aug,6500\nCedar,Aug,2700\n",
    "archive/claims-sep.csv": "carrier,month,paid\nAlder,Sep,1200\nBirch,Sep,17500\nCedar,Sep,3900\n",
    "contracts/alder.md": "Rates are fixed for 24 months.\n",
    "contracts/birch.md": "Rates rise by 6% in January.\n",
    "contracts/cedar.md": "Rates follow the fuel index.\n",
}
ANSWER = """\
**Renew Alder.** Its freight rate is the highest of the three, but once damage claims are counted it is the \
cheapest, and it is late least often.

| Carrier | On time | Freight | Claims | Cost a load |
|---|--:|--:|--:|--:|
| **Alder** | 96% | $412 | $5 | **$417** |
| Cedar | 93% | $401 | $22 | $423 |
| Birch | 88% | $379 | $48 | $427 |

- Birch looks cheapest until September, when its claims reached $17,500. Its rates also rise by 6% in January.
- Alder's rates are fixed for 24 months. Cedar's follow the fuel index, so keep Cedar for overflow only.
"""


def reading(path):
    return call("read_file", path=path)


def contract(name):
    path = f"contracts/{name}.md"
    return [after(0.5, reading(path)), after(0.6, FILES[path])]


SCRIPT = ScriptedModel(
    [
        step("find", task="List the carriers' contracts", model_hint="fast"),
        step(
            "shipments",
            task="Read last quarter's shipment records",
            tool_hint="read_file",
            tool_arguments={"path": "shipments.csv"},
        ),
        step("claims", task="Total the damage claims paid, by carrier"),
        step("terms", "find", task="Extract the pricing terms from each contract", for_each="find"),
        step("rates", "shipments", task="Work out punctuality and freight for each load"),
        step("compare", "terms", "rates", "claims", task="Rank the carriers on cost, service and terms"),
    ],
    replans=[
        [
            step("september", "claims", task="Add September's claims from the archive", model_hint="fast"),
            step("memo", "compare", "september", task="Update the ranking and write the renewal memo"),
        ]
    ],
    steps={
        "find": after(0.7, "- contracts/alder.md\n- contracts/birch.md\n- contracts/cedar.md"),
        "terms[1]": contract("alder"),
        "terms[2]": contract("birch"),
        "terms[3]": contract("cedar"),
        "claims": [
            after(0.6, reading("claims.csv")),
            after(1.2, "Alder $800, Birch $6,500, Cedar $2,700. The file ends in August."),
        ],
        "rates": after(2.6, "Alder: 96% on time, $412 a load. Birch: 88%, $379. Cedar: 93%, $401."),
        "compare": after(1.4, "On these figures Birch is cheapest, and Alder is the most punctual."),
        "september": [
            after(0.4, reading("archive/claims-sep.csv")),
            after(0.5, "For the whole quarter: Alder $2,000, Birch $24,000, Cedar $6,600."),
        ],
        "memo": [after(1.3, call("write_file", path="renewal-memo.md", content=ANSWER)), ANSWER],
    },
    verdict=lambda request: {
        "explanation": [
            "The claims file ends in August, so the ranking leaves out a month, and there is no memo yet.",
            "All three months are counted, and the memo is written.",
        ][request.round - 1],
        "achieved": request.round == 2,
        "confidence": [0.7, 0.94][request.round - 1],
        "retry_could_help": True,
    },
    answer=ANSWER,
)


TABLE_GOAL = (
    "Make a workbook with the supplier, governing law and liability cap of each agreement in contracts/."
)
TABLE_ANSWER = """\
The terms of the agreements are in **terms.xlsx**, each with its passage on the Evidence sheet.

- Cedar Freight's agreement names no governing law. Its value is marked, so check it before you rely on it.
"""
TREES = [
    "Alder",
    "Aspen",
    "Birch",
    "Cedar",
    "Elm",
    "Hazel",
    "Juniper",
    "Larch",
    "Maple",
    "Rowan",
    "Spruce",
    "Yew",
]
TRADES = ["Freight", "Metals", "Optics", "Paper"]


def table_engine_in(folder):
    workspace, chance = folder / "agreements", random.Random(1)
    for party in (f"{tree} {trade}" for tree in TREES for trade in TRADES):
        law = party != "Cedar Freight" and chance.choice(["Ohio", "New York", "Ontario", "Texas", "England"])
        name = f"contracts/{party.lower().replace(' ', '-')}.txt"
        write(workspace, name, party, law, chance.randrange(2, 40) * 25_000)
    model = Reader(
        terms("contracts", save="terms.xlsx"), answer=TABLE_ANSWER, pause=lambda _: asyncio.sleep(2)
    )
    return Engine(model=model, workspace=workspace, settings=settings_in(folder))


def settings_in(folder):
    settings = {"PLANLOOM_HOME": folder / "home", "LLM_INPUT_PRICE": 2, "LLM_OUTPUT_PRICE": 8}
    return settings | {"FAST_LLM_INPUT_PRICE": 0.4, "FAST_LLM_OUTPUT_PRICE": 1.6}


def engine_in(folder):
    workspace = folder / "workspace"
    for name, text in FILES.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)

    def pause(request, written):
        return asyncio.sleep(0.012)

    settings = settings_in(folder)
    for goal in EARLIER_GOALS:
        Engine([], model=ScriptedModel(), settings=settings).run_sync(goal, mode="direct")
    models = {"general": Paced(SCRIPT, pause), "fast": Paced(SCRIPT, pause, "scripted-fast")}
    return Engine(models=models, workspace=workspace, settings=settings)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(create_app(engine_in(Path(folder)), TOKEN)) as address,
        serving(create_app(table_engine_in(Path(folder)), TOKEN)) as table_address,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": 1560, "height": 900}, device_scale_factor=1.5)
        page.goto(f"{address}/#token={TOKEN}")
        send(page, GOAL)
        page.get_by_label("Copy the answer").wait_for(timeout=120_000)
        page.reload()  # back to the top of the first round
        page.get_by_text("Goal met").wait_for()
        page.wait_for_timeout(1000)
        page.screenshot(path=ROOT / "docs/images/graph.png")
        page.emulate_media(color_scheme="dark")
        show(page, "Timeline")
        page.wait_for_timeout(1000)
        page.screenshot(path=ROOT / "docs/images/timeline.png")

        page.emulate_media(color_scheme="light")
        page.goto(f"{table_address}/#token={TOKEN}")
        send(page, TABLE_GOAL)
        page.get_by_label("Copy the answer").wait_for(timeout=120_000)
        page.locator(".table-grid [row-index='5']").get_by_role("gridcell").nth(2).click()
        page.locator("mark").wait_for()
        page.wait_for_timeout(1000)
        page.screenshot(path=ROOT / "docs/images/page.png")


if __name__ == "__main__":
    main()
