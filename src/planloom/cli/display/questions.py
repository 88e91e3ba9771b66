"""The text of approval prompts. What is to be approved is always shown in full."""

import json
import unicodedata
from textwrap import indent
from typing import Any, assert_never

from rich.text import Text

from planloom.cli.display import changes, table_progress
from planloom.cli.display.terminal import one_line, plain
from planloom.core.events import Approval
from planloom.core.plan import Step
from planloom.core.state import RunState

FILE_TOOLS = ("write_file", "edit_file")  # their diff says all that their arguments do


def question(asked: Approval) -> str:
    match asked.kind:
        case "in_doubt":
            text = f"{asked.tool} (step {asked.step_id}) was cut off. It may or may not have taken effect."
        case "tool" if asked.held and asked.tool in FILE_TOOLS:
            text = f"Nothing was saved, as the file has changed meanwhile. Let {asked.tool} change it now?"
        case "tool" if asked.held:
            text = f"Step {asked.step_id} ran a command. Keep its changes to your files?"
        case "tool" if asked.tool == "shell" and (asked.arguments or {}).get("network"):
            text = f"Let step {asked.step_id} run this command with the network?"
        case "tool":
            text = f"Let step {asked.step_id} call {asked.tool}?"
        case "plan" | "document":
            text = f"Approve {asked.subject}?"
        case "question":
            text = f"Step {asked.step_id} has a question."
        case "estimate":
            text = f"{asked.subject} Continue?"
        case _:
            assert_never(asked.kind)
    return one_line(text + (f" ({changes.totals(asked.review)})" if asked.review else ""))


def details(asked: Approval) -> Text:
    if not asked.review:
        return Text(_subject(asked))
    lines = [changes.draw(asked.review)]
    if asked.tool not in FILE_TOOLS:
        given = {name: value for name, value in (asked.arguments or {}).items() if name != "diff"}
        lines.insert(0, Text(plain("".join(f"{_argument(*each)}\n" for each in given.items()))))
    return Text("\n").join(lines)


def _subject(asked: Approval) -> str:
    if asked.kind == "question":
        return plain(
            "\n".join([asked.subject, *(f"  {n}. {each}" for n, each in enumerate(asked.choices, 1))])
        )
    if asked.estimate:
        return "\n".join(table_progress.sample_lines(asked.estimate))
    if asked.plan:
        return plain("\n".join(map(_step, asked.plan.steps)))
    if asked.document is not None:
        return plain(asked.document).strip()
    arguments = asked.arguments or {}
    return plain("\n".join(_argument(name, value) for name, value in arguments.items())) or "(no arguments)"


def chosen(asked: Approval, line: str) -> str:
    """A choice may be given by its number, unless that is itself a choice."""
    menu = {str(number): choice for number, choice in enumerate(asked.choices, 1)}
    return line if line in asked.choices else menu.get(unicodedata.normalize("NFKC", line).strip(), line)


def in_full(asked: Approval) -> str:
    return f"{question(asked)}\n{indent(details(asked).plain, '    ')}"


def how_to_answer(state: RunState) -> list[str]:
    """For someone who was not there to be asked."""
    lines, run_id = [], state.run_id
    for id_, approval in state.approvals.open.items():
        named = f"{run_id} {id_}" if len(state.approvals.open) > 1 else run_id
        lines.append(in_full(approval.request))
        if approval.request.kind == "in_doubt":
            lines.append(f"  planloom approve {named} --in-doubt rerun|done|fail")
        elif approval.request.kind == "question":
            several = len(state.approvals.open) > 1
            lines.append(
                f"  planloom {f'approve {named} --comment' if several else f'resume {named} --reply'} TEXT"
            )
        else:
            edit = "" if approval.request.kind in ("tool", "estimate") else " [--edited FILE]"
            lines += [f"  planloom approve {named}{edit}", f"  planloom deny {named} [--comment TEXT]"]
    kinds = {approval.request.kind for approval in state.approvals.open.values()}
    flags = ["--yes"] * (kinds != {"in_doubt"}) + ["--in-doubt rerun|done|fail"] * ("in_doubt" in kinds)
    return [
        *lines,
        f"To be asked on a terminal: planloom resume {run_id}",
        f"To answer everything at once: planloom resume {run_id} {' '.join(flags)}",
    ]


def step_notes(step: Step) -> str:
    notes = [
        f"after {', '.join(step.dependencies)}" if step.dependencies else "",
        f"for each item of {step.for_each}" if step.for_each else "",
        f"columns: {', '.join(step.columns)}" if step.columns else "",
        f"saves {step.save}" if step.save else "",
        f"{step.model_hint} model" if step.model_hint else "",
        f"{step.tool_hint or ''} {step.tool_arguments or ''}".strip(),
    ]
    return " · ".join(filter(None, notes))


def _step(step: Step) -> str:
    return indent(f"{step.id}: {step.task}\n{step_notes(step)}", "    ").strip()


def _argument(name: str, value: Any) -> str:
    if isinstance(value, str) and "\n" in value:
        return f"{name}:\n{indent(value, '  │ ', lambda _: True)}".rstrip("\n")
    return f"{name}: {json.dumps(value, ensure_ascii=False)}"
