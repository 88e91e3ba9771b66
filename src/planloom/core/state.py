"""A run's state, which is built by applying its events in order, and the base class of its mode.

The two are defined together because each calls the other. The modes themselves are in `planloom.modes`.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, assert_never

from planloom.core import events as ev
from planloom.core.effects import Effects, signature
from planloom.core.messages import Reply
from planloom.core.options import Budget, Options, Rules
from planloom.core.reducers import AnswerText, ApprovalState, Lifecycle, Outputs, RunApprovals, RunUsage
from planloom.core.rounds import PhaseState, Round
from planloom.core.steps import StepState
from planloom.core.table_history import updated
from planloom.core.values import TODAY, fill
from planloom.core.work import Command, OpenWork, Work
from planloom.errors import UsageError

StepUpdate = ev.StepProgress | ev.ToolResult | ev.StepNote | ev.StepPaused | ev.StepResumed


class Mode:
    """One way from a goal to an answer. Each run has an instance, which may keep state of its own.

    The methods do no I/O. Follow-ups, approvals, budgets and resuming work alike in every mode.
    """

    name: ClassVar[str] = ""
    first_phase: ClassVar[ev.PhaseName] = "planning"
    # For each kind of `Work` that it asks for, the `async def (session, work)` that does it
    work: ClassVar[Mapping[str, Callable[..., Awaitable[None]]]] = {}
    steps_add_steps: ClassVar[bool] = False  # running steps may change the round's graph at the same time
    plans_dependencies: ClassVar[bool] = False  # a planner chooses them, so they show what a step builds on

    def apply(self, state: "RunState", event: ev.Event) -> None:
        """Gets each event after the core has. It may call `state.work.begin` and `state.work.stop`."""

    def decide(self, state: "RunState") -> list[ev.Event]:
        """The events that take the last round further; none while it waits for work or the user."""
        raise NotImplementedError

    def ready(self, state: "RunState") -> bool:
        """Whether the first round may begin."""
        return True

    def updates(self, state: "RunState") -> list[ev.Event]:
        """Events that bring its documents up to date, even in a run that is being stopped."""
        return []

    def awaits_approval(self, state: "RunState", round_: Round) -> bool:
        """Whether nothing of the round's plan may run before the user has seen it."""
        return False

    def released(self, state: "RunState", round_: Round) -> bool:
        """Whether the plan is whole, valid and wanted, so that tools with side effects may run."""
        return round_.planned and not self.awaits_approval(state, round_)

    def assign(self, state: "RunState", step: StepState) -> str | None:
        """The name of the agent that takes a step, where agents have names."""
        return None

    def failure(self, step: StepState, error: str, findings: str | None) -> ev.Event:
        """What is recorded when a step's work fails."""
        return step.ending("failed", error=error, result=findings)

    def read_edit(self, state: "RunState", review: ApprovalState, text: str, *, granted: bool) -> str:
        """The user's edit of a document, as it is to be kept. Raises `InvalidPlan`."""
        return text

    def prose(self, state: "RunState") -> dict[str, str]:
        """What its documents say besides the steps, by name, for a plan that is exported."""
        return state.options.plan.documents if state.options.plan else {}

    def heading(self, step: StepState) -> str | None:
        """What a step's result is listed under, if its id says too little."""
        return None

    def unfinished(self, state: "RunState") -> str | None:
        """What to show of a run that a limit has stopped, in place of its completed steps' results."""
        return None

    def postscript(self, state: "RunState") -> list[str]:
        """Paragraphs that end the answer, whatever the model wrote."""
        return []


@dataclass(eq=False)
class RunState:
    modes: Mapping[str, Callable[[], Mode]]
    run_id: str = ""
    goal: str = ""
    mode: Mode = field(default_factory=Mode)  # a `routing` event replaces it
    domain: ev.Domain | None = None
    conversation_id: str | None = None
    options: Options = field(default_factory=Options)
    budget: Budget = field(default_factory=Budget)  # a resume may replace this, and `models`
    models: dict[str, str] = field(default_factory=dict)
    follow_ups: list[str] = field(default_factory=list)
    replies: dict[str, list[Reply]] = field(default_factory=dict)  # by key; a step's turns are in its journal
    # The reducers
    rounds: list[Round] = field(default_factory=list)
    work: OpenWork = field(default_factory=OpenWork)
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    approvals: RunApprovals = field(default_factory=RunApprovals)
    effects: Effects = field(default_factory=Effects)
    usage: RunUsage = field(default_factory=RunUsage)
    outputs: Outputs = field(default_factory=Outputs)
    answer: AnswerText = field(default_factory=AnswerText)

    def apply(self, event: ev.Event) -> list[Command]:
        """Updates the state, and says which work begins or stops."""
        self.lifecycle.tick(event)
        _reduce(self, event)
        self.mode.apply(self, event)
        return self.work.take_commands()

    @property
    def done(self) -> ev.Done | None:
        return self.lifecycle.done

    @property
    def rules(self) -> Rules:
        return self.options.rules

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

    def current(self, round_: int, step_id: str | None, version: int) -> StepState | None:
        """None if the step has since been withdrawn or replaced."""
        step = self.rounds[round_ - 1].graph.steps.get(step_id) if step_id else None
        return step if step and step.spec.version == version else None

    def kept(self, round_: Round) -> list[StepState]:
        """The completed steps of the rounds before this one."""
        earlier = self.rounds[: round_.number - 1]
        return [step for before in earlier for step in before.steps if step.status == "completed"]

    def results(self, round_: Round) -> dict[str, StepState]:
        """The kept steps and then the round's own, each under a unique name, since models reuse ids."""
        steps = [*self.kept(round_), *round_.steps]
        latest = {step.id: step for step in steps}
        return {s.id if latest[s.id] is s else f"{s.id}-round-{s.round}": s for s in steps}

    def request(self, round_: Round | None = None) -> str:
        """The goal with its follow-ups: those that a round took in, or all of them."""
        follow_ups = self.follow_ups[: round_.follow_ups] if round_ else self.follow_ups
        return with_follow_ups(self.goal, follow_ups)

    def brief(self, round_: Round | None, step: StepState | None = None) -> str:
        """The request with the user's remarks. A step's stay as they were, so its transcript only grows."""
        shown = self.approvals.remarks_at_start.get(step, 0) if step else None
        return "\n\n".join([self.dated(self.request(round_)), *self.approvals.remarks[:shown]])

    def dated(self, text: str) -> str:
        """Fills in `${today}` for a prompt. The log keeps the reference, so a plan can run on another day."""
        return fill(text, {TODAY: self.options.parameters.get(TODAY, self.lifecycle.today)})

    def unread(self, step: StepState) -> list[str]:
        """The follow-ups that came after the step's last turn began."""
        return self.follow_ups[step.follow_ups :]

    def outdated(self, round_: Round) -> bool:
        """Whether a follow-up has come since the round began."""
        return round_.follow_ups < len(self.follow_ups)


def with_follow_ups(goal: str, follow_ups: Iterable[str]) -> str:
    return "\n\n".join([goal, *(f"[User follow-up]: {text}" for text in follow_ups)])


def _reduce(state: RunState, event: ev.Event) -> None:
    """Passes an event to the reducers that it concerns. Tags are far cheaper to match than classes."""
    match event.type:
        case "answer":
            state.answer.apply(event)
        case "step_progress" | "tool_result" | "step_note" | "step_paused" | "step_resumed":
            if (step := state.current(event.round, event.step_id, event.version)) and not step.finished:
                _update_step(state, step, event)
        case "table_started" | "table_rows":
            if (step := state.current(event.round, event.step_id, event.version)) and not step.finished:
                step.table = updated(step.table, step.spec, event)
        case "model_call":
            _add_model_call(state, event)
        case "step_planned":
            if (round_ := state.rounds[event.round - 1]).accepts(event):
                round_.add_step(event, list(map(state.step, event.dependency_rounds, event.dependencies)))
        case "phase":
            _change_phase(state, event)
        case "verdict":
            state.rounds[event.round - 1].apply_verdict(event, state.work)
        case "gaps":
            state.rounds[event.round - 1].gaps = event.gaps
        case "run_started":
            _start(state, event)
        case "run_resumed":
            _resume(state, event)
        case "routing":
            state.mode.apply(state, event)  # the last event that this mode gets
            state.mode, state.domain = _new_mode(state, event.mode), event.domain_hint
            if state.rounds:
                _release(state, state.rounds[-1])
        case "steps_withdrawn":
            state.rounds[event.round - 1].withdraw(event, state.work)
        case "saving":
            state.outputs.add_saving(event)
        case "document":
            state.outputs.add_document(event)
        case "follow_up":
            state.follow_ups.append(event.content)
            state.work.stop_all(*{work.kind for work in state.work if work.round} - {"step"})
        case "approval":
            _update_approval(state, event)
        case "cancel_requested":
            state.lifecycle.cancelled = True
        case "halt":
            state.lifecycle.add_halt(event)
            if event.cause == "error" and event.work and not event.work.startswith("step/"):
                _forget_replies(state, event.work)
        case "done":
            state.lifecycle.done = event
        case "notice" | "run_waiting" | "team_message":
            pass
        case _:
            assert_never(event)


def _new_mode(state: RunState, name: str) -> Mode:
    if name not in state.modes:
        raise UsageError(f"The run is in {name} mode, which this planloom lacks. Use one that has it.")
    return state.modes[name]()


def _start(state: RunState, event: ev.RunStarted) -> None:
    state.run_id, state.goal, state.mode = event.run_id, event.goal, _new_mode(state, event.mode)
    state.conversation_id, state.lifecycle.started = event.conversation_id, event.time
    state.options = options = event.options
    state.budget, state.models, state.approvals.policy = options.budget, options.models, options.approvals
    state.effects, state.approvals.inherited = Effects(options.in_doubt), options.grants


def _resume(state: RunState, event: ev.RunResumed) -> None:
    halt = state.lifecycle.halt
    state.answer.stale |= bool(halt and halt.cause != "error" and state.answer.pieces)
    if state.rounds and (round_ := state.rounds[-1]).stand_in:
        round_.stand_in, round_.answering, state.answer.stale = None, PhaseState.PENDING, True
        _forget_replies(state, Work("answer", round_.number).key)
    state.lifecycle.resume()
    state.budget = event.budget or state.budget
    state.approvals.policy = event.approvals or state.approvals.policy
    state.models = event.models or state.models
    state.effects.decide_in_advance(event.in_doubt)
    for step in state.rounds[-1].graph.running if state.rounds else ():
        step.timer.running_since = event.time
    for step in state.rounds[-1].lost if state.rounds else ():
        step.timer.worked = 0
        state.rounds[-1].graph.enqueue(step)


def _change_phase(state: RunState, event: ev.Phase) -> None:
    rounds, work = state.rounds, state.work
    if event.round > len(rounds):
        work.stop_all("plan", "analyze", "answer")
        own = not rounds or rounds[-1].follow_ups == event.follow_ups
        given = None if rounds else state.options.plan
        rounds.append(Round(event.round, event.follow_ups, own, event.reasoning, given))
    round_ = rounds[event.round - 1]
    setattr(round_, event.name, PhaseState(event.status))
    if state.outdated(round_):
        return
    match event.name, event.status:
        case "planning", "start":
            round_.revision += 1
            if not round_.given and "plan" in state.mode.work:
                work.begin(Work("plan", round_.number, round_.revision))
        case "planning", "done":
            work.stop_all("plan")
            _release(state, round_)
        case "analyzing", "start":
            work.begin(Work("analyze", round_.number))
            round_.eager_answer = event.eager_answer
            if round_.eager_answer:
                work.begin(Work("answer", round_.number))
        case "answering", "start":
            work.begin(Work("answer", round_.number))
        case "answering", "done":
            round_.flaw, round_.stand_in = event.reasoning, event.stand_in
            work.stop_all("answer")


def _release(state: RunState, round_: Round) -> None:
    """Queues the steps that were waiting for the whole plan."""
    if state.mode.released(state, round_):
        for step in round_.graph.unfinished:
            if step.pause and step.pause.waits_for == "plan":
                round_.graph.enqueue(step)


def _add_model_call(state: RunState, event: ev.ModelCall) -> None:
    state.usage.apply(event)
    if event.reply and event.purpose != "turn":
        state.replies.setdefault(event.key, []).append(event.reply)
    elif event.reply and (step := state.current(event.round, event.step_id, event.version)):
        step.journal.append(event)
        state.usage.turns += 1


def _forget_replies(state: RunState, work: str) -> None:
    """The stage failed with these replies in hand, so a resumed run must ask the model again."""
    state.replies = {key: kept for key, kept in state.replies.items() if not key.startswith(work)}


def _update_approval(state: RunState, event: ev.Approval) -> None:
    if event.status == "requested":
        round_ = state.rounds[event.round - 1]
        asked = state.approvals.ask(event, round_.graph.steps.get(event.step_id or ""))
        if not asked.on_call:
            round_.reviews.append(asked)
    elif approval := state.approvals.answer(event):
        request, round_ = approval.request, state.rounds[approval.request.round - 1]
        if approval.on_call:
            if request.kind == "in_doubt":
                state.effects.settle(signature(request.tool, request.arguments), event.in_doubt)
            if request.kind == "estimate" and not (approval.granted or approval.sent_back):
                state.lifecycle.cancelled = True
            if (step := approval.step) and step.pause and step.pause.approval_id == request.approval_id:
                round_.graph.enqueue(step)
        elif not approval.granted and not approval.sent_back:
            state.lifecycle.cancelled = True
        elif request.kind == "plan":
            round_.apply_review(approval)


def _update_step(state: RunState, step: StepState, event: StepUpdate) -> None:
    graph = state.rounds[step.round - 1].graph
    if event.type == "step_paused":
        _pause_step(state, step, event)
    elif event.type == "step_resumed" or (event.type == "step_progress" and event.event == "started"):
        if event.type == "step_progress":
            step.start, step.agent, step.timer.started = event, event.agent, event.time
            state.approvals.remarks_at_start[step] = len(state.approvals.remarks)
        step.timer.running_since = event.time
        graph.start(step)
        state.work.begin(step.work)
    elif event.type == "step_progress" and event.event == "completed":
        step.result, step.error, step.warnings = event.result, event.error, event.doubts
        step.timer.ended, step.reason, step.data = event.time, event.reason, event.data
        step.reused = event.reused
        graph.finish(step, event.status or "failed")
        state.work.stop(step.work)
    else:
        step.journal.append(event)
        if event.type == "step_progress":
            state.usage.tool_calls += not event.reused
            if event.side_effect:
                state.effects.begin(step, event)
        elif event.type == "tool_result":
            state.effects.end(step, event)
            state.outputs.add_result(step, event)
        elif event.kind == "follow_up":
            step.follow_ups = event.count


def _pause_step(state: RunState, step: StepState, event: ev.StepPaused) -> None:
    round_ = state.rounds[step.round - 1]
    step.pause = event
    step.timer.worked += max(event.time - step.timer.running_since, 0)
    round_.graph.pause(step)
    state.work.stop(step.work)
    approval = state.approvals.all.get(event.approval_id or "")
    if approval and approval.request.kind == "question":
        state.effects.suspend(step, approval.request.call_id, approval.request.approval_id)
    # What it waits for may have come in the meantime.
    if (
        (event.waits_for == "approval" and event.approval_id not in state.approvals.open)
        or (event.waits_for == "plan" and state.mode.released(state, round_))
        or (event.waits_for == "children" and not step.node.waiting_on)
    ):
        round_.graph.enqueue(step)
