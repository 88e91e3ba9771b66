import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.errors import UsageError
from planloom.evaluation.questions import Paragraph, Question, read_questions

CLEAN = [Question("Où est le café, à Lyon?", ("Rue Mercière",)), Question("2 + 2?", ("4",))]


@pytest.fixture
def read(tmp_path):
    def read(text, name="set.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_questions(tmp_path / name)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'question,answer\n"Où est le café, à Lyon?",Rue Mercière\n2 + 2?,4\n',
        "Quiz;;\r\n;;\r\nId;QUESTION;Expected answer\r\n"
        "1;Où est le café, à Lyon?;Rue Mercière\r\n;;\r\n2;2 + 2?;4",
        "Answer\tQuestion\rRue Mercière\t Où est le café, à Lyon? \r\r4\t2 + 2?\r",
        '{"question": "Où est le café, à Lyon?", "answer": "Rue Mercière"}\n\n'
        '{"Query": "2 + 2?", "Answer": 4}',
        '[{"question": "Où est le café, à Lyon?",\n"answer": ["Rue Mercière"]},\n{"q": "2 + 2?", "a": 4}]',
    ],
)
def test_files_as_people_save_them(read, text, encoding):
    assert read(text, encoding=encoding) == CLEAN


@pytest.mark.parametrize(
    "context",
    [
        [["Ada", ["She wrote.", " She died."]]],
        {"title": ["Ada"], "sentences": [["She wrote.", " She died."]]},
        [{"title": "Ada", "text": "She wrote. She died."}],
        '[["Ada", "She wrote. She died."]]',
    ],
)
def test_titled_paragraphs(read, context):
    [question] = read(json.dumps({"question": "Who?", "answer": "Ada", "context": context}))
    assert question.context == (Paragraph("Ada", "She wrote. She died."),)


def test_plain_paragraphs(read):
    [question] = read('question,answer,context\nWho?,Ada,"One.\n\nTwo."')
    assert [each.text for each in question.context] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("written", "answers"),
    [
        ('"3 * 6 = <<3*6=18>>18\\n#### 1,018"', ("1,018",)),
        ("1.50", ("1.50",)),
        ("false", ("no",)),
        ("0", ("0",)),
    ],
)
def test_answers_stay_as_written(read, written, answers):
    assert read(f'{{"question": "?", "answer": {written}}}')[0].answers == answers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names the columns"),
        ("question,answer\n", "has no questions"),
        ("question,answer\nOne?,1\nLyon, or Graz?,Lyon", "line 3 has more cells"),
        ('question,answer\n"One?,1\nTwo?,2', "line 2 has a quotation mark"),
        ("question,answer\nOne?,1\n\nTwo?,", "line 4 has no answer"),
        ('{"question": "One?", "answer": 1}\n{"question": "Tw', "line 2 is not valid JSON"),
        ('{"question": [{"role": "user"}], "answer": 1}', "line 1 has no question in text"),
        ('{"question": "One?", "answer": 1, "context": [[1, 2, 3]]}', "line 1 has a context"),
        ("question,answer\nWhen?,01/02/2024", "line 2 .* as 2024-01-02 or as 2024-02-01"),
        pytest.param("[" * 100_000, "recursion", id="deep"),
        pytest.param("question,answer\n" + "why " * 300_000 + ",1", "line 2 has over 900,000", id="long"),
    ],
)
def test_mistakes_name_their_line(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


CELLS = st.text(" ,;|\t\n\"'ab").map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1), st.sampled_from(",;\t|"))
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator):
    text, file = io.StringIO(), tmp_path_factory.getbasetemp() / "set.csv"
    csv.writer(text, delimiter=separator).writerows([("Question", "Answer"), *rows])
    file.write_bytes(text.getvalue().encode())
    assert read_questions(file) == [Question(question, (answer,)) for question, answer in rows]
