import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.evaluation.questions import Question
from planloom.evaluation.report import wilson
from planloom.evaluation.scoring import is_correct

EGGS = "A hen lays 16 eggs, and each sells for $2. What do 9 of them bring?"
OLDER = "Which is older, Castle Moor or Fort Green?"
BOTH = "Are both of them castles?"

# question, expected, replies that are right, replies that are wrong
CASES = [
    (
        EGGS,
        "18",
        ["18", "**Answer:** $18.00", "9 * 2 = 18", "They bring $18 from 9 eggs.", r"So \boxed{18}.", "１８"],
        ["180", "-18", "1.8", "18.4", "Answer: 18 or 20", "It could be 18.\nAnswer: 20", "", "Answer:"],
    ),
    (EGGS, "70,000", ["Answer: 70000", "70 thousand", "$70,000."], ["70", "Answer: 70.000001"]),
    (EGGS, "1.28", ["Answer: 1.284", "1,28"], ["Answer: 1.3", "128"]),
    (EGGS, "3", ["Three.", "答えは3です。"], ["Answer: 1/3"]),
    (
        BOTH,
        "no",
        ["No, only one is.", "Answer: **No**", "False", "No they are not."],
        ["Yes.", "No information was found.", "Answer: yes or no", "I do not know."],
    ),
    (BOTH, "yes", ["Yes they are.", "Both have towers.\nAnswer: yes"], ["Yes.\nAnswer: no"]),
    (
        OLDER,
        "Fort Green",
        ["fort green", "Fort Green is older than Castle Moor.", "The older one is Fort Green."],
        ["Castle Moor is older than Fort Green.", "Fort Green or Castle Moor", "Not Fort Green.", OLDER],
    ),
    ("Who built it?", "the Émile Roy Company", ["It was Emile Roy company."], ["Roy", "Emile Royce Company"]),
    ("Who flew?", "Prof. Ida Holm", ["Answer: Prof. Ida Holm"], ["Was it Prof. Ida Holm?"]),
    (EGGS, "9", ["Answer: 9"], [EGGS]),
    (
        "When?",
        "15.03.2024",
        ["2024-03-15", "On March 15th, 2024.", "Answer: 15 Mar 2024", "3/15/2024", "2024年3月15日です。"],
        ["March 2024", "15 May 2024", "15 March 2024 or 16 March 2024"],
    ),
    ("首都は？", "東京", ["首都は東京です。"], ["京都です。"]),
]


@pytest.mark.parametrize(
    ("question", "answer", "reply", "right"),
    [(q, a, reply, reply in right) for q, a, right, wrong in CASES for reply in right + wrong],
)
def test_a_reply_is_judged_by_what_it_commits_to(question, answer, reply, right):
    assert is_correct(Question(question, (answer,)), reply) == right


def test_tolerance_and_several_answers():
    assert not is_correct(Question("How high?", ("3307",)), "3,310 m")
    assert is_correct(Question("How high?", ("3307",)), "3,310 m", tolerance=0.01)
    assert is_correct(Question("Where?", ("Bombay", "Mumbai")), "In Mumbai.")


@given(
    st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12), st.sampled_from(["{}", "{:,}", "{}.0"])
)
def test_whole_numbers_are_right_only_when_equal(expected, other, form):
    question = Question("How many?", (str(expected),))
    assert is_correct(question, f"Answer: {form.format(expected)}")
    assert is_correct(question, f"Answer: {form.format(other)}") == (other == expected)


@given(st.text("019.,/-' $%=(){}²٣ae\n"), st.text("019.,/-' $%a", min_size=1))
def test_only_the_last_marked_answer_counts_whatever_comes_before(noise, answer):
    question = Question("How many?", (answer,))
    assert is_correct(question, f"{noise}\nAnswer: 7") == is_correct(question, "Answer: 7")
    assert not is_correct(Question("How many?", ("0.777",)), noise)


def test_wilsons_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert wilson(20, 20) == pytest.approx((0.8389, 1), abs=1e-4)
