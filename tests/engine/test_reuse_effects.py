"""Side effects under reuse and after a replan, and how the date and the context count."""

import sqlite3
import threading
from dataclasses import dataclass

import pytest
import time_machine
from pydantic import BaseModel, SecretStr

from planloom import Engine, ToolContext, tool
from planloom.errors import RunConflict
from planloom.store.sqlite import FILE_NAME
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, direct, step

DAY = 86_400
NOON = 4e9 - 4e9 % DAY + DAY / 2  # on 2096-10-02


class Mailer:
    """Its agents word each mail anew."""

    def __init__(self):
        self.sent, self.names, self.value, self.calls = [], ["a", "b"], "A", 0
        self.tools = [
            tool(lambda: self.names, name="names", read_only=True),
            tool(lambda: self.value, name="value", read_only=True),
            tool(lambda text: self.sent.append(text), name="mail"),
        ]

    def turn(self, request):
        self.calls += 1
        if "Your task: Mail" in request.messages[1].content and request.messages[-1].role != "tool":
            return call("mail", text=f"{request.step_id} {self.calls}")
        return f"Done {self.calls}."

    def engine(self, *tools, **script):
        script.setdefault("replies", {"turn": self.turn})
        self.model = ScriptedModel(**script)
        return Engine([*self.tools, *tools], model=self.model)

    @property
    def asked(self):
        steps = {request.step_id for request in self.model.requests if request.purpose == "turn"}
        self.model.requests.clear()
        return sorted(steps)


@pytest.fixture
def mailer():
    return Mailer()


def mail(id_, *needs):
    return step(id_, *needs) | {"task": f"Mail {id_}."}


async def edited(engine, result, id_):
    plan = await engine.handle(result.run_id).plan()
    steps = [s.model_copy(update={"task": f"{s.task} Briefly."}) if s.id == id_ else s for s in plan.steps]
    return await engine.run(plan.goal, plan=plan.model_copy(update={"steps": steps}), reuse=result.run_id)


@pytest.mark.parametrize("always_the_first", [False, True])
async def test_a_b_a_makes_three_calls_even_if_b_fails(mailer, always_the_first):
    def turn(request):
        if request.messages[-1].role != "tool":
            return call("mail", text=mailer.value)
        return call("report_failure", reason="No.") if mailer.value == "B" else "Set."

    async with mailer.engine(steps={"set": turn}, replies={}) as engine:
        runs = [None]
        for mailer.value in "ABAA":
            reuse = runs[min(1, len(runs) - 1) if always_the_first else -1]
            runs.append(
                (await engine.run("Go.", plan=[direct("v", "value"), step("set", "v")], reuse=reuse)).run_id
            )
    assert mailer.sent == ["A", "B", "A"]


async def test_an_empty_night_repeats_nothing(mailer):
    plan, last = [direct("list", "names"), mail("each") | {"for_each": "list"}], None
    async with mailer.engine() as engine:
        for night, mailer.names in enumerate((["a", "b"], [], ["b"], ["b", "a"])):
            with time_machine.travel(NOON + night * DAY):
                last = await engine.run("Go.", plan=plan, reuse=last and last.run_id)
    assert (last.status, len(mailer.sent)) == ("achieved", 2)


@dataclass
class Customer:
    name: str


class Login(BaseModel):
    name: SecretStr


@pytest.mark.parametrize("kind", [lambda name: {"name": name}, Customer])
async def test_a_tool_that_takes_the_context_runs_again_for_another(mailer, kind):
    def notify(run: ToolContext) -> str:
        mailer.sent.append(run.context)
        return "Sent."

    async with mailer.engine(notify) as engine:
        last, plan = None, [direct("a", "notify"), direct("b", "mail", text="Hi.")]
        for name in "Ada Quill", "Ada Quill", "Robert":
            last = await engine.run("Go.", plan=plan, context=kind(name), reuse=last and last.run_id)
            assert name not in str(await engine.log.read(last.run_id))
    assert [each for each in mailer.sent if each != "Hi."] == [kind("Ada Quill"), kind("Robert")]
    assert mailer.sent.count("Hi.") == 1


@pytest.mark.parametrize("context", [threading.Lock(), Login(name="ada"), {"rows": iter([1])}])
async def test_with_a_context_that_cannot_be_compared_its_side_effects_ask(mailer, context):
    def notify(run: ToolContext) -> str:
        return "Sent."

    async with mailer.engine(notify) as engine:
        first = await engine.run("Go.", plan=[direct("a", "notify")], context=context)
        again = await engine.run("Go.", reuse=first.run_id, context=context)
    assert [(asked.kind, asked.tool) for asked in again.approvals] == [("tool", "notify")]


@pytest.mark.parametrize("task", ["Overdue on ${today}?", "Overdue on 2096-10-02?", "Ask the tool.", None])
async def test_what_depends_on_the_date_is_done_again_on_another_day(task):
    def turn(request):
        last = request.messages[-1]
        return call("today") if "Your task: Ask" in last.content else last.content

    model = ScriptedModel([{"id": "due", "task": task}, step("other")], replies={"turn": turn})
    async with Engine([], model=model) as engine:
        with time_machine.travel(NOON):
            first = await engine.run("Which are overdue today?", mode="dag" if task else "react")
        with time_machine.travel(NOON + 30 * DAY):
            again = await engine.run("Which are overdue today?", reuse=first.run_id)
    assert "2096-10-02" in first.steps[0].result and "2096-11-01" in again.steps[0].result
    assert [each.reused for each in again.steps] == [False, True][: 1 + bool(task)]


async def test_a_parameter_called_today_wins(mailer):
    async with mailer.engine() as engine:
        await engine.run("Go.", plan=[direct("a", "mail", text="${today}")], parameters={"today": "Monday"})
    assert mailer.sent == ["Monday"]


@pytest.mark.parametrize(("value", "status", "mails"), [("A", "waiting", 1), ("B", "achieved", 2)])
async def test_if_only_the_date_changed_a_step_asks_before_another_side_effect(mailer, value, status, mails):
    plan = [direct("v", "value"), step("due", "v") | {"task": "As of ${today}."}, mail("m", "due")]
    async with mailer.engine() as engine:
        first = await engine.run("Go.", plan=plan)
        mailer.value = value
        with time_machine.travel(NOON):
            again = await engine.run("Go.", reuse=first.run_id)
    assert (again.status, len(mailer.sent)) == (status, mails)


DOCUMENTS = {
    "plan": "# Plan\n\n## Steps\n- [ ] Mail them.\n- [ ] Sum up.",
    "requirements": "## Acceptance criteria\n- AC-1: When run, then mailed",
    "design": "Simple.",
    "tasks": "## Tasks\n- [ ] Mail them. (AC-1)\n- [ ] Sum up. (AC-1)",
}


@pytest.mark.parametrize("mode", ["dag", "plan", "spec", "team"])
async def test_running_again_keeps_the_mode_and_does_only_what_changed(mailer, mode):
    def turn(request):
        if request.step_id in DOCUMENTS:
            return DOCUMENTS[request.step_id] if request.messages[-1].role == "tool" else call("value")
        return mailer.turn(request)

    verdict = {"criteria": [{"id": "AC-1", "met": True, "evidence": "mail"}]}
    async with mailer.engine(
        plan=[mail("1"), step("2", "1")], replies={"turn": turn}, verdict=verdict
    ) as engine:
        last = await engine.run("Go.", mode=mode, approvals="grant")
        assert mailer.asked
        with time_machine.travel(NOON):
            last = await engine.run("Go.", reuse=last.run_id)
            assert (last.status, mailer.asked) == ("achieved", [])
            last = await edited(engine, last, "2")
            assert (
                last.status,
                (await engine.log.read(last.run_id))[0].mode,
                mailer.asked,
                len(mailer.sent),
            ) == ("achieved", mode, ["2"], 1)
            mailer.value = "B"  # the steps were shown what the documents' authors had read
            await engine.run("Go.", reuse=last.run_id)
            assert mailer.asked == (["1", "2"] if mode in ("plan", "spec") else [])


@pytest.mark.parametrize("case", ["follow-up", "same id", "rescued"])
async def test_an_edit_runs_only_that_step_and_its_dependents(mailer, case):
    hold = Hold()

    async def turn(request):
        if request.step_id == "wait" and case == "follow-up" and not hold.reached.is_set():
            hold.reached.set()
            await run.follow_up("And sum up.")
        return mailer.turn(request)

    script = {
        "follow-up": {"plan": [mail("a"), step("wait", "a")], "replans": [[step("last", "a")]]},
        "same id": {"plan": [mail("last"), mail("b", "last")], "replans": [[step("last", "b")]]},
        "rescued": {"plan": [mail("a") | {"tool_hint": "mail", "tool_arguments": "{}"}, step("last", "a")]},
    }[case]
    async with mailer.engine(replies={"turn": turn}, **script) as engine:
        run = await engine.start("Go.", mode="dag")
        first = await run.result()
        sent, _ = list(mailer.sent), mailer.asked
        mailer.model._verdict = True
        again = await edited(engine, first, "last")
    assert sent and (again.status, mailer.asked, mailer.sent) == ("achieved", ["last"], sent)


async def test_a_run_that_has_been_run_again_does_not_resume(mailer):
    hold = Hold()

    def turn(request):
        return "Checked." if hold.reached.is_set() else hold()

    async with mailer.engine(replies={"turn": turn}) as engine:
        run = await engine.start(
            "Go.", plan=[step("a"), direct("pay", "mail", text="5") | {"dependencies": ["a"]}]
        )
        await hold.reached.wait()
        await run.cancel()
        again = await engine.run("Go.", reuse=run.id)
        with pytest.raises(RunConflict, match=again.run_id):
            await engine.resume(run.id)
    assert mailer.sent == ["5"]


@pytest.mark.parametrize(("answer", "payments"), [("grant", 1), ("unattended", 1), (False, 1), (True, 2)])
async def test_a_replan_repeats_a_call_only_if_the_user_says_so(mailer, answer, payments):
    plans = {"plan": [direct("a", "mail", text="5")], "replans": [[direct("b", "mail", text="5")]]}
    async with mailer.engine(**plans) as engine:
        result = await engine.run("Go.", mode="dag", approvals=answer if isinstance(answer, str) else "ask")
        for asked in result.approvals:
            await (run := engine.handle(result.run_id)).answer(asked.approval_id, answer)
            result = await run.result()
    assert (result.status, len(mailer.sent)) == ("achieved", payments)


async def test_a_fan_out_that_the_user_wrote_repeats_its_call(mailer):
    async with mailer.engine() as engine:
        await engine.run(
            "Go.", plan=[direct("l", "names"), direct("m", "mail", text="5") | {"for_each": "l"}]
        )
    assert mailer.sent == ["5", "5"]


async def test_the_conversations_next_turn_sees_the_newest_results(mailer):
    async with mailer.engine(answer="${v}") as engine:
        first = await engine.run("Go.", plan=[direct("v", "value")], conversation_id="chat")
        mailer.value = "The newest"
        await engine.run("Go.", reuse=first.run_id)
        await engine.run("And?", mode="direct", conversation_id="chat")
    assert "The newest" in str(mailer.model.requests[-1].messages)


async def test_a_nightly_job_with_a_failing_item_grows_the_store_linearly(mailer, tmp_path):
    def turn(request):
        if request.step_id == "each[1]":
            return call("report_failure", reason="Broken.")
        return mailer.value * 500 if request.messages[-1].role == "tool" else call("value")

    model = ScriptedModel(replies={"turn": turn}, verdict=False)
    plan, last, sizes = [direct("list", "names"), step("each") | {"for_each": "list"}], None, []
    async with Engine(mailer.tools, model=model, settings={"PLANLOOM_HOME": str(tmp_path / "h")}) as engine:
        for night in range(12):
            mailer.value = f"{night:03}"
            last = await engine.run("Go.", plan=plan, reuse=last and last.run_id)
            db = sqlite3.connect(tmp_path / "h" / FILE_NAME)
            sizes += db.execute("SELECT sum(length(data)) FROM content").fetchone()
            db.close()
    assert sizes[11] - sizes[8] < 1.2 * (sizes[5] - sizes[2])
