"""Decides whether a reply is right. A reply is judged by what it commits to, not by all that it mentions."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from planloom.evaluation.dates import dates_in
from planloom.evaluation.questions import Question
from planloom.tools.knowledge.database import UNSPACED

MARKED = re.compile(r"(?:\banswer[*_ ]*(?::|is\b:?)|^####|答え\s*[:は]|答案\s*[:是])[*_\s]*(.+)", re.I | re.M)
BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
SENTENCE_END = re.compile(
    r"(?<=[a-z\d)]{3}[.!?])(?<!Prof\.|Capt\.|Corp\.|Bros\.)\s+(?=[A-Z])|(?<=\d\.)\s+(?=[A-Z])|(?<=[。\n])"
)
CITATION = re.compile(r"\[\^?\d+\]|\(sources?:[^)]*\)", re.I)
NUMBER = re.compile(
    r"(?<![a-z\d.^])(?P<sign>-)?[$€£¥]?"
    r"(?P<digits>\d{1,3}(?:[, ']\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)"
    r"(?:/(?P<divisor>[1-9]\d*))?(?:\s*(?P<scale>thousand|million|billion|trillion)\b)?",
    re.I,
)
SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
AS_DIGITS = {word: str(value) for value, word in enumerate(NUMBER_WORDS.split())}
YES_NO = {"yes": True, "true": True, "no": False, "false": False}
# Only a word that stands alone counts: "no information" and "No. 1" are not answers.
SAYS_YES_OR_NO = re.compile(
    r"\b(yes|no|true|false)\b[*_\"']*(?=\s*(?:[,;:!(/}—-]|\.(?! ?\d)|(?:or|they|it|s?he|both|neither)\b|$))"
)
MAX_EXTRA_WORDS = 20  # beyond this, a statement holds the answer by quoting, not by answering
MAX_NAME_WORDS = 10
MAX_DIGITS = 40


def is_correct(question: Question, reply: str, tolerance: float = 0) -> bool:
    """A number may be off by `tolerance`, as a share of the expected one."""
    statements = [each for each in final_statements(reply) if not _echoes(each, question.text)]
    return any(_matches(answer, statements, question.text, tolerance) for answer in question.answers)


def final_statements(reply: str) -> list[str]:
    """What follows the last "Answer:". Without one, the reply's first sentence and its last."""
    reply = CITATION.sub("", _normalize_marks(reply))
    marks = sorted([*MARKED.finditer(reply), *BOXED.finditer(reply)], key=lambda mark: mark.start(1))
    if marks:
        return [SENTENCE_END.split(marks[-1][1])[0].strip("*_ ")]
    sentences = [sentence.strip() for sentence in SENTENCE_END.split(reply) if _words(sentence)]
    return list(dict.fromkeys(sentences[:1] + sentences[-1:]))


def contains(text: str, span: str) -> bool:
    """Whole words, whatever their case, accents, articles and punctuation."""
    return _find(_words(text), _words(span)) is not None


def _echoes(statement: str, question: str) -> bool:
    """A question, or a sentence copied from it, commits to nothing."""
    copied = len(_words(statement)) > MAX_NAME_WORDS and contains(question, statement)
    return copied or statement.endswith("?")


def _matches(answer: str, statements: Sequence[str], question: str, tolerance: float) -> bool:
    if not statements:
        return False
    if (truth := YES_NO.get(answer.casefold().rstrip("."))) is not None:
        return {YES_NO[word] for each in statements for word in SAYS_YES_OR_NO.findall(each.lower())} == {
            truth
        }
    if day := dates_in(answer, whole=True):
        return any(dates_in(statement) == day for statement in statements)
    if expected := NUMBER.fullmatch(
        _normalize_marks(answer).strip("%$€£¥. ") if answer[0] != "." else answer
    ):
        return _same_number(expected, statements, question, tolerance)
    return any(_gives_span(statement, answer, question) for statement in statements)


def _same_number(expected: re.Match[str], statements: Sequence[str], question: str, tolerance: float) -> bool:
    """One number is taken from the reply, and must round to the expected one."""
    for statement in reversed(statements):
        if candidates := _numbers(re.sub(r"\(.*?\)", "", statement).rpartition("=")[2]) or _numbers(
            statement
        ):
            # In "She makes $18 from 16 eggs", the 16 only repeats the question.
            given = {_value(number) for number in _numbers(question)}
            new = {_value(number) for number in candidates} - given
            values = new or {_value(number) for number in candidates}
            target = _value(expected)
            decimals = re.search(r"\.(\d+)$|,(\d\d?)$", expected["digits"])
            # A whole number must be exact; one with decimals was rounded to them.
            slack = Decimal("0.5").scaleb(-len(decimals[0]) + 1) if decimals else Decimal(0)
            slack = max(slack, abs(target) * Decimal(str(tolerance)))
            return all(abs(value - target) <= slack for value in values)
    return False


def _numbers(text: str) -> list[re.Match[str]]:
    text = text.replace("{,}", ",").replace("\\$", "$")
    spelled = " ".join(_words(text))
    found = list(NUMBER.finditer(text)) or list(NUMBER.finditer(spelled))
    return [number for number in found if len(number[0]) <= MAX_DIGITS]


def _value(number: re.Match[str]) -> Decimal:
    digits = re.sub(r"[, '](?=\d{3}(?!\d))", "", number["digits"]).replace(",", ".")
    value = Decimal((number["sign"] or "") + digits) / Decimal(number["divisor"] or 1)
    return value.scaleb(SCALES.get((number["scale"] or "").lower(), 0))


def _gives_span(statement: str, answer: str, question: str) -> bool:
    said, expected, asked = _words(statement), _words(answer), _words(question)
    if not expected:
        return statement.strip() == answer
    position = _find(said, expected)
    if position is None:
        # "Ken Kwapis" for "Kenneth William "Ken" Kwapis": a short form that the question itself uses.
        return _is_short_form(said, expected) and _find(asked, said) is not None
    if len(said) - len(expected) > MAX_EXTRA_WORDS or {"not", "neither"} & set(said[:position]) - set(
        expected
    ):
        return False
    if _find(asked, expected) is None:
        return True
    # The question offers the answer as a choice, so a reply that names both would pass for either.
    # It must lead with the answer, or name nothing else that the question names.
    others = set(_words(" ".join(re.findall(r"(?<!^)\b[A-Z]\w*", question)))) - set(expected)
    hedged = said[position + len(expected) :][:1] in (["or"], ["and"]) or "or" in said[:position]
    return not hedged and (
        position == 0 or (not others & set(said[:position]) and "than" not in said[:position])
    )


def _is_short_form(said: list[str], expected: list[str]) -> bool:
    remaining = iter(expected)
    return len(said) >= 2 and said[-1] == expected[-1] and all(word in remaining for word in said)


def _find(words: list[str], span: list[str]) -> int | None:
    starts = (start for start in range(len(words)) if span and words[start : start + len(span)] == span)
    return next(starts, None)


def _words(text: str) -> list[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    spaced = UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", unicodedata.normalize("NFC", bare))
    words = re.findall(r"[^\W_]+", spaced)
    return [AS_DIGITS.get(word, word) for word in words if word not in ("a", "an", "the")] or words


def _normalize_marks(text: str) -> str:
    return (
        unicodedata.normalize("NFKC", re.sub("[²³]", "", text)).replace("\u2212", "-").replace("\u2019", "'")
    )
