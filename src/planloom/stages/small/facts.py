"""A step's result, reduced to the few plain lines that bear on the goal.

A small model loses count of the columns in a table, and takes the first number that it sees.
"""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from planloom.stages.small.words import numbers, terms, without_files

MOST_LINES, FEW_LINES, LINE_CHARS = 12, 8, 240
AMOUNT = re.compile(r"(-?)[$€£¥]?\s*(-?)((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)\s*[$€£¥%]?")
Row = dict[str, str]


@dataclass
class Facts:
    source: str  # a file's path, or the call that gave the result
    lines: list[str] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)  # numbers, too many to copy one by one
    rows: list[str] = field(default_factory=list)  # the rows behind the columns, as lines

    def shown(self) -> str:
        return "\n".join([f"{self.source}:", *self.lines, *self.rows[:MOST_LINES]])


def gather(goal: str, results: Sequence[tuple[str, str]]) -> list[Facts]:
    """`results` are pairs of a source and its text."""
    question = without_files(goal)
    # With one source and no number in the goal, a calculation may need lines that the goal does not name.
    narrow = len(results) > 1 or bool(numbers(question))
    return [_facts(source, text.strip(), terms(question), narrow) for source, text in results]


def _facts(source: str, text: str, wanted: set[str], narrow: bool) -> Facts:
    facts = Facts(source)
    try:
        lines = list(_flatten(json.loads(text), "", facts, wanted))
    except (ValueError, RecursionError):
        items = re.split(r",\s+|[;\s]+" if re.search(r"[;\s]", text) else ",", text)
        if len(items) > 2 and all(map(_amount, items)):
            lines = list(_flatten(items, "", facts, wanted))
        else:
            lines, rows = _table(text, source.lower().endswith((".csv", ".tsv")))
            _add_table(facts, rows, wanted)
    facts.lines[:0] = _relevant(lines, wanted, narrow)
    return facts


def _amount(cell: str) -> str | None:
    found = AMOUNT.fullmatch(cell.strip())
    return (found[1] or found[2]) + numbers(found[3])[0] if found else None


def _flatten(value: Any, path: str, facts: Facts, wanted: set[str]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{path} {key}".strip(), facts, wanted)
    elif not isinstance(value, list):
        yield f"{path}: {value}" if path else str(value)
    elif value and all(isinstance(item, dict) for item in value):
        _add_table(facts, [{key: str(cell) for key, cell in item.items()} for item in value], wanted)
    elif value and all(amounts := [_amount(str(item)) or "" for item in value]):
        facts.columns[path or "numbers"] = amounts
        facts.rows.append(f"{path or 'numbers'}: {', '.join(amounts)}"[:LINE_CHARS])
    else:
        yield f"{path or 'items'} ({len(value)}): {', '.join(map(str, value))}"


def _table(text: str, expected: bool) -> tuple[list[str], list[Row]]:
    """The lines that are not part of a table, such as a title, and the table's rows."""
    lines = [line for line in text.splitlines() if line.strip(" \t,;|-:")]
    for separator in "\t;|,":
        cells = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
        filled = [sum(map(bool, row)) > 1 for row in cells]
        if not any(filled) or (start := filled.index(True)) > 2:
            continue
        header, *body = cells[start:]
        regular = sum(len(row) == len(header) for row in body) > len(body) * 0.7
        if separator == ";":  # as saved where the comma is the decimal sign
            body = [[re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell) for cell in row] for row in body]
        if regular and (expected or any(map(_amount, body[0]))) and not all(map(_amount, header[1:])):
            return lines[:start], [dict(zip(header, row, strict=False)) for row in body]
    return [sentence for line in lines for sentence in re.split(r"(?<=[a-z\d]{2}[.!?]) (?=[A-Z])", line)], []


def _add_table(facts: Facts, rows: list[Row], wanted: set[str]) -> None:
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name]
    filled = {name: [row[name] for row in rows if row.get(name)] for name in names}
    numeric = [name for name in names if filled[name] and all(map(_amount, filled[name]))]
    if names[1:] and names[0] in numeric and re.search(r"year|id\b|week|day|month", names[0].lower()):
        numeric.remove(names[0])
    labels = [name for name in names if name not in numeric]

    def named(row: Row) -> int:
        return sum(bool(cell := terms(row.get(name, ""))) and _among(cell, wanted) for name in labels)

    best = max(map(named, rows), default=0)
    chosen = [row for row in rows if named(row) == best]
    if not best:  # a spreadsheet's own total would be counted twice
        chosen = [row for row in rows if not any(row.get(name, "").lower() == "total" for name in labels)]
    asked = [name for name in numeric if terms(name) & wanted] or numeric
    lines = [
        " ".join(filter(None, (row.get(name) for name in labels[:1])))
        + ": " * bool(labels)
        + ", ".join(f"{name} {row[name]}" for name in (*labels[1:], *asked) if row.get(name))
        for row in chosen
    ]
    if len(chosen) > (2 if best else 1):
        facts.rows += [line[:LINE_CHARS] for line in lines]
        for name in asked:
            facts.columns[name] = [amount for row in chosen if (amount := _amount(row.get(name, "")))]
    else:
        facts.lines += [line[:LINE_CHARS] for line in lines]


def _among(cell: set[str], wanted: set[str]) -> bool:
    """A cell's `Feb` counts as the goal's `February`."""
    return all(
        term in wanted or (len(term) == 3 and term.isalpha() and any(w.startswith(term) for w in wanted))
        for term in cell
    )


def _relevant(lines: list[str], wanted: set[str], narrow: bool) -> list[str]:
    scores = [len(terms(line) & wanted) for line in lines]
    figures = [score for line, score in zip(lines, scores, strict=True) if score and numbers(line)]
    keep = range(len(lines))
    if any(scores) and (len(lines) > FEW_LINES or len(figures) >= (1 if narrow else 2)):
        # Lines without a number cannot be taken for the wrong one, and say what the others are about.
        keep = [n for n in keep if scores[n] or (len(lines) <= FEW_LINES and not numbers(lines[n]))]
    best = sorted(keep, key=lambda n: -scores[n])[:MOST_LINES]
    return [lines[n].strip()[:LINE_CHARS] for n in sorted(best)]
