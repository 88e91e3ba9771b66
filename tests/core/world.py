"""Plays the runtime's part against the core: no clock, no model, and the invariants after every event."""

from collections import Counter

from planloom.core import events as ev
from planloom.core.decide import decide
from planloom.core.options import Options, Rules
from planloom.core.plan import Plan, Step
from planloom.core.revision import adopt, resolve_round
from planloom.core.work import Begin
from planloom.modes import state_from

REVIEWED = ("plan", "spec", "team")


def plan_of(graph):
    return Plan(
        steps=tuple(
            Step(id=id_, task=f"Do {id_}.", dependencies=tuple(needs)) for id_, needs in graph.items()
        )
    )


class World:
    def __init__(self, mode="dag", approve=False, **rules):
        self.state, self.log, self.tasks, self.begun = state_from(), [], {}, Counter()
        self.waiting = None
        options = Options(rules=Rules(**rules), approve=approve)
        self.record(ev.RunStarted(run_id="r", goal="The goal.", mode=mode, options=options))

    def record(self, *events):
        """Applies the events, and then whatever the core decides."""
        self._apply(events)
        self.waiting = None
        while not self.state.done and (decided := decide(self.state)):
            if isinstance(decided[0], ev.RunWaiting):
                self.waiting = decided[0]
                return
            self._apply(decided)

    def _apply(self, events):
        for event in events:
            self.log.append(event)
            for command in self.state.apply(event):
                if isinstance(command, Begin):
                    assert command.work not in self.tasks
                    self.tasks[command.work] = None
                    self.begun[command.work] += 1
                else:
                    del self.tasks[command.work]
            self.check_invariants()

    @property
    def round(self):
        return self.state.rounds[-1]

    @property
    def running(self):
        return [work.step_id for work in self.tasks if work.kind == "step"]

    @property
    def kinds(self):
        return [work.kind for work in self.tasks]

    def plan(self, graph):
        self.record(*adopt(self.round, *resolve_round(self.state, self.round, plan_of(graph))))

    def finish(self, step_id, status="completed"):
        step = self.round.graph.steps[step_id]
        self.record(step.ending(status, result=f"{step_id} of round {step.round}"))

    def judge(self, achieved, confidence=0.5, **fields):
        self.record(ev.Verdict(round=self.round.number, achieved=achieved, confidence=confidence, **fields))

    def answer(self, text="The answer."):
        self.record(ev.Answer(status="delta", content=text), self.round.phase("answering", "done"))

    def check_invariants(self):
        state = self.state
        assert list(self.tasks) == list(state.work)
        running = [step for step in state.steps if step.status == "running"]
        assert len(running) <= state.rules.max_concurrency
        assert {step.work for step in running} == {work for work in self.tasks if work.kind == "step"}
        for step in state.steps:
            if step.timer.started is not None:
                assert all(need.status == "completed" for need in step.needs)
            assert self.begun[step.work] <= 1
            if step.spec.kind == "task" and step.status == "running" and state.mode.name in REVIEWED:
                assert any(gate.granted for gate in state.approvals.all.values())
        agents = [step.agent for step in running if step.agent]
        assert len(agents) == len(set(agents))
        for round_ in state.rounds[:-1]:
            assert all(step.finished for step in round_.steps)
        assert sum(round_.own for round_ in state.rounds) <= state.rules.dag_max_replan_rounds

    def check_nothing_idles(self):
        """With a slot free, no step that could run is left waiting."""
        graph = self.round.graph
        if len(graph.running) < self.state.rules.max_concurrency and not self.state.mode.awaits_approval(
            self.state, self.round
        ):
            pending = (step for step in graph.steps.values() if step.status == "pending")
            assert not [step for step in pending if all(need.status == "completed" for need in step.needs)]
