import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planloom import Plan, Step
from planloom.api.plan_file import dump_plan, load_plan, parse_plan
from planloom.errors import InvalidPlan

AWKWARD = [
    "no",
    "1.10",
    "007",
    "12:30",
    "2026-01-02",
    "a: b",
    "# x",
    "1e3",
    "true",
    "~",
    "-0",
    "見積",
    "'",
    "[a]",
    "a\x85b",
    " two\nlines ",
]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(
    str.strip
)
VALUES = st.recursive(
    TEXT | st.integers(-(10**20), 10**20) | st.floats(allow_nan=False, allow_infinity=False) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def plans(draw):
    steps = []
    for id_ in draw(st.lists(st.sampled_from(AWKWARD[:-1]), min_size=1, max_size=5, unique=True)):
        needs = [step.id for step in steps if draw(st.booleans())]
        arguments = draw(st.none() | st.dictionaries(TEXT, VALUES, max_size=3))
        for_each = draw(st.sampled_from([None, *needs]))
        steps.append(
            Step(id=id_, task=draw(TEXT), dependencies=needs, tool_arguments=arguments, for_each=for_each)
        )
    return Plan(
        steps=steps, goal=draw(st.none() | TEXT), parameters=draw(st.dictionaries(TEXT, TEXT, max_size=3))
    )


@settings(max_examples=50)
@given(plans(), st.sampled_from(["yaml", "json"]))
def test_what_is_saved_is_read_back(plan, form):
    assert parse_plan(dump_plan(plan, form)) == plan


PIECES = [
    "steps:",
    "\n",
    "- ",
    "  ",
    "id: a",
    "task: b",
    "{",
    "}",
    "[",
    "]",
    ",",
    "&x ",
    "*x",
    "!!int ",
    "? ",
    "blocks: ",
    '"',
]


@given(
    st.text()
    | st.lists(st.sampled_from(PIECES)).map("".join)
    | st.dictionaries(
        st.sampled_from(["id", "task", "needs", "blocks", "for_each", "args", "steps"]), VALUES
    ).map(json.dumps)
)
def test_any_text_gives_a_plan_or_a_reason(text):
    try:
        assert all(step.id and step.task for step in parse_plan(text).steps)
    except InvalidPlan as error:
        assert str(error)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
@pytest.mark.parametrize(
    "text",
    [
        "# 見積\nSteps:\n\n- ID: 1\n  Task: 見積書を読んで合計する\n- id: 2\n  task: B\n  Depends-On: 1\n",
        '{\n\t"steps": [\n\t\t{"id": 1, "task": "見積書を読んで合計する"},\n'
        '\t\t{"id": 2, "task": "B", "needs": [1],},\n\t]\n}',
        '```json\n// x\n[{"task": "見積書を読んで合計する"},\n  // then\n{"task": "B", "needs": 1}]\n```\n',
        "- {task: 見積書を読んで合計する, blocks: 2}\n- task: B\n",
    ],
)
def test_a_file_as_people_save_it(text, encoding):
    Path("plan").write_text(text, encoding, newline="\r\n")
    steps = [Step(id="1", task="見積書を読んで合計する"), Step(id="2", task="B", dependencies=["1"])]
    assert load_plan("plan") == Plan(steps=steps)


@pytest.mark.parametrize("value", ["no", "01234", "1.10", "12:30", "2026-01-02", "1_000", "true"])
def test_a_bare_value_is_what_was_typed(value):
    plan = parse_plan(
        f"parameters: \n  x: {value}\nsteps:\n- id: a\n  task: b\n  arguments:\n    n: 2.50\n    on: off"
    )
    assert plan.parameters == {"x": value}
    assert json.loads(plan.steps[0].tool_arguments) == {"n": 2.5, "on": "off"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps:\n- id: a\n  task: Note: this", "Line 3 .*quote text"),
        ("steps:\n- id: a\n\ttask: b", "Line 3 .*spaces"),
        ('steps:\n- id: a\n  task: "open\n- id: b\n  task: c\n', "Line 3 "),
        ("steps:\n- id: a\n  task: b\n  id: c\n  task: d", "Line 4 gives `id` a second time"),
        ('{"steps": [\n{"id": "a", "task": "b",\n"task": "c"}]}', "Line 3 gives `task` a second time"),
        ('{"steps": [\n{"id": "a", "task": "b"}\n{"id": "c", "task": "d"}]}', "Line 3 is not valid JSON"),
        ("steps:\n- id: a\n  task: b\n  dependancies: [c]", "Step 'a' .* Did you mean `dependencies`"),
        ("paramters: {}\nsteps:\n- task: b", "Did you mean `parameters`"),
        ("goal:\xa0g\nsteps:\n- task: b", "Line 1 has a no-break space"),
        ("steps:\n- id: a", "Step 'a' has no valid `task`"),
        ("steps:\n- just words", "Step 1 is not an object"),
        ("steps:\n- {id: a, task: b, blocks: c}", "Step 'a' blocks 'c'"),
        ("version: 4\nsteps: []", "format version 4"),
        ("steps: !!python/name:os.getcwd", "Line 1 "),
        ("", "no list of steps"),
        ("[" * 100_000, "nested too deeply"),
        ("steps: &a [*a]", "nested too deeply"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "2,000,000 values",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_file_and_the_line_or_the_step(text, message):
    Path("plan.yaml").write_text(text, "utf-8")
    with pytest.raises(InvalidPlan, match=f"^plan.yaml: .*{message}"):
        load_plan("plan.yaml")


def test_a_file_that_is_missing_or_too_large():
    with pytest.raises(InvalidPlan, match=r"plan\.yaml cannot be read: No such file"):
        load_plan("plan.yaml")
    with Path("plan.yaml").open("wb") as file:
        file.truncate(21_000_000)
    with pytest.raises(InvalidPlan, match="the limit is 20 MB"):
        load_plan("plan.yaml")
