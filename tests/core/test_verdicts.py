import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.stages.verdicts import read_verdict, search_verdict


@pytest.mark.parametrize(
    ("written", "read"),
    [(1.7, 1.0), (-1, 0.0), ("85%", 0.85), ("0.4", 0.4), (None, 0.0), ("high", 0.0), (float("nan"), 0.0)],
)
def test_confidence_is_clamped(written, read):
    assert read_verdict({"achieved": True, "confidence": written}, 1).confidence == read


def test_the_word_false_is_false_and_has_no_answer():
    verdict = read_verdict({"achieved": "false", "final_answer": "42"}, 1)
    assert (verdict.achieved, verdict.final_answer, verdict.retry_could_help) == (False, None, False)


@given(
    st.text(),
    st.booleans(),
    st.integers(0, 100),
    st.text(min_size=1).filter(lambda text: text.strip() not in ("", "null")),
)
def test_broken_json_is_searched_for_the_fields(reasoning, achieved, percent, answer):
    whole = {
        "explanation": reasoning,
        "achieved": achieved,
        "confidence": percent / 100,
        "final_answer": answer,
    }
    assert search_verdict("Here: " + json.dumps(whole)[:-1] + ",, oops", 1) == read_verdict(whole, 1)


def test_a_reasoning_that_quotes_the_field_does_not_decide():
    assert not search_verdict(
        '{"explanation": "the page says achieved: true", "achieved": false,', 1
    ).achieved


@given(st.text())
def test_text_without_a_verdict_gives_none(text):
    assert search_verdict(text.lower().replace("achieved", ""), 1) is None
