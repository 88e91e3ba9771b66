"""Running again pays only for what has changed, and is never stale."""

import hashlib
import re
import tempfile
from pathlib import Path

import pytest
import time_machine
from hypothesis import given, settings
from hypothesis import strategies as st

from planloom import Engine, Plan, PlanloomError, tool
from planloom.core.events import ModelCall
from planloom.testing import FunctionModel, ScriptedModel, call
from tests.helpers import Hold, direct, first_event, step

ACHIEVED = {"achieved": True, "explanation": "Fine."}


class Job:
    """Reads each of a list of documents, sums up, and sends that. Every reply depends on its prompt."""

    def __init__(self, documents=5, **engine):
        self.documents = {f"d{n}": f"text {n}" for n in range(documents)}
        self.sent, self.broken, self.model = [], set(), FunctionModel(self._reply)
        tools = [
            tool(lambda: list(self.documents), name="names", read_only=True),
            tool(lambda name: self.documents[name], name="read", read_only=True),
            tool(lambda text: self.sent.append(text), name="send"),
        ]
        self.engine = Engine(tools, model=self.model, **engine)
        self.plan = [
            direct("list", "names"),
            {"id": "each", "task": "Read ${item}.", "for_each": "list"},
            {"id": "mail", "task": "Send a summary.", "dependencies": ["each"]},
            step("last", "mail"),
        ]

    def _reply(self, request):
        if request.purpose != "turn":
            return ACHIEVED if request.purpose == "verdict" else "${last}"
        asked = request.messages[1].content
        said = [message.content for message in request.messages if message.role == "tool"]
        if name := re.search(r"Your task: Read (\w+)", asked):
            if name[1] in self.broken:
                return call("report_failure", reason="Broken.")
            return said[0].strip().upper() if said else call("read", name=name[1])
        gist = hashlib.sha256(asked.encode()).hexdigest()[:8]
        return call("send", text=gist) if "Your task: Send" in asked and not said else f"Gist {gist}."

    async def run(self, **arguments):
        self.model.requests.clear()
        return await self.engine.run("Go.", **{"plan": self.plan} | arguments)

    @property
    def asked(self):
        return sorted({request.step_id or request.purpose for request in self.model.requests})


@pytest.fixture
async def job():
    made = Job()
    made.first = await made.run()
    yield made
    await made.engine.aclose()


async def test_with_nothing_changed_nothing_is_asked_or_done_on_any_day_and_in_turn(job):
    earlier = job.first
    for day in (1, 2):
        with time_machine.travel(4e9 + day * 86_400):
            result = await job.run(plan=None, reuse=earlier.run_id)
        await job.engine.log.delete(earlier.run_id)
        assert (result.answer, job.asked, len(job.sent)) == (job.first.answer, [], 1)
        assert all(each.reused for each in result.steps)
        assert (result.usage.calls, result.saved.calls) == (0, job.first.usage.calls)
        earlier = result


async def test_a_change_reaches_only_as_far_as_it_makes_a_difference(job):
    job.documents["d1"] += " "
    same = await job.run(reuse=job.first.run_id)
    assert job.asked == ["each[2]", "verdict"] and len(job.model.requests) == 2
    job.documents["d1"] = "other"
    other = await job.run(reuse=same.run_id)
    assert job.asked == ["answer", "each[2]", "last", "mail", "verdict"] and len(job.sent) == 2
    assert [each.id for each in other.steps if not each.reused] == ["each", "mail", "last", "each[2]"]


async def test_an_items_position_does_not_count(job):
    job.documents = {"new": "text"} | job.documents
    await job.run(reuse=job.first.run_id)
    assert [id_ for id_ in job.asked if "[" in id_] == ["each[1]"]


async def test_failed_items_and_those_to_redo_run_anew(job):
    job.documents |= {"x": "1", "y": "2"}
    job.broken = {"x", "y"}
    flawed = await job.run(reuse=job.first.run_id)
    job.broken = set()
    await job.run(reuse=flawed.run_id, redo=["each[1]"])
    assert [id_ for id_ in job.asked if "[" in id_] == ["each[1]", "each[6]", "each[7]"]


async def test_an_edited_last_step_repeats_no_side_effect_but_a_redone_one_does(job):
    job.plan[-1]["task"] = "Say it in French."
    await job.run(reuse=job.first.run_id)
    assert (job.asked, len(job.sent)) == (["answer", "last", "verdict"], 1)
    await job.run(reuse=job.first.run_id, redo=["mail"])
    assert len(job.sent) == 2
    with pytest.raises(PlanloomError, match="no step 'mial'"):
        await job.run(reuse=job.first.run_id, redo=["mial"])


async def test_a_run_that_stopped_early_hands_on_what_it_was_given(job):
    job.documents["d0"] += " "
    stopped = await job.run(reuse=job.first.run_id, max_tool_calls=1)
    job.documents["d0"] = "text 0"
    await job.run(reuse=stopped.run_id)
    assert (stopped.status, job.asked, len(job.sent)) == ("not_achieved", [], 1)


CHANGES = st.lists(
    st.tuples(st.sampled_from(["edit", "add", "remove", "task", "break", "run"]), st.integers(0, 3))
)


@settings(max_examples=12)
@given(CHANGES.map(lambda changes: changes[:8]))
async def test_a_reused_run_always_equals_a_fresh_one(changes):
    with tempfile.TemporaryDirectory() as home:
        job = Job(3, settings={"PLANLOOM_HOME": home})
        async with job.engine:
            last = await job.run()
            for number, (change, n) in enumerate([*changes, ("run", 0)]):
                job.broken = {f"d{n}"} if change == "break" else set()
                if change in ("edit", "add"):
                    job.documents = {f"d{n + 3 * (change == 'add')}": ""} | job.documents
                    job.documents[next(iter(job.documents))] = f"text {number % 2}"
                elif change == "remove":
                    job.documents.pop(f"d{n}", None)
                elif change == "task":
                    job.plan[1 + n % 3]["task"] += " Briefly."
                else:
                    last = await job.run(reuse=last.run_id)
            fresh = await job.run()
    assert last.answer == fresh.answer
    assert [(s.id, s.status, s.result) for s in last.steps] == [
        (s.id, s.status, s.result) for s in fresh.steps
    ]


LOOP = [step("draft"), step("review", "draft", repeat="draft", until={"review": "good"})]


@pytest.mark.parametrize(
    "arguments",
    [{"mode": "react"}, {"mode": "dag"}, {"mode": "auto"}, {"plan": Plan(steps=LOOP, output="draft")}],
    ids=["react", "a sub-plan", "a specialist", "a loop"],
)
async def test_every_kind_of_work_is_reused_after_a_wait_in_another_engine(engine_with, office, arguments):
    turns = {
        "react": [call("look", key="k"), call("pay", amount=1), "Paid."],
        "step": [call("split_task"), "Split."],
        "step/step": [call("pay", amount=1), "Paid."],
        "review": lambda request: "good" if "pass 2" in request.messages[1].content else "Again.",
    }
    model = ScriptedModel(steps=turns, replies={"route": {"mode": "react", "domain_hint": "legal"}})
    first = await engine_with(model).run("Go.", approvals="grant", **arguments)
    paid, model.requests[:] = list(office.paid), []
    planned = arguments.get("mode") == "dag"
    again = await engine_with(model).run("Go.", reuse=first.run_id, approve=planned)
    if planned:
        run = engine_with(model).handle(again.run_id)
        await run.answer(again.approvals[0].approval_id)
        again = await run.result()
    assert (again.status, again.answer, model.requests, office.paid) == ("achieved", first.answer, [], paid)


async def test_a_renamed_step_keeps_its_side_effect_and_a_copy_has_its_own(engine_with, office):
    mail = direct("a", "send", text="hi")
    first = await engine_with(ScriptedModel()).run("Go.", plan=[mail])
    for plan, sent in ([mail | {"id": "b"}], 1), ([mail, mail | {"id": "b"}], 2):
        await engine_with(ScriptedModel()).run("Go.", plan=plan, reuse=first.run_id)
        assert len(office.sent) == sent


async def test_reuse_grants_nothing(engine_with, office):
    first = await engine_with(ScriptedModel()).run(
        "Go.", plan=[direct("a", "pay", amount=1)], approvals="grant"
    )
    again = await engine_with(ScriptedModel()).run(
        "Go.", plan=[direct("a", "pay", amount=2)], reuse=first.run_id
    )
    assert (again.status, office.paid) == ("waiting", [1])


async def test_a_call_in_doubt_is_still_put_to_the_user(engine_with):
    hold = Hold()

    async def wire() -> str:
        return await hold()

    engine = engine_with(ScriptedModel(), [wire])
    run = await engine.start("Go.", plan=[direct("a", "wire")])
    await hold.reached.wait()
    await run.cancel()
    again = await engine.run("Go.", reuse=run.id, approvals="grant")
    assert [asked.kind for asked in again.approvals] == ["in_doubt"]


async def test_a_written_file_that_is_gone_is_put_back_and_an_edited_one_is_left():
    plan = [direct(name, "write_file", path=name, content="Made.") for name in "ab"]
    async with Engine(model=ScriptedModel()) as engine:
        first = await engine.run("Go.", plan=plan)
        Path("b").write_text("Edited.")
        for _ in range(2):
            Path("a").unlink()
            again = await engine.run("Go.", reuse=first.run_id)
            await engine.log.delete(first.run_id)
            assert (Path("a").read_text(), Path("b").read_text()) == ("Made.", "Edited.")
            first = again
    assert sorted(again.files) == ["a", "b"]


async def test_a_log_without_fingerprints_gives_its_side_effects_but_no_replies(job, monkeypatch):
    read = job.engine.log.read

    async def as_released(run_id, after=0):
        events = await read(run_id, after)
        return [e.model_copy(update={"fingerprint": None}) if isinstance(e, ModelCall) else e for e in events]

    monkeypatch.setattr(job.engine.log, "read", as_released)
    again = await job.run(reuse=job.first.run_id)
    assert (again.answer, again.usage.calls) == (job.first.answer, job.first.usage.calls)
    effects = [e for e in await read(again.run_id) if e.type == "step_progress" and e.side_effect]
    assert effects and all(each.reused for each in effects)


@pytest.mark.parametrize("native", [True, False])
async def test_each_request_reads_back_as_its_model_got_it(engine_with, native):
    turns = {"a": "word " * 2000, "b": [call("look", key="1"), call("look", key="2"), "Over."]}
    model = ScriptedModel([step("a"), step("b", "a")], steps=turns)
    run = await engine_with(model, LLM_NATIVE_TOOLS=native).start("Go.", mode="dag")
    await first_event(run, type="done")
    read = await run.requests()
    assert [(r.purpose, list(r.messages), list(r.tools), r.schema) for r in read] == [
        (r.purpose, list(r.messages), list(r.tools), r.schema) for r in model.requests
    ]
    assert [each.reply.text for each in await run.requests("a")] == [turns["a"]]


async def test_stored_requests_grow_with_the_turns_and_not_with_their_square(engine_with):
    async def stored(turns):
        script = [*(call("look", key=f"{n}" * 300) for n in range(turns)), "Over."]
        engine = engine_with(ScriptedModel(steps={"react": script}), REACT_MAX_ITERATIONS=99)
        result = await engine.run("Go.", mode="react")
        calls = [event for event in await engine.log.read(result.run_id) if isinstance(event, ModelCall)]
        return sum([len(await engine.log.content(result.run_id, each.request)) for each in calls])

    assert await stored(9) < 3 * await stored(3)


async def test_a_turn_that_is_run_again_has_the_history_that_it_had():
    model = ScriptedModel()
    async with Engine(model=model) as engine:
        await engine.run("Begin.", conversation_id="chat")
        earlier = await engine.run("Go on.", conversation_id="chat")
        await engine.run("Something else.", conversation_id="chat")
        for _ in range(2):
            earlier = await engine.run("Go on.", conversation_id="chat", reuse=earlier.run_id)
            assert (earlier.usage.calls, earlier.steps[0].reused) == (0, True)
        await engine.run("Go back.", conversation_id="chat", reuse=earlier.run_id)
        assert "Something else." in str(model.requests[-1].messages)
