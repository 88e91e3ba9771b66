"""Describes a run in plain text: a line for each notable event, and a closing summary."""

import json
from typing import assert_never

from planloom.api.report import Report
from planloom.cli.display.questions import FILE_TOOLS
from planloom.cli.display.terminal import count, duration, money, one_line, plain
from planloom.core import events as ev
from planloom.core.messages import Usage
from planloom.core.state import RunState

MAX_LISTED = 20


def remark(event: ev.Event) -> str | None:
    """What the drawn graph would not show."""
    match event:
        case ev.Notice():
            return one_line(event.message, 2000)
        case ev.FollowUp():
            return f"Follow-up: {one_line(event.content, 2000)}"
        case ev.TeamMessage():
            return one_line(f"{event.sender} → {event.recipient or 'all'}: {event.content}")
        case ev.Approval(withdrawn=True):
            return one_line(f"Withdrawn: {event.subject} ({event.comment})")
        case ev.Approval(status="granted" | "denied", kind="question"):
            return one_line(f"Replied: {event.comment}" if event.comment else f"No reply to: {event.subject}")
        case ev.Approval(status="granted" | "denied", kind="in_doubt"):
            return one_line(f"In doubt, {event.in_doubt}: {event.tool}")
        case ev.Approval(status="granted" | "denied", arguments={"path": path}) if event.tool in FILE_TOOLS:
            verb, why = "Approved" if event.status == "granted" else "Denied", event.comment
            return one_line(f"{verb}: {event.tool} {path}" + (f" ({why})" if why else ""))
        case ev.Approval(status="granted"):
            edited = " as edited" if event.plan or event.document else ""
            return one_line(f"Approved{edited}: {event.subject}")
        case ev.Approval(status="denied"):
            return one_line(f"Denied: {event.subject}" + (f" ({event.comment})" if event.comment else ""))
    return None


def progress(report: Report, event: ev.Event) -> str | None:
    """What the drawn graph would show."""
    match event:
        case ev.RunStarted():
            return f"Run {event.run_id}"
        case ev.RunResumed():
            return f"Run {event.run_id} continues"
        case ev.Routing():
            return f"Mode: {event.mode}" + (f" ({event.domain_hint})" if event.domain_hint else "")
        case ev.Phase(name="replanning", status="start"):
            return one_line(f"Round {event.round}: {event.reasoning or ''}", 400)
        case ev.Phase(name="planning" | "analyzing" | "answering", status="start"):
            return event.name.capitalize()
        case ev.StepPlanned() if event.repetition:
            return one_line(
                f"[{event.step_id}] pass {event.repetition + 1}, sent back by {event.repeated_by}"
            )
        case ev.StepPlanned():
            after = f" (after {one_line(', '.join(event.dependencies), 60)})" if event.dependencies else ""
            return one_line(f"[{event.step_id}] planned{after}: {event.item or event.task}")
        case ev.StepsWithdrawn():
            return one_line(f"Withdrawn: {one_line(', '.join(event.step_ids), 60)} ({event.reason})")
        case ev.StepProgress() if step := report.step_of(event):
            match event.event:
                case "started":
                    news = "started" + (f" by {event.agent}" if event.agent else "")
                case "iteration":
                    news = f"{event.tool} {json.dumps(event.arguments, ensure_ascii=False)}"
                case "completed":
                    news = ("reused" if event.reused else f"{event.status}") + (
                        f" in {duration(report.seconds(step))}" if report.span(step) else ""
                    )
                case _:
                    assert_never(event.event)
            return one_line(
                f"[{step.id}] {news}" + (f": {why}" if (why := event.error or event.reason) else "")
            )
    return None


def spent(usage: Usage) -> str:
    if not usage.calls:
        return "no model calls"
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out"
    return f"{count(usage.calls, 'call')} · {tokens} · cost {money(usage.cost)}"


def totals(state: RunState, status: str) -> str:
    stand_in = ", with a stand-in answer" if state.done and state.done.stand_in else ""
    outcome = status.replace("_", " ").capitalize() + stand_in
    return f"{outcome} · {duration(state.lifecycle.elapsed)} · {spent(state.usage.total)}{_reused(state)}"


def _reused(state: RunState) -> str:
    tables = [step.table.coverage() for step in state.steps if step.table]
    items = "".join(f" · reused {t.reused:,} of {t.total:,} {t.unit}" for t in tables if t.reused)
    steps, saved = [step for step in state.steps if not step.children], state.usage.saved
    if not state.options.reuse or (items and not saved.calls):
        return items
    kept = f"{sum(step.reused for step in steps):,} of {count(len(steps), 'step')}"
    return f"{items} · reused {kept}, which saved {count(saved.calls, 'call')} and {money(saved.cost)}"


def files_written(state: RunState) -> list[str]:
    """The files that the run wrote."""
    lines = [f"Wrote {one_line(path)}" for path in list(state.outputs.files)[:MAX_LISTED]]
    more = len(state.outputs.files) - MAX_LISTED
    return [*lines, f"… and {count(more, 'more file')}"] if more > 0 else lines


def advice(state: RunState) -> list[str]:
    """Why the run stopped, and how to resume it."""
    lines = []
    if state.done and state.done.error:
        lines.append(("Error: " if state.done.status == "failed" else "") + plain(state.done.error))
    elif state.done and state.done.status == "not_achieved" and state.rounds and state.rounds[-1].verdict:
        lines.append(f"Why: {one_line(state.rounds[-1].verdict.reasoning, 2000) or 'no reason was given'}")
    if state.lifecycle.resumable:
        lines.append(f"What was done is kept. To continue: planloom resume {state.run_id}")
    return lines


def critical_path(report: Report) -> str:
    path = report.critical_path()
    links = [f"{one_line(step.id, 40)} ({duration(time)})" for step, time in path.items()]
    if len(links) > MAX_LISTED:
        links[MAX_LISTED // 2 : -MAX_LISTED // 2] = ["…"]
    whole = duration(report.state.lifecycle.elapsed)
    return f"{' → '.join(links)}, {duration(sum(path.values()))} of the run's {whole}"


def cost_tables(report: Report) -> list[tuple[tuple[str, ...], list[tuple[str, ...]]]]:
    """Two tables with their headers: cost by step, and by role."""
    several = len(report.state.rounds) > 1
    steps = {f"({stage})": usage for stage, usage in report.by_stage.items()} | {
        f"{id_}, round {round_}" if several else id_: usage for (round_, id_), usage in report.by_step.items()
    }
    roles = {f"{role} ({model})": usage for (role, model), usage in report.by_role.items()}
    return [
        (
            (title, "Calls", "Tokens in", "Cached", "Out", "Cost"),
            [(name, *_figures(usage)) for name, usage in usages.items()],
        )
        for title, usages in (("Step", steps), ("Role", roles))
        if usages
    ]


def _figures(usage: Usage) -> tuple[str, ...]:
    counts = usage.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens
    return *(f"{number:,}" for number in counts), money(usage.cost)
