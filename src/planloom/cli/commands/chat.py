"""`planloom chat`: an interactive conversation, with `@file` attachments."""

import os
import re
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from rich.text import Text

from planloom.cli import Exit, launch
from planloom.cli.commands.run import USUAL, RunOptions
from planloom.cli.conversation import COMMANDS, Conversation, is_command
from planloom.cli.display.screen import Interrupted, Screen
from planloom.cli.display.terminal import can_ask, one_line, plain, say
from planloom.cli.input_line import GoalCompleter, GoalHistory
from planloom.cli.options import ALL_TOOLS, NO_BUDGET, BudgetOptions, ToolOptions
from planloom.cli.watch import Watcher, watching
from planloom.errors import PlanloomError, UsageError

HINT = "What shall I do? /new starts afresh, Ctrl-D leaves."
# A path with spaces is quoted, or escaped as a terminal does when a file is dropped on it.
MENTION = re.compile(r"""(?<![\w@/.+-])@(?:"([^"]+)"|'([^']+)'|((?:\\.|\S)+))""")
PUNCTUATION = ".,;:!?)]'\"。、"


async def chat(
    *,
    last: Annotated[
        bool, Parameter(name="--continue", help="Continue the last conversation in this folder.")
    ] = False,
    how: RunOptions = USUAL,
    options: ToolOptions = ALL_TOOLS,
    budget: BudgetOptions = NO_BUDGET,
) -> int:
    arguments = options.arguments() | budget.arguments() | how.arguments()
    if last and how.conversation:
        raise UsageError("Choose one of --continue and --conversation.")
    with watching() as watcher:
        if not (can_ask() and watcher.screen):
            raise UsageError(
                "planloom chat needs a terminal. In a script, use `planloom run --conversation ID`."
            )
        async with aclosing(Conversation(options, watcher.screen)) as conversation:
            history = GoalHistory(conversation.engine.settings)
            watcher.screen.assist(history, GoalCompleter(COMMANDS, conversation.engine.workspace))
            await (
                conversation.open_last() if last else conversation.open(how.conversation or conversation.id)
            )
            while line := await _next_goal(watcher.screen):
                history.add(line)
                if is_command(line):
                    try:
                        await conversation.obey(line)
                    except PlanloomError as error:
                        watcher.screen.print(Text(plain(str(error)), "red"))
                elif await _take_turn(line, conversation, watcher, arguments) == Exit.TERMINATED:
                    return Exit.TERMINATED
                say("")
            has_turns = await conversation.turns(1)
    if has_turns:
        say(f"To pick this up again: planloom chat --conversation {one_line(conversation.id)}")
    return 0


async def _take_turn(
    line: str, conversation: Conversation, watcher: Watcher, arguments: dict[str, Any]
) -> Exit | None:
    engine = conversation.engine
    goal, files, missing = mentioned_files(line, engine.workspace)
    for name in missing:
        say(f"There is no file {one_line(name)}, so that stays text.")
    arguments = arguments | {"attachments": files, "conversation_id": conversation.id}
    try:
        with watcher.starting():
            run = await engine.begin(goal, launch=launch.record(conversation.options, engine), **arguments)
    except UsageError as error:
        if not files:
            raise
        say(plain(str(error)))  # a bad file need not end the conversation
        return None
    return await watcher.watch(run)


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
