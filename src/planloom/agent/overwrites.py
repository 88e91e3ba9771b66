"""Keeps a step from replacing, unseen, what a step beside it has written."""

from collections.abc import Iterator, Sequence

from planloom.agent.tool_call import ToolCallContext
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.tools.base import Change
from planloom.tools.files import git
from planloom.tools.files.changes import NOT_SAVED


def refuse_lost_writes(call: ToolCallContext, proposed: Sequence[Change]) -> None:
    for change in proposed:
        last = call.session.state.outputs.written.get(change.path)
        if not (last and change.before and last.after == change.before.sha256) or git.is_in_git(change.path):
            continue
        if (
            _discards(call, change)
            and _is_beside(last.step, call.step)
            and not _has_read(call.step, change.path, last.time)
        ):
            raise ToolError(
                f"{NOT_SAVED}step {last.step.id}, which runs beside this one, has written {change.path}. "
                "Use another name, or read the file and keep what it holds."
            )


def _discards(call: ToolCallContext, change: Change) -> bool:
    """An edit works on the present content. So does a command, it is assumed, that keeps most lines."""
    if call.name == "edit_file" or not (change.before and change.after):
        return False
    if change.before.data in change.after.data:
        return False
    old = set(change.before.data.splitlines())
    lost = len(old - set(change.after.data.splitlines()))
    return 2 * lost >= len(old) if call.tool.code_parameter else lost > 0


def _is_beside(writer: StepState, step: StepState) -> bool:
    """Whether nothing in the plan puts `step` after `writer`."""
    if writer.round != step.round or writer.id == step.id or writer.spec.repetition != step.spec.repetition:
        return False
    around, seen = set(_with_parents(writer)), set[StepState]()
    if step in around or writer in _with_parents(step):
        return False
    earlier = [need for each in _with_parents(step) for need in each.needs]
    for each in earlier:
        if each not in seen:
            seen.add(each)
            earlier += each.needs
    return seen.isdisjoint(around)


def _with_parents(step: StepState | None) -> Iterator[StepState]:
    while step:
        yield step
        step = step.parent


def _has_read(step: StepState, path: str, since: float) -> bool:
    results = (result for result in step.tool_results() if result.ok and result.time >= since)
    return any(source.location == path for result in results for source in result.sources)
