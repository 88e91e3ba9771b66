"""Every benchmark runs at a tiny size, from its command line. Counts are checked, and times never."""

import json
import os
import re
import subprocess
import sys

import pytest

from benchmarks import peers as other_engines
from benchmarks.starter_goals import GOALS
from planloom.testing import ScriptedModel
from tests.model_server import ModelServer
from tests.store.servers import postgres, temporal  # noqa: F401
from tests.support import ROOT
from tests.tools.support import with_shell

benchmark = pytest.mark.benchmark


def run(module, *arguments, **environment):
    """What the benchmark printed. It runs in the test's folder, away from any `.env`."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rows(printed):
    """The cells of a Markdown table, less its heading."""
    lines = [line for line in printed.splitlines() if line.startswith("| ")]
    return [line.strip("| ").split(" | ") for line in lines[1:]]


@pytest.fixture(scope="session")
def peers():
    with other_engines.peers() as python:
        yield {"PEERS_PYTHON": python}


def test_every_benchmark_has_a_test_here():
    files = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("benchmarks/*/__main__.py")]
    programs = [file for file in files if '__name__ == "__main__"' in file.read_text(encoding="utf-8")]
    names = {file.parent.name if file.stem == "__main__" else file.stem for file in programs}
    assert {name for name in names if f"test_{name}" not in globals()} == set()


@benchmark
@pytest.mark.heartbeat
@pytest.mark.timeout(1200)
def test_chaos(temporal):  # noqa: F811
    """It fails by itself if a run is lost or anything happens twice."""
    # A longer heartbeat than usual, so that a machine that is merely slow does not lose all its workers.
    printed = run("chaos", "--runs", 30, "--pace", 2, "--heartbeat", 20)
    runs, rejoined = map(int, re.search(r"Runs: (\d+)\..* rejoined: (\d+)", printed).groups())
    assert runs > 30 and rejoined
    assert [int(jobs) > 0 for jobs in re.findall(r"worker held (\d+)", printed)] == [True, True]


@benchmark
@pytest.mark.heartbeat
def test_cluster(temporal):  # noqa: F811
    printed = run("cluster", "--chain", 2, "--workers", 1, "--runs", 1, "--costed", 2)
    assert "A step in a chain of 2" in printed and printed.count("runs a minute") == 1
    assert re.search(r"A run of \d+ steps and \d+ model calls, 2 at once", printed)
    assert float(re.search(r"([\d.]+) events\n", printed)[1]) > 10


@benchmark
def test_documents():
    printed = run("documents", ROOT, "--scale", 0.004)
    assert re.findall(r"^\w+\.(\w+): ", printed, re.MULTILINE) == ["xlsx", "xlsx", "pdf", "docx"]


@benchmark
def test_errands(peers):
    printed = run("errands", "--tiny", **peers)
    assert len(re.findall(r"\d\.\d\dx \d+\.\d\dx", printed)) == 2 * 3  # errands, and engines
    assert "CUT" not in printed and printed.count("geometric mean") == 2


@benchmark
@pytest.mark.real_model
@pytest.mark.timeout(900)
def test_hotpot(tmp_path):
    """It also shows constrained turns against a real llama.cpp server."""
    article = ["Vessel", ["Vessel is a village that was founded in 1874."]]
    question = {"question": "In which year was Vessel founded?", "answer": "1874", "context": [article]}
    (tmp_path / "one.jsonl").write_text(json.dumps(question))
    printed = run("hotpot", tmp_path / "one.jsonl")
    assert "planloom: 1 of 1 right" in printed and re.search(r"Pydantic AI: \d of 1", printed), printed


@benchmark
def test_pacing():
    measured = rows(run("pacing", "--items", 25, "--latency", 0))
    assert len(measured) == 9 and all(row[1] == "0" and int(row[2]) >= 25 for row in measured)


@benchmark
@pytest.mark.real_model
@pytest.mark.timeout(900)
def test_table_accuracy(tmp_path):
    receipt = {"company": "Alder Books", "date": "03/04/2026", "total": "12.50"}
    text = "ALDER BOOKS\nDate: 03/04/2026\nTotal: 12.50"
    (tmp_path / "sroie_200.jsonl").write_text(json.dumps(receipt | {"text": text}))
    (tmp_path / "banking77_test.csv").write_text("text,category\nMy card is lost.,lost_card\n")
    measured = rows(run("table_accuracy", tmp_path, "--receipts", 1, "--messages", 0))
    assert [row[1] for row in measured][1:] == ["3 of 3"] * 2


@benchmark
def test_footprint():
    printed = run("footprint", "--list")
    count, files = re.search(r"files entered: (\d+)\n((?:  .*\n)+)", printed).groups()
    assert len(files.splitlines()) == int(count)


@benchmark
@pytest.mark.real_model
def test_knowledge(tmp_path):
    printed = run("knowledge", "speed", "--passages", 20, "--queries", 3)
    assert "20 passages" in printed and "3 queries" in printed
    assert [line.split()[0] for line in printed.splitlines()[-3:]] == ["words", "meaning", "fused"]

    context = [["Lyon", ["The Saône flows through Lyon."]], ["Graz", ["The Mur flows through Graz."]]]
    questions = {
        "Which river flows through Graz?": "Mur",
        "Which flows through Porto?": "Douro",
        "Is it?": "no",
    }
    records = [{"question": text, "answer": answer, "context": context} for text, answer in questions.items()]
    (tmp_path / "rivers.jsonl").write_text("\n".join(map(json.dumps, records)))
    printed = run("knowledge", "recall", tmp_path / "rivers.jsonl")
    assert "2 paragraphs" in printed and printed.count("1 of 2") == 3


@benchmark
def test_owners():
    assert [row[0] for row in rows(run("owners", "--rounds", 1, "--pace", 0.1))] == ["4", "4", "16", "1"]


@benchmark
def test_pipelines(peers):
    printed = run("pipelines", "--steps", 20, "--items", 100, **peers)
    assert re.search(r"20 steps: planloom .* LangGraph \d", printed)
    assert re.search(r"planloom: 2 of 200 calls .* noticed 2 of 2 changes", printed)
    assert re.search(r"langgraph: \d+ of 200 calls", printed)


@benchmark
def test_race(peers):
    """It fails by itself on a wrong answer, a step that lacked an input, or a tool call left out."""
    printed = run("race", "--crowd", 2, "--throng", 3, "--pace", 0.02, **peers)
    assert re.findall(r"(\d+) at once", printed) == ["2", "3", "2", "2"]
    assert len(re.findall(r"[1-9]\d* model calls", printed)) == 3 and "planloom over LangGraph" in printed


@benchmark
def test_scheduler():
    assert [len(row) for row in rows(run("scheduler", "--sizes", 25, 50))] == [4] * 6


@benchmark
def test_server():
    printed = run("server", "--crowd", 2, "--runs", 4)
    assert "2 runs at once" in printed and "differs from the log: 0" in printed and "4 short runs" in printed


@benchmark
def test_shell():
    with_shell()
    assert re.findall(r"(\d+) files", run("shell", "--files", 20, 40)) == ["20", "40"]


@benchmark
def test_starter():
    """A scripted model takes the real one's place, and gives every goal the first goal's answer."""
    with ModelServer(ScriptedModel(route="direct", answer=str(GOALS[0][1]))) as server:
        printed = run("starter", "--model", server.env["LLM_MODEL"], **server.env)
    right, wrong = map(int, re.search(rf"(\d+) of {len(GOALS)} right; (\d+) wrong", printed).groups())
    assert right > 0 and wrong > 0 and right + wrong == len(GOALS)


@benchmark
@pytest.mark.parametrize("options", [[], pytest.param(["--postgres"], marks=pytest.mark.cluster)], ids=str)
def test_store(options, request):
    if options:
        request.getfixturevalue("postgres")  # or it is skipped
    printed = run("store", "--runs", 100, "--steps", 1, "--crowd", 2, *options)
    assert "With 100 runs of 21 events" in printed and "2 runs at once" in printed
    assert re.findall(r"(\d+) events +[\d.]+ ms", printed) == ["8", "26", "98"]


@benchmark
def test_workflows(tmp_path):
    # Five short tasks come first by id, and hold up the chain of two.
    tasks = [{"id": id_, "seconds": 1, "parents": []} for id_ in "abcdey"]
    tasks.append({"id": "z", "seconds": 3, "parents": ["y"]})
    (tmp_path / "small.json").write_text(json.dumps({"tasks": tasks}))
    [[name, size, _, _, *computed]] = rows(run("workflows", tmp_path, "--seconds", 0.1))
    assert (name, size, computed) == ("small", "7", ["1.000", "1.250"])


@benchmark
def test_tables(tmp_path):
    receipts = [
        {"id": n, "text": f"Shop {n}\n" + "Oglethorpe bread " * (n % 2 * 20) + "Cash"} for n in range(8)
    ]
    (tmp_path / "sroie_200.jsonl").write_text("\n".join(map(json.dumps, receipts)))
    (tmp_path / "banking77_test.csv").write_text(
        "text,category\nWhere is my card,card\nSend money,transfer\n"
    )
    [receipts, messages] = rows(run("tables", tmp_path, "receipts", "messages"))
    assert (receipts[1], receipts[-1], messages[1], messages[-1]) == ("8", "none", "2", "none")
    [[_, estimated, real, _]] = rows(run("tables", tmp_path, "receipts", "--estimate"))
    assert int(estimated.replace(",", "")) > 0 < int(real.replace(",", ""))
    assert [row[-1] for row in rows(run("tables", "--scale", 60))] == ["none"]


@benchmark
def test_long_run():
    short, long, _ = rows(run("long_run", "--turns", 10, 30, "--rounds", 1))
    assert int(short[2]) < int(long[2]) < 3.6 * int(short[2])
