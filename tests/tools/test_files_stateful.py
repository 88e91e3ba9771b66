"""Seeded mixes of every tool that writes, a user's edits, approvals, crashes, full disks, resume and undo.

`FILES_SEEDS=100` runs the long form: that many seeds, and a fault at every operation.
"""

import hashlib
import os
import random
from collections import Counter
from itertools import count

import pytest

from planloom.testing import call
from planloom.tools.files import changes
from tests.support import slow_except
from tests.tools import faults
from tests.tools.faults import KEY, Job
from tests.tools.support import with_shell, write

SEEDS = int(os.environ.get("FILES_SEEDS", "0"))
NAMES = ["a.txt", "b.txt", "d/c.txt", "e/f/new.txt"]
pytestmark = pytest.mark.timeout(900)


def snapshot(workspace):
    """Each file's content, mode and date."""
    files = {path: path.stat() for path in workspace.rglob("*") if path.is_file()}
    return {
        path.relative_to(workspace).as_posix(): (path.read_bytes(), status.st_mode, status.st_mtime_ns)
        for path, status in files.items()
    }


def sha256(file):
    return hashlib.sha256(file[0]).hexdigest() if file else None


def differing(one, other):
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def random_turn(rng, word):
    one, other = rng.sample(NAMES, 2)
    make_folders = "mkdir -p d e/f"
    return rng.choice(
        [
            call("write_file", path=one, content=f"line\n{word}\n"),
            call("write_file", path=one, content=f"line\n{word}\n"),
            call("edit_file", path=one, old_text="line", new_text=f"line\n{word}", replace_all=True),
            call("edit_file", path=one, old_text="line", new_text=f"{word}\nline", replace_all=True),
            call("shell", command=f"{make_folders}; echo {word} | tee -a {one} {other}"),
            call("shell", command=f"{make_folders}; mv {one} {other}; echo {word}"),
            call("shell", command=f"rm -rf {one.partition('/')[0]}; chmod 600 {other}; echo {word}"),
            call("python", code=f"print('{word}', file=open('{one}', 'a'))", overwrite=[one]),
            call("ask_user", question=f"And {word}?"),
        ]
    )


class World:
    """A user, their workspace, and what must stay true whatever a run does there."""

    def __init__(self, folder, seed):
        self.rng, self.folder, self.workspace = random.Random(seed), folder, folder / "workspace"
        self.words, self.counts = (f"word{n}" for n in count()), Counter()
        self.job = Job(folder, [], with_shell() | {"PLANLOOM_PYTHON_SANDBOX": "bubblewrap"})
        self.theirs = {}  # what the user has written, by path and hash, with the log's length at the time
        self.run_id, self.events, self.baseline = None, [], {}
        for name in NAMES[:3]:
            self.user_writes(name)

    def user_writes(self, name):
        write(self.workspace, {name: f"line\nuser {next(self.words)} {self.rng.choice(['', '', KEY])}\n"})
        os.utime(self.workspace / name, (1.5e9, 1.5e9 + self.rng.randrange(1000)))
        self.baseline[name] = file = snapshot(self.workspace)[name]
        self.theirs[name, sha256(file)] = len(self.events)
        self.counts["edits by the user"] += 1

    def fault(self):
        return self.rng.choice([None, (self.rng.choice(["kill", "full"]), self.rng.randint(1, 16))])

    async def play_run(self, engine):
        self.job.turns = [random_turn(self.rng, next(self.words)) for _ in range(self.rng.randint(3, 5))]
        self.run_id, self.events, self.baseline = None, [], snapshot(self.workspace)
        self.theirs = dict.fromkeys(self.theirs, 0)
        earlier = {run.run_id for run in await engine.runs()}
        while not self.run_id:
            await self.act(engine, faults.start, self.rng.choice(["ask", "ask", "grant"]), earlier=earlier)
        for _ in range(25):
            state = await engine.handle(self.run_id).state()
            is_over = not state.lifecycle.resumable
            if self.rng.random() < 0.4:
                self.user_writes(self.rng.choice(NAMES))
            if self.rng.random() < (0.6 if is_over else 0.08):
                return await self.undo(engine)
            if is_over:
                return None
            if state.lifecycle.waiting and (asked := next(iter(state.approvals.open.values()), None)):
                granted = asked.request.kind != "tool" or self.rng.random() < 0.7
                self.counts["grants" if granted else "denials"] += 1
                await self.act(engine, faults.answer, self.run_id, asked.request.approval_id, granted)
            else:
                self.counts["resumes"] += 1
                await self.act(engine, faults.resume, self.run_id)
        return await self.undo(engine)

    async def act(self, engine, action, *arguments, earlier=()):
        before, known, fault = snapshot(self.workspace), len(self.events), self.fault()
        if faulted := await self.job.in_process(action, *arguments, fault=fault):
            self.counts[fault[0]] += 1
        self.run_id = self.run_id or next(
            (r.run_id for r in await engine.runs() if r.run_id not in earlier), None
        )
        self.events = await engine.log.read(self.run_id) if self.run_id else []
        after = snapshot(self.workspace)
        for name in differing(before, after):
            if not os.path.basename(name).startswith(".planloom-"):  # a draft, which undo must remove
                self.counts["changes"] += 1
                self.check_reported(
                    name, after.get(name), self.events if faulted else self.events[known:], faulted
                )
                await self.check_kept(engine, name, before.get(name), after.get(name))
        self.check_reviews()

    def check_reported(self, name, file, events, faulted):
        kinds = ("tool_result", "saving") if faulted else ("tool_result",)
        reported = [c for event in events if event.type in kinds for c in event.changes if c.path == name]
        assert any(sha256(file) in (c.before, c.after) for c in reported), f"{name} changed unreported"

    async def check_kept(self, engine, name, old, new):
        """What the user wrote goes only with an approval that they were asked for since, and into the log."""
        if (name, sha256(old)) not in self.theirs or sha256(old) == sha256(new):
            return
        granted = {event.approval_id for event in self.events if getattr(event, "status", "") == "granted"}
        assert any(
            name in event.targets or any(change.path == name for change in getattr(event.held, "changes", ()))
            for event in self.events[self.theirs.pop((name, sha256(old))) :]
            if event.type == "approval" and event.status == "requested" and event.approval_id in granted
        ), f"{name} was changed with no approval"
        saved = [c for e in self.events if e.type == "saving" for c in e.changes if c.before == sha256(old)]
        assert saved, f"{name} is lost"
        kept = await changes.load_before(
            saved[0], lambda h: engine.log.content(self.run_id, h), engine.settings
        )
        assert kept.data == old[0]

    def check_reviews(self):
        approvals = [event for event in self.events if event.type == "approval"]
        answers = {
            event.approval_id: event.status for event in reversed(approvals) if event.status != "requested"
        }
        results = {event.call_id: event for event in self.events if event.type == "tool_result"}
        for asked in approvals:
            if asked.held and (result := results.get(asked.held.call_id)):
                is_saved = answers[asked.approval_id] == "granted" and result.ok
                assert result.changes == (asked.held.changes if is_saved else ())
                files = [c for c in result.changes if c.before != c.after and c.path in NAMES]
                assert all(change.path in asked.arguments["diff"] for change in files)
        assert not any(KEY in event.model_dump_json() for event in self.events)

    async def undo(self, engine):
        """Whatever has happened, undo leaves each file as the user last had it."""
        if (fault := self.fault()) and await self.job.in_process(faults.undo, self.run_id, fault=fault):
            self.counts[fault[0]] += 1
        before = snapshot(self.workspace)
        undone = await engine.handle(self.run_id).undo()
        assert snapshot(self.workspace) == self.baseline, undone
        assert differing(before, self.baseline) & set(NAMES) <= {*undone.restored, *undone.removed}
        self.counts["undos"] += 1


@pytest.mark.parametrize("seed", range(SEEDS) if SEEDS else slow_except([0, 1, 2], 1))
async def test_no_content_is_lost_and_no_change_goes_unreported(tmp_path, seed):
    world = World(tmp_path, seed)
    async with world.job.engine() as engine:
        for _ in range(2):  # turns of one conversation
            await world.play_run(engine)
    print("COUNTS", dict(world.counts))


@pytest.mark.parametrize("kind", slow_except(["kill", "full"], "kill"))
async def test_a_fault_at_any_operation_can_be_undone_or_resumed(tmp_path, kind):
    turns = [
        call("write_file", path="a.txt", content="new"),
        call("shell", command="mkdir old; mv b.txt old; echo more >>c.txt"),
    ]
    finished = {"a.txt": b"new", "old/b.txt": b"b", "c.txt": f"{KEY}more\n".encode()}
    for number in count(1 if SEEDS else 4, 1 if SEEDS else 7):
        job = Job(tmp_path / str(number), turns, with_shell())
        write(job.workspace, {"a.txt": "a", "b.txt": "b", "c.txt": KEY})
        original = snapshot(job.workspace)
        faulted = await job.in_process(faults.start, "grant", fault=(kind, number))
        async with job.engine() as engine:
            for run in await engine.runs():
                if kind == "kill" and number % 2:
                    await engine.resume(run.run_id, in_doubt="rerun")
                    assert {name: file[0] for name, file in snapshot(job.workspace).items()} == finished
                assert not (await engine.handle(run.run_id).undo()).refused
        assert snapshot(job.workspace) == original and not (job.workspace / "old").exists()
        if not faulted:
            break
    assert number > 15
    print("COUNTS", {f"operations, {kind}": number - 1})
