"""The runs in the stored fixtures. Uses only the public API, since each release plays them itself."""

from dataclasses import dataclass, field

from planloom import ToolContext
from planloom.testing import ScriptedModel, call
from tests.golden.scripts import CHECKLIST, LOOK, REFUND, SHIP, SPEC, criteria, direct_step
from tests.helpers import step

ANSWER = "Order 7 is dealt with."
CHAIN = [step("find"), step("act", "find")]


@dataclass
class Case:
    """A run, and where it stops. Its name is its goal."""

    mode: str
    stops_in: str = "gate"  # or "end", "budget", the tool "ship", a purpose, or a step's id
    act: list = field(default_factory=lambda: SHIP)  # the turns of the step with the side effect
    look: list = field(default_factory=lambda: LOOK)  # the turns of the step before it
    grants: int = 0  # how many approvals are given first
    follow_up: str | None = None
    plan: list = field(default_factory=lambda: CHAIN)
    replans: list = field(default_factory=list)
    arguments: dict = field(default_factory=dict)
    since: int = 1  # the first log format whose release can play it
    owner: str | None = None
    files: dict = field(default_factory=dict)  # in its workspace at the start
    reuses: bool = False  # it is a second run, with `redo=["find"]`, of a goal that was achieved

    @property
    def status(self):
        statuses = {"gate": "waiting", "end": "achieved", "budget": "not_achieved"}
        return statuses.get(self.stops_in, "interrupted")

    @property
    def side_effects(self):
        """What the shop has done once the run is achieved."""
        if self.plan is FAN_OUT:
            return ["ship 6", "ship 7", "ship 8"]
        name = self.act[0].name
        return [f"{name} 7"] if name in ("ship", "refund") and self.mode != "direct" else []

    def tools(self, shop):
        """`None` stands for the built-in tools."""
        if self.files:
            return None
        return [*shop.tools, pick_carrier] if self.act is ASK else shop.tools

    def model(self, held=None):
        steps = {"plan": CHECKLIST, **SPEC, "react": [self.look[0], self.act[0], ANSWER]}
        steps |= dict.fromkeys(["find", "1"], self.look) | dict.fromkeys(["act", "2", "big/act"], self.act)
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


async def pick_carrier(run: ToolContext) -> str:
    """Asks the user which carrier to take."""
    return await run.ask("Which carrier?", ["Rail", "Sea"])


ASK = [call("pick_carrier"), "It is picked."]
LONG = [call("look_up", key="ledger " * 700), "Kōbe" + " " * 5000 + "."]  # stored apart, as long values
READ = [call("read_file", path="a.txt"), "It is read."]
WRITE = [call("write_file", path="a.txt", content="ours\n"), "It is written."]
SHELL = [call("shell", command="head -c 9 /dev/urandom | base64 | tee a.txt new.txt; rm b.txt"), "Changed."]
FILES = {"a.txt": "mine\n", "b.txt": "also mine\n"}
TALK = {"conversation_id": "shop", "approvals": "grant"}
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
    "dag, out of budget": Case("dag", "budget", arguments={"max_calls": 3}),
    "auto, finished": Case("auto", "end", look=LONG, replans=[[step("tell")]], arguments=TALK),
    "react, finished": Case("react", "end", arguments=TALK),
    "direct, finished": Case("direct", "end", arguments=TALK),
    "team, finished": Case("team", "end", arguments=TALK),
    "dag, late in a conversation": Case("dag", "ship", look=LONG, arguments=TALK),
    "dag, at a question": Case("dag", act=ASK, since=2),
    "react, finished by Ada": Case("react", "end", arguments=TALK, owner="Ada", since=2),
    "dag, waiting for Ada": Case("dag", act=REFUND, owner="Ada", since=2),
    "dag, interrupted for bob": Case("dag", "ship", owner="bob", since=2),
    "react, with held shell changes": Case("react", act=SHELL, look=READ, files=FILES, since=2),
    "dag, with held shell changes": Case("dag", act=SHELL, look=READ, files=FILES, since=2),
    "dag, with a written file": Case(
        "dag", "end", act=WRITE, look=READ, files=FILES, arguments={"approvals": "grant"}, since=2
    ),
    "dag, reused to the end": Case("dag", "end", reuses=True, since=2),
    "dag, interrupted while reusing": Case("dag", "find", reuses=True, since=2),
}
