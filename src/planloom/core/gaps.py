"""What the log shows to be missing from a run's work, whatever a model says of it."""

import hashlib
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from planloom.core.effects import calls_of
from planloom.core.events import Gap, StepProgress, ToolResult
from planloom.core.reducers import ApprovalState
from planloom.core.steps import StepState

EMPTY = hashlib.sha256(b"").hexdigest()
MAY_BE_EMPTY = re.compile(r"(^|/)(\.|__init__\.py$)")  # markers, and what git or an install writes
LISTED = 10
SENTENCES = {
    "unread": "Named but never read",
    "partly_read": "Read only in part",
    "no_tool": "Steps that were meant to use a tool and ran none",
    "empty": "Written but empty",
    "denied": "Not saved, because the change was denied",
}
Named = Mapping[str, Sequence[str]]  # each path or pattern that a text names, with its files


def gaps_of(steps: Sequence[StepState], named: Named, approvals: Iterable[ApprovalState]) -> tuple[Gap, ...]:
    unread, partly_read = file_gaps(steps, named)
    results = _results(steps)
    latest = {change.path: change for result in results for change in result.changes}
    latest = {path: change for path, change in latest.items() if not MAY_BE_EMPTY.search(path)}
    found = (
        Gap(kind="unread", names=unread),
        Gap(kind="partly_read", names=partly_read),
        Gap(kind="no_tool", names=tuple(step.id for step in toolless(steps) if _needs_tool(step))),
        Gap(
            kind="empty",
            names=tuple(p for p, c in latest.items() if c.after == EMPTY and stat.S_ISREG(c.after_mode)),
        ),
        Gap(kind="denied", names=tuple(dict.fromkeys(_denied(results, approvals)))),
    )
    return tuple(gap for gap in found if gap.names)


def file_gaps(steps: Sequence[StepState], named: Named) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The named files that no call used, and those of which some chunks were never read."""
    used: set[str] = set()
    chunks: defaultdict[str, set[int]] = defaultdict(set)
    for call, result in _calls(steps):
        if call.tool == "shell":
            return (), ()  # the log cannot tell what a command read
        files = [source.location for source in result.sources if source.kind == "file"]
        if result.chunk and files:
            number, total = result.chunk
            chunks[files[0]].add(number)
            files = files if len(chunks[files[0]]) == total else []
        elif call.tool not in ("list_files", "read_file"):
            files += _given(call, named)
        used.update(files, result.files)
    left = [file for file in dict.fromkeys(f for files in named.values() for f in files) if file not in used]
    return tuple(file for file in left if file not in chunks), tuple(file for file in left if file in chunks)


def toolless(steps: Sequence[StepState]) -> list[StepState]:
    """The completed steps that called no tool. A fan-out counts by its items."""
    done = (step for step in steps if step.status == "completed" and not step.children)
    return [step for step in done if not step.tool_results() and not step.spec.for_each]


def describe(gap: Gap) -> str:
    return f"{SENTENCES[gap.kind]}: {listed(gap.names)}."


def listed(names: Sequence[str], most: int = LISTED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _denied(results: Sequence[ToolResult], approvals: Iterable[ApprovalState]) -> Iterator[str]:
    """The files whose change was denied, and that no later call saved."""
    saved = {change.path: result.time for result in results for change in result.changes}
    for approval in approvals:
        asked, answer = approval.request, approval.answer
        if asked.kind == "tool" and answer and not (approval.granted or answer.withdrawn):
            paths = [file.path for file in asked.review.files] if asked.review else asked.targets
            yield from (path for path in paths if saved.get(path, 0) < answer.time)


def _needs_tool(step: StepState) -> bool:
    return bool(step.spec.tool_hint or step.spec.offered_tools)


def _given(call: StepProgress, named: Named) -> Iterator[str]:
    """The files that a call was pointed at: by an argument, or in Python code."""
    arguments = call.arguments or {}
    values: Collection[object] = [
        v for each in arguments.values() for v in (each if isinstance(each, list) else [each])
    ]
    paths = {value.removeprefix("./").rstrip("/") for value in values if isinstance(value, str)}
    code = str(arguments.get("code", ""))
    for name, files in named.items():
        whole = name in paths or name in code
        yield from (file for file in files if whole or file in paths)


def _results(steps: Sequence[StepState]) -> list[ToolResult]:
    return sorted((result for _, result in _calls(steps)), key=lambda result: result.time)


def _calls(steps: Sequence[StepState]) -> Iterator[tuple[StepProgress, ToolResult]]:
    """The calls that succeeded."""
    for step in steps:
        yield from ((call, result) for call, result in calls_of(step) if result.ok)
        if step.earlier:
            yield from _calls([step.earlier])
