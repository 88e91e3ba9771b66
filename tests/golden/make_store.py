"""Writes `stores/NAME.sql`, a store with unfinished runs of every mode. Uses only the public API.

    PYTHONPATH=CHECKOUT_OF_A_RELEASE/src python -m tests.golden.make_store NAME

Run it once for each release. A release's store never changes.
"""

import asyncio
import os
import sqlite3
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from planloom import Engine
from planloom.testing import ScriptedModel, call
from tests.golden.scripts import CHECKLIST, LOOK, REFUND, SHIP, SPEC, Shop, criteria, direct_step
from tests.helpers import Hold, step

STORES = Path(__file__).with_name("stores")
FILE_NAME = "log.sqlite3"
ANSWER = "Order 7 is dealt with."
CHAIN = [step("find"), step("act", "find")]


@dataclass
class Case:
    """A run, and where it stops: at a gate, in the tool `ship`, or in a model call."""

    mode: str
    stops_in: str = "gate"  # or "ship", a purpose, or a step's id
    act: list = field(default_factory=lambda: SHIP)  # the turns of the step with the side effect
    grants: int = 0  # how many gates are passed first
    follow_up: str | None = None
    plan: list = field(default_factory=lambda: CHAIN)
    replans: list = field(default_factory=list)
    arguments: dict = field(default_factory=dict)

    def model(self, held=None):
        steps = {"plan": CHECKLIST, **SPEC, "find": LOOK, "1": LOOK, "react": [LOOK[0], self.act[0], ANSWER]}
        steps |= dict.fromkeys(["act", "2", "big/act"], self.act)
        steps |= {"list": "- 6\n- 7\n- 8", "big": [call("split_task"), "Put together."]}
        verdict = criteria(True, True) if self.mode == "spec" else None
        model = ScriptedModel(self.plan, replans=self.replans, steps=steps, verdict=verdict, answer=ANSWER)
        parts, whole = ScriptedModel(CHAIN), model.complete

        async def complete(request, on_text):
            if held and self.stops_in in (request.purpose, request.step_id):
                await held()
            if request.purpose == "plan" and request.step_id:
                model.requests.append(request)
                return await parts.complete(request, on_text)
            return await whole(request, on_text)

        model.complete = complete
        return model


FAN_OUT = [
    step("list"),
    direct_step("send", "ship", {"order": "${item}"}, for_each="list"),
    step("each", "send", for_each="list"),
]
CASES = {
    "direct, in the answer": Case("direct", "answer"),
    "react, at a tool gate": Case("react", act=REFUND),
    "react, in a tool": Case("react", "ship"),
    "react, in a turn": Case("react", "react"),
    "auto, in the router": Case("auto", "route"),
    "auto, at a tool gate": Case("auto", act=REFUND),
    "auto, in a tool": Case("auto", "ship"),
    "dag, in the planner": Case("dag", "plan"),
    "dag, at a plan gate": Case("dag", arguments={"approve": True}),
    "dag, at a tool gate": Case("dag", act=REFUND),
    "dag, in a tool": Case("dag", "ship"),
    "dag, in the analyzer": Case("dag", "verdict"),
    "dag, in the answer": Case("dag", "answer"),
    "dag, in a second round": Case("dag", "tell", replans=[[step("tell", "act")]]),
    "dag, after a follow-up": Case(
        "dag",
        "act",
        grants=1,
        follow_up="Ship it.",
        plan=[step("old")],
        replans=[CHAIN],
        arguments={"approve": True},
    ),
    "dag, in a fan-out": Case("dag", "each[2]", plan=FAN_OUT),
    "dag, at a gate in a sub-plan": Case("dag", act=REFUND, plan=[step("big")]),
    "dag, in a saved plan": Case("dag", "act", arguments={"plan": CHAIN}),
    "plan, in the draft": Case("plan", "turn"),
    "plan, at the document": Case("plan"),
    "plan, at a tool gate": Case("plan", act=REFUND, grants=1),
    "plan, in a tool": Case("plan", "ship", grants=1),
    "spec, at the requirements": Case("spec"),
    "spec, in the design": Case("spec", "design", grants=1),
    "spec, at the tasks": Case("spec", grants=2),
    "spec, at a tool gate": Case("spec", act=REFUND, grants=3),
    "spec, in a tool": Case("spec", "ship", grants=3),
    "team, at the task list": Case("team"),
    "team, at a tool gate": Case("team", act=REFUND, grants=1),
    "team, in a tool": Case("team", "ship", grants=1),
    "team, with a message and an added task": Case(
        "team",
        "pack",
        act=[
            SHIP[0],
            call("add_task", id="pack", task="Pack it."),
            call("broadcast", content="Fragile!"),
            "Sent.",
        ],
        grants=1,
    ),
}


async def play(name, case, engines, home):
    held = Hold("Done at last.")
    shop = Shop(held if case.stops_in == "ship" else None)
    settings = {"PLANLOOM_HOME": home, "MAX_CONCURRENCY": 1}
    engine = await engines.enter_async_context(Engine(shop.tools, model=case.model(held), settings=settings))
    run = await engine.start(name, mode=case.mode, **case.arguments)
    if case.follow_up:
        await run.result()
        await run.follow_up(case.follow_up)
    for _ in range(case.grants):
        await run.answer((await run.result()).approvals[0].approval_id)
    if case.stops_in == "gate":
        assert (await run.result()).status == "waiting", name
    else:
        await asyncio.wait_for(held.reached.wait(), 30)


async def dump(home):
    """Reads the store while its runs are still going, which is how a killed process leaves it."""
    async with AsyncExitStack() as engines:
        for name, case in CASES.items():
            await play(name, case, engines, home)
        await asyncio.sleep(1)  # for the last commits
        with closing(sqlite3.connect(home / FILE_NAME)) as db:
            pragmas = [
                f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};"
                for name in ("application_id", "user_version")
            ]
            return "\n".join([*pragmas, *db.iterdump(), ""]).replace(str(home), "workspace")


def main(name):
    os.environ.clear()  # of settings
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        text = asyncio.run(dump(Path.cwd()))
    (STORES / f"{name}.sql").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
