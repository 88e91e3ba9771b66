"""Reads the earlier run for `reuse=`, and derives the new run's arguments and cache from it."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planloom.api.arguments import RunArguments
from planloom.api.attachments import Attached
from planloom.core.events import Event, Routing, RunStarted
from planloom.core.export import plan_of
from planloom.core.options import Options, Reuse
from planloom.core.plan import Plan
from planloom.core.recording import Recording, record
from planloom.core.state import RunState, with_follow_ups
from planloom.core.values import fill
from planloom.errors import RunConflict, UsageError
from planloom.modes import state_from
from planloom.store import Log, content_hash


@dataclass(frozen=True)
class EarlierRun:
    state: RunState
    content: list[bytes]  # the recording, and the files that may have to be put back
    dry_run: bool

    def arguments(self, given: RunArguments) -> RunArguments:
        """With no plan or mode given, the earlier run's."""
        if given.get("plan") is not None or given.get("mode") not in (None, "auto", self.state.mode.name):
            return given
        if plan := self.plan:
            return given | {"plan": plan, "mode": "dag"}
        return given | {"mode": self.state.mode.name}

    @property
    def plan(self) -> Plan | None:
        state, saved = self.state, self.state.options.plan
        if saved and len(state.rounds) <= 1 and all(round_.given is saved for round_ in state.rounds):
            return saved.model_copy(update={"parameters": state.options.parameters})
        planned = state.rounds and state.rounds[-1].planned and state.rounds[-1].steps
        return plan_of(state, keep_calls=True) if planned and state.mode.first_phase == "planning" else None

    def options(self, options: Options) -> Options:
        reuse = Reuse(run_id=self.state.run_id, recording=content_hash(self.content[0]), dry_run=self.dry_run)
        in_doubt = options.in_doubt | self.state.effects.in_doubt(self.state.run_id)
        return options.model_copy(update={"reuse": reuse, "in_doubt": in_doubt})

    def with_original_history(self, started: RunStarted) -> RunStarted:
        """A turn that is run again gets the history that it had, or all of its requests would differ."""
        state, reuse = self.state, started.options.reuse
        same = (started.conversation_id, started.goal) == (state.conversation_id, state.request())
        if not (reuse and state.conversation_id and same):
            return started
        first_asked = (state.options.reuse and state.options.reuse.first_asked) or state.lifecycle.started
        reuse = reuse.model_copy(update={"first_asked": first_asked})
        return started.model_copy(update={"options": started.options.model_copy(update={"reuse": reuse})})

    def routing(self, mode: str) -> list[Event]:
        """The domain is part of what the earlier agent was told."""
        domain = self.state.domain if mode == self.state.mode.name else None
        return [Routing(mode=mode, domain_hint=domain, reasoning="As in the earlier run.")] if domain else []


def as_before(state: RunState) -> dict[str, Any]:
    """For a front end that is given no goal: what the earlier run was asked. Its files are read again."""
    options, saved = state.options, state.options.plan
    goal = with_follow_ups(state.goal.removesuffix(Attached(options.attachments).goal("")), state.follow_ups)
    if saved and saved.goal and fill(saved.goal, options.parameters) == goal:
        goal = saved.goal  # so that other parameters reach it
    return {
        "goal": goal,
        **options.budget.model_dump(exclude_none=True),
        "instructions": options.instructions,
        "output_type": options.output_schema,
        "attachments": [
            Path(options.workspace or ".", each.path) for each in options.attachments if each.path
        ],
    }


async def read_earlier(log: Log, arguments: RunArguments) -> EarlierRun | None:
    run_id, redo = arguments.get("reuse"), _listed(arguments.get("redo"))
    if run_id is None:
        if redo or arguments.get("dry_run"):
            raise UsageError("`redo` and a dry run need a run to reuse. Name it with `reuse` (--reuse).")
        return None
    if not isinstance(run_id, str):
        raise UsageError("`reuse` takes a run's id, such as `result.run_id`.")
    if (await log.summary(run_id)).status == "running":
        raise RunConflict(f"The run {run_id} is still at work. Wait for it or cancel it, then reuse it.")
    events, state, base = await log.read(run_id), state_from(), Recording()
    if isinstance(started := events[0], RunStarted) and (given := started.options.reuse):
        base = Recording.model_validate_json(await log.content(run_id, given.recording) or "{}")
    recording = await asyncio.to_thread(record, state, events, redo, base)
    if unknown := redo - {step.id for step in state.steps}:
        ids = ", ".join(step.id for step in state.steps[:50])
        raise UsageError(f"The run {run_id} has no step '{min(unknown)}' to redo. Its steps are: {ids}.")
    results = [result for calls in recording.effects.values() for each in calls.values() for result in each]
    changes = [change for result in results for change in result.changes if change.after]
    written = {sha256 for change in changes for sha256 in (change.before, change.after) if sha256}
    written |= {image.sha256 for result in results for image in result.images}
    files = [data for sha256 in written if (data := await log.content(run_id, sha256)) is not None]
    return EarlierRun(state, [recording.model_dump_json().encode(), *files], bool(arguments.get("dry_run")))


def _listed(redo: Iterable[str] | None) -> set[str]:
    if redo is None:
        return set()
    return {str(redo)} if isinstance(redo, str | int) else set(map(str, redo))
