"""The conversation that `chat` is in, and the commands that act on it."""

import os
import re
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime

from rich.text import Text

from planloom.cli.display.markdown import markdown
from planloom.cli.display.screen import Screen
from planloom.cli.display.terminal import count, money, one_line, plain, say
from planloom.cli.display.undone import say_undone
from planloom.cli.options import ToolOptions
from planloom.core.events import RunStarted
from planloom.core.messages import Usage
from planloom.errors import PlanloomError, UsageError
from planloom.store import ConversationSummary, RunSummary
from planloom.tools.memory import MemoryFile

SHOWN_TURNS = 5
LISTED = 10
ALL = 10**9
COMMANDS = {  # each one's argument, and what it does
    "/model": ("[NAME]", "shows the model, or changes it"),
    "/cost": ("", "shows what this conversation has used"),
    "/undo": ("", "puts back the files of the last turn that changed any"),
    "/conversations": ("[ID]", "lists this folder's conversations, or continues one"),
    "/memory": ("", "shows what is remembered, and the file to edit"),
    "/new": ("", "starts a new conversation"),
    "/help": ("", "shows this"),
    "/exit": ("", "leaves, as Ctrl-D does"),
}
HELP = """\
Type a goal and press Enter. While it runs, what you type is a follow-up, and Ctrl-C stops it.
@FILE attaches a file or picture. Tab completes, and the up arrow brings back earlier goals."""


def is_command(line: str) -> bool:
    """A goal may begin with a path, such as /tmp or /tmp/notes.txt."""
    word = line.split()[0]
    return word in (*COMMANDS, "/") or bool(re.fullmatch(r"/[\w?-]+", word) and not os.path.exists(word))


class Conversation:
    def __init__(self, options: ToolOptions, screen: Screen) -> None:
        self.options, self.engine, self.id = options, options.engine(memory=True), secrets.token_hex(4)
        self._screen, self._undone = screen, set[str]()

    async def aclose(self) -> None:
        await self.engine.aclose()

    async def turns(self, limit: int = ALL) -> list[RunSummary]:
        """Newest first."""
        return await self.engine.log.of(None).runs(conversation_id=self.id, limit=limit)

    async def open(self, conversation_id: str) -> None:
        """Continues it, and shows its last turns."""
        self.id, console = conversation_id, self._screen.console
        for run in reversed(await self.turns(SHOWN_TURNS)):
            self._screen.print(Text(f"Earlier: {one_line(run.goal, 500)}", "bold"))
            self._screen.print(*markdown(plain(run.answer), console, console.width - 1))
            ending = "" if run.status == "achieved" else f"[{run.status.replace('_', ' ')}: {run.run_id}]\n"
            self._screen.print(Text(ending, "dim"))

    async def open_last(self) -> None:
        async with aclosing(self._in_this_folder()) as found:
            last = await anext(found, None)
        if last:
            await self.open(last.conversation_id)
        else:
            say("This folder has no conversation yet, so this is a new one.", "")

    async def obey(self, line: str) -> None:
        """Raises `PlanloomError` for a command that cannot be carried out."""
        match line.split(maxsplit=1):
            case ["/model", *name]:
                await self._model(*name)
            case ["/cost"]:
                await self._cost()
            case ["/undo"]:
                await self._undo()
            case ["/conversations"]:
                await self._list()
            case ["/conversations", wanted]:
                if not await self.engine.log.of(None).runs(conversation_id=wanted, limit=1):
                    raise UsageError(f"There is no conversation {wanted}. /conversations alone lists them.")
                await self.open(wanted)
            case ["/memory"]:
                file = MemoryFile(self.engine.settings)
                say(
                    plain(file.read()).strip() or "Nothing is remembered yet.",
                    f"To change it, edit {file.path}",
                )
            case ["/new"]:
                self.id = secrets.token_hex(4)
                say("This is a new conversation.")
            case ["/help" | "/?" | "/"]:
                say(HELP, *(f"{f'{name} {given}':20} {does}" for name, (given, does) in COMMANDS.items()))
            case [name, _] if name in COMMANDS:
                raise UsageError(f"{name} takes nothing after it.")
            case _:
                raise UsageError(f"There is no command {line.split()[0]}. /help lists them.")

    async def _model(self, name: str | None = None) -> None:
        if name:
            options = replace(self.options, model=name)
            engine = options.engine(memory=True)
            try:
                say(*await engine.roles.prepare())
            except PlanloomError:
                await engine.aclose()
                raise
            await self.engine.aclose()
            self.options, self.engine = options, engine
        names = self.engine.model_names()
        others = [f"{role}: {model}" for role, model in names.items() if model != names["general"]]
        say(plain(f"The model is {names['general']}" + (f" ({', '.join(others)})." if others else ".")))

    async def _cost(self) -> None:
        turns = await self.turns()
        used = sum((run.usage for run in turns), Usage())
        tokens = f"{used.input_tokens:,} tokens in and {used.output_tokens:,} out"
        cost = "the price is unknown" if used.calls and used.cost is None else money(used.cost or 0)
        say(f"{count(len(turns), 'turn')}, {count(used.calls, 'model call')}, {tokens}; {cost}.")

    async def _undo(self) -> None:
        for run in await self.turns():
            if run.run_id not in self._undone:
                result = await self.engine.handle(run.run_id).undo()
                if not result.refused:  # or the next /undo would pass over what is left of this turn
                    self._undone.add(run.run_id)
                if result.restored or result.removed or result.refused:
                    say(f"Undoing: {one_line(run.goal, 70)}")
                    return say_undone(result, say)
        return say("There is nothing to undo.")

    async def _list(self) -> None:
        lines = []
        async with aclosing(self._in_this_folder()) as found:
            async for each in found:
                when = f"{datetime.fromtimestamp(each.updated):%Y-%m-%d %H:%M}"
                mark = "*" if each.conversation_id == self.id else " "
                lines.append(f"{mark} {one_line(each.conversation_id)}  {when}  {one_line(each.title, 50)}")
                if len(lines) == LISTED:
                    break
        say(*lines, "/conversations ID continues one." if lines else "This folder has no conversation yet.")

    async def _in_this_folder(self) -> AsyncGenerator[ConversationSummary, None]:
        """The last one active first."""
        log, before = self.engine.log.of(None), None
        while page := await log.conversations(before=before):
            for each in page:
                for last in await log.runs(conversation_id=each.conversation_id, limit=1):
                    started = await log.first_event(last.run_id)
                    if isinstance(started, RunStarted) and started.options.workspace == str(
                        self.engine.workspace
                    ):
                        yield each
            before = page[-1].conversation_id
