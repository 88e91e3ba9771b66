"""A `python` step as one arithmetic expression, which is about all the code that a small model gets right."""

import keyword
import re
from collections.abc import Awaitable, Callable, Sequence

from planloom.models.protocol import Request
from planloom.stages.small.examples import after_examples
from planloom.stages.small.facts import Facts
from planloom.stages.small.givens import Givens
from planloom.stages.small.working import FUNCTIONS, expression

OPENING, NOTHING = "answer = ", "None"
LITERAL = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,12})?"
OPERATOR = r" ?([-+*/%^]|\*\*|//) ?"
COMPARISON = r" ([<>]=?) "
MODULES = {"sqrt": "math", "factorial": "math", "gcd": "math", "mean": "statistics", "median": "statistics"}
SHOWN_ITEMS = 6


class Calculation:
    def __init__(self, goal: str, facts: Sequence[Facts]) -> None:
        self._givens, self._has_facts = Givens(goal, facts), bool(facts)
        self._lists: dict[str, list[str]] = {}
        self._counts: dict[str, int] = {}
        self._prompt = "\n\n".join([*map(self._block, facts), goal])

    def _block(self, facts: Facts) -> str:
        lines = [f"{facts.source}:", *facts.lines, *(() if facts.columns else facts.rows[:SHOWN_ITEMS])]
        for column, values in facts.columns.items():
            self._lists[name := self._name(column)] = values
            lines.append(
                f"{name} = [{', '.join(values[:SHOWN_ITEMS])}{', ...' * bool(values[SHOWN_ITEMS:])}]"
            )
        for things, count in facts.counts.items():
            self._counts[name := self._name(f"number of {things}")] = count
            lines.append(f"{name} = {count}")
        return "\n".join(lines)

    def _name(self, words: str) -> str:
        name = re.sub(r"[^a-z0-9]+", "_", words.lower()).strip("_")
        if not name.isidentifier() or keyword.iskeyword(name) or name in (*FUNCTIONS, "zip", "x", "y"):
            name = f"column_{name}".rstrip("_")
        taken = len(self._lists) + len(self._counts)
        return f"{name}_{taken + 1}" if name in self._lists or name in self._counts else name

    async def code(self, ask: Callable[[Request], Awaitable[str]]) -> str:
        """Asks for the expression outright and, if its numbers look wrong, for the sums one by one."""
        pattern = f"{OPENING}({self._expression(2)}{f'|{NOTHING}' * self._has_facts})"
        first = await ask(after_examples("calculation", self._prompt, pattern=pattern, max_tokens=100))
        if self._has_facts and first.strip() == OPENING + NOTHING:
            return NOTHING
        found = [self._read(first)]
        if not found[0] or any(self._faults(found[0])):
            found.insert(0, self._read(await ask(after_examples("working", self._prompt, max_tokens=160))))
        sums = [each for each in found if each]
        return self._program(min(sums, key=self._faults)) if sums else NOTHING

    def _read(self, reply: str) -> str | None:
        if alone := re.fullmatch(rf"{OPENING}({LITERAL}|\w+)", reply.strip()):
            return alone[1] if alone[1] in self._counts or re.fullmatch(LITERAL, alone[1]) else None
        return expression(reply, self._givens.stated, [*self._lists, *self._counts])

    def _faults(self, sum_: str) -> tuple[int, int]:
        return len(self._givens.left_out(self._program(sum_))), len(self._givens.made_up(sum_))

    def _expression(self, depth: int) -> str:
        operands = [LITERAL, *self._counts, r"sum\(range\([0-9]+(, [0-9]+){0,2}\)\)"]
        if names := "|".join(self._lists):
            operands += [
                rf"(sum|max|min|mean|median|len)\(({names})\)",
                rf"sum\(({names}) \* ({names})\)",
                rf"count\(({names}){COMPARISON}{LITERAL}\)",
            ]
        if depth:
            inner = self._expression(depth - 1)
            operands += [rf"(abs|sqrt|factorial)?\({inner}\)", rf"(max|min|round|gcd)\({inner}(, {inner})+\)"]
        operand = f"({'|'.join(operands)})"
        return f"{operand}({OPERATOR}{operand}){{0,15}}"

    def _program(self, sum_: str) -> str:
        """The lists are defined by their numbers alone, so no text from a file ever becomes code."""
        code = re.sub(r"sum\(([a-z]\w*) \* ([a-z]\w*)\)", r"sum(x * y for x, y in zip(\1, \2))", sum_)
        code = re.sub(rf"count\(([a-z]\w*){COMPARISON}([-\d.]+)\)", r"len([x for x in \1 if x \2 \3])", code)
        used = dict.fromkeys(re.findall(r"[a-z]\w*", code))
        lines = [f"from {MODULES[name]} import {name}" for name in used if name in MODULES]
        lines += [f"{name} = [{', '.join(self._lists[name])}]" for name in used if name in self._lists]
        lines += [f"{name} = {self._counts[name]}" for name in used if name in self._counts]
        return "\n".join([*lines, code])
