"""A run as a Markdown report, a Mermaid diagram or a plan file. Its texts never become markup."""

import re
from textwrap import indent

from markdown_it import MarkdownIt

from planloom.api.plan_file import dump_plan
from planloom.api.report import Report
from planloom.cli.display import narration
from planloom.cli.display.terminal import CONTROLS, duration, json_line, one_line, plain
from planloom.core.events import RunStatus
from planloom.core.export import plan_of
from planloom.core.steps import StepState

COLOURS = {
    "completed": "fill:#dcfce7,stroke:#16a34a,color:#000",
    "failed": "fill:#fee2e2,stroke:#dc2626,color:#000",
}


def exported(report: Report, status: RunStatus, form: str) -> str:
    if form == "markdown":
        return as_markdown(report, status)
    if form == "mermaid":
        return as_mermaid(report)
    plan = plan_of(report.state)
    if form == "plan" and not CONTROLS.search(text := dump_plan(plan, "yaml")):
        return text
    return json_line(dump_plan(plan, "json"))  # which is YAML too, with every control escaped


def as_mermaid(report: Report) -> str:
    """Nodes have ids of our own, and the critical path has thick arrows."""
    nodes = {step: f"s{number}" for number, step in enumerate(report.state.steps, 1)}
    critical = set(report.critical_path())
    lines = ["flowchart TD"]
    for round_ in report.state.rounds:
        steps = round_.graph.steps.values()
        drawn = [f'  {nodes[step]}["{_label(step)}"]' for step in steps]
        if drawn and len(report.state.rounds) > 1:
            drawn = [f'  subgraph r{round_.number}["Round {round_.number}"]', *drawn, "  end"]
        lines += drawn
    for step, node in nodes.items():
        for need in filter(nodes.__contains__, step.needs):
            lines.append(f"  {nodes[need]} {'==>' if {need, step} <= critical else '-->'} {node}")
        if step.parent in nodes:
            lines.append(f"  {nodes[step.parent]} -.-> {node}")
    for state, colours in COLOURS.items():
        if members := ",".join(node for step, node in nodes.items() if step.status == state):
            lines += [f"  classDef {state} {colours}", f"  class {members} {state}"]
    return "\n".join(lines)


def as_markdown(report: Report, status: RunStatus) -> str:
    state = report.state
    parts = [
        f"# {_inline(state.goal, 100)}",
        _inline(f"Run {state.run_id} · {state.mode.name} · {narration.totals(state, status)}"),
        *(["## Request", _fenced(state.request())] if state.request() != one_line(state.goal, 100) else []),
        *(["## Answer", _quoted(state.answer.text)] if state.answer.text else []),
        *(["## Why it stopped", _fenced(state.done.error)] if state.done and state.done.error else []),
    ]
    if state.steps:
        parts += ["## Graph", _fenced(as_mermaid(report), "mermaid")]
    if report.critical_path():
        parts.append(_inline(f"Critical path: {narration.critical_path(report)}"))
    for round_ in state.rounds:
        if round_.graph.steps:
            parts.append(f"## Round {round_.number}")
        if round_.reasoning:
            parts.append(f"Why: {_inline(round_.reasoning)}")
        for step in round_.graph.steps.values():
            span = report.span(step)
            timing = f", from {duration(span[0])} to {duration(span[1])}" if span else ""
            parts += [f"### {_inline(step.id)}: {step.status}{timing}", f"Task: {_inline(step.task)}"]
            parts += map(_fenced, filter(None, (step.error, step.result)))
    for header, rows in narration.cost_tables(report):
        table = [header, ("---", *["--:"] * (len(header) - 1)), *(map(_inline, row) for row in rows)]
        parts += [f"## Cost by {header[0].lower()}", "\n".join(f"| {' | '.join(row)} |" for row in table)]
    for title, names in (
        ("Files", list(state.outputs.files)),
        ("Sources", [each.location for each in state.outputs.sources]),
    ):
        if names:
            parts += [f"## {title}", _fenced("\n".join(dict.fromkeys(names)))]
    return "\n\n".join(parts)


def _label(step: StepState) -> str:
    text = one_line(f"{step.id}: {step.spec.item or step.task}", 60)
    return re.sub(r"[^\w ,.?…-]", lambda found: f"#{ord(found[0])};", text)


def _inline(text: str, limit: int = 5000) -> str:
    return re.sub(r"[\\`*_\[\]<>#|&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line(text, limit))


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"


def _quoted(answer: str) -> str:
    """The answer is meant as Markdown, and stays so within a quote unless it would load or run something."""
    quote = indent(plain(answer).strip(), "> ", lambda _: True)
    parser = MarkdownIt("commonmark").enable("table")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # so that bad links are seen
    for token in (each for block in parser.parse(quote) for each in (block, *(block.children or ()))):
        odd_link = token.type == "link_open" and not str(token.attrs["href"]).startswith(
            ("http://", "https://")
        )
        if odd_link or token.type in ("html_block", "html_inline", "image"):
            return _fenced(answer)
    return quote
