"""The pure parts of tables: evidence, types, splitting, packing, replies and counts."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.core.columns import TYPES, Column
from planloom.core.table import Evidence, ItemResult, Row, Table
from planloom.models.tokens import estimate_tokens
from planloom.tables.evidence import Passages
from planloom.tables.packing import USUAL, Packer, pieces_of, split_text
from planloom.tables.requests import Question, read_reply
from planloom.tables.values import typed
from planloom.tools.files.documents import Part

WORDS = st.lists(st.text("abcdéß", min_size=1, max_size=8), min_size=1, max_size=30)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["rows", "item", "a", "value", "quote"]), inner)
    ),
    max_leaves=10,
)
COLUMNS = st.sampled_from([Column(type=kind) for kind in (*TYPES, ("low", "high"))])


def look_up(kind, value, text, quote=None):
    return Passages([Part(None, text)]).evidence(Column(type=kind), value, quote)


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("text", "Non-Disclosure", "a non-\ndis\u00adclosure deal"),
        ("text", 'the "Firm\'s" office', "THE \u201cFIRM\u2019S\u201d  OF\ufb01CE."),
        ("text", "12 High St, Leeds", "12 HIGH ST.\nLEEDS"),
        ("text", "Café", "Cafe\u0301 Roma"),
        ("text", "東京", "本社は東京にある"),
        ("text", "€", "5 €"),
        ("list", ["Ada", "Bob"], "Bob met Ada."),
        *(("number", 1234.5, f"is {n} due") for n in ("RM1,234.50", "1.234,50", "1 234,5", "1'234.50")),
        ("number", -20, "(20.00)"),
        ("number", 9, "3 items 9.00."),
        ("number", 0.5, "only .50"),
        ("number", 0.05, "5% a year"),
        ("number", 2_500_000, "$2.5 million"),
        ("integer", 1_200_000, "Rs 12,00,000"),
        ("integer", 24, "twenty-four months"),
        *(
            ("date", "2018-03-05", f"on {day} at")
            for day in (
                *(
                    "05/03/2018",
                    "3/5/18",
                    "2018-03-05T10:00",
                    "05.03.18",
                    "05 MAR 2018",
                    "5-Mar-18",
                    "05MAR18",
                ),
                *("March 5th, 2018", "the 5th day of\nMarch, 2018", "5. März 2018", "5 de marzo de 2018"),
                *("2018年3月5日", "20180305"),
            )
        ),
    ],
)
def test_a_value_is_found_as_documents_write_it(kind, value, text):
    assert look_up(kind, value, text).found


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("text", "Ind", "India"),
        ("text", "150", "1.50"),
        ("text", "Room 1", "Room 12"),
        ("list", ["Ada", "Eve"], "Bob met Ada."),
        ("number", 234, "1,234"),
        ("number", 950, "9.50"),
        ("date", "2018-03-05", "15/03/2018"),
        ("date", "2018-03-05", "March 5, 2019"),
        ("boolean", True, "true"),
        (("low", "high"), "high", "High Street"),
    ],
)
def test_a_part_of_another_value_is_not_found(kind, value, text):
    assert look_up(kind, value, text) == Evidence(None, None, False)


def test_a_quote_is_located_by_its_page_and_may_leave_words_out():
    passages = Passages([Part("page 1", "Intro."), Part("page 2", "Liability is, in all cases, unlimited.")])
    assert passages.evidence(Column(type="boolean"), True, "liability is … unlimited").location == "page 2"


@given(WORDS, st.data())
def test_any_run_of_words_is_found_in_any_case_and_spacing_and_its_passage_is_the_items_own(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    text = "".join(word + data.draw(st.sampled_from([" ", "\n", ",  ", "\u00a0"])) for word in words)
    evidence = look_up("text", " ".join(words[start : start + 3]).upper(), text)
    assert evidence.found and evidence.quote in text


@given(st.dates(date(1900, 1, 1), date(2099, 1, 1)), st.sampled_from(["%d %B %Y", "%b %d, %Y", "%Y/%m/%d"]))
def test_a_date_is_read_and_found_in_its_usual_forms(day, form):
    assert typed(Column(type="date"), day.strftime(form)) == day.isoformat()
    assert look_up("date", day.isoformat(), f"Dated {day.strftime(form)}.").found


@given(st.integers(0, 10**13))
def test_an_amount_is_read_and_found_with_either_decimal_mark(cents):
    english = f"{cents // 100:,}.{cents % 100:02}"
    for written in (english, english.translate(str.maketrans(",.", ".,"))):
        assert typed(Column(type="number"), f"EUR {written}") == cents / 100
        assert look_up("number", cents / 100, f"Total {written}").found


@pytest.mark.parametrize(
    ("kind", "value"), [("date", "03/04/2020"), ("integer", 1.5), ("number", "1 or 2"), (("a", "b"), "c")]
)
def test_an_unclear_value_is_not_guessed(kind, value):
    with pytest.raises(ValueError, match=str(value)):
        typed(Column(type=kind), value)


@given(JSON, COLUMNS, st.booleans(), st.text())
def test_any_reply_gives_typed_values_that_can_be_looked_up(cell, column, many, text):
    [rows] = read_reply({"rows": [{"item": 1, "a": cell}]}, Question((("a", column),)), 1, many=many)
    for said in (row["a"] for row in rows if row["a"].value not in (None, [])):
        assert typed(column, said.value) == said.value
        Passages([Part(None, text)]).evidence(column, said.value, said.quote)


@given(st.lists(st.integers(0, 5)))
def test_only_an_item_with_exactly_one_row_is_answered(ids):
    rows = [{"item": id_, "a": f"of {id_}"} for id_ in ids]
    given_ = read_reply({"rows": rows}, Question((("a", Column()),)), 4, many=False)
    assert [own and own[0]["a"].value for own in given_] == [
        f"of {id_}" if ids.count(id_) == 1 else None for id_ in range(1, 5)
    ]


@given(st.integers(0, 2000), st.sampled_from([" ", "\n", "", "字"]), st.integers(20, 500))
def test_pieces_fit_and_leave_nothing_out(count, gap, tokens):
    text, covered = "".join(f"w{n}{gap}" for n in range(count)), 0
    for piece in split_text(text, tokens):
        start = text.find(piece)
        assert estimate_tokens(piece) <= tokens and 0 <= start <= covered
        covered = max(covered, start + len(piece))
    assert covered == len(text)


@given(st.lists(st.tuples(st.integers(1, 4000), st.integers(1, 900))))
def test_every_item_is_packed_once_and_shared_requests_keep_their_limits(sizes):
    packer = Packer(USUAL)
    requests = [full for n, size in enumerate(sizes) for full in packer.add(n, *size)] + packer.flush()
    assert sorted(n for request in requests for n in request) == list(range(len(sizes)))
    for request in (each for each in requests if len(each) > 1):
        assert len(request) <= USUAL.items
        assert sum(sizes[n][0] for n in request) <= USUAL.input_tokens
        assert sum(sizes[n][1] for n in request) <= USUAL.output_tokens


ROWS = st.builds(Row, st.just({}), st.dictionaries(st.just("a"), st.builds(Evidence, st.none(), st.none())))
RESULTS = st.builds(
    ItemResult,
    st.integers(0, 5),
    rows=st.lists(ROWS, max_size=2).map(tuple),
    error=st.sampled_from([None, "Failed."]),
    lost=st.booleans(),
    whole=st.booleans(),
)


@given(st.lists(RESULTS), st.integers(0, 6))
def test_the_counts_are_those_of_the_results_that_stand(results, total):
    table, fresh = Table("files", {}), Table("files", {}, total)
    for result in results:
        table.add([result])
    table.start(total)
    fresh.add(table.results())
    assert (counts := table.coverage()) == fresh.coverage()
    assert counts.done == counts.read + counts.partly_read + counts.failed + counts.lost == len(table.items)


def test_a_page_loses_its_padding_but_not_its_columns():
    columns = "Item      Debit     Credit\nRent                900"
    [piece] = pieces_of([Part("page 1", f"          Title\n\n{columns}")], [], 1000)
    assert piece.text == f"[page 1]\nTitle\n\n{columns}"
