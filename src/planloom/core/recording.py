"""The cache that a run gets from the earlier run that it reuses, and the rules for a hit.

A reply is reused only for the very request that got it, so nothing can be stale. Tools that only read run
again, and while they return what they did, an agent's requests stay the same.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pydantic import Field

from planloom.core.effects import short_hash, signature
from planloom.core.events import Event, ModelCall, StepPlanned, StepProgress, ToolResult
from planloom.core.messages import Frozen, Reply
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.values import parsed

STAGES = ""  # the stable id of calls outside steps


class RecordedStep(Frozen):
    status: str
    definition: str  # this and the next three are hashes
    inputs: str
    result: str
    outputs: dict[str, str]  # of its tools, by call id


class Recording(Frozen):
    """Stored with the new run, so that it needs nothing of the old one. Steps go by their stable id."""

    version: int = 1
    goal: str = ""  # a hash, as is `parameters`
    parameters: str = ""
    hooks: tuple[str, ...] = ()  # that have seen every result in `effects`
    steps: dict[str, RecordedStep] = Field(default_factory=dict)
    places: dict[str, str] = Field(default_factory=dict)  # stable ids by definition, for renamed steps
    replies: dict[str, dict[str, Reply]] = Field(default_factory=dict)  # by fingerprint and stable id
    effects: dict[str, dict[str, list[ToolResult]]] = Field(default_factory=dict)  # by stable id and call
    redo: tuple[str, ...] = ()

    def reply(self, step: StepState | None, fingerprint: str) -> Reply | None:
        found = self.replies.get(fingerprint)
        if not found or (step and self._is_redone(step)):
            return None
        return found.get(self._earlier_id(step) if step else STAGES) or next(iter(found.values()))

    def effect(self, state: RunState, step: StepState, call: str) -> ToolResult | None:
        """The result of the same side effect in the same step, unless this run has used that up."""
        if self.goal != short_hash(state.request()) or self._is_redone(step):
            return None
        used = state.effects.made[step.stable_id, call]
        renamed = self._earlier_id(step)
        twin = state.rounds[step.round - 1].graph.steps.get(
            renamed
        )  # still there, so this one is a copy of it
        for id_ in (
            (step.stable_id,)
            if twin and _definition(twin) == _definition(step)
            else (step.stable_id, renamed)
        ):
            if len(results := self.effects.get(id_, {}).get(short_hash(call), ())) > used:
                return results[used]
        return None

    def has_same_inputs(self, state: RunState, step: StepState) -> bool:
        before = self.steps.get(self._earlier_id(step))
        return bool(before and before.inputs == _inputs(step) and self.parameters == _parameters(state))

    def kept(self, state: RunState, step: StepState, result: str) -> bool:
        """Whether a step that is completing made no new call, and has the same result."""
        before = self.steps.get(self._earlier_id(step))
        made_calls = any(
            not entry.reused and (isinstance(entry, ModelCall) or entry.side_effect)
            for entry in step.journal
            if isinstance(entry, ModelCall | StepProgress)
        )
        unchanged = (
            before is not None and before.result == short_hash(result) and not self.difference(state, step)
        )
        return (
            unchanged and not made_calls and all(child.reused or child.not_taken for child in step.children)
        )

    def difference(self, state: RunState, step: StepState) -> str | None:
        """Why a step cannot be kept, as far as that shows without its requests."""
        if self._is_redone(step):
            return "it is to be redone"
        if not (before := self.steps.get(self._earlier_id(step))):
            return "it is new"
        if before.status != "completed":
            return "it failed" if before.status == "failed" else "it was not done"
        if before.definition != _definition(step):
            return "it was edited"
        if self.goal != short_hash(state.request()):
            return "the goal differs"
        if before.inputs != _inputs(step):
            return "its inputs differ"
        calls = {entry.call_id: entry for entry in step.journal if isinstance(entry, StepProgress)}
        for result in (entry for entry in step.journal if isinstance(entry, ToolResult)):
            if before.outputs.get(result.call_id) != _output(result):
                call = calls.get(result.call_id)
                return (
                    f"{signature(result.tool, call.arguments if call else None)[:200]} returns something else"
                )
        return None

    def _earlier_id(self, step: StepState) -> str:
        before = self.steps.get(step.stable_id)
        if before and before.definition == _definition(step):
            return step.stable_id
        return self.places.get(_definition(step), step.stable_id)

    def _is_redone(self, step: StepState) -> bool:
        return step.stable_id in self.redo or (step.parent is not None and self._is_redone(step.parent))


def record(state: RunState, events: Iterable[Event], redo: Collection[str], base: Recording) -> Recording:
    """Folds the events into `state`. `base` is what that run was given, for steps that it never reached."""
    planned: dict[tuple[int, str | None, int], StepState] = {}
    calls: list[ModelCall] = []
    for event in events:
        state.apply(event)
        if isinstance(event, StepPlanned) and (
            step := state.current(event.round, event.step_id, event.version)
        ):
            planned[event.round, event.step_id, event.version] = step
        elif isinstance(event, ModelCall) and event.reply and event.reply.finish == "stop":
            calls.append(event)
    achieved = state.lifecycle.stopped_as == "achieved"
    base = Recording() if achieved or base.goal != short_hash(state.request()) else base
    replies = defaultdict(dict, base.replies)
    for call in calls:
        step = planned.get((call.round, call.step_id, call.version))
        if call.reply and call.fingerprint and (step.status != "failed" if step else achieved):
            replies[call.fingerprint][step.stable_id if step else STAGES] = call.reply
    effects: defaultdict[str, defaultdict[str, list[ToolResult]]] = defaultdict(lambda: defaultdict(list))
    for effect in state.effects.calls.values():
        if effect.result and effect.result.ok:
            effects[effect.step.stable_id][short_hash(effect.signature)].append(effect.result)
    steps = {step.stable_id: step for step in planned.values() if step.timer.started is not None}
    done = {id_ for id_, step in steps.items() if step.status == "completed"}
    return Recording(
        goal=short_hash(state.request()),
        parameters=_parameters(state),
        hooks=tuple(name for name in state.options.unstored.hooks if not base.effects or name in base.hooks),
        steps=base.steps | {id_: _recorded(step) for id_, step in steps.items()},
        places=base.places | {_definition(step): id_ for id_, step in steps.items()},
        replies=replies,
        effects={
            id_: ({} if id_ in done else base.effects.get(id_, {})) | effects.get(id_, {})
            for id_ in {*base.effects, *effects}
        },
        redo=tuple({step.stable_id for step in planned.values() if step.id in redo}),
    )


def _recorded(step: StepState) -> RecordedStep:
    return RecordedStep(
        status=step.status,
        definition=_definition(step),
        inputs=_inputs(step),
        result=short_hash(step.result),
        outputs={entry.call_id: _output(entry) for entry in step.journal if isinstance(entry, ToolResult)},
    )


def _definition(step: StepState) -> str:
    spec, arguments = step.spec, step.spec.tool_arguments
    own = spec.task, spec.item, spec.tool_hint, spec.instructions, spec.tools, spec.output_schema
    return short_hash(*own, arguments and parsed(arguments), bool(spec.for_each))


def _inputs(step: StepState) -> str:
    return short_hash(*((need.status, need.result, need.warnings) for need in step.needs))


def _parameters(state: RunState) -> str:
    return short_hash(sorted(state.options.parameters.items()))


def _output(result: ToolResult) -> str:
    return short_hash(result.ok, result.content, result.images)
