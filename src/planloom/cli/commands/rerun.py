"""What `planloom run --reuse` needs: the earlier run, and the report of a dry run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from planloom.api.engine import Engine
from planloom.cli.display.text import count, one_line
from planloom.cli.exits import Exit
from planloom.cli.lookup import find_run, stored_runs
from planloom.core.events import RunStarted
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.modes import state_from
from planloom.store import Log

PAGE = 200


async def earlier_run(typed: str, plan_file: Path | None) -> RunState | None:
    """None if `last` is asked for and the plan file has never run, as on a nightly job's first night."""
    async with stored_runs() as log:
        is_last = plan_file and typed.strip().lower() == "last"
        run_id = await _last_of(log, plan_file) if plan_file and is_last else await find_run(log, typed)
        return state_from(await log.read(run_id)) if run_id else None


async def _last_of(log: Log, plan_file: Path) -> str | None:
    before = None
    while page := await log.runs(limit=PAGE, before=before):
        for run in page:
            started = await log.first_event(run.run_id)
            if isinstance(started, RunStarted) and started.options.launch.get("plan_file") == str(plan_file):
                return run.run_id
        before = page[-1].run_id
    return None


async def print_dry_run(engine: Engine, goal: str, arguments: dict[str, Any]) -> int:
    """It is a real run that stops wherever it would pay or act, and is then deleted."""
    quiet: dict[str, Any] = {
        "dry_run": True,
        "approve": False,
        "approvals": "unattended",
        "conversation_id": None,
    }
    result = await engine.run(goal, **arguments | quiet)
    state = await engine.handle(result.run_id).state()
    await engine.log.delete(result.run_id)
    print(*_report(state), sep="\n")
    return Exit.ACHIEVED


def _report(state: RunState) -> Iterator[str]:
    steps = [step for step in state.steps if not step.children]
    for step in steps:
        if not step.reused:
            yield one_line(f"{step.id}{f' ({step.spec.item})' if step.spec.item else ''}: {_fate(step)}", 400)
    again = " The verdict and the answer would be asked for, if what they see differs." * bool(
        state.lifecycle.halt
    )
    yield f"{count(sum(step.reused for step in steps), 'step')} of {len(steps):,} would be reused.{again}"


def _fate(step: StepState) -> str:
    if waits := [need.id for need in step.needs if need.status == "failed"]:
        return f"would run if the result of {', '.join(waits)} differs"
    if step.status == "failed":
        return f"would run, because {step.error}"
    if step.status == "completed":
        return "only reads, and gives something new"
    return f"would be skipped, because {step.reason}" if step.not_taken else "would wait for you"
