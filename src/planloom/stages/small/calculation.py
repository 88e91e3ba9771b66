"""A `python` step as one arithmetic expression, which is about all the code that a small model gets right."""

import keyword
import re
from collections.abc import Sequence
from typing import Any

from planloom.models.embedded.grammars import object_of
from planloom.models.protocol import Request, Schema
from planloom.stages.small.examples import after_examples
from planloom.stages.small.facts import Facts

OPENING = "answer = "
LITERAL = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,12})?"
OPERATOR = r" ?([-+*/%^<>]|\*\*|//) ?"
OF_LISTS = ("sum", "max", "min", "mean", "median", "len")
OF_NUMBERS = ("max", "min", "abs", "round", "sqrt", "factorial", "gcd")
MODULES = {"sqrt": "math", "factorial": "math", "gcd": "math", "mean": "statistics", "median": "statistics"}
SHOWN_ITEMS = 6


class Calculation:
    def __init__(self, goal: str, facts: Sequence[Facts]) -> None:
        self.lists: dict[str, list[str]] = {}
        blocks = []
        for each in facts:
            listed = [self._listed(name, values) for name, values in each.columns.items()]
            blocks.append("\n".join([f"{each.source}:", *each.lines, *listed]) if listed else each.shown())
        self._prompt = "\n\n".join([*blocks, goal])

    def _listed(self, column: str, values: list[str]) -> str:
        name = re.sub(r"[^a-z0-9]+", "_", column.lower()).strip("_")
        if not name.isidentifier() or keyword.iskeyword(name) or name in (*OF_LISTS, *OF_NUMBERS, "zip"):
            name = f"column_{name}".rstrip("_")
        if name in self.lists:
            name = f"{name}_{len(self.lists) + 1}"
        self.lists[name] = values
        return f"{name} = [{', '.join(values[:SHOWN_ITEMS])}{', ...' * (len(values) > SHOWN_ITEMS)}]"

    def request(self) -> Request:
        code = {"type": "string", "pattern": f"^{OPENING}{self._expression(2)}$"}
        schema = Schema("calculation", "One line of Python.", object_of(code=code), exact=True)
        return after_examples("calculation", self._prompt, schema=schema, max_tokens=160)

    def _expression(self, depth: int) -> str:
        operands = [LITERAL, r"sum\(range\([0-9]+(, [0-9]+){0,2}\)\)"]
        if names := "|".join(self.lists):
            operands += [rf"({'|'.join(OF_LISTS)})\(({names})\)", rf"sum\(({names}) \* ({names})\)"]
        if depth:
            inner = self._expression(depth - 1)
            operands += [rf"\({inner}\)", rf"({'|'.join(OF_NUMBERS)})\({inner}(, {inner})*\)"]
        operand = f"({'|'.join(operands)})"
        return f"{operand}({OPERATOR}{operand})*"

    def arguments(self, written: Any) -> dict[str, Any]:
        """The lists are defined by their numbers alone, so no text from a file ever becomes code."""
        if not isinstance(written, dict) or not isinstance(written.get("code"), str):
            raise ValueError("it has no `code`")
        code = written["code"].strip().removeprefix(OPENING).replace("^", "**")
        code = re.sub(r"sum\(([a-z]\w*) \* ([a-z]\w*)\)", r"sum(x * y for x, y in zip(\1, \2))", code)
        used = dict.fromkeys(re.findall(r"[a-z]\w*", code))
        lines = [f"from {MODULES[name]} import {name}" for name in used if name in MODULES]
        lines += [f"{name} = [{', '.join(self.lists[name])}]" for name in used if name in self.lists]
        return {"code": "\n".join([*lines, code])}
