"""What follows a round, and what later rounds keep."""

import pytest

from planloom.core import events as ev
from tests.core.world import World


def after_a_round(**rules):
    world = World(**rules)
    world.plan({"a": []})
    world.finish("a")
    return world


def test_a_step_does_not_wait_for_an_unrelated_one():
    world = World()
    world.plan({"quick": [], "slow": [], "next": ["quick"]})
    world.finish("quick")
    assert world.running == ["slow", "next"]


def test_a_join_of_unequal_branches_runs_once():
    world = World()
    world.plan({"a": [], "b1": [], "b2": ["b1"], "join": ["a", "b2"]})
    world.finish("a")
    world.finish("b1")
    assert world.running == ["b2"]
    world.finish("b2")
    assert world.running == ["join"]


@pytest.mark.parametrize(
    ("verdict", "follows"),
    [
        ({"achieved": True, "confidence": 0.1}, ["answer"]),
        ({"achieved": False, "confidence": 0.79}, ["plan"]),
        ({"achieved": False, "confidence": 0.8}, ["answer"]),
        ({"achieved": False, "confidence": 1.0, "retry_could_help": True}, ["plan"]),
    ],
)
def test_the_verdict_decides(verdict, follows):
    world = after_a_round()
    world.judge(**verdict)
    assert world.kinds == follows
    assert world.state.rounds[0].missed != verdict["achieved"]


def test_three_rounds_are_the_most_and_a_follow_up_spends_none():
    world = after_a_round()
    world.record(ev.FollowUp(content="More."))
    for _ in range(3):
        assert world.kinds == ["plan"]
        world.plan({"a": []})
        world.finish("a")
        world.judge(False, 0.1)
    world.answer()
    assert (world.state.done.status, len(world.state.rounds)) == ("not_achieved", 4)


def test_a_follow_up_outranks_achieved_and_withdraws_what_was_shown():
    world = after_a_round()
    world.judge(True)
    world.record(ev.Answer(status="delta", content="Old"), ev.FollowUp(content="In French."))
    assert (world.kinds, world.state.answer.text) == (["plan"], "")


def test_the_answer_begins_at_achieved_before_the_verdict_is_whole():
    world = after_a_round()
    world.judge(True, complete=False)
    assert world.kinds == ["analyze", "answer"]


def test_a_spent_budget_gives_the_completed_results_under_their_ids():
    world = World()
    world.plan({"a": [], "b": [], "c": []})
    for id_, status in {"a": "completed", "b": "failed", "c": "completed"}.items():
        world.finish(id_, status)
    world.record(ev.Halt(cause="time", error="Out of time."))
    assert world.state.done.answer == "### a\n\na of round 1\n\n---\n\n### c\n\nc of round 1"


def test_a_spent_budget_with_no_result_says_so():
    world = World()
    world.plan({"a": []})
    world.finish("a", "failed")
    world.record(ev.Halt(cause="time", error="Out of time."))
    assert world.state.done.answer == "(goal not achieved)"


@pytest.mark.parametrize(
    ("second_plan", "round_of_a"),
    [({"x": ["a"]}, 1), ({"a": [], "x": ["a"]}, 2), ({"x": ["a"], "a": []}, 1)],
    ids=["kept", "listed above", "an earlier round before one further down"],
)
def test_what_a_dependency_means_when_ids_are_reused(second_plan, round_of_a):
    world = after_a_round()
    world.judge(False)
    world.plan(second_plan)
    assert [need.round for need in world.state.step(2, "x").needs] == [round_of_a]
    assert world.state.step(1, "a").result == "a of round 1"
    assert world.begun[world.state.step(1, "a").work] == 1


def test_a_dependency_means_the_latest_earlier_step_and_only_listed_steps_run():
    world = World()
    for graph in ({"a": [], "lost": []}, {"a": []}):
        world.plan(graph)
        for id_ in graph:
            world.finish(id_, "failed" if id_ == "lost" else "completed")
        world.judge(False)
    world.plan({"x": ["a"]})
    assert ([need.result for need in world.state.step(3, "x").needs], world.running) == (
        ["a of round 2"],
        ["x"],
    )


@pytest.mark.parametrize(
    ("rules", "verdict", "follows"),
    [
        ({"dag_max_replan_rounds": 1}, {"achieved": True}, ["answer"]),
        ({"dag_max_replan_rounds": 1}, {"achieved": False, "retry_could_help": True}, ["answer"]),
        ({"dag_replan_stop_confidence": 0.5}, {"achieved": False, "confidence": 0.5}, ["answer"]),
        ({"dag_replan_stop_confidence": 1}, {"achieved": False, "confidence": 0.9}, ["plan"]),
    ],
)
def test_the_rules_follow_their_settings_in_order(rules, verdict, follows):
    world = after_a_round(**rules)
    world.judge(**verdict)
    assert world.kinds == follows
