"""Reads the earlier run for `reuse=`, and derives the new run's arguments and cache from it."""

import asyncio
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from planloom.agent.middleware.reuse import load_recording
from planloom.api.arguments import RunArguments
from planloom.api.attachments import Attached
from planloom.api.unstored import context_digest
from planloom.core.effects import calls_of
from planloom.core.events import Event, Routing, RunStarted
from planloom.core.export import plan_of
from planloom.core.messages import ToolCall
from planloom.core.options import Options, Reuse
from planloom.core.plan import Plan
from planloom.core.recording import Recording, keys_of, record
from planloom.core.state import RunState, with_follow_ups
from planloom.core.values import fill
from planloom.errors import RunConflict, UsageError
from planloom.modes import state_from
from planloom.store import Log, content_hash
from planloom.store.content import split


@dataclass(frozen=True)
class EarlierRun:
    state: RunState
    newest: RunState  # of the runs that reuse each other, since it knows the latest side effects
    content: list[bytes]  # the recording's list of chunks, those, and the content that it refers to

    def arguments(self, given: RunArguments) -> RunArguments:
        """With no plan, mode or conversation given, the earlier run's."""
        state = self.state
        if not (given.get("conversation_id") or given.get("dry_run")) and self._has_same_context(given):
            given = given | {"conversation_id": state.conversation_id}
        if given.get("mode") not in (None, "auto", state.mode.name):
            return given
        if (plan := self.plan if given.get("plan") is None else given["plan"]) is None:
            return given | {"mode": state.mode.name}
        return given | {"plan": plan, "mode": state.mode.name if self._has_plans else "dag"}

    def keeps_mode(self, given: RunArguments) -> bool:
        """Whether a plan may run in the mode asked for, because it stands for that mode's own."""
        return self._has_plans and given.get("mode") == self.state.mode.name

    @property
    def _has_plans(self) -> bool:
        return self.state.mode.first_phase == "planning" and self.state.mode.name != "auto"

    def _has_same_context(self, given: RunArguments) -> bool:
        earlier = self.state.options.unstored.context
        return earlier != "" and context_digest(given.get("context"), earlier) == earlier

    @cached_property
    def plan(self) -> Plan | None:
        state, saved = self.state, self.state.options.plan
        if saved and len(state.rounds) <= 1 and all(round_.given is saved for round_ in state.rounds):
            return saved.model_copy(update={"parameters": state.options.parameters})
        if not (state.rounds and state.rounds[-1].planned and state.rounds[-1].steps and self._has_plans):
            return None
        # A team's list that nobody has accepted must come up for review again.
        unseen = not state.options.approve and state.mode.awaits_approval(state, state.rounds[-1])
        return None if unseen else plan_of(state, keep_calls=True)

    def options(self, options: Options, given: RunArguments) -> Options:
        state, is_dry = self.state, bool(given.get("dry_run"))
        drafts = (step for step in state.steps if step.spec.kind == "draft")
        reads = (
            ToolCall(id="", name=result.tool, arguments=json.dumps(call.arguments))
            for step in drafts
            for call, result in calls_of(step)
            if result.tool != "ask_user"
        )
        inherited = bool(state.options.reuse and state.options.reuse.planned_by_model)
        by_model = inherited or not all(round_.given for round_ in state.rounds)
        reuse = Reuse(
            run_id=state.run_id,
            recording=content_hash(self.content[0]),
            dry_run=is_dry,
            family=None if is_dry else _family(state),
            reads=tuple(dict.fromkeys(reads)),
            planned_by_model=by_model and given.get("plan") is self.plan,
        )
        context = context_digest(given.get("context"), self.newest.options.unstored.context)
        own = {
            "reuse": reuse,
            "in_doubt": options.in_doubt | self.newest.effects.in_doubt(self.newest.run_id),
            "unstored": options.unstored.model_copy(update={"context": context}),
            "plan": options.plan and self._with_planned_calls(options.plan),
        }
        return options.model_copy(update=own)

    def _with_planned_calls(self, plan: Plan) -> Plan:
        """An exported plan lacks the calls that an agent had to rescue. Such a step has not been edited."""
        rescued = (
            step.spec.tool_arguments and step.timer.started and step.tool_results()
            for step in self.state.steps
        )
        if not any(results and not results[0].ok for results in rescued):
            return plan
        pairs = zip(plan_of(self.state).steps, plan_of(self.state, keep_calls=True).steps, strict=True)
        calls = {
            (bare.id, bare.task, bare.tool_hint): whole.tool_arguments
            for bare, whole in pairs
            if bare != whole
        }
        steps = (
            step.model_copy(update={"tool_arguments": step.tool_arguments or calls[key]})
            if (key := (step.id, step.task, step.tool_hint)) in calls
            else step
            for step in plan.steps
        )
        return plan.model_copy(update={"steps": tuple(steps)})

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


async def read_earlier(log: Log, arguments: RunArguments, workspace: Path) -> EarlierRun | None:
    run_id, redo = arguments.get("reuse"), _listed(arguments.get("redo"))
    if run_id is None:
        if redo or arguments.get("dry_run"):
            raise UsageError("`redo` and a dry run need a run to reuse. Name it with `reuse` (--reuse).")
        return None
    if not isinstance(run_id, str):
        raise UsageError("`reuse` takes a run's id, such as `result.run_id`.")
    if (await log.summary(run_id)).status == "running":
        raise RunConflict(f"The run {run_id} is still at work. Wait for it or cancel it, then reuse it.")
    state, recording = await _recording_after(log, run_id)
    newest, newest_id = state, await log.newest_started_with(run_id, f'%"family":"{_family(state)}"%')
    if newest_id and newest_id != run_id:  # the world is as that run left it
        newest, latest = await _recording_after(log, newest_id)
        recording = latest.with_replies_of(recording)
    files = recording.files if newest.options.workspace == str(workspace) else {}
    recording = recording.model_copy(update={"redo": _keys_to_redo(state, redo), "files": files})
    chunks = list(split(recording.model_dump_json().encode()))
    stored = [await log.content(newest.run_id, sha256) for sha256 in recording.content()]
    content = [data for data in stored if data is not None]
    return EarlierRun(state, newest, [" ".join(map(content_hash, chunks)).encode(), *chunks, *content])


async def check_not_superseded(log: Log, run_id: str) -> None:
    """A run that has been run again must not continue, since it would repeat what the new run did."""
    pattern = f'%"reuse":{{"run_id":"{run_id}"%"dry_run":false%'
    if newer := await log.newest_started_with(run_id, pattern):
        raise RunConflict(f"The run {run_id} has been run again as {newer}. Resume or reuse that one.")


async def _recording_after(log: Log, run_id: str) -> tuple[RunState, Recording]:
    events, state, base = await log.read(run_id), state_from(), Recording()
    if isinstance(started := events[0], RunStarted) and (given := started.options.reuse):
        base = await load_recording(given.recording, partial(log.content, run_id))
    return state, await asyncio.to_thread(record, state, events, base)


def _family(state: RunState) -> str:
    return (state.options.reuse and state.options.reuse.family) or state.run_id


def _keys_to_redo(state: RunState, redo: set[str]) -> tuple[str, ...]:
    """An id that two rounds used names the later step, as it does in the exported plan."""
    keys = keys_of(state, state.steps) if redo else {}
    known = {key: key for key in keys.values()} | {step.id: key for step, key in keys.items()}
    if unknown := redo - known.keys():
        ids = ", ".join(step.id for step in state.steps[:50])
        raise UsageError(
            f"The run {state.run_id} has no step '{min(unknown)}' to redo. Its steps are: {ids}."
        )
    return tuple(sorted(known[id_] for id_ in redo))


def _listed(redo: Iterable[str] | None) -> set[str]:
    if redo is None:
        return set()
    return {str(redo)} if isinstance(redo, str | int) else set(map(str, redo))
