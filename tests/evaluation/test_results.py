from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from planloom.core.messages import Usage
from planloom.errors import UsageError
from planloom.evaluation.questions import Question
from planloom.evaluation.report import render_page, score, summarise
from planloom.evaluation.results import Results, Setup, Trial, by_key

SETUP = Setup(models={"general": "m"}, tools=("python",))
FILE = Path("set.eval.jsonl")


def trial(key, reply="Answer: 1", **changes):
    usual = {"mode": "dag", "question": "?", "status": "achieved", "seconds": 1, "run_id": "r"}
    return Trial(key=key, reply=reply, **usual | {"usage": Usage(calls=2, output_tokens=5)} | changes)


def saved():
    return [key for key, _ in Results(FILE, SETUP).trials]


def test_a_crash_at_any_byte_loses_only_the_line_being_written():
    results = Results(FILE, SETUP)
    results.add(trial("a"))
    before = FILE.stat().st_size
    results.add(trial("b", "答え"))
    whole = FILE.read_bytes()
    for size in range(before, len(whole)):
        FILE.write_bytes(whole[:size])
        Results(FILE, SETUP).add(trial("c"))
        assert saved() == (["a", "b", "c"] if size == len(whole) - 1 else ["a", "c"])


def test_only_a_run_that_the_model_never_answered_is_asked_again():
    results = Results(FILE, SETUP)
    results.add(trial("unheard", status="failed", usage=Usage()))
    results.add(trial("heard", status="failed"))
    assert saved() == ["heard"]


def test_results_of_two_models_are_never_mixed():
    Results(FILE, SETUP).add(trial("a"))
    with pytest.raises(UsageError, match="other models"):
        Results(FILE, Setup(models={"general": "other"}, tools=("python",)))
    assert saved() == ["a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"question": "?", "answer": 1}\n', "not a results file"),
        ('{"planloom_eval": 2}\n', "newer planloom"),
        ('{"planloom_eval": 1, "models": {}, "tools": []}\noops\n', "Line 2"),
    ],
)
def test_another_file_is_left_as_it_is(text, message):
    FILE.write_text(text)
    with pytest.raises(UsageError, match=message):
        Results(FILE, SETUP)
    assert FILE.read_text() == text


def test_a_run_that_gave_up_is_wrong_whatever_its_findings_hold():
    findings = trial("a", "[1] Fort Green\nIt has a moat.", status="not_achieved")
    [row] = score({"a": Question("Moor or Fort Green?", ("Fort Green",))}, ["dag"], {("a", "dag"): findings})
    assert row.correct == {"dag": False}


def test_the_figures_and_the_page():
    markup = "<script>alert(1)</script>"
    questions = by_key([Question(markup, ("1",))] * 3)
    first, second, third = questions
    trials = [
        trial(first, seconds=2),
        trial(second, markup + " Answer: 2", seconds=30),
        trial(third, status="failed", error=markup, usage=Usage(calls=5, cost=None)),
    ]
    rows = score(questions, ["dag"], {(each.key, "dag"): each for each in trials})
    summary = summarise(rows, "dag")
    page = BeautifulSoup(render_page(markup, SETUP, [summary], rows, 0), "html.parser")
    figures = [cell.text for cell in page.select(".figures td")]
    assert figures == ["dag", "1/3", "33%", "6–79%", "1", "2.0", "3.0", "0", "3", "unknown"]
    assert [mark.text for mark in page.select("summary b")] == ["Right", "Wrong", "Failed"]
    assert page.h1.text == markup and not page.find("script")
