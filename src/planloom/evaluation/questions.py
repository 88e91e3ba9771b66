"""Reads a set of questions and answers from JSON Lines, a JSON array or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from planloom.errors import ToolError, UsageError
from planloom.evaluation.dates import dates_in
from planloom.tools.files.documents import read_text

# What each field may be called, the likeliest name first.
NAMES = {
    "question": ("question", "questions", "query", "prompt", "problem", "input", "q"),
    "answer": ("answer", "answers", "expectedanswer", "expected", "groundtruth", "target", "reference", "a"),
    "context": ("context", "contexts", "paragraphs", "passages"),
}
MAX_CHARS = 900_000  # of a question with its paragraphs, which must fit in one goal
SEPARATORS = ",;\t|"
NOT_FOUND = "It needs a `question` and an `answer` in each record, and may have a `context`."


class Paragraph(NamedTuple):
    title: str
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]  # any of them is right
    context: tuple[Paragraph, ...] = ()


def read_questions(path: Path) -> list[Question]:
    try:
        text = read_text(path)[0].replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff\x1a")
    except ToolError as error:
        raise UsageError(f"{error} Questions are read from JSON Lines or CSV.") from None
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith(("{", "["))
    questions = []
    try:
        for location, record in _json_records(text) if is_json else _csv_records(text):
            questions.append(_question(record, location))
    except (ValueError, RecursionError, csv.Error) as error:
        raise UsageError(f"{path}: {error}") from None
    if not questions:
        raise UsageError(f"{path} has no questions. {NOT_FOUND}")
    return questions


def _json_records(text: str) -> Iterator[tuple[str, Any]]:
    """Values one after another, so that records may also be spread over lines or sit in an array."""
    # Numbers stay as written: the digits of an answer say how exact a reply must be.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
    gap = re.compile(r"[^\s,\ufeff]")
    position = counted = 0
    line = 1
    while found := gap.search(text, position):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno} is not valid JSON ({error.msg}).") from None
        if isinstance(value, list):
            yield from ((f"record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _csv_records(text: str) -> Iterator[tuple[str, Any]]:
    """The header is the first row that names a question and an answer, and it settles the separator."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text)
    for above, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if {"question", "answer"} <= _fields(dict.fromkeys(header, "")).keys():
                yield from _csv_rows(lines, header, separator, above)
                return
    raise ValueError(f"no row names the columns. {NOT_FOUND}")


def _csv_rows(lines: io.StringIO, header: list[str], separator: str, above: int) -> Iterator[tuple[str, Any]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    named = max(position for position, name in enumerate(header, 1) if name.strip())
    location = f"line {above + 1}"
    try:
        for row in rows:
            if any(cell.strip() for cell in row[named:]):
                raise ValueError(
                    f"{location} has more cells than the header. Quote text that holds {separator!r}."
                )
            if any(cell.strip() for cell in row) and row != header:
                yield location, dict(zip(header, row, strict=False))
            location = f"line {above + rows.line_num + 1}"
    except csv.Error as error:
        raise ValueError(f"{location} has a quotation mark out of place ({error}).") from None


def _fields(record: Mapping[str, Any]) -> dict[str, Any]:
    given = {re.sub(r"[\W_]", "", name.casefold()): value for name, value in record.items()}
    return {field: given[name] for field, names in NAMES.items() for name in names[::-1] if name in given}


def _question(record: Any, location: str) -> Question:
    fields = _fields(record) if isinstance(record, dict) else {}
    text, given = fields.get("question"), fields.get("answer")
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"{location} has no question in text. {NOT_FOUND}")
    answers = tuple(filter(None, map(_answer, given if isinstance(given, list) else [given])))
    if not answers:
        raise ValueError(f"{location} has no answer. Give it one, or remove it.")
    for answer in answers:
        if len(days := sorted(dates_in(answer, whole=True))) > 1:
            raise ValueError(f"{location} has the answer {answer}. Write it as {days[0]} or as {days[1]}.")
    try:
        context = tuple(_paragraphs(fields.get("context")))
    except (TypeError, ValueError):
        raise ValueError(
            f"{location} has a context that is not text, a list of texts, or a list of [title, text] pairs."
        ) from None
    if len(text) + sum(len(title) + len(body) + 4 for title, body in context) > MAX_CHARS:
        raise ValueError(f"{location} has over {MAX_CHARS:,} characters. Put long material in `planloom kb`.")
    return Question(_tidy(text), answers, context)


def _answer(given: Any) -> str:
    if isinstance(given, bool):
        return "yes" if given else "no"
    # A worked solution ends in "#### 18".
    return _tidy(given.rpartition("#### ")[2]) if isinstance(given, str) else ""


def _paragraphs(context: Any) -> Iterator[Paragraph]:
    if isinstance(context, str):
        try:
            listed = json.loads(context)  # a list in a CSV cell
        except ValueError:
            listed = None
        context = listed if isinstance(listed, list) else re.split(r"\n\s*\n", context)
    if isinstance(context, dict):  # HotpotQA as Hugging Face exports it
        context = zip(context.get("title", ()), context.get("sentences", [None]), strict=True)
    for number, entry in enumerate(context or (), 1):
        if isinstance(entry, dict):
            entry = entry.get("title"), entry.get("text")
        title, sentences = (None, entry) if isinstance(entry, str) else entry
        text = sentences if isinstance(sentences, str) else " ".join(map(str.strip, sentences))
        if text.strip():
            yield Paragraph(_tidy(str(title or f"Paragraph {number}")), _tidy(text))


def _tidy(text: str) -> str:
    return text.encode(errors="replace").decode().strip()
