"""The HTML page: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from planloom.evaluation.results import Setup
from planloom.evaluation.scoring import final_statements
from planloom.evaluation.summary import ModeSummary, Row


def render_page(
    title: str, setup: Setup, summaries: Sequence[ModeSummary], rows: Sequence[Row], tolerance: float
) -> str:
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(source)
    return template.render(
        title=title,
        setup=setup,
        summaries=summaries,
        rows=rows,
        tolerance=tolerance,
        final_statements=final_statements,
    )
