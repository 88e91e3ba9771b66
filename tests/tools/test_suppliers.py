"""The example's own commands, with a scripted model and the real tools. Every figure comes from the files."""

import json
import re
import shlex
import shutil
from pathlib import Path

from planloom.cli import main
from planloom.testing import ScriptedModel, call
from tests.model_server import ModelServer
from tests.support import ROOT

EXAMPLE = Path("examples/suppliers")
CODE = r"""
import re
def figure(pattern, text):
    return float(re.search(pattern + r"\D*?([\d.]+)", text).group(1))
least_warranty = figure("warranty of at least", inputs["rules"])
for name in ("gruenau", "aoba", "lefevre"):
    offer = inputs[name]
    lines = re.findall(r"(?:desk|chair|arm)\W+(\d+)\W+([\d.]+)", offer)
    goods = sum(int(count) * float(price) for count, price in lines)
    cost = goods * (1 - figure("Discount", offer) / 100) + figure("Freight", offer)
    broken = "none" if figure("Warranty", offer) >= least_warranty else "warranty"
    print(f"| {name} | {cost:,.2f} | {broken} |")
"""


def direct(id_, tool, needs=(), **arguments):
    return {
        "id": id_,
        "task": f"Do {id_}",
        "dependencies": needs,
        "tool_hint": tool,
        "tool_arguments": arguments,
    }


def write_report(request):
    rows = re.findall(r"(?m)^\| \w+ \| [\d,.]+ \| \w+ \|$", request.messages[1].content)
    return call("write_file", path="report.md", content="\n".join(rows))


PLAN = [
    direct("gruenau", "read_file", path="offers/gruenau.pdf"),
    direct("aoba", "read_file", path="offers/aoba.xlsx"),
    direct("lefevre", "read_file", path="offers/lefevre.docx"),
    direct("rules", "kb_search", query="furniture warranty"),
    direct("totals", "python", ["gruenau", "aoba", "lefevre", "rules"], code=CODE),
    {"id": "report", "task": "Write report.md", "dependencies": ["totals"]},
]


def test_the_job_as_its_readme_gives_it(monkeypatch, capfd):
    shutil.copytree(ROOT / EXAMPLE, EXAMPLE, ignore=shutil.ignore_patterns("report.md"))
    readme = (EXAMPLE / "README.md").read_text(encoding="utf-8")
    add, run = (shlex.split(line) for line in re.findall(r"(?m)^planloom (.*)", readme))
    model = ScriptedModel(
        PLAN, steps={"report": [call("read_skill", name="landed-cost"), write_report, "Written."]}
    )
    with ModelServer(model) as server:
        for name, value in (server.env | {"PLANLOOM_EMBEDDING_MODEL": "none"}).items():
            monkeypatch.setenv(name, value)
        assert main(add) == 0
        capfd.readouterr()
        assert main([*run, "--json"]) == 0
    done = json.loads(capfd.readouterr().out.splitlines()[-1])

    report = (EXAMPLE / "report.md").read_text().splitlines()
    assert report == [
        "| gruenau | 30,863.00 | none |",
        "| aoba | 31,426.40 | none |",
        "| lefevre | 29,410.00 | warranty |",
    ]
    assert all(row.split("|")[2] in readme for row in report)
    assert done["files"] == ["report.md"]
    assert {(source["kind"], Path(source["location"]).name) for source in done["sources"]} == {
        ("file", "gruenau.pdf"),
        ("file", "aoba.xlsx"),
        ("file", "lefevre.docx"),
        ("file", "SKILL.md"),
        ("knowledge", "purchasing-rules.md"),
    }
    prompts = {request.purpose: "".join(m.content for m in request.messages) for request in model.requests}
    assert "landed-cost: How a buyer compares" in prompts["plan"]
    assert "never in your head" not in prompts["plan"]
    assert "never in your head" in prompts["turn"]
    assert "web_fetch" not in prompts["plan"]
    for purpose in ("verdict", "answer"):
        assert "offers/gruenau.pdf (page 1 to page 2) [file]" in prompts[purpose]
        assert re.search(r"purchasing-rules\.md \(.*Warranty\) \[knowledge\]", prompts[purpose])
