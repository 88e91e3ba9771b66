"""`planloom runs` and `planloom tools`."""

import asyncio
import json
import re
import sys
from pathlib import Path

import pytest

from planloom.testing import ScriptedModel
from tests.cli.scripts import sent
from tests.helpers import asked, direct, step

PRICES = {"LLM_INPUT_PRICE": "1000", "LLM_OUTPUT_PRICE": "1000"}


@pytest.fixture
def run_id(planloom, server):
    async def after_quick(request):
        while not sent():
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)
        return "Slow."

    plan = [direct("quick", "send", to="ada"), step("slow", model_hint="fast"), step("join", "quick", "slow")]
    server.model = ScriptedModel(plan, steps={"slow": after_quick}, answer="It is **42**.")
    return planloom("run", "Add | up", "--tools", "tools.py", "--json", env=PRICES).lines[0]["run_id"]


def test_the_list_and_deleting(planloom, run_id):
    planloom("run", "Second\nline", "--approve", "--conversation", "c")
    header, second, first = planloom("runs").out.splitlines()
    assert header.split() == ["Run", "Started", "Status", "Tokens", "Cost", "Goal"]
    assert re.fullmatch(rf"{run_id} .* achieved .* \$[\d.]+  Add \| up", first)
    assert "waiting" in second and second.endswith("Second line")
    for words in ("--limit", 1), ("--status", "waiting"), ("--conversation", "c"):
        assert [run["goal"] for run in planloom("runs", "--json", *words).lines] == ["Second\nline"]
    assert planloom("runs", run_id, "--delete").status == 0
    assert (planloom("runs", run_id).status, len(planloom("runs", "--json").lines)) == (2, 1)


def test_one_run_has_its_graph_timeline_critical_path_and_costs(planloom, run_id):
    shown = planloom("runs", run_id[:5].upper()).out
    assert re.search(r"✓─╯ join .*s +━", shown)
    assert re.search(r"Critical path: slow \(.*s\) → join \(.*s\)", shown)
    total = planloom("runs", "--json").lines[0]["usage"]["cost"]
    for title, row in ("Step", "slow"), ("Role", "fast (scripted)"):
        table = re.search(rf"(?ms)^{title} +Calls.*?\n\n", shown)[0]
        assert row in table
        assert sum(map(float, re.findall(r"\$([\d.]+)", table))) == pytest.approx(total, abs=0.03)
    assert "It is **42**." in shown


def test_exports(planloom, server, run_id):
    mermaid = planloom("runs", run_id, "--export", "mermaid").out
    assert mermaid.startswith("flowchart TD\n") and "s1 --> s3\n  s2 ==> s3" in mermaid
    report = planloom("runs", run_id, "--export", "markdown").out
    for part in "# Add \\| up", "> It is **42**.", f"```mermaid\n{mermaid}```", "## Cost by role":
        assert part in report
    for form in "plan", "plan-json":
        Path(form).write_text(planloom("runs", run_id, "--export", form).out)
        again = planloom("run", "--plan", form, "--tools", "tools.py", "--json")
        assert (again.status, again.lines[0]["goal"]) == (0, "Add | up")
    assert (sent(), len(asked(server, "plan"))) == (["ada"] * 3, 1)


def test_tools_are_listed_described_and_called(planloom):
    listed = planloom("tools", "--tools", "tools.py", "--deny-tool", "python").out
    for row in "read_file +read-only", "send +side effects +Send a letter", "pay +asks first":
        assert re.search(f"(?m)^{row}", listed)
    assert not re.search("(?m)^(python|_note)", listed)
    assert '"required": [\n    "to"' in planloom("tools", "pay", "--tools", "tools.py").out
    called = planloom("tools", "echo", '{"text": "é"}', "--tools", "tools.py")
    assert (called.status, called.out) == (0, "é\n")
    assert planloom("tools", "python", '{"code": "6 * 7"}').out == "42\n"
    failed = planloom("tools", "read_file", '{"path": "absent"}')
    assert failed.status == 1 and "does not exist" in failed.out


@pytest.mark.slow
def test_a_run_resumes_with_its_mcp_servers(planloom, server, tmp_path_factory):
    Path("peer.py").write_text(
        "from mcp.server import MCPServer\npeer = MCPServer('peer')\n"
        "@peer.tool()\ndef double(number: int) -> str:\n    return f'Twice is {number * 2}'\npeer.run()\n"
    )
    servers = {"peer": {"command": sys.executable, "args": ["peer.py"]}}
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    name = re.search(r"(?m)^(\S*double) +asks first", planloom("tools", "--mcp", "mcp.json").out)[1]
    server.model = ScriptedModel([direct("a", name, number=21)])
    assert planloom("run", "Goal", "--mcp", "mcp.json").status == 4
    assert planloom("resume", "last", "--yes", folder=tmp_path_factory.mktemp("other")).status == 0
    assert "Twice is 42" in asked(server, "answer")[0]
