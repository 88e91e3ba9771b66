"""Reading and validating what a planner wrote."""

import graphlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.core.plan import read_plan
from planloom.core.revision import resolve
from planloom.errors import InvalidPlan
from tests.core.world import plan_of

KEYS = st.sampled_from(
    ["steps", "id", "task", "dependencies", "tool_hint", "tool_arguments", "for_each", "x"]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)
IDS = st.sampled_from("abcdef")


@given(ANY_JSON | st.fixed_dictionaries({"id": ANY_JSON, "task": st.just("t"), "dependencies": ANY_JSON}))
def test_anything_is_a_plan_or_a_named_fault(document):
    with suppress(InvalidPlan):
        planned, _ = resolve(read_plan(document).steps)
        assert planned
        assert all(step.step_id and step.task for step in planned)


@given(st.dictionaries(IDS, st.lists(IDS, max_size=3, unique=True), min_size=1))
def test_a_plan_is_invalid_exactly_if_it_has_a_cycle(graph):
    known = {id_: [need for need in needs if need in graph] for id_, needs in graph.items()}
    try:
        graphlib.TopologicalSorter(known).prepare()
    except graphlib.CycleError:
        with pytest.raises(InvalidPlan, match="cycle"):
            resolve(plan_of(graph).steps)
        return
    planned, warnings = resolve(plan_of(graph).steps)
    assert {step.step_id: list(step.dependencies) for step in planned} == known
    order = [step.step_id for step in planned]
    assert all(order.index(need) < order.index(id_) for id_ in known for need in known[id_])
    assert len(warnings) == sum(len(graph[id_]) - len(known[id_]) for id_ in graph)


@pytest.mark.parametrize(
    "second",
    [
        {"id": "2", "task": "B", "dependencies": ["1"]},
        {"id": 2, "task": "B", "depends_on": [1]},
        {"step_id": "2", "description": "B", "dependsOn": "1"},
        {"task": " B ", "deps": 1, "tool_hint": "null", "model_hint": ""},
    ],
)
def test_other_spellings_are_read_as_meant(second):
    assert read_plan({"steps": [{"id": 1, "task": "A"}, second]}).steps[1].model_dump(
        exclude_defaults=True
    ) == {
        "id": "2",
        "task": "B",
        "dependencies": ("1",),
    }


def test_a_lone_step_is_a_plan_of_one():
    assert [step.id for step in read_plan({"id": "only", "task": "A"}).steps] == ["only"]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([], "no steps"),
        ([{"id": "a", "task": "A"}, {"id": "a", "task": "B"}], "Two steps have the id 'a'"),
        ([{"id": "a", "task": "A", "dependencies": ["a"]}], "'a' needs 'a'"),
        ([{"id": "a"}], "Step 'a' has no valid `task`"),
    ],
)
def test_an_invalid_plan_gives_its_reason(steps, reason):
    with pytest.raises(InvalidPlan, match=reason):
        resolve(read_plan({"steps": steps}).steps)
