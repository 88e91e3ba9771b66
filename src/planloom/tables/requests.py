"""A table's requests, and what their replies say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from planloom.agent.prompting import prompt
from planloom.core.columns import Column
from planloom.core.values import as_text
from planloom.models.json_text import compact
from planloom.models.protocol import Request, Schema
from planloom.models.schemas import closed_object
from planloom.models.tokens import estimate_tokens
from planloom.tables.packing import Piece
from planloom.tables.values import typed

PURPOSE = "table"
VALUE_TOKENS: dict[object, int] = {"text": 10, "list": 25}  # a guess, before any reply
OTHER_VALUE_TOKENS, QUOTE_TOKENS, ROW_TOKENS = 5, 25, 5
JSON_TYPES = {"text": "string", "date": "string", "list": "array"}
SHOWN_TYPES = {"date": "date, as YYYY-MM-DD", "list": "list of texts"}


@dataclass(frozen=True)
class Brief:
    """What all of a table's requests say. The goal is no part of it, so cells hold for another goal."""

    task: str
    instructions: str = ""
    inputs: tuple[tuple[str, str], ...] = ()  # its dependencies' results, by id
    many: bool = False


@dataclass(frozen=True)
class Question:
    """The columns that one request asks for."""

    columns: tuple[tuple[str, Column], ...]
    quoted: frozenset[str] = frozenset()  # those that come as `{quote, value}`
    settling: bool = False  # the item is what the pieces of a long one gave

    @cached_property
    def output_tokens(self) -> int:
        """Expected for one row."""
        return ROW_TOKENS + sum(
            estimate_tokens(name)
            + VALUE_TOKENS.get(column.type, OTHER_VALUE_TOKENS)
            + QUOTE_TOKENS * (name in self.quoted)
            for name, column in self.columns
        )


class Said(NamedTuple):
    """A cell as a model gave it."""

    value: Any
    quote: str | None = None
    wrong_type: bool = False  # then `value` is None, and `quote` is what the model wrote


SaidRow = dict[str, Said]


def request_for(
    brief: Brief, question: Question, pieces: Sequence[Piece], *, sees_schema: bool, bounded: bool = False
) -> Request:
    """A model that `sees_schema` gets the choices from there. `bounded` holds it to a row for each item."""
    system, user = prompt(
        "tables/prompts/table.md",
        brief=brief,
        many=brief.many,
        copies=any(column.type in ("text", "list") and column.evidence for _, column in question.columns),
        quoted=question.quoted,
        settling=question.settling,
        columns=[_line(*each, each[0] in question.quoted, sees_schema) for each in question.columns],
        items=[piece.text for piece in pieces],
    )
    images = tuple(image for piece in pieces for image in piece.images)
    schema = _schema(question, len(pieces) if bounded and not brief.many else None)
    return Request([system, user.model_copy(update={"images": images})], PURPOSE, schema=schema, bulk=True)


def _line(name: str, column: Column, quoted: bool, sees_schema: bool) -> str:
    kind = SHOWN_TYPES.get(str(column.type), str(column.type))
    if column.choices:
        kind = "one of its choices" if sees_schema else f"one of: {' | '.join(column.choices)}"
    shape = f'{{"quote": text, "value": {kind}}}' if quoted else kind
    return f"{name} ({shape})" + (f": {column.description}" if column.description else "")


@lru_cache(64)
def _schema(question: Question, rows: int | None) -> Schema:
    cells = {name: _cell(column, name in question.quoted) for name, column in question.columns}
    listed = {"type": "array", "items": closed_object({"item": {"type": "integer"}} | cells)}
    bounds = {"minItems": rows, "maxItems": rows} if rows else {}
    return Schema(PURPOSE, "", closed_object({"rows": listed | bounds}), exact=bool(rows))


def _cell(column: Column, quoted: bool) -> dict[str, Any]:
    value: dict[str, Any] = {"type": [JSON_TYPES.get(str(column.type), column.type), "null"]}
    if column.choices:
        value = {"anyOf": [{"type": "string", "enum": list(column.choices)}, {"type": "null"}]}
    elif column.type == "list":
        value["items"] = {"type": "string"}
    return closed_object({"quote": {"type": ["string", "null"]}, "value": value}) if quoted else value


def read_reply(written: Any, question: Question, count: int, *, many: bool) -> list[list[SaidRow] | None]:
    """The rows of each of `count` items, or None for an item that the reply skips or doubles."""
    rows = written.get("rows") if isinstance(written, Mapping) else written
    if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("it has no list of `rows`")
    given: dict[str, list[SaidRow]] = {str(number): [] for number in range(1, count + 1)}
    for row in rows:
        id_ = "1" if count == 1 else str(row.get("item")).strip()
        if id_ in given and any(name in row for name, _ in question.columns):
            given[id_].append({name: _said(column, row.get(name)) for name, column in question.columns})
    if not many:
        return [own if len(own) == 1 else None for own in given.values()]
    none_at_all = count == 1 and not rows
    return [list(filter(_says_something, own)) if own or none_at_all else None for own in given.values()]


def _says_something(row: SaidRow) -> bool:
    return any(said.value not in (None, []) or said.wrong_type for said in row.values())


def _said(column: Column, cell: Any) -> Said:
    is_quoted = isinstance(cell, Mapping) and cell.keys() & {"value", "quote"}
    value, quote = (cell.get("value"), cell.get("quote")) if is_quoted else (cell, None)
    try:
        return Said(typed(column, value), typed(Column(), quote))
    except ValueError as error:
        return Said(None, str(error), wrong_type=True)


def merged(question: Question, rows: Sequence[SaidRow]) -> tuple[SaidRow, dict[str, list[Said]]]:
    """One row from those of an item's pieces, and the different values of the columns that they dispute."""
    row, disputed = {}, {}
    for name, column in question.columns:
        given = [each[name] for each in rows if each[name].value is not None]
        distinct = list({as_text(said.value).casefold(): said for said in reversed(given)}.values())[::-1]
        row[name] = given[0] if given else max((each[name] for each in rows), key=lambda s: s.wrong_type)
        if column.type == "list" and given:
            entries = list(dict.fromkeys(entry for said in given for entry in said.value))
            row[name] = Said(entries, given[0].quote if len(distinct) == 1 else None)
        elif len(distinct) > 1:
            disputed[name] = distinct
    return row, disputed


def joined(pieces: Sequence[list[SaidRow]]) -> list[SaidRow]:
    """With `many`, the rows of all pieces. Pieces overlap, so a row that ends one may begin the next."""
    rows: list[SaidRow] = []
    for own in pieces:
        values = [[said.value for said in row.values()] for row in (*rows[-len(own) :], *own)] if own else []
        kept = len(values) - len(own)
        shared = next(
            (n for n in range(kept, 0, -1) if values[kept - n : kept] == values[kept : kept + n]), 0
        )
        rows += own[shared:]
    return rows


def dispute(disputed: Mapping[str, Sequence[Said]]) -> Piece:
    lines = (
        f"{name}: {compact({'quote': said.quote, 'value': said.value})}"
        for name, values in disputed.items()
        for said in values
    )
    return Piece("\n".join(lines))
