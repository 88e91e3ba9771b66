"""Two clients steer one run at the same moments, in every mode, and four rules hold whatever they do."""

import asyncio
import itertools
import re
import tempfile
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from planloom import Engine, ToolContext, tool
from planloom.errors import RunConflict
from planloom.testing import FunctionModel, call
from tests.helpers import direct, step

MODES = ["auto", "dag", "react", "direct", "plan", "spec", "team"]
ACTS = st.sampled_from(["follow_up", "grant", "grant", "grant", "deny", "edit", "cancel", "resume", "pass"])
WORD = re.compile(r"word-\d+-")
REQUIREMENTS = "# Requirements\n\n## Acceptance criteria\n\n- AC-1: WHEN asked THE SYSTEM SHALL pay.\n"


class TwoClients(RuleBasedStateMachine):
    mode = "auto"
    seen: Counter  # what the examples of one test came across

    def __init__(self):
        super().__init__()
        self.numbers, self.folder, self.runner = (
            itertools.count(1),
            tempfile.TemporaryDirectory(),
            asyncio.Runner(),
        )
        self.known = {}  # for each call's ticket, the words that its author had read
        self.happened, self.said, self.answers = [], [], []
        self.model = FunctionModel(self.reply)

        async def send(ticket: int) -> str:
            """Has a side effect."""
            self.happened.append(ticket)
            return await asyncio.sleep(0.01, "Sent.")

        async def ask(run: ToolContext) -> str:
            """Asks."""
            return await run.ask("Which?")

        tools = [send, tool(send, name="pay", approval=True), tool(ask, read_only=True)]
        options = {
            "model": self.model,
            "workspace": self.folder.name,
            "settings": {"PLANLOOM_HOME": self.folder.name},
        }
        self.engines = [Engine(tools, **options) for _ in range(2)]
        run = self.runner.run(self.engines[0].start("Go.", mode=self.mode, approve=self.mode == "dag"))
        self.clients = [run, self.engines[1].handle(run.id)]

    def ticket(self, text):
        self.known[number := next(self.numbers)] = set(WORD.findall(text))
        return number

    async def reply(self, request):
        await asyncio.sleep(0.02 if self.mode == "direct" else 0.002)
        text = "\n".join(message.content for message in request.messages)
        if request.purpose == "route":
            return {"mode": "dag"}
        if request.purpose == "plan":
            return {"steps": [step("a"), direct("b", "pay", ticket=self.ticket(text)), step("c", "a")]}
        if request.purpose == "verdict":
            return {
                "achieved": True,
                "confidence": 1,
                "criteria": [{"id": "AC-1", "met": True, "evidence": "pay"}],
            }
        if request.purpose == "reassignment":
            return {"retry": False}
        if request.purpose != "turn":
            return "Done."
        name = request.step_id.partition("-")[0]
        if name in ("plan", "tasks", "design", "requirements"):
            return REQUIREMENTS if name == "requirements" else f"- [ ] Item {next(self.numbers)} (AC-1)\n"
        turns = [
            [call("send", ticket=self.ticket(text)), call("pay", ticket=self.ticket(text))],
            call("ask"),
            call("send", ticket=self.ticket(text)),
            "Over.",
        ]
        return turns[min(sum(message.role == "assistant" for message in request.messages), 3)]

    @rule(first=ACTS, second=ACTS, pause=st.sampled_from([0, 0.005, 0.02, None]))
    def act(self, first, second, pause):
        async def both():
            await (self.clients[0].result() if pause is None else asyncio.sleep(pause))
            await asyncio.gather(*map(self.do, self.clients, (first, second)))

        self.runner.run(asyncio.wait_for(both(), 60))

    async def do(self, client, act):
        word = f"word-{next(self.numbers)}-"
        try:
            if act == "follow_up":
                await client.follow_up(word)
                self.said.append(word)
            elif act in ("cancel", "resume"):
                await getattr(client, act)()
            elif act != "pass":
                await self.answer(client, act, word)
        except RunConflict:
            self.seen["refused"] += 1

    async def answer(self, client, act, word):
        for gate in list((await client.state()).approvals.open.values())[:1]:
            asked, fields = gate.request, {"comment": word}
            if asked.kind == "in_doubt":
                fields["in_doubt"] = "done" if asked.arguments["ticket"] in self.happened else "rerun"
            elif act == "edit" and asked.kind == "plan":
                fields = {"plan": [*asked.plan.steps[:1], step("mine", task=word)]}
                fields["plan"][0] = fields["plan"][0].model_dump()
            elif act == "edit" and asked.kind == "document":
                fields = {"plan": asked.document.replace("Item", word).replace("pay", word)}
                word = word if word in fields["plan"] else None
            await client.answer(asked.approval_id, act != "deny", **fields)
            self.said += [word] if word else []
            self.answers.append((asked, act != "deny", fields.get("plan")))
            self.seen[asked.kind] += 1

    async def log(self):
        return await self.engines[0].log.read(self.clients[0].id)

    async def finish(self):
        run = self.clients[0]
        for _ in range(60):
            if (result := await run.result()).status in ("achieved", "not_achieved"):
                return await self.log()
            assert result.status != "failed", result.error
            await self.do(run, "grant" if result.status == "waiting" and result.approvals else "resume")
        raise AssertionError(f"It never ends: {result}")

    def teardown(self):
        with self.folder, self.runner:
            try:
                events = self.runner.run(asyncio.wait_for(self.finish(), 60))
            finally:
                for event in self.runner.run(self.log()):
                    note(event.model_dump_json(exclude_defaults=True, exclude={"run_id", "time", "usage"}))
                for engine in self.engines:
                    self.runner.run(engine.aclose())
        self.seen["effects"] += len(self.happened)
        self.no_side_effect_twice()
        self.none_after_an_unread_follow_up(events)
        self.all_that_was_said_reached_a_model()
        self.what_was_shown_is_what_ran(events)

    def no_side_effect_twice(self):
        assert len(self.happened) == len(set(self.happened))

    def none_after_an_unread_follow_up(self, events):
        begun = {e.arguments["ticket"]: e.seq for e in events if getattr(e, "side_effect", None)}
        for ticket in self.happened:
            before = {e.content for e in events if e.type == "follow_up" and e.seq < begun[ticket]}
            assert before <= self.known[ticket]

    def all_that_was_said_reached_a_model(self):
        read = "\n".join(message.content for request in self.model.requests for message in request.messages)
        assert set(self.said) <= set(WORD.findall(read))

    def what_was_shown_is_what_ran(self, events):
        ids = [asked.approval_id for asked, _, _ in self.answers]
        assert len(ids) == len(set(ids))
        granted = [(asked, edit) for asked, yes, edit in self.answers if yes]
        paid = {e.arguments["ticket"] for e in events if getattr(e, "side_effect", None) and e.tool == "pay"}
        allowed = {asked.arguments["ticket"] for asked, _ in granted if asked.kind == "tool"}
        assert paid & set(self.happened) <= allowed
        tasks = {}
        for event in events if self.mode in ("dag", "plan", "spec") else ():
            if event.type == "step_planned" and event.kind == "task":
                tasks[event.round, event.step_id] = event.task
            elif getattr(event, "event", None) == "started" and (event.round, event.step_id) in tasks:
                reviews = (each for each in granted if each[0].kind in ("plan", "document"))
                *_, shown = (edit or a.plan or a.document for a, edit in reviews if a.round == event.round)
                assert tasks[event.round, event.step_id] in str(shown)


@pytest.mark.parametrize("examples", [2, pytest.param(25, marks=pytest.mark.slow)])
@pytest.mark.parametrize("mode", MODES)
def test_the_rules_hold_whatever_two_clients_do(mode, examples):
    machine = type(mode, (TwoClients,), {"mode": mode, "seen": Counter()})
    limits = settings(
        max_examples=examples,
        stateful_step_count=4 + examples // 2,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)
    assert mode == "direct" or (machine.seen["effects"] and machine.seen["tool"] and machine.seen["question"])
