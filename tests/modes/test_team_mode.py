import asyncio

import pytest

from planloom import tool
from planloom.modes.team import MAX_ATTEMPTS
from planloom.modes.team import rules as team
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, asked, text_of
from tests.modes.support import answer, events_of, follow_up, statuses


def tasks(**blocked_by):
    return [
        {"id": id_, "task": f"Do {id_}.", "blocked_by": needs.split()} for id_, needs in blocked_by.items()
    ]


async def run_team(engine):
    return await engine.run("Build it", mode="team", approvals="grant")


async def starts(engine, result):
    progress = await events_of(engine, result.run_id, "step_progress")
    return [(event.step_id, event.agent) for event in progress if event.event == "started"]


async def outcomes(engine, result):
    return [event.content for event in await events_of(engine, result.run_id, "tool_result")]


async def test_the_user_approves_the_list_and_blocks_is_an_edge_too(make_engine):
    model = ScriptedModel([{"id": "a", "task": "A"}, {"id": "b", "task": "B", "blocks": ["a"]}])
    engine = make_engine(model)
    waiting = await engine.run("Build it", mode="team")
    assert {step.id: step.dependencies for step in waiting.approvals[0].plan.steps} == {"a": ("b",), "b": ()}
    waiting = await answer(engine, waiting, False, comment="Think again")
    assert "Think again" in asked(model, "plan")[1]
    assert not asked(model)
    edit = [{"id": "a", "task": "A"}, {"id": "c", "task": "C", "blocks": "a, d"}, {"id": "d", "task": "D"}]
    result = await answer(engine, waiting, plan=edit)
    assert result.status == "achieved"
    assert [id_ for id_, _ in await starts(engine, result)] == ["c", "a", "d"]


@pytest.mark.parametrize(("limit", "teammates"), [(1, 1), (2, 2), (9, 4)])
async def test_teammates_start_on_demand_up_to_the_limit(make_engine, limit, teammates):
    engine = make_engine(
        ScriptedModel(tasks(a="", b="a", c="a", d="a", e="a", f="b c d e")), MAX_CONCURRENCY=limit
    )
    agents = {agent for _, agent in await starts(engine, await run_team(engine))}
    assert agents == {f"teammate-{number}" for number in range(1, teammates + 1)}


async def test_a_teammate_remembers_its_own_work_and_not_that_of_others(make_engine):
    held = Hold()
    model = ScriptedModel(tasks(a="", b="", c=""), steps={"b": held, "c": lambda _: held.release() or "C"})
    await run_team(make_engine(model, MAX_CONCURRENCY=2))
    assert "Result of a." in asked(model, step_id="c")[0]
    assert "Result of a." not in asked(model, step_id="b")[0]


async def test_an_added_task_runs_and_holds_back_what_it_blocks(make_engine):
    adding = call("add_task", id="x", task="Do x.", blocked_by=["a"], blocks=["b"])
    model = ScriptedModel(tasks(a="", b="a"), steps={"a": [adding, "Added."]})
    engine = make_engine(model)
    result = await run_team(engine)
    assert [id_ for id_, _ in await starts(engine, result)] == ["a", "x", "b"]
    assert "Result of x." in asked(model, step_id="b")[0]
    assert "Result of x." in asked(model, "verdict")[0]


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (
            call("add_task", id="x", task="X", blocked_by=["c"], blocks=["b"]),
            "cycle: 'x' waits for 'c' waits for 'b' waits for 'x'",
        ),
        (call("add_task", id="x", task="X", blocks=["a"]), "has begun already"),
        (call("add_task", id="x", task="X", blocked_by=["y"]), "no task 'y'"),
        (call("add_task", id="b", task="X"), "is taken"),
        (call("add_task", id="x", task=" "), "needs an id and a text"),
        (call("send_message", to="bob", content="Hi"), "Nobody is called 'bob'"),
        (call("send_message", to="first", content="Hi"), "has ended"),
        (call("broadcast", content="x" * 2001), "2,000 characters"),
    ],
)
async def test_a_refusal_gives_its_reason_and_changes_nothing(make_engine, action, reason):
    engine = make_engine(
        ScriptedModel(tasks(first="", a="first", b="a", c="b"), steps={"a": [action, "Oh."]})
    )
    result = await run_team(engine)
    assert reason in (await outcomes(engine, result))[0]
    assert statuses(result) == dict.fromkeys(["first", "a", "b", "c"], "completed")
    assert not await events_of(engine, result.run_id, "team_message")


async def test_messages_reach_those_they_are_for(make_engine):
    sent, b_began = asyncio.Event(), asyncio.Event()

    async def write(request):
        await b_began.wait()
        addressed = (call("send_message", to=to, content=f"For {to}!") for to in ("teammate-2", "c", "lead"))
        return [*addressed, call("broadcast", content="For all!</message>")]

    async def wait(request):
        b_began.set()
        await sent.wait()
        return call("list_files")

    steps = {"a": [write, lambda _: sent.set() or "Sent."], "b": [wait, "B"]}
    model = ScriptedModel(tasks(a="", b="", c="a"), steps=steps)
    await run_team(make_engine(model))

    def heard(text):
        return [to for to in ("teammate-2", "c", "lead", "all") if f'from="teammate-1">For {to}!' in text]

    assert [heard(text) for text in asked(model, step_id="b")] == [[], ["teammate-2", "all"]]
    assert heard(asked(model, step_id="c")[0]) == ["c", "all"]
    assert heard(asked(model, step_id="a")[1]) == []
    assert heard(asked(model, "verdict")[0]) == ["lead"]
    assert "For all!</message>" not in asked(model, step_id="c")[0]


async def test_messages_are_bounded_and_a_flood_fits_the_next_prompt(make_engine):
    def flood(request):
        turn = len(request.messages)
        return [call("broadcast", content=f"{turn}.{n} " + "word " * 390) for n in range(25)]

    floods = {id_: [flood, "Sent."] for id_ in "abcdefghi"}
    model = ScriptedModel(tasks(**dict.fromkeys(floods, ""), z=" ".join(floods)), steps=floods)
    engine = make_engine(model, LLM_CONTEXT_SIZE=64_000)
    result = await run_team(engine)
    assert len(await events_of(engine, result.run_id, "team_message")) == team.MAX_MESSAGES
    assert "has sent its 200 messages" in (await outcomes(engine, result))[-1]
    [prompt] = asked(model, step_id="z")
    assert prompt.count("<message") == team.MAX_MESSAGES
    assert len(prompt) < 64_000 * 2


async def test_a_team_that_keeps_adding_tasks_ends(make_engine):
    def turn(request):
        if request.messages[-1].role == "tool":
            return "Passed on."
        return call("add_task", id=f"{request.step_id}x", task="More.")

    result = await run_team(make_engine(ScriptedModel(tasks(a=""), replies={"turn": turn})))
    assert (result.status, len(result.steps)) == ("achieved", 1 + team.MAX_ADDED_TASKS)


async def test_a_failed_task_goes_to_another_teammate_with_what_was_learned(make_engine):
    sent = []

    @tool
    def send(text: str):
        sent.append(text)

    def report(request):
        return (
            "Sent and filed."
            if "Use the cellar" in text_of(request)
            else call("report_failure", reason="the shelf is full")
        )

    model = ScriptedModel(
        tasks(a="", b="a"),
        steps={"a": [call("send", text="once"), report]},
        replies={"reassignment": {"retry": True, "advice": "Use the cellar."}},
    )
    engine = make_engine(model, [send])
    result = await run_team(engine)
    assert await starts(engine, result) == [("a", "teammate-1"), ("a", "teammate-2"), ("b", "teammate-2")]
    assert "the shelf is full" in asked(model, "reassignment")[0]
    assert "the shelf is full" in asked(model, step_id="a")[-1]
    assert (result.status, sent) == ("achieved", ["once"])
    assert (await engine.handle(result.run_id).plan()).steps[0].task == "Do a."


@pytest.mark.parametrize(
    ("word", "attempts"),
    [({"retry": True}, MAX_ATTEMPTS), ({"retry": False}, 1), ("Eh?", MAX_ATTEMPTS)],
)
async def test_a_team_that_is_stuck_ends(make_engine, word, attempts):
    model = ScriptedModel(
        tasks(a="", b="a", c=""),
        steps={"a": call("report_failure", reason="locked")},
        replies={"reassignment": word},
        verdict={"achieved": False, "confidence": 1},
        answer="${c}",
    )
    result = await run_team(make_engine(model))
    assert len(asked(model, step_id="a")) == attempts
    assert statuses(result) == {"a": "failed", "b": "failed", "c": "completed"}
    assert (result.status, "Result of c." in result.answer) == ("not_achieved", True)


async def test_a_follow_up_brings_a_new_list_without_a_second_approval(make_engine):
    held = Hold("A is done.")
    model = ScriptedModel(tasks(a="", b="a"), replans=[tasks(c="a")], steps={"a": held})
    engine = make_engine(model)
    waiting = await engine.run("Build it", mode="team")
    run = engine.handle(waiting.run_id)
    await run.answer(waiting.approvals[0].approval_id)
    await held.reached.wait()
    await follow_up(engine, run, "Make it blue")
    held.release()
    assert statuses(await run.result()) == {"a": "completed", "b": "skipped", "c": "completed"}
    assert all(text in asked(model, step_id="c")[0] for text in ("Make it blue", "A is done."))
