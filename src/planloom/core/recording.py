"""What a run remembers of the runs that it reuses, and the rules for a hit.

Tools that only read run again. While they return what they did, an agent's requests stay the same, and get
the replies that they got. A step goes by its key, which is its stable id in the run's exported plan.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

from pydantic import Field, model_validator

from planloom.core.effects import Effect, calls_of, short_hash, signature
from planloom.core.events import Event, ModelCall, StepPlanned, StepProgress, ToolResult
from planloom.core.file_history import Entry, FileHistory
from planloom.core.loops import last_pass
from planloom.core.messages import Frozen, Reply
from planloom.core.state import RunState
from planloom.core.steps import StepState, as_input
from planloom.core.table_history import EarlierTable, earlier_table
from planloom.core.values import TODAY, fill, parsed

STAGES = ""  # the key of calls outside steps
# In a listing, runs' own documents are no change. Each run has a folder for them.
OWN_DOCUMENTS = re.compile(r"(?m)^plans/[0-9a-f]{12}/.*\n?|^\(no files\)$")


class RecordedEffect(Frozen):
    call: str  # the hash of its signature
    result: ToolResult
    context: str | None = None  # the digest of the context that it was made with


class RecordedStep(Frozen):
    """The latest run of a step. Apart from `status` and `date`, its texts are hashes."""

    status: str = "skipped"
    date: str = ""
    request: str = ""
    definition: str = ""
    inputs: str = ""
    result: str = ""
    outputs: dict[str, list[str]] = Field(default_factory=dict)  # of its tools, by call
    outdated: bool = False  # something changed in a later run, which did not reach this step
    replies: dict[str, Reply] = Field(default_factory=dict)  # by fingerprint
    turns: dict[str, str] = Field(default_factory=dict)  # those fingerprints, by `_turn_key`


class Recording(Frozen):
    """Stored with the new run, so that it needs nothing of the old ones."""

    version: int = 2
    hooks: tuple[str, ...] = ()  # that have seen every result in `effects`
    steps: dict[str, RecordedStep] = Field(default_factory=dict)
    effects: dict[str, list[RecordedEffect]] = Field(default_factory=dict)  # each step's latest
    files: dict[str, list[Entry]] = Field(default_factory=dict)  # the steps' changes to each, in order
    tables: tuple[EarlierTable, ...] = Field((), exclude_if=lambda tables: not tables)  # the latest last
    redo: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, stored: Any) -> Any:
        """Its replies are dropped, because they were matched without the date in their prompts."""
        if stored.get("version") != 1:
            return stored
        effects = {
            key: [{"call": call, "result": result} for call, results in calls.items() for result in results]
            for key, calls in stored["effects"].items()
        }
        return {"hooks": stored["hooks"], "redo": stored["redo"], "effects": effects}

    @cached_property
    def _replies(self) -> dict[str, Reply]:
        return {asked: reply for step in self.steps.values() for asked, reply in step.replies.items()}

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {step.definition: key for key, step in self.steps.items()}

    def with_replies_of(self, older: "Recording") -> "Recording":
        """For a run that names an older run than the newest: the replies of both count."""
        steps = dict(self.steps)
        for key, step in older.steps.items():
            own = steps.get(key, step)
            steps[key] = own.model_copy(
                update={"replies": step.replies | own.replies, "turns": step.turns | own.turns}
            )
        return self.model_copy(update={"steps": steps})

    def content(self) -> set[str]:
        """The hashes of the stored images and files that it refers to."""
        results = [effect.result for effects in self.effects.values() for effect in effects]
        changes = [entry.change for entries in self.files.values() for entry in entries]
        changes += [change for result in results for change in result.changes]
        versions = {c.masked.get(sha256, sha256) for c in changes for sha256 in (c.before, c.after) if sha256}
        return versions | {image.sha256 for result in results for image in result.images}

    def key_of(self, state: RunState, step: StepState) -> str:
        """The key of the earlier step that this one continues, even if it has been renamed."""
        own, definition = step.stable_id, _definition(step)
        if own in self.steps and self.steps[own].definition == definition:
            return own
        renamed = self._keys.get(definition, own)
        twin = state.rounds[step.round - 1].graph.steps.get(renamed)
        return own if twin and _definition(twin) == definition else renamed

    def reply(self, state: RunState, step: StepState | None, fingerprint: str) -> Reply | None:
        if not step:
            return self._replies.get(fingerprint)
        if self.is_redone(state, step):
            return None
        before = self._before(state, step)
        if reply := before.replies.get(fingerprint):
            return reply
        # The first messages also show the plan's ids and other tasks, which an edit elsewhere changes.
        turn = None if state.approvals.remarks else before.turns.get(_turn_key(state, step, fingerprint))
        return before.replies[turn] if turn else self._replies.get(fingerprint)

    def effect(self, state: RunState, step: StepState, call: str) -> RecordedEffect | None:
        """The same call among the step's latest side effects, unless this run has used that up."""
        if self.is_redone(state, step):
            return None
        latest = self.effects.get(self.key_of(state, step), ())
        same = [each for each in latest if each.call == short_hash(call)]
        return next(iter(same[state.effects.made[step.stable_id, call] :]), None)

    def repeats_without_cause(self, state: RunState, step: StepState, tool: str) -> bool:
        """Whether a new call would repeat an earlier side effect because of the date or a model's wording."""
        key, before = self.key_of(state, step), self._before(state, step)
        if key in self.steps or state.rounds[step.round - 1].given or _item_of(step):
            earlier = [each.result.tool for each in self.effects.get(key, ())]
        else:  # a model has planned again, with other ids
            earlier = [each.result.tool for calls in self.effects.values() for each in calls]
            before = self.steps.get(STAGES, before)
        made = sum(isinstance(e, ToolResult) and e.ok and e.tool == tool for e in step.journal)
        if not earlier or (before.date == state.lifecycle.today and earlier.count(tool) <= made):
            return False
        if key in self.effects and key not in self.steps:  # version 1 does not say what has changed
            return True
        if before.outdated or before.request != _request(state):
            return False
        return not any(self.has_changed(state, each) for each in _with_ancestors(step))

    def has_changed(self, state: RunState, step: StepState) -> bool:
        """Whether the user has changed the step, or one of its tools returns something new."""
        is_written = bool(state.rounds[step.round - 1].given)
        edited = is_written and self._before(state, step).definition != _definition(step)
        return edited or self.is_redone(state, step) or bool(self._changed_call(state, step))

    def has_same_inputs(self, state: RunState, step: StepState) -> bool:
        before = self._before(state, step)
        return (before.inputs, before.request) == (_inputs(state, step), _request(state))

    def kept(self, state: RunState, step: StepState, result: str) -> bool:
        """Whether a step that is completing made no new call, and has the same result."""
        if any(_is_new_work(entry) for entry in step.journal) or self.difference(state, step):
            return False
        if step.table and step.table.usage.calls:
            return False
        same = self._before(state, step).result == short_hash(result)
        return same and all(child.reused or child.not_taken for child in step.children)

    def difference(self, state: RunState, step: StepState) -> str | None:
        """Why a step cannot be kept, as far as that shows without its requests."""
        before = self._before(state, step)
        if self.is_redone(state, step):
            return "it is to be redone"
        if not before.definition:
            return "it is new"
        if before.status != "completed":
            return "it failed" if before.status == "failed" else "it was not done"
        if before.definition != _definition(step):
            return "it was edited"
        if before.inputs != _inputs(state, step):
            return (
                "its inputs differ"
                if before.date == state.lifecycle.today
                else "its inputs or the date differ"
            )
        call = self._changed_call(state, step)
        return call and f"{call[:200]} returns something else"

    def is_redone(self, state: RunState, step: StepState) -> bool:
        if not self.redo:
            return False
        named = step.stable_id in self.redo or self.key_of(state, step) in self.redo
        return named or (step.parent is not None and self.is_redone(state, step.parent))

    def _before(self, state: RunState, step: StepState) -> RecordedStep:
        return self.steps.get(self.key_of(state, step), NEVER_RAN)

    def _changed_call(self, state: RunState, step: StepState) -> str | None:
        before = self._before(state, step).outputs
        outputs = ((call, output) for call, output in _outputs(step) if not call.startswith(f"{TODAY} "))
        return next((call for call, out in outputs if out not in before.get(short_hash(call), [out])), None)


NEVER_RAN = RecordedStep()


def record(state: RunState, events: Iterable[Event], base: Recording) -> Recording:
    """Folds the events into `state`, and adds what that run did to `base`, which is what it was given."""
    planned: dict[tuple[int, str | None, int], StepState] = {}
    calls: defaultdict[StepState | None, dict[str, Reply]] = defaultdict(dict)
    for event in events:
        state.apply(event)
        if isinstance(event, StepPlanned):
            if step := state.current(event.round, event.step_id, event.version):
                planned[event.round, event.step_id, event.version] = step
        elif (
            isinstance(event, ModelCall)
            and event.fingerprint
            and event.purpose != "table"  # a table is reused by cell
            and event.reply
            and event.reply.finish == "stop"
        ):
            calls[planned.get((event.round, event.step_id, event.version))][event.fingerprint] = event.reply
    keys = keys_of(state, planned.values())
    ran: defaultdict[str, list[StepState]] = defaultdict(list)
    for step in (each for each in planned.values() if each.timer.started is not None):
        ran[keys[step]].append(step)
    moved = {key: base.key_of(state, steps[-1]) for key, steps in ran.items()}
    replaced = set(moved.values())
    changed = any(base.has_changed(state, steps[-1]) for steps in ran.values())
    steps = {
        key: step.model_copy(update={"outdated": True}) if changed else step
        for key, step in base.steps.items()
        if key not in replaced
    }
    steps |= {key: _recorded(state, ran[key], calls, base.steps.get(moved[key], NEVER_RAN)) for key in ran}
    achieved = state.lifecycle.stopped_as == "achieved"
    replies = calls[None] if achieved else base.steps.get(STAGES, NEVER_RAN).replies
    steps[STAGES] = RecordedStep(date=state.lifecycle.today, request=_request(state), replies=replies)
    made: defaultdict[str, list[Effect]] = defaultdict(list)
    for effect in state.effects.calls.values():
        if not effect.call.confined:
            made[keys[effect.step]].append(effect)
    effects = {key: calls for key, calls in base.effects.items() if key not in replaced} | {
        key: _latest(state, made[key], base.effects.get(moved[key], []), ran[key][-1]) for key in ran
    }
    return Recording(
        hooks=tuple(name for name in state.options.unstored.hooks if not base.effects or name in base.hooks),
        steps=dict(sorted(steps.items())),  # in a steady order, so that two recordings share their chunks
        effects={key: calls for key, calls in sorted(effects.items()) if calls},
        files=_files(state, base, keys),
        tables=_tables(planned.values(), base),
    )


def _tables(steps: Iterable[StepState], base: Recording) -> tuple[EarlierTable, ...]:
    """A finished table takes the place of the earlier ones of its step."""
    own = [earlier_table(step.spec, step.table) for step in steps if step.table]
    finished = {table.step_id for table in own if table.finished}
    return (*(table for table in base.tables if table.step_id not in finished), *own)


def _files(state: RunState, base: Recording, keys: dict[StepState, str]) -> dict[str, list[Entry]]:
    history = FileHistory(base.files)
    for effect in state.effects.ended:
        assert effect.result
        history.add(base.key_of(state, effect.step), effect.result, keys[effect.step])
    return dict(sorted(history.entries.items()))


def keys_of(state: RunState, steps: Collection[StepState]) -> dict[StepState, str]:
    """A result whose id a later round took again has the name that it gets in an exported plan."""
    last = next((round_ for round_ in reversed(state.rounds) if round_.steps), None)
    names = {s: name for name, s in state.results(last).items() if s.spec.kind != "react"} if last else {}

    def key(step: StepState) -> str:
        top = step
        while top.parent:
            top = top.parent
        final = state.rounds[top.round - 1].graph.steps.get(top.id, top)  # a loop's last pass
        return names.get(final, top.id) + step.stable_id.removeprefix(top.id)

    return {step: key(step) for step in steps}


def _recorded(
    state: RunState,
    passes: list[StepState],
    calls: dict[StepState | None, dict[str, Reply]],
    before: RecordedStep,
) -> RecordedStep:
    step = passes[-1]
    replies, turns = ({}, {}) if step.status == "completed" else (dict(before.replies), dict(before.turns))
    outputs: defaultdict[str, list[str]] = defaultdict(list)
    for each in passes:
        if each.status != "failed":
            replies |= calls[each]
            turns |= {_turn_key(state, each, asked): asked for asked in calls[each] if ":" in asked}
        for call, output in _outputs(each):
            outputs[short_hash(call)].append(output)
    return RecordedStep(
        status=step.status,
        date=state.lifecycle.today,
        request=_request(state),
        definition=_definition(step),
        inputs=_inputs(state, step),
        result=short_hash(step.result),
        outputs=outputs,
        replies=replies,
        turns=turns,
    )


def _latest(
    state: RunState, made: list[Effect], before: list[RecordedEffect], step: StepState
) -> list[RecordedEffect]:
    """A step's latest side effects. Each new call, even one that failed, takes the place of an old one."""
    if not (new := sum(not effect.call.reused for effect in made)) and before:
        return before
    context = state.options.unstored.context
    own = [
        RecordedEffect(call=short_hash(each.signature), result=each.result, context=context)
        for each in made
        if each.result and each.result.ok
    ]
    if step.status == "completed" and new:
        return own
    used = Counter(short_hash(effect.signature) for effect in made if effect.call.reused)
    return own + [each for each in before if not used[each.call]][new:]


def _is_new_work(entry: object) -> bool:
    if isinstance(entry, StepProgress):
        return bool(entry.side_effect) and not (entry.reused or entry.confined)
    if isinstance(entry, ToolResult):
        return bool(entry.changes)
    return isinstance(entry, ModelCall) and not entry.reused


def _item_of(step: StepState) -> str | None:
    return step.spec.item or (_item_of(step.parent) if step.parent else None)


def _with_ancestors(step: StepState) -> Iterator[StepState]:
    """The step, and every step whose work reaches it. An item's list does not count, nor do other items."""
    found, seen = [step], {step}
    for each in found:
        yield each
        new = [other for other in (*each.needs, *each.children) if other not in seen]
        seen.update(new)
        found += new


def _outputs(step: StepState) -> Iterator[tuple[str, str]]:
    """Each call's signature, with the hash of what it returned."""
    for call, result in calls_of(step):
        content = (
            OWN_DOCUMENTS.sub("", result.content).strip() if call.tool == "list_files" else result.content
        )
        yield signature(call.tool, call.arguments), short_hash(result.ok, content, result.images)


def _definition(step: StepState) -> str:
    """References go by position, since an exported plan renames some steps."""
    spec, positions = step.spec, {need.id: f"${{{n}}}" for n, need in enumerate(step.needs)}
    arguments = spec.tool_arguments and parsed(fill(spec.tool_arguments, positions))
    own = spec.item, spec.tool_hint, spec.instructions, spec.tools, spec.output_schema, bool(spec.for_each)
    table = [spec.model_dump(include={"for_each", "columns", "many", "save"})] if spec.source else []
    return short_hash(fill(spec.task, positions), arguments, *own, *table)


def _inputs(state: RunState, step: StepState) -> str:
    """The results that the step is shown, and the date if it is shown that."""
    shown = [*step.needs, *last_pass(state.rounds[step.round - 1], step)]
    texts = state.goal, step.spec.tool_arguments or "", *(each.task for each in (step, *shown))
    dated = step.spec.kind == "react" or any(f"{{{TODAY}}}" in text for text in texts)
    results = (
        (each.status, each.result and as_input(each), each.error, each.warnings, each.images())
        for each in shown
    )
    return short_hash(dated and state.lifecycle.today, *results)


def _explored(state: RunState) -> list[tuple[str, str]]:
    """What the authors of the run's documents read, which its steps are shown."""
    drafts = [each for each in state.steps if each.spec.kind == "draft"] if state.outputs.documents else []
    return sorted({output for draft in drafts for output in _outputs(draft)})


def _request(state: RunState) -> str:
    """All that the run was given, apart from its plan and the date."""
    options, language = state.options, state.rules.planloom_language
    given = options.instructions, options.history, options.attachments, options.unstored.context
    explored = [output for call, output in _explored(state) if not call.startswith(f"{TODAY} ")]
    standing = options.background.instructions  # without git's status, which the run itself changes
    parameters = sorted(options.parameters.items())
    return short_hash(state.request(), parameters, language, explored, *given, *standing)


def _turn_key(state: RunState, step: StepState, fingerprint: str) -> str:
    """Stands for a turn's request, with what its first messages are made of in place of their text."""
    if step.spec.kind == "draft":
        return fingerprint
    reuse, prose = state.options.reuse, sorted(state.mode.prose(state).items())
    turn = state.conversation_id and ((reuse and reuse.first_asked) or state.lifecycle.started)
    background = _request(state), state.domain, turn, prose, _explored(state)
    results = [each for each in step.journal if isinstance(each, ToolResult)]
    tried: list[object] = [(each.ok, each.content) for each in results if each.call_id == "direct"]
    tried += [(each.content, each.images) for each in results if each.call_id == "item"]
    own = [*map(_definition, (step, *step.needs))], _inputs(state, step), tried, step.spec.repetition
    return short_hash(*background, *own, fingerprint.partition(":")[2])
