"""A run's state is the fold of its log. Applying an event also says which work begins or stops."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import assert_never

from planloom.core import events as ev
from planloom.core.effects import Effects, signature
from planloom.core.messages import Reply, Source, Usage
from planloom.core.mode import Mode
from planloom.core.options import Approvals, Budget, Options, Rules
from planloom.core.rounds import Gate, Round
from planloom.core.steps import StepState
from planloom.core.work import Begin, Command, Stop, Work
from planloom.errors import UsageError

EAGER_AFTER_TURNS = 20
StepUpdate = ev.StepProgress | ev.ToolResult | ev.StepNote | ev.StepPaused | ev.StepResumed


def with_follow_ups(goal: str, follow_ups: Iterable[str]) -> str:
    return "\n\n".join([goal, *(f"[User follow-up]: {text}" for text in follow_ups)])


@dataclass(eq=False)
class RunState:
    modes: Mapping[str, Callable[[], Mode]]
    run_id: str = ""
    goal: str = ""
    mode: Mode = field(default_factory=Mode)  # a `routing` event replaces it
    domain: ev.Domain | None = None
    conversation_id: str | None = None
    options: Options = field(default_factory=Options)
    budget: Budget = field(default_factory=Budget)
    approvals: Approvals = "ask"
    models: dict[str, str] = field(default_factory=dict)
    follow_ups: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # what the user has said at gates
    rounds: list[Round] = field(default_factory=list)
    work: dict[Work, None] = field(default_factory=dict)  # begun and not finished
    gates: dict[str, Gate] = field(default_factory=dict)
    open_gates: dict[str, Gate] = field(default_factory=dict)
    asking: set[tuple[StepState | None, str]] = field(default_factory=set)  # calls that have put a question
    effects: Effects = field(default_factory=Effects)
    documents: dict[str, ev.Document] = field(default_factory=dict)
    replies: dict[str, list[Reply]] = field(default_factory=dict)  # by key; a step's turns are in its journal
    usage: Usage = field(default_factory=Usage)
    saved: Usage = field(default_factory=Usage)  # by reusing an earlier run's replies
    turns: int = 0
    tool_calls: int = 0
    sources: dict[Source, None] = field(default_factory=dict)
    files: dict[str, None] = field(default_factory=dict)
    created: frozenset[str] = frozenset()
    pieces: list[str] = field(default_factory=list)  # the answer as shown so far
    stale_answer: bool = False  # what is shown is a stand-in, or what a spent budget left
    cancelled: bool = False
    halt: ev.Halt | None = None
    stalled: set[str | None] = field(default_factory=set)  # the keys of work that has halted
    waiting: bool = False  # nothing but the user's input has come since `run_waiting`
    done: ev.Done | None = None
    resumes: int = 0
    seq: int = 0  # of the last event that came from the log
    started: float = 0.0
    updated: float = 0.0
    elapsed: float = 0.0  # seconds at work, without those spent waiting or interrupted
    _commands: list[Command] = field(default_factory=list)

    def fold(self, events: Iterable[ev.Event]) -> "RunState":
        for event in events:
            self.apply(event)
        return self

    @property
    def rules(self) -> Rules:
        return self.options.rules

    @property
    def stopped_as(self) -> ev.RunStatus:
        """Its status when no process drives it."""
        return self.done.status if self.done else "waiting" if self.waiting else "interrupted"

    @property
    def resumable(self) -> bool:
        """Whether anything is left to do: a run that ended by its own verdict is over for good."""
        # A cancel that raced with a resume stands before it in the log, and still ends the run.
        if not self.done or self.done.status == "cancelled":
            return True
        return self.done.stand_in or self.cancelled or self.halt is not None

    @property
    def must_stop(self) -> bool:
        """Whether work under way is to be cut off. Under a spent budget, what is paid for may finish."""
        return (
            self.cancelled or self.done is not None or (self.halt is not None and self.halt.cause != "budget")
        )

    @property
    def answer(self) -> str:
        return "".join(self.pieces)

    @property
    def steps(self) -> list[StepState]:
        return [step for round_ in self.rounds for step in round_.graph.steps.values()]

    @property
    def output_step(self) -> StepState | None:
        """The step that a saved or edited plan names as its output, until the planner replaces that plan."""
        plan = self.rounds[-1].given if self.rounds else None
        return self.rounds[-1].graph.steps.get(plan.output) if plan and plan.output else None

    def step(self, round_: int, step_id: str) -> StepState:
        return self.rounds[round_ - 1].graph.steps[step_id]

    def request(self, round_: Round | None = None) -> str:
        """The goal with its follow-ups: those that a round took in, or all of them."""
        follow_ups = self.follow_ups[: round_.follow_ups] if round_ else self.follow_ups
        return with_follow_ups(self.goal, follow_ups)

    def brief(self, round_: Round | None, step: StepState | None = None) -> str:
        """The request with the user's remarks. A step's stay as they were, so its transcript only grows."""
        return "\n\n".join([self.request(round_), *self.remarks[: step.remarks if step else None]])

    def unread(self, step: StepState) -> list[str]:
        """The follow-ups that came after the step's last turn began."""
        return self.follow_ups[step.follow_ups :]

    def overtaken(self, gate: Gate) -> bool:
        """Whether a follow-up has come that withdraws it. A call in doubt stays in doubt."""
        if gate.step:
            return gate.request.kind != "in_doubt" and bool(self.unread(gate.step))
        return self.outdated(self.rounds[gate.request.round - 1])

    def kept(self, round_: Round) -> list[StepState]:
        """The finished work of the rounds before this one."""
        earlier = self.rounds[: round_.number - 1]
        return [step for before in earlier for step in before.steps if step.status == "completed"]

    def results(self, round_: Round) -> dict[str, StepState]:
        """A round's steps after the work that it keeps, each under a name of its own: models reuse ids."""
        steps = [*self.kept(round_), *round_.steps]
        latest = {step.id: step for step in steps}
        return {s.id if latest[s.id] is s else f"{s.id}-round-{s.round}": s for s in steps}

    def outdated(self, round_: Round) -> bool:
        return round_.follow_ups < len(self.follow_ups)

    def apply(self, event: ev.Event) -> list[Command]:
        self.seq = event.seq or self.seq
        self._keep_time(event)
        self._apply(event)
        self.mode.apply(self, event)
        commands, self._commands = self._commands, []
        return commands

    def _keep_time(self, event: ev.Event) -> None:
        if isinstance(event, ev.FollowUp) or (isinstance(event, ev.Approval) and event.status != "requested"):
            return  # the user may write to a run that no process drives
        idle = self.waiting or self.done or isinstance(event, ev.RunStarted | ev.RunResumed)
        if not idle:
            self.elapsed += max(event.time - self.updated, 0)
        self.updated = max(event.time, self.updated)
        if not isinstance(event, ev.Approval | ev.CancelRequested):
            self.waiting = isinstance(event, ev.RunWaiting)

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.Answer() if event.status == "reset":
                self.pieces, self.stale_answer = [], False
            case ev.Answer():  # by far the commonest event
                self.pieces.append(event.content)
            case ev.StepPlanned():
                self._add_step(event)
            case ev.StepProgress() | ev.ToolResult() | ev.StepNote() | ev.StepPaused() | ev.StepResumed():
                if (step := self.current(event.round, event.step_id, event.version)) and not step.finished:
                    self._apply_to_step(step, event)
            case ev.RunStarted(options=options):
                self.run_id, self.goal, self.mode = event.run_id, event.goal, self._mode(event.mode)
                self.conversation_id, self.started, self.options = event.conversation_id, event.time, options
                self.budget, self.approvals, self.models = options.budget, options.approvals, options.models
                self.effects = Effects(options.in_doubt)
            case ev.RunResumed():
                self._resume(event)
            case ev.Routing():
                self._route(event)
            case ev.Phase():
                self._enter(event)
            case ev.StepsWithdrawn():
                graph = self.rounds[event.round - 1].graph
                for step in [graph.steps[id_] for id_ in event.step_ids if id_ in graph.steps]:
                    graph.remove(step)
                    self.stop(step.work)
            case ev.ModelCall():
                self._note_call(event)
            case ev.Gaps():
                self.rounds[event.round - 1].gaps = event.gaps
            case ev.Verdict():
                self._judge(event)
            case ev.Document():
                self.documents[event.name], self.files[event.path] = event, None
            case ev.FollowUp():
                self.follow_ups.append(event.content)
                self.stop_all(*{work.kind for work in self.work if work.round} - {"step"})
            case ev.Approval(status="requested"):
                self.gates[event.approval_id] = self.open_gates[event.approval_id] = gate = Gate(event)
                if gate.on_call:
                    gate.step = self.rounds[event.round - 1].graph.steps.get(event.step_id or "")
                    self.asking.update([(gate.step, event.call_id)] if event.call_id else [])
                else:
                    self.rounds[event.round - 1].gates.append(gate)
            case ev.Approval() if self._is_first(event):
                self.open_gates.pop(event.approval_id, None)
                self._answer_gate(self.gates[event.approval_id], event)
            case ev.CancelRequested():
                self.cancelled = True
            case ev.Halt():
                self._halt(event)
            case ev.Done():
                self.done = event
            case ev.Approval() | ev.Notice() | ev.RunWaiting() | ev.TeamMessage():
                pass
            case _:
                assert_never(event)

    def _mode(self, name: str) -> Mode:
        if name not in self.modes:
            raise UsageError(f"The run is in {name} mode, which this planloom lacks. Use one that has it.")
        return self.modes[name]()

    def _resume(self, event: ev.RunResumed) -> None:
        self.stale_answer |= bool(self.halt and self.halt.cause != "error" and self.pieces)
        if self.rounds and (round_ := self.rounds[-1]).stand_in:
            round_.stand_in, self.stale_answer = None, True
            del round_.phases["answering"]
            self._forget_replies(Work("answer", round_.number).key)
        self.done, self.halt, self.cancelled, self.stalled = None, None, False, set()
        self.budget = event.budget or self.budget
        self.approvals = event.approvals or self.approvals
        self.models = event.models or self.models
        self.effects.decide_in_advance(event.in_doubt)
        self.resumes += 1
        for step in self.rounds[-1].graph.running if self.rounds else ():
            step.running_since = event.time

    def _route(self, event: ev.Routing) -> None:
        self.mode.apply(self, event)  # the last event that it hears
        self.mode, self.domain = self._mode(event.mode), event.domain_hint
        if self.rounds:
            self._release(self.rounds[-1])

    def _enter(self, event: ev.Phase) -> None:
        if event.round > len(self.rounds):
            self.stop_all("plan", "analyze", "answer")
            own = not self.rounds or self.rounds[-1].follow_ups == event.follow_ups
            given = None if self.rounds else self.options.plan
            self.rounds.append(Round(event.round, event.follow_ups, own, event.reasoning, given=given))
        round_ = self.rounds[event.round - 1]
        round_.phases[event.name] = event.status
        if self.outdated(round_):
            return
        match event.name, event.status:
            case "planning", "start":
                round_.revision += 1
                if not round_.given and "plan" in self.mode.work:
                    self.begin(Work("plan", round_.number, round_.revision))
            case "planning", "done":
                self.stop_all("plan")
                self._release(round_)
            case "analyzing", "start":
                self.begin(Work("analyze", round_.number))
                round_.eager_answer = self._drafts_answer(round_)
                if round_.eager_answer:
                    self.begin(Work("answer", round_.number))
            case "answering", "start":
                self.begin(Work("answer", round_.number))
            case "answering", "done":
                round_.flaw, round_.stand_in = event.reasoning, event.stand_in
                self.stop_all("answer")

    def _drafts_answer(self, round_: Round) -> bool:
        """Whether the answer is begun beside the verdict."""
        if self.rules.dag_eager_answer is not None:
            return self.rules.dag_eager_answer
        return self.turns >= EAGER_AFTER_TURNS and all(s.status == "completed" for s in round_.steps)

    def _release(self, round_: Round) -> None:
        if self.mode.released(self, round_):
            for step in round_.graph.unfinished:
                if step.pause and step.pause.waits_for == "plan":
                    round_.graph.enqueue(step)

    def _judge(self, event: ev.Verdict) -> None:
        round_ = self.rounds[event.round - 1]
        if not event.achieved or not (round_.verdict or round_.eager_answer):
            round_.explanation = event.reasoning
        round_.verdict = event
        if event.complete:
            self.stop(Work("analyze", event.round))
        if not event.achieved:
            self.stop(Work("answer", event.round))
            round_.phases.pop("answering", None)

    def _note_call(self, event: ev.ModelCall) -> None:
        self.usage += event.usage
        if event.reused and event.reply:
            self.saved += event.reply.usage
        if event.reply and event.purpose != "turn":
            self.replies.setdefault(event.key, []).append(event.reply)
        elif event.reply and (step := self.current(event.round, event.step_id, event.version)):
            step.journal.append(event)
            self.turns += 1

    def _is_first(self, answer: ev.Approval) -> bool:
        """Our own answer is applied before it is committed, so the user's may yet prove the first."""
        gate = self.gates.get(answer.approval_id)
        return gate is not None and (not gate.answer or gate.answer.seq == 0 < answer.seq)

    def _answer_gate(self, gate: Gate, answer: ev.Approval) -> None:
        gate.answer, request = answer, gate.request
        round_ = self.rounds[request.round - 1]
        if (remark := gate.remark) and remark not in self.remarks:
            self.remarks.append(remark)
        if gate.on_call:
            if request.kind == "in_doubt":
                self.effects.settle(signature(request.tool, request.arguments), answer.in_doubt)
            if (step := gate.step) and step.pause and step.pause.approval_id == request.approval_id:
                round_.graph.enqueue(step)
        elif not gate.granted and not gate.sent_back:
            self.cancelled = True
        elif request.kind == "plan" and gate.sent_back:
            round_.given = None
            round_.phases.pop("planning", None)
        elif request.kind == "plan" and answer.plan:
            round_.given, round_.phases["planning"] = answer.plan, "start"

    def _halt(self, event: ev.Halt) -> None:
        if not self.halt or self.halt.cause == "budget" != event.cause:
            self.halt = event
        self.stalled.add(event.work)
        if event.cause == "error" and event.work and not event.work.startswith("step/"):
            self._forget_replies(event.work)

    def _forget_replies(self, work: str) -> None:
        """The stage failed with them in hand, so a resumed run must ask afresh."""
        self.replies = {key: kept for key, kept in self.replies.items() if not key.startswith(work)}

    def _add_step(self, event: ev.StepPlanned) -> None:
        round_ = self.rounds[event.round - 1]
        graph, old = round_.graph, round_.graph.steps.get(event.step_id)
        if (old and old.spec.version >= event.version) or (event.parent and event.parent not in graph.steps):
            return  # two workers added the same task, or a withdrawn step wrote late
        needs = list(map(self.step, event.dependency_rounds, event.dependencies))
        step = StepState(event, needs, parent=graph.steps[event.parent] if event.parent else None)
        round_.versions[step.id], step.follow_ups = event.version + 1, round_.follow_ups
        if old:
            if old.pause and event.repetition:
                old.status, old.result = "completed", old.pause.result
            elif not event.repetition:
                old.status, old.error = "failed", old.pause.error if old.pause else None
            graph.replace(old, step)
        else:
            graph.add(step)
        for blocked in (graph.steps[id_] for id_ in event.blocks):
            if blocked.status == "pending":
                graph.block(blocked, step)

    def _apply_to_step(self, step: StepState, event: StepUpdate) -> None:
        graph = self.rounds[step.round - 1].graph
        match event:
            case ev.StepProgress(event="started") | ev.StepResumed():
                if isinstance(event, ev.StepProgress):
                    step.role, step.model, step.agent = event.role, event.model, event.agent
                    step.started, step.remarks = event.time, len(self.remarks)
                step.running_since = event.time
                graph.start(step)
                self.begin(step.work)
            case ev.StepProgress(event="completed"):
                step.result, step.error, step.doubts = event.result, event.error, event.doubts
                step.ended, step.reason, step.data = event.time, event.reason, event.data
                step.reused = event.reused
                graph.finish(step, event.status or "failed")
                self.stop(step.work)
            case ev.StepProgress():
                step.journal.append(event)
                self.tool_calls += not event.reused
                if event.side_effect:
                    self.effects.begin(step, event)
            case ev.ToolResult():
                step.journal.append(event)
                self.effects.end(step, event)
                self.sources.update(dict.fromkeys(event.sources))
                self.files.update(dict.fromkeys(event.files))
                for change in event.changes:
                    if not change.after:
                        self.files.pop(change.path, None)
                if event.created:
                    self.created |= set(event.created)
            case ev.StepNote():
                step.journal.append(event)
                if event.kind == "follow_up":
                    step.follow_ups = event.count
            case ev.StepPaused():
                self._pause(step, event)
            case _:
                assert_never(event)

    def _pause(self, step: StepState, event: ev.StepPaused) -> None:
        round_ = self.rounds[step.round - 1]
        step.pause = event
        step.worked += max(event.time - step.running_since, 0)
        round_.graph.pause(step)
        self.stop(step.work)
        if (gate := self.gates.get(event.approval_id or "")) and gate.request.kind == "question":
            self.effects.suspend(step, gate.request.call_id)
        # What it waits for may have come in the meantime.
        if (
            (event.waits_for == "approval" and event.approval_id not in self.open_gates)
            or (event.waits_for == "plan" and self.mode.released(self, round_))
            or (event.waits_for == "children" and not step.waiting_on)
        ):
            round_.graph.enqueue(step)

    def current(self, round_: int, step_id: str | None, version: int) -> StepState | None:
        """None if the step has since been withdrawn or replaced."""
        step = self.rounds[round_ - 1].graph.steps.get(step_id) if step_id else None
        return step if step and step.spec.version == version else None

    def begin(self, work: Work) -> None:
        if work not in self.work:
            self.work[work] = None
            self._commands.append(Begin(work))

    def stop(self, work: Work) -> None:
        if work in self.work:
            del self.work[work]
            self._commands.append(Stop(work))

    def stop_all(self, *kinds: str) -> None:
        for work in [work for work in self.work if work.kind in kinds]:
            self.stop(work)
