"""`planloom eval` in a process of its own, on a scripted model. This proves the wiring, not any accuracy."""

import asyncio
import json
import os
import re
import signal
import threading
from pathlib import Path

import pytest

from planloom.cli import main
from planloom.testing import ScriptedModel, call
from tests.cli.shell import Shell
from tests.model_server import ModelServer, Refusal

CODES = {"Oslo": "7311", "Lima": "4522", "Pune": "9033"}
QUESTIONS = [
    {
        "question": f"What is the door code in {city}?",
        "answer": code,
        "context": [[city, [f"Door code: {code}."]]],
    }
    for city, code in CODES.items()
]


def said(request):
    return "\n".join(message.content for message in request.messages)


def reads_the_code(request):
    """Right only if it was shown the question's own paragraph, and no other's."""
    return "Answer: " + " or ".join(sorted(set(re.findall(r"Door code: (\d+)", said(request)))))


def searcher(answer=reads_the_code):
    step = {"id": "find", "task": "Search.", "tool_hint": "kb_search", "tool_arguments": '{"query": "door"}'}
    return ScriptedModel([step], steps={"react": [call("kb_search", query="door"), answer]}, answer=answer)


def write(questions):
    Path("doors.jsonl").write_text("".join(json.dumps(question) + "\n" for question in questions))


@pytest.fixture
def server(monkeypatch):
    write(QUESTIONS)
    monkeypatch.setenv("PLANLOOM_EMBEDDING_MODEL", "none")
    with ModelServer(searcher()) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def start(*arguments):
    return Shell(os.environ).start("eval", "doors.jsonl", *arguments)


def finish(process, status=0):
    assert process.wait().status == status, process.err
    return process.out, process.err


def figures(*arguments):
    out, _ = finish(start("--json", *arguments))
    return {line["mode"]: line for line in map(json.loads, out.splitlines())}


def test_modes_side_by_side_each_question_with_its_own_knowledge_base(server, monkeypatch):
    monkeypatch.setenv("LLM_INPUT_PRICE", "10")
    monkeypatch.setenv("LLM_OUTPUT_PRICE", "30")
    out, err = finish(start("--jobs", "3"))
    assert [line.split()[:4] for line in out.splitlines()[1:]] == [
        [mode, "3/3", "100%", "44–100%"] for mode in ("direct", "react", "dag")
    ]
    assert "3 questions in 3 modes: 100%" in err and "doors.eval.html" in err
    assert "<svg" in Path("doors.eval.html").read_text(encoding="utf-8")
    assert not Path(os.environ["PLANLOOM_HOME"], "knowledge.db").exists()

    asked = len(server.requests)
    modes = figures()
    assert len(server.requests) == asked
    assert [each["calls"] for each in modes.values()] == [1, 2, 3]
    dag = modes["dag"]
    assert dag["cost"] == pytest.approx((10 * dag["input_tokens"] + 30 * dag["output_tokens"]) / 1e6)


def test_it_goes_on_after_an_interrupt_and_asks_nothing_twice(server):
    reached = threading.Event()

    async def hangs_on_lima(request):
        if "Lima" in said(request):
            reached.set()
            await asyncio.Event().wait()
        return reads_the_code(request)

    server.model = searcher(hangs_on_lima)
    process = start("--mode", "direct")
    assert reached.wait(60)
    process.signal(signal.SIGINT)
    assert "Stopped, with 1 result in doors.eval.jsonl" in finish(process, 130)[1]

    server.model = searcher()
    write([*QUESTIONS[1:], QUESTIONS[0] | {"answer": "1"}])  # moved, and scored against its new answer
    assert figures("--mode", "direct")["direct"]["correct"] == 2
    assert ["Oslo" in said(request) for request in server.model.requests] == [False, False]

    assert "other options" in finish(start("--max-calls", "9"), 2)[1]


def test_a_refused_key_stops_it_but_one_failed_run_is_only_wrong(server):
    server.model = searcher(Refusal(401))
    assert "Stopped, with 0 results" in finish(start("--mode", "direct"), 3)[1]
    assert len(server.requests) == 2

    server.model = searcher(
        lambda request: Refusal(400) if "Lima" in said(request) else reads_the_code(request)
    )
    direct = figures("--mode", "direct")["direct"]
    assert (direct["correct"], direct["failed"], direct["questions"]) == (2, 1, 3)


@pytest.mark.parametrize(
    ("arguments", "offered"),
    [
        ([], {"python", "kb_search"}),
        (["--web", "--deny-tool", "python"], {"kb_search", "web_search", "web_fetch"}),
        (["--workspace", "."], {"python", "kb_search", "read_file", "list_files", "search_files"}),
    ],
)
def test_the_web_and_the_files_are_offered_only_when_asked_for(server, arguments, offered):
    server.model = ScriptedModel()
    finish(start("--mode", "react", "--limit", "1", *arguments))
    [request] = server.requests
    assert {tool.name for tool in request.tools} - {"read_result", "report_failure", "today"} == offered


def test_a_question_without_paragraphs_searches_the_users_knowledge_base(server):
    Path("notes.txt").write_text("Door code: 1234.")
    assert main(["kb", "add", "notes.txt"]) == 0
    write([QUESTIONS[0], {"question": "What is our door code?", "answer": 1234}])
    assert figures("--mode", "react")["react"]["correct"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["doors.jsonl", "--mode", "direct,fast"], "Unknown mode 'fast'"),
        (["doors.jsonl", "--limit", "0"], "--limit"),
        (["doors.jsonl", "--tolerance", "5"], "0.01 for 1%"),
        (["doors.jsonl", "--results", "page.html"], ".jsonl"),
        (["absent.csv"], "absent.csv cannot be read"),
    ],
)
def test_mistakes_are_named(capsys, arguments, message):
    assert main(["eval", *arguments]) == 2
    assert message in capsys.readouterr().err
