"""A job runs again and again while its world changes, and is compared with a fresh run each time.

The model words every live reply anew, so only the facts in a text are compared. For the long form:

    RUNNING_AGAIN_SEEDS=300 pytest tests/engine/test_running_again.py
"""

import asyncio
import itertools
import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest
import time_machine

from planloom import Engine, ToolContext, tool
from planloom.testing import FunctionModel, call

MODES = "dag", "react", "direct", "plan", "spec", "team"
SEEDS, RUNS = int(os.environ.get("RUNNING_AGAIN_SEEDS", len(MODES))), 6
TASKS = {"read": "READ it.", "date": "DATE: <today ${today}>", "book": "BOOK it.", "mail": "MAIL it."}
EVENTS = "nothing", "nothing", "file", "counter", "ledger", "day", "context", "edit", "fail", "cancel"
WORDING = itertools.count()


def facts(*texts):
    return sorted(
        {fact for text in texts for fact in re.findall(r"<(?:in|today|count|edit|for|also) [\w-]+>", text)}
    )


def worded(found):
    return f"{' '.join(found)} (wording {next(WORDING)})"


class Office:
    """A workspace and an engine, whose model does what the capital words in a task say."""

    def __init__(self, folder, tasks, detour=None):
        self.folder, self.tasks, self.detour = folder, tasks, detour
        self.mails, self.turns, self.trouble, self.run, self.stopping = [], 0, None, None, None
        folder.mkdir()

        def mail(text: str, run: ToolContext) -> str:
            self.mails.append((facts(text), run.context))
            return f"Sent <for {run.context}>."

        settings = {"PLANLOOM_HOME": f"{folder}-home", "DAG_CITATION_VERIFICATION": False}
        model = FunctionModel(self.reply)
        self.engine = Engine(model=model, extra_tools=[tool(mail)], workspace=folder, settings=settings)

    def plan(self, round_):
        """After a detour, the second plan uses an id of the first again."""
        if round_ > 1:
            return [{"id": "read", "task": "Sum up.", "dependencies": [list(self.tasks)[-1]]}]
        ids = list(self.tasks)
        return [{"id": id_, "task": self.tasks[id_], "dependencies": ids[:n]} for n, id_ in enumerate(ids)]

    async def reply(self, request):
        text = "\n".join(message.content for message in request.messages)
        if request.purpose == "plan":
            steps = self.plan(request.round)
            return {"steps": [each | {"blocked_by": each["dependencies"]} for each in steps]}
        if request.purpose == "verdict":
            met = not (self.detour == "replan" and request.round == 1)
            criteria = [{"id": "AC-1", "met": met, "evidence": "mail"}]
            return {"achieved": met, "explanation": worded([]), "confidence": 0.3, "criteria": criteria}
        if request.purpose == "reassignment":
            return {"retry": False}
        if request.purpose != "turn":
            return worded(facts(text) + [f"<today {day}>" for day in re.findall(r"\(Today: ([\d-]+)", text)])
        if request.step_id in ("plan", "tasks"):
            return "## Steps\n" + "".join(
                f"- [ ] {each['task']} (AC-1)\n" for each in self.plan(request.round)
            )
        if request.step_id in ("requirements", "design"):
            return f"{worded([])}\n\n## Acceptance criteria\n- AC-1: When run, then mailed"
        self.turns += 1
        return await self.turn(request)

    async def turn(self, request):
        first = request.messages[1].content
        task = (
            " ".join(self.tasks.values())
            if request.step_id == "react"
            else first.rpartition("Your task: ")[2]
        )
        said = [message.content for message in request.messages if message.role == "tool"]
        shown = re.findall(r"(?s)<step id.*?</step>", first)
        known = facts(
            task, *shown, *said, *[f"<today {day}>" for day in re.findall(r"\(Today: ([\d-]+)", first)]
        )
        if self.trouble and self.trouble[1] in task and said:
            if self.trouble[0] == "fail":
                return call("report_failure", reason="Broken.")
            self.stopping = asyncio.create_task(self.run.cancel())
            await asyncio.Event().wait()
        calls = [call("read_file", path="input")] * ("READ" in task)
        if "BOOK" in task:
            number = int(said[len(calls)]) + 1 if said[len(calls) :] else 0
            calls += [
                call("read_file", path="counter"),
                call("write_file", path="counter", content=str(number)),
            ]
            calls += [call("edit_file", path="ledger", old_text="head\n", new_text=f"head\nrow {number}\n")]
            known += [f"<count {number}>"]
        calls += [call("mail", text=worded(known))] * ("MAIL" in task)
        if calls[len(said) :]:
            return calls[len(said)]
        if self.detour == "follow-up" and "MAIL" in task:
            self.detour = None
            await self.run.follow_up("And <also this>.")
        return worded(known)

    async def finish(self, goal, **arguments):
        """Grants whatever is asked. Returns the result, and the tools that were asked about."""
        self.run, asked = await self.engine.start(goal, **arguments), set()
        while (result := await self.run.result()).status == "waiting":
            asked.add(result.approvals[0].tool)
            await self.run.answer(result.approvals[0].approval_id)
        await (self.stopping or asyncio.sleep(0))
        return result, asked

    def files(self):
        return {name: (self.folder / name).read_text() for name in ("input", "counter", "ledger")}

    def stamps(self):
        return [(self.folder / name).stat().st_ino for name in self.files()]


def rows(files):
    return files | {"ledger": sorted(files["ledger"].splitlines())}


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_running_again_equals_a_fresh_run_and_repeats_nothing(seed, record_property):
    chance, mode, counts = random.Random(seed), MODES[seed % len(MODES)], Counter()
    has_plan = mode not in ("react", "direct")
    tasks = {
        id_: task for id_, task in TASKS.items() if id_ != "date" or (has_plan and chance.random() < 0.5)
    }
    detour = chance.choice([None, "replan", "follow-up"]) if has_plan else None
    office, goal, context, day = Office(Path("job").resolve(), tasks, detour), "Go.", "ada", 0
    given = {
        "input": "<in 0>",
        "counter": "10",
        "ledger": "head\n",
    }  # the user's files, without the job's writes
    for name, text in given.items():
        (office.folder / name).write_text(text)

    with time_machine.travel(4e9) as clock:
        async with office.engine as engine:
            last, _ = await office.finish(goal, mode=mode, context=context)
            assert last.status == "achieved", last.error
            goal, office.detour = (await office.run.state()).request(), None
            plan = await office.run.plan() if has_plan else None
            counts[detour or "straight"] += 1
            since_mail, since_run = set(), {"detour"} if detour else set()
            for number in range(1, RUNS):
                event, edited = chance.choice(EVENTS), None
                office.trouble = None
                if event in ("fail", "cancel"):
                    office.trouble = event, chance.choice(["READ", "BOOK", "MAIL"])
                if event == "file" or office.trouble:
                    given["input"] = f"<in {chance.randrange(3)}>"
                    (office.folder / "input").write_text(given["input"])
                elif event == "counter":
                    given["counter"] = str(100 * number)
                    (office.folder / "counter").write_text(given["counter"])
                elif event == "ledger":
                    given["ledger"] += f"mine {number}\n"
                    (office.folder / "ledger").write_text(f"{office.files()['ledger']}mine {number}\n")
                elif event == "day":
                    clock.shift(86_400 * (day := day + 1))
                elif event == "context":
                    context = chance.choice(["ada", "robert"])
                elif event == "edit" and plan:
                    steps, at = list(plan.steps), chance.randrange(len(plan.steps))
                    steps[at] = steps[at].model_copy(update={"task": f"{steps[at].task} <edit {number}>"})
                    plan = edited = plan.model_copy(update={"steps": tuple(steps)})
                counts[event] += 1
                since_mail.add(event)
                since_run.add(event)

                mails, turns, stamps = len(office.mails), office.turns, office.stamps()
                last, asked = await office.finish(goal, reuse=last.run_id, context=context, plan=edited)
                assert (await office.run.state()).mode.name == mode
                assert len(office.mails) <= mails + 1
                if office.mails[mails:]:
                    assert "mail" in asked or since_mail - {"nothing", "day", "ledger"}
                    since_mail.clear()
                if since_run == {"nothing"}:
                    assert (office.turns, len(office.mails), office.stamps()) == (turns, mails, stamps)
                if office.trouble:
                    assert "row" in office.files()["ledger"] or mode == "direct"  # nothing is rolled back
                    continue
                since_run.clear()

                fresh = Office(Path(f"fresh-{number}").resolve(), tasks)
                for name, text in given.items():
                    (fresh.folder / name).write_text(text)
                async with fresh.engine:
                    how = {"plan": plan} if plan else {"mode": mode}
                    expected, _ = await fresh.finish(goal, context=context, approvals="grant", **how)
                assert last.status != "failed", last.error
                assert (last.status, facts(last.answer)) == (expected.status, facts(expected.answer))
                if fresh.mails:
                    assert office.mails[-1] == fresh.mails[-1]
                if any("BOOK" in step.task for step in (plan.steps if plan else ())) or mode == "react":
                    assert rows(office.files()) == rows(fresh.files())
                counts["compared"] += 1
            await engine.log.commit_pending(last.run_id)
    record_property("counts", dict(counts))
