"""`planloom run`, including `--reuse` and `--dry-run`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from planloom.api.engine import Engine
from planloom.api.plan_file import load_plan
from planloom.api.reuse import as_before
from planloom.cli import Exit, launch
from planloom.cli.display.terminal import count, one_line, say
from planloom.cli.lookup import find_run, last_run_with, stored_runs
from planloom.cli.options import (
    ALL_TOOLS,
    NO_BUDGET,
    BudgetOptions,
    ConfirmTokens,
    ToolOptions,
    Yes,
    confirm_above,
)
from planloom.cli.watch import watching
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.errors import UsageError
from planloom.modes import ModeName, state_from

PLAN_GOAL = "Carry out the plan, and report its results."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    mode: ModeName = "auto"
    """How the work is planned."""
    instructions: Annotated[str | None, Parameter(metavar="TEXT")] = None
    """Standing instructions for the models, such as a tone or a format."""
    conversation: Annotated[str | None, Parameter(metavar="ID")] = None
    """Any name. Runs that share it see the earlier goals and answers."""
    approve: bool = False
    """Show each plan for approval before it runs."""
    confirm_tokens: ConfirmTokens = None
    yes: Yes = False

    def arguments(self) -> dict[str, Any]:
        """For `Engine.begin`."""
        return {
            "mode": self.mode,
            "instructions": self.instructions,
            "conversation_id": self.conversation,
            "approve": self.approve,
            "confirm_tokens": confirm_above(self.confirm_tokens),
            "approvals": "grant" if self.yes else "ask",
        }


USUAL = RunOptions()


async def run(
    goal: str | None = None,
    /,
    *,
    how: RunOptions = USUAL,
    attach: Annotated[tuple[Path, ...], Parameter(metavar="FILE")] = (),
    plan: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    param: Annotated[tuple[str, ...], Parameter(metavar="NAME=VALUE")] = (),
    reuse: Annotated[str | None, Parameter(metavar="RUN_ID")] = None,
    redo: Annotated[tuple[str, ...], Parameter(metavar="STEP")] = (),
    dry_run: bool = False,
    json: bool = False,
    options: ToolOptions = ALL_TOOLS,
    budget: BudgetOptions = NO_BUDGET,
) -> int:
    """Work on a goal.

    Args:
        goal: What you want, in quotes. With --plan, the file's own goal by default.
        attach: A file or image that belongs to the goal. May be repeated.
        plan: A plan in JSON or YAML, which runs in place of the planner's.
        param: A value for ${NAME} in the plan. May be repeated.
        reuse: An earlier run, whose work is kept where nothing has changed. `last` is the plan file's latest.
        redo: A step to run anew all the same. May be repeated.
        dry_run: Say which steps would run, and why. No model is called and nothing is changed.
        json: Print every event as a line of JSON, and nothing else.
    """
    parameters, saved = _parameters(param), load_plan(plan) if plan else None
    plan_file = plan and plan.expanduser().resolve()
    if (redo or dry_run) and not reuse:
        raise UsageError("--redo and --dry-run need a run to reuse. Add --reuse RUN_ID, or --reuse last.")
    earlier = await _earlier_run(reuse, plan_file) if reuse else None
    inherited = as_before(earlier) if earlier and goal is None and not saved else {}
    if goal is None and saved:
        goal = saved.goal or (earlier and as_before(earlier)["goal"]) or PLAN_GOAL
    goal = inherited.pop("goal", goal)
    if not goal or not goal.strip():
        raise UsageError(
            'The goal is empty. Say what you want, as in: planloom run "What is in this folder?"'
        )
    if param and not (plan or earlier):
        raise UsageError("--param fills in a saved plan, so it needs --plan FILE.")
    if earlier and not saved:
        options = launch.as_before(earlier.options, options)
    arguments = how.arguments() | options.arguments() | budget.arguments()
    arguments["attachments"] = attach
    arguments |= {name: value for name, value in inherited.items() if not arguments.get(name)}
    if earlier:
        arguments |= {"reuse": earlier.run_id, "redo": redo}
    elif reuse:
        say("This plan file has not run before, so every step runs.")
        if dry_run:
            return Exit.ACHIEVED
    if dry_run:
        async with options.engine() as engine:
            return await _print_dry_run(engine, goal, arguments | {"plan": saved, "parameters": parameters})
    with watching(json) as watcher:
        async with options.engine() as engine:
            arguments["launch"] = launch.record(options, engine, plan_file)
            with watcher.starting():
                # Not `engine.start`: while that waits for the disk, nobody would catch a signal.
                started = await engine.begin(goal, plan=saved, parameters=parameters, **arguments)
            return await watcher.watch(started)


def _parameters(pairs: tuple[str, ...]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise UsageError(f"--param takes NAME=VALUE, not '{pair}'.")
        values[name.strip()] = value
    return values


async def _earlier_run(typed: str, plan_file: Path | None) -> RunState | None:
    """None if `last` is asked for and the plan file has never run, as on a nightly job's first night."""
    async with stored_runs() as log:
        is_last = plan_file and typed.strip().lower() == "last"
        run_id = (
            await last_run_with(log, "plan_file", plan_file)
            if plan_file and is_last
            else await find_run(log, typed)
        )
        return state_from(await log.read(run_id)) if run_id else None


async def _print_dry_run(engine: Engine, goal: str, arguments: dict[str, Any]) -> int:
    """It is a real run that stops wherever it would pay or act, and is then deleted."""
    quiet: dict[str, Any] = {
        "dry_run": True,
        "approve": False,
        "confirm_tokens": None,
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
