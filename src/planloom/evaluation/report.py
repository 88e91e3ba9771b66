"""Scores the trials, sums them up for each mode, and renders the HTML report."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from planloom.core.messages import Usage
from planloom.evaluation.questions import Question
from planloom.evaluation.results import Setup, Trial
from planloom.evaluation.scoring import final_statements, is_correct

Z_95 = 1.959964


@dataclass(frozen=True)
class Row:
    """One question, and how each mode did on it."""

    question: Question
    trials: dict[str, Trial]
    correct: dict[str, bool]


@dataclass(frozen=True)
class ModeSummary:
    mode: str
    questions: int
    correct: int
    accuracy: float
    low: float  # the 95% interval
    high: float
    failed: int  # runs that ended in an error
    seconds: float  # the median; the rest are means for a question
    calls: float
    input_tokens: float
    output_tokens: float
    cost: float | None

    @property
    def tokens(self) -> float:
        return self.input_tokens + self.output_tokens

    def cells(self) -> dict[str, str]:
        """The row of the table, by column."""
        return {
            "Mode": self.mode,
            "Right": f"{self.correct}/{self.questions}",
            "Accuracy": f"{self.accuracy:.0%}",
            "95% interval": f"{self.low * 100:.0f}–{self.high:.0%}",
            "Failed": str(self.failed),
            "Seconds": f"{self.seconds:,.1f}",
            "Calls": f"{self.calls:.1f}",
            "Tokens in": f"{self.input_tokens:,.0f}",
            "Tokens out": f"{self.output_tokens:,.0f}",
            "Cost": _dollars(self.cost),
        }


def _dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.{6 if cost < 0.001 else 4}f}" if cost else "$0"


def score(
    questions: Mapping[str, Question],
    modes: Sequence[str],
    trials: Mapping[tuple[str, str], Trial],
    tolerance: float = 0,
) -> list[Row]:
    rows = []
    for key, question in questions.items():
        tried = {mode: trials[key, mode] for mode in modes}
        # A run that missed its goal returns its raw findings, which may hold the answer by chance.
        correct = {
            mode: trial.status == "achieved" and is_correct(question, trial.reply, tolerance)
            for mode, trial in tried.items()
        }
        rows.append(Row(question, tried, correct))
    return rows


def summarise(rows: Sequence[Row], mode: str) -> ModeSummary:
    trials, count = [row.trials[mode] for row in rows], len(rows)
    correct = sum(row.correct[mode] for row in rows)
    usage = sum((trial.usage for trial in trials), Usage())
    low, high = wilson(correct, count)
    return ModeSummary(
        mode=mode,
        questions=count,
        correct=correct,
        accuracy=correct / count,
        low=low,
        high=high,
        failed=sum(trial.status == "failed" for trial in trials),
        seconds=statistics.median(trial.seconds for trial in trials),
        calls=usage.calls / count,
        input_tokens=usage.input_tokens / count,
        output_tokens=usage.output_tokens / count,
        cost=None if usage.cost is None else usage.cost / count,
    )


def wilson(successes: int, count: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest for few questions and for shares near 0 or 1."""
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(successes * (count - successes) / count + Z_95**2 / 4)
    return max((centre - spread) / (count + Z_95**2), 0), min((centre + spread) / (count + Z_95**2), 1)


def render_page(
    title: str, setup: Setup, summaries: Sequence[ModeSummary], rows: Sequence[Row], tolerance: float
) -> str:
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    values = {"title": title, "setup": setup, "summaries": summaries, "rows": rows, "tolerance": tolerance}
    return template.render(values, final_statements=final_statements)
