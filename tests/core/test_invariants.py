"""Random graphs, failures, completion orders and interruptions."""

from hypothesis import given
from hypothesis import strategies as st

from planloom.core import events as ev
from planloom.core.decide import decide
from planloom.modes import MODES, state_from
from planloom.modes.documents import name_of
from planloom.modes.team import rules as team
from tests.core.world import World


@st.composite
def graphs(draw, most=10):
    """Acyclic, and listed in any order."""
    ids = [f"s{n}" for n in range(draw(st.integers(1, most)))]
    needs = {
        id_: draw(st.sets(st.sampled_from(ids[:n]), max_size=3)) if n else set() for n, id_ in enumerate(ids)
    }
    return {id_: sorted(needs[id_]) for id_ in draw(st.permutations(ids))}


def ancestors(graph, id_):
    return {each for need in graph[id_] for each in (need, *ancestors(graph, need))}


@given(graphs(), st.integers(1, 5), st.data())
def test_every_step_runs_once_unless_something_above_it_failed(graph, slots, data):
    failing = data.draw(st.sets(st.sampled_from(sorted(graph)), max_size=3))
    world = World(max_concurrency=slots)
    world.plan(graph)
    while world.running:
        world.check_nothing_idles()
        id_ = data.draw(st.sampled_from(world.running))
        world.finish(id_, "failed" if id_ in failing else "completed")

    assert world.kinds == ["analyze"]
    for step in world.round.steps:
        blocked = ancestors(graph, step.id) & failing
        assert world.begun[step.work] == (0 if blocked else 1)
        assert step.status == ("failed" if blocked or step.id in failing else "completed")
        if blocked:
            assert any(f"'{need}'" in step.error for need in graph[step.id])


@given(graphs(), st.integers(1, 3), st.data())
def test_a_short_slot_goes_to_the_longest_chain_and_then_the_lowest_id(graph, slots, data):
    def chain(id_):
        return 1 + max((chain(other) for other in graph if id_ in graph[other]), default=0)

    world = World(max_concurrency=slots)
    world.plan(graph)
    while world.running:
        world.finish(data.draw(st.sampled_from(world.running)))

    state = state_from()
    for event in world.log:
        if isinstance(event, ev.StepProgress) and event.event == "started":
            steps = state.rounds[0].steps
            ready = [s.id for s in steps if s.status == "pending" and all(n.finished for n in s.needs)]
            if len(ready) > slots - len(state.rounds[0].graph.running):
                assert event.step_id == min(ready, key=lambda id_: (-chain(id_), int(id_[1:])))
        state.apply(event)


def play(world, data):
    """Ends any open piece of work in any way, and lets the user interfere a few times."""
    interruptions = data.draw(st.integers(0, 3))
    while not world.state.done:
        if interruptions and data.draw(st.integers(0, 5)) == 0:
            interruptions -= 1
            world.record(ev.FollowUp(content=f"Change {interruptions}."))
            continue
        if world.waiting:
            gate = world.state.approvals.open[world.waiting.approval_ids[0]]
            sent_back = len(world.state.approvals.all) < 3 and data.draw(st.booleans())
            world.record(gate.answered(False, comment="Again.") if sent_back else gate.answered(True))
            continue
        assert world.tasks, "the run hangs"
        work = data.draw(st.sampled_from([w for w in world.tasks if may_end(world, w)]))
        if work.kind == "route":
            world.record(ev.Routing(mode=data.draw(st.sampled_from(["dag", "react"]))))
        elif work.kind == "plan":
            world.plan(data.draw(graphs(most=4)))
        elif work.kind == "step":
            end_step(world, world.state.step(work.round, work.step_id), data)
        elif work.kind == "reassign":
            step = world.state.step(work.round, work.step_id)
            again = data.draw(st.booleans())
            world.record(team.second_try(world.state, step, "") if again else step.ending("failed"))
        elif work.kind == "analyze":
            early = world.round.verdict
            achieved = bool(early) or data.draw(st.booleans())
            complete = bool(early) or not achieved or data.draw(st.booleans())
            world.judge(achieved, data.draw(st.floats(0, 1)), complete=complete)
        else:
            world.answer()


DRAFTS = {
    "plan": "- [ ] One\n- [ ] Two",
    "requirements": "- AC-1: It works.",
    "design": "Keep it simple.",
    "tasks": "- [ ] One (AC-1)\n- [ ] Two",
}


def end_step(world, step, data):
    if step.spec.kind == "draft":  # every other draft may be unusable, since three in a row fail the run
        unusable = "cannot be used" not in step.task and data.draw(st.integers(0, 3)) == 0
        return world.record(step.ending("completed", result="" if unusable else DRAFTS[name_of(step.id)]))
    if step.agent and len(world.round.steps) < 6 and data.draw(st.booleans()):
        pending = [other.id for other in world.round.steps if other.status == "pending"]
        added = {"id": f"added{len(world.round.steps)}", "task": "More.", "blocks": pending[:1]}
        world.record(team.new_task(world.round, added))
    if data.draw(st.integers(0, 2)):
        return world.finish(step.id)
    return world.record(world.state.mode.failure(step, "It broke.", None))


def may_end(world, work):
    return work.kind != "answer" or world.round.answering.started


worlds = st.builds(
    World,
    mode=st.sampled_from(list(MODES)),
    approve=st.booleans(),
    max_concurrency=st.integers(1, 3),
    dag_eager_answer=st.booleans(),
)


@given(worlds, st.data())
def test_every_run_ends_with_an_answer_and_loses_no_follow_up(world, data):
    play(world, data)
    done = world.state.done
    assert done.status in ("achieved", "not_achieved")
    assert done.answer == world.state.answer.text != ""
    assert world.round.follow_ups == len(world.state.follow_ups)
    assert not world.tasks
    assert not world.state.approvals.open


@given(worlds, st.data())
def test_a_log_cut_anywhere_leaves_something_to_do(world, data):
    play(world, data)
    state = state_from()
    for event in world.log[:-1]:
        state.apply(event)
        assert state.work or decide(state)
