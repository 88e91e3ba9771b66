"""The runs whose events and requests are kept in `logs/`. Uses only the public API."""

import asyncio
from contextlib import aclosing
from pathlib import Path

from pydantic import BaseModel

from planloom import Engine, tool
from planloom.models import ModelError
from planloom.testing import call
from tests.golden.recording import transcript
from tests.golden.scripts import (
    CHECKLIST,
    LOOK,
    REFUND,
    REQUIREMENTS,
    SHIP,
    SPEC,
    TASKS,
    Model,
    Shop,
    criteria,
    direct_step,
)
from tests.helpers import Hold, in_turn, step

GOAL = "Deal with order 7."
CHAIN = [step("find"), step("act", "find")]
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


class Recorder:
    """Plays a scenario. One step runs at a time unless it says otherwise, so the events have one order."""

    def __init__(self):
        self.engine = self.run = None
        self._requests, self._run_ids = [], []

    async def open(self, model, tools=None, **settings):
        """A new engine on the same log, as after a restart."""
        await self.aclose()
        model.requests = self._requests
        settings = {"MAX_CONCURRENCY": 1} | settings
        self.engine = Engine(Shop().tools if tools is None else tools, model=model, settings=settings)
        self.run = self.run and self.engine.handle(self.run.id)

    async def start(self, mode, goal=GOAL, **arguments):
        self.run = await self.engine.start(goal, mode=mode, **arguments)
        self._run_ids.append(self.run.id)

    async def play(self, mode, goal=GOAL, **arguments):
        await self.start(mode, goal, **arguments)
        return await self.run.result()

    async def answer(self, granted=True, **how):
        waiting = await self.run.result()
        await self.run.answer(waiting.approvals[0].approval_id, granted, **how)

    async def resume(self, **arguments):
        await self.run.result()
        await self.engine.resume(self.run.id, **arguments)

    async def until(self, **fields):
        async with aclosing(self.run.events()) as events:
            async for event in events:
                if all(getattr(event, name, None) == value for name, value in fields.items()):
                    return
        raise AssertionError(f"No event had {fields}")

    async def follow_up_during(self, held, text):
        await held.reached.wait()
        await self.run.follow_up(text)
        await self.until(type="step_progress", status="skipped")
        held.release()

    async def transcript(self, scenario, prompts):
        result = await self.run.result()
        assert result.status not in ("waiting", "interrupted"), result
        runs = {id_: [event async for event in self.engine.handle(id_).events()] for id_ in self._run_ids}
        return transcript(scenario, runs, self._requests, prompts)

    async def aclose(self):
        if self.engine:
            await self.engine.aclose()


class Order(BaseModel):
    number: int
    city: str


@scenario
async def direct_conversation(r):
    await r.open(Model(answer=in_turn("Hello.", "Bonjour.")))
    await r.play("direct", "Greet me.", conversation_id="talk", instructions="Be brief.")
    await r.play("direct", "Now in French.", conversation_id="talk")


@scenario
async def direct_follow_up(r):
    held = Hold("Done at last.")
    await r.open(Model(answer=in_turn(held, "Bonjour.")))
    await r.start("direct", "Greet me.")
    await held.reached.wait()
    await r.run.follow_up("In French.")


@scenario
async def direct_resumed(r):
    await r.open(Model(answer=in_turn(ModelError("auth", "Bad key."), "Hello.")))
    await r.start("direct", "Greet me.")
    await r.resume()


@scenario
async def react(r):
    mistakes = [call("look_up", key="nothing"), call("unknown"), call("ship", ordre="7")]
    await r.open(Model(steps={"react": [LOOK[0], *mistakes, *SHIP]}))
    await r.play(
        "react", history=[{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    )


@scenario
async def react_tool_gates(r):
    await r.open(Model(steps={"react": [call("refund", order="8"), *REFUND]}))
    await r.start("react")
    await r.answer(False, comment="That is another order.")
    await r.answer()


@scenario
async def react_follow_up(r):
    await r.open(Model(steps={"react": in_turn(REFUND[0], "It is not refunded.", "It is kept.")}))
    await r.play("react")
    await r.run.follow_up("Keep the order.")
    await r.run.result()


@scenario
async def react_typed_output(r):
    await r.open(Model(steps={"react": LOOK}, answer={"number": 7, "city": "Kōbe"}))
    await r.play("react", output_type=Order)


@scenario
async def react_out_of_turns(r):
    await r.open(Model(steps={"react": LOOK[0]}), REACT_MAX_ITERATIONS=4)
    await r.play("react")


@scenario
async def react_compaction(r):
    turns = [call("look_up", key=f"ledger {number}") for number in range(6)]
    await r.open(Model(replies={"turn": in_turn(*turns, "It is read.")}), LLM_CONTEXT_SIZE=4000)
    await r.play("react")


@scenario
async def react_many_tools(r):
    async def nothing() -> str:
        return "Nothing."

    extra = [tool(nothing, name=f"extra_{n}", description=f"Extra {n}.", read_only=True) for n in range(12)]
    turns = [call("request_tools", names=["ship"]), *SHIP]
    await r.open(
        Model(steps={"react": turns}, replies={"selection": {"tools": ["look_up"]}}), Shop().tools + extra
    )
    await r.play("react")


@scenario
async def auto_to_react(r):
    await r.open(Model(route="react", steps={"react": LOOK}))
    await r.play("auto")


@scenario
async def auto_to_dag_with_citations(r):
    doubt = {"sound": False, "corrections": "Roe is in volume 410."}
    replies = {
        "route": {"mode": "dag", "domain_hint": "legal", "explanation": "It has parts."},
        "citations": in_turn(doubt, {"sound": True}, doubt),
    }
    steps = {"find": ["See Roe, 999 U.S. 113.", "See Roe, 410 U.S. 113."], "act": "See Doe, 998 U.S. 179."}
    await r.open(Model(CHAIN, steps=steps, replies=replies))
    await r.play("auto")


@scenario
async def auto_with_a_long_history(r):
    history = [{"role": role, "content": "More talk. " * 200} for role in ("user", "assistant")]
    await r.open(Model(replies={"route": "No idea."}), LLM_CONTEXT_SIZE=4000)
    await r.play("auto", history=history)


@scenario
async def dag_side_by_side(r):
    held = {name: Hold(f"Result of {name}.") for name in "abc"}
    plan = [step("a"), step("b", model_hint="fast"), step("c"), step("join", "a", "b", "c")]
    await r.open(Model(plan, steps=held), MAX_CONCURRENCY=2)
    await r.start("dag", instructions="Be brief.")
    await asyncio.gather(held["a"].reached.wait(), held["b"].reached.wait())
    held["b"].release()
    await held["c"].reached.wait()
    held["c"].release()
    await r.until(step_id="c", event="completed")
    held["a"].release()


@scenario
async def dag_replan(r):
    plan = [*CHAIN, step("tell", "act")]
    steps = {"find": LOOK, "act": [SHIP[0], call("report_failure", reason="no label")], "again": SHIP}
    await r.open(Model(plan, replans=[[step("again", "find")]], steps=steps))
    await r.play("dag", approvals="grant")  # the repeated call gets its recorded result


@scenario
async def dag_missed(r):
    await r.open(
        Model(
            CHAIN,
            steps={"act": call("report_failure", reason="locked")},
            verdict={"achieved": False, "confidence": 1},
        )
    )
    await r.play("dag")


@scenario
async def dag_invalid_plan(r):
    cycle = {"steps": [step("a", "b"), step("b", "a")]}
    await r.open(
        Model(replies={"plan": in_turn(cycle, {"steps": CHAIN})}, answer={"number": 7, "city": "Kōbe"})
    )
    await r.play("dag", output_type=Order)


@scenario
async def dag_direct_steps(r):
    plan = [
        direct_step("find", "look_up", {"key": "order 7"}),
        direct_step("act", "ship", {"order": "${find}"}, "find"),
        direct_step("wrong", "look_up", {"key": "nothing"}, "act"),
    ]
    await r.open(Model(plan))
    await r.play("dag")


@scenario
async def dag_fan_out(r):
    plan = [
        step("list"),
        step("each", task="Study ${item}.", for_each="list"),
        direct_step("look", "look_up", {"key": "${item}"}, for_each="each"),
        step("sum", "each", "look"),
    ]
    steps = {"list": "I found Lyon, Graz and Porto.", "each[2]": call("report_failure", reason="closed")}
    await r.open(Model(plan, steps=steps, replies={"items": {"items": ["Lyon", "Graz", "Porto"]}}))
    await r.play("dag")


@scenario
async def dag_fan_out_condensed(r):
    plan = [
        step("list"),
        direct_step("each", "look_up", {"key": "${item}"}, for_each="list"),
        step("sum", "each"),
    ]
    await r.open(Model(plan, steps={"list": "- ledger 1\n- ledger 2\n- ledger 3"}), LLM_CONTEXT_SIZE=4000)
    await r.play("dag")


@scenario
async def dag_sub_plan(r):
    parts = [step("x"), step("y", "x")]
    replies = {"plan": lambda request: {"steps": parts if request.step_id else CHAIN}}
    await r.open(
        Model(steps={"act": [call("split_task"), "Put together."], "act/y": REFUND}, replies=replies)
    )
    await r.start("dag")
    await r.answer()


@scenario
async def dag_plan_gate(r):
    await r.open(Model(CHAIN))
    await r.start("dag", approve=True)
    await r.answer(False, comment="Think again.")
    await r.answer(plan=[step("find"), step("mine", "find")])


@scenario
async def dag_plan_refused(r):
    await r.open(Model(CHAIN))
    await r.start("dag", approve=True)
    await r.answer(False)


@scenario
async def dag_unattended(r):
    await r.open(Model(CHAIN, steps={"act": REFUND}))
    await r.play("dag", approve=True, approvals="unattended")


@scenario
async def dag_saved_plan(r):
    await r.open(Model())
    plan = [direct_step("find", "look_up", {"key": "order ${number}"}), step("act", "find")]
    await r.play("auto", "Deal with order ${number}.", plan=plan, parameters={"number": 7})
    exported = await r.run.plan()
    await r.play("auto", exported.goal, plan=exported, parameters={"number": 8})


@scenario
async def dag_follow_up(r):
    held = Hold("Done at last.")
    await r.open(Model(CHAIN, replans=[[step("gift", "find")]], steps={"find": held}))
    await r.start("dag")
    await r.follow_up_during(held, "Wrap it as a gift.")


@scenario
async def dag_budget_spent(r):
    await r.open(Model(CHAIN, steps={"find": LOOK, "act": SHIP}))
    await r.start("dag", max_calls=3)
    await r.resume(max_calls=20)


@scenario
async def dag_cancelled(r):
    held = Hold("Done at last.")
    await r.open(Model(CHAIN, steps={"act": in_turn(held, "Acted.")}))
    await r.start("dag")
    await held.reached.wait()
    await r.run.cancel()
    await r.resume()


@scenario
async def dag_restart_with_a_call_in_doubt(r):
    held = Hold("Done at last.")
    await r.open(Model(CHAIN, steps={"find": LOOK, "act": SHIP}), Shop(held).tools)
    await r.start("dag")
    await held.reached.wait()
    await r.run.cancel()
    await r.open(Model(CHAIN, steps={"find": LOOK, "act": SHIP}))
    await r.resume()
    await r.answer(in_doubt="done")


@scenario
async def plan_reviewed(r):
    steps = {
        "plan": [LOOK[0], CHECKLIST],
        "plan-2": "Will do!",
        "plan-3": CHECKLIST + "- [ ] Tell them\n",
        "2": SHIP,
    }
    await r.open(Model(steps=steps))
    await r.start("plan")
    await r.answer(False, comment="Tell them too.")
    waiting = await r.run.result()
    Path(waiting.approvals[0].subject).write_text(CHECKLIST + "- [x] Mine\n- [ ] Write\n", encoding="utf-8")
    await r.answer()


@scenario
async def plan_replan_and_restart(r):
    steps = {"plan": in_turn(CHECKLIST, "- [ ] Act by hand"), "2": call("report_failure", reason="no label")}
    await r.open(Model(replans=[None], steps=steps))
    await r.start("plan")
    await r.answer()
    await r.run.result()
    await r.open(Model(replans=[None]))
    await r.resume(approvals="grant")


@scenario
async def plan_follow_up(r):
    held = Hold("Done at last.")
    await r.open(Model(steps={"plan": in_turn(CHECKLIST, "- [ ] Wrap it"), "1": held}))
    await r.start("plan", approvals="grant")
    await r.follow_up_during(held, "Wrap it as a gift.")


@scenario
async def plan_without_a_checklist(r):
    await r.open(Model())
    await r.play("plan")


@scenario
async def spec_reviewed(r):
    steps = SPEC | {"tasks-2": TASKS + "- [ ] Tell them (AC-3)\n", "1": LOOK, "2": SHIP}
    await r.open(Model(steps=steps, verdict=criteria(True, True, True)))
    await r.start("spec")
    await r.answer(plan=REQUIREMENTS + "- AC-3: they are told\n")
    await r.answer()
    await r.answer()


@scenario
async def spec_unmet_criterion(r):
    steps = SPEC | {"tasks": in_turn(TASKS, "- [ ] Mend it (AC-2)")}
    await r.open(Model(steps=steps, verdict=lambda request: criteria(True, request.round == 2)))
    await r.play("spec", approvals="grant")


@scenario
async def spec_follow_up(r):
    steps = SPEC | {
        "requirements": in_turn(REQUIREMENTS, "- AC-1: it is wrapped"),
        "tasks": "- [ ] Wrap (AC-1)",
    }
    await r.open(Model(steps=steps, verdict=criteria(True)))
    await r.start("spec")
    await r.answer()
    await r.run.result()
    await r.run.follow_up("Only wrap it.")
    await r.resume(approvals="grant")


@scenario
async def team_messages_and_added_tasks(r):
    turns = [
        call("add_task", id="pack", task="Pack it.", blocked_by=["find"], blocks=["act"]),
        call("add_task", id="act", task="The id is taken."),
        call("send_message", to="act", content="It is fragile."),
        call("send_message", to="lead", content="I added a task."),
        call("broadcast", content="Order 7 is for Kōbe."),
        "Found.",
    ]
    await r.open(Model([step("find", blocks=["act"]), step("act")], steps={"find": turns}))
    await r.start("team")
    await r.answer(False, comment="Think again.")
    await r.answer()


@scenario
async def team_reassignment(r):
    steps = {
        "find": [SHIP[0], in_turn(call("report_failure", reason="the shelf is full"), "Shelved.")],
        "act": call("report_failure", reason="locked"),
    }
    lead = in_turn({"retry": True, "advice": "Use the cellar."}, {"retry": False})
    model = Model(CHAIN, replans=[[step("tell", "find")]], steps=steps, replies={"reassignment": lead})
    await r.open(model, MAX_CONCURRENCY=2)
    await r.play("team", approvals="grant")


@scenario
async def team_follow_up(r):
    held = Hold("Done at last.")
    await r.open(Model(CHAIN, replans=[[step("gift", "find")]], steps={"find": held}))
    await r.start("team")
    await r.answer()
    await r.follow_up_during(held, "Wrap it as a gift.")


@scenario
async def team_restart(r):
    held = Hold("Done at last.")
    await r.open(Model(CHAIN, steps={"act": held}))
    await r.start("team", approvals="grant")
    await held.reached.wait()
    await r.until(step_id="act", event="started")
    await r.open(Model(CHAIN))
    await r.resume()


def slow_route(mode):
    """The router replies only once the hedged turn has been answered."""

    async def reply(_request):
        for _ in range(20):
            await asyncio.sleep(0)
        return {"mode": mode}

    return {"route": reply}


@scenario
async def hedge_used(r):
    await r.open(Model(replies=slow_route("react"), steps={"react": LOOK}))
    await r.play("auto")


@scenario
async def hedge_wasted(r):
    await r.open(Model(replies=slow_route("dag"), steps={"react": LOOK}))
    await r.play("auto")
