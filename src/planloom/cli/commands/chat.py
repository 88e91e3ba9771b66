"""`planloom chat`: an interactive conversation, with `@file` attachments."""

import os
import re
import secrets
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from planloom.cli import Exit, launch
from planloom.cli.commands.run import USUAL, RunOptions
from planloom.cli.display.screen import Interrupted, Screen
from planloom.cli.display.terminal import can_ask, one_line, plain, say
from planloom.cli.options import ALL_TOOLS, NO_BUDGET, BudgetOptions, ToolOptions
from planloom.cli.watch import watching
from planloom.errors import UsageError

HINT = "What shall I do? /new starts afresh, Ctrl-D leaves."
HELP = """\
Type a goal and press Enter. While it runs, what you type is a follow-up, and Ctrl-C stops it.
@FILE  attaches a file or picture to a goal
/new   starts a new conversation
/exit  leaves, as Ctrl-D does
"""
# A path with spaces is quoted, or escaped as a terminal does when a file is dropped on it.
MENTION = re.compile(r"""(?<![\w@/.+-])@(?:"([^"]+)"|'([^']+)'|((?:\\.|\S)+))""")
PUNCTUATION = ".,;:!?)]'\"。、"


async def chat(
    *,
    how: RunOptions = USUAL,
    options: ToolOptions = ALL_TOOLS,
    budget: BudgetOptions = NO_BUDGET,
) -> int:
    arguments = options.arguments() | budget.arguments()
    how = replace(how, conversation=how.conversation or secrets.token_hex(4))
    with watching() as watcher:
        if not (can_ask() and watcher.screen):
            raise UsageError(
                "planloom chat needs a terminal. In a script, use `planloom run --conversation ID`."
            )
        async with options.engine(memory=True) as engine:
            arguments["launch"] = launch.record(options, engine)
            earlier = await engine.log.of(None).runs(conversation_id=how.conversation, limit=5)
            say(*(f"Earlier: {one_line(run.goal, 70)}" for run in reversed(earlier)))
            has_turns = bool(earlier)
            while goal := await _next_goal(watcher.screen):
                if goal == "/new":
                    how, has_turns = replace(how, conversation=secrets.token_hex(4)), False
                    say("This is a new conversation.", "")
                    continue
                if re.fullmatch(r"/[a-z?]*", goal):
                    say(HELP)
                    continue
                goal, arguments["attachments"], missing = mentioned_files(goal, engine.workspace)
                for name in missing:
                    say(f"There is no file {one_line(name)}, so that stays text.")
                try:
                    with watcher.starting():
                        started, has_turns = await engine.begin(goal, **how.arguments(), **arguments), True
                except UsageError as error:
                    if not arguments["attachments"]:
                        raise
                    say(plain(str(error)), "")  # a bad file need not end the conversation
                    continue
                if await watcher.watch(started) == Exit.TERMINATED:
                    return Exit.TERMINATED
                say("")
    if has_turns:
        say(f"To pick this up again: planloom chat --conversation {one_line(how.conversation or '')}")
    return 0


async def _next_goal(screen: Screen) -> str | None:
    """None when the user leaves."""
    goal = ""
    while not goal:
        try:
            goal = (await screen.read(lambda: Text("› ", "cyan"), lambda: HINT, screen.take_unsent())).strip()
        except Interrupted:
            continue
        except EOFError:
            return None
    screen.print(Text.assemble(("› ", "cyan"), (plain(goal), "bold")), Text())
    return None if goal.lower().removeprefix("/") in ("exit", "quit") else goal


def mentioned_files(goal: str, workspace: Path) -> tuple[str, list[Path], list[str]]:
    """The goal with each file's name in place of its mention, the files, and what only looks like one."""
    files, missing = [], []

    def named(mention: re.Match[str]) -> str:
        typed = mention[1] or mention[2] or mention[3]
        if mention[3] and os.sep == "/":
            typed = re.sub(r"\\(.)", r"\1", typed)
        bare = typed.rstrip(PUNCTUATION)
        for name in (typed, bare) if bare else ():
            for path in (Path(os.path.expanduser(name)), workspace / name):
                if os.path.exists(path):
                    files.append(path.absolute())
                    return (path.name or name) + typed[len(name) :]
        if "." in bare or "/" in bare:
            missing.append(bare)
        return mention[0]

    return MENTION.sub(named, goal), files, missing
