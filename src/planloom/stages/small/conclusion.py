"""The verdict and the answer. They are two turns of one conversation, so the model reads the results once."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from planloom.models.embedded.grammars import object_of
from planloom.models.protocol import Request, Schema
from planloom.stages.small.examples import after_examples
from planloom.stages.small.facts import Facts
from planloom.stages.small.words import numbers

VERDICT = Schema("verdict", "Whether the notes answer the question.", object_of(achieved={"type": "boolean"}))
ACHIEVED, ASK = '{"achieved": true}', "Answer."
DECIMALS = 4


@dataclass(frozen=True)
class Conclusion:
    goal: str
    facts: Sequence[Facts]
    computed: str | None  # the result of the calculation that the round ended with

    def verdict(self) -> Request:
        return after_examples("conclusion", self._notes(), purpose="verdict", schema=VERDICT, max_tokens=20)

    def answer(self, wishes: Sequence[str]) -> Request:
        turns = self._notes(), ACHIEVED, " ".join([ASK, *wishes])
        return after_examples("conclusion", *turns, purpose="answer", pattern=self._pattern())

    def _notes(self) -> str:
        question = f"Question: {self.goal}"
        if self.computed is None:
            return "\n\n".join([*(each.shown() for each in self.facts), question])
        return "\n\n".join([*self._origin(), f"{question}\nResult: {self.computed}"])

    def _origin(self) -> list[str]:
        """Where a result was picked from, as by `max`: that is the answer to "which"."""
        for each in self.facts:
            for line in (*each.lines, *each.rows):
                if self.computed in map(tidy, numbers(line)):
                    return [f"{each.source}:\n{line}"]
        return []

    def _pattern(self) -> str | None:
        """One sentence that holds the computed number, and no number that the model made up."""
        if self.computed is None or not re.fullmatch(r"-?[\d.]+", self.computed):
            return None
        given = set(re.findall(r"\d+(?:[.,]\d+)*", self._notes()))
        known = "|".join(re.escape(number) for number in sorted(given - {self.computed}))
        words = r"[^0-9\n]{1,120}"
        before = f"({words})?" + (f"(({known}){words}){{0,6}}" if known else "")
        grouped = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",?", self.computed.partition(".")[0])
        result = grouped + re.escape("".join(self.computed.partition(".")[1:]))
        after = f"({words}({known})){{0,4}}" if known else ""
        return f"{before}{result}{after}({words})?"


def tidy(result: str) -> str:
    """`72.0` is 72, and `73.60000000000001` is 73.6. Small numbers keep their leading digits."""
    if not re.fullmatch(r"-?\d+\.\d+", result):
        return {"True": "Yes", "False": "No"}.get(result, result)
    value = float(result)
    zeros = -math.floor(math.log10(abs(value))) - 1 if 0 < abs(value) < 1 else 0
    return f"{value:.{DECIMALS + zeros}f}".rstrip("0").rstrip(".")
