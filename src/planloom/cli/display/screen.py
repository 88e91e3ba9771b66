"""The live area at the bottom of the terminal, with an input line. Finished text scrolls above it."""

import asyncio
import io
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from typing import TextIO, cast

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.completion import Completer
from prompt_toolkit.history import History
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import create_output
from rich.console import Console, RenderableType
from rich.text import Text

from planloom.cli.display.terminal import can_ask, plain

FRAME_SECONDS = 0.1
SLOWEST_FRAME_SECONDS = 1.0


class Interrupted(Exception):
    """Ctrl-C at the input line. A KeyboardInterrupt inside a task would stop the whole loop."""


class Screen:
    def __init__(self) -> None:
        self.console = Console(file=sys.stderr, markup=False, emoji=False, highlight=False)
        self.held = False  # an editor has the terminal
        self.unsent = ""  # a line that came too late for its run
        self._pending: deque[RenderableType] = deque()
        self._keyboard = nullcontext(None) if can_ask() else create_pipe_input()
        output = create_output(sys.stderr)
        output.enable_cpr = False  # type: ignore[attr-defined]  # nothing here needs the cursor's row
        self._session = PromptSession[str](
            input=self._keyboard.__enter__(),
            output=output,
            erase_when_done=True,
            interrupt_exception=Interrupted,
            enable_suspend=True,
            complete_while_typing=False,
        )
        self._session.app.before_render += lambda _: self._draw()
        self._session.app.after_render += lambda _: self._draw_again()
        self._above: Callable[[], Text] = Text
        self._frame, self._began = ANSI(""), 0.0
        self._next: asyncio.TimerHandle | None = None

    @property
    def typed(self) -> str:
        """What stands on the input line."""
        return self._session.default_buffer.text

    def assist(self, history: History, completer: Completer) -> None:
        """For the arrow keys and Tab."""
        self._session.default_buffer.history, self._session.completer = history, completer

    def take_unsent(self) -> str:
        """Whatever was typed and reached no run."""
        text, self.unsent = f"{self.unsent} {self.typed}".strip(), ""
        self._session.default_buffer.reset()
        return text

    async def read(self, above: Callable[[], Text], hint: Callable[[], str], typed: str = "") -> str:
        """Redraws `above`, whose last line is the prompt, until Enter. Raises Interrupted or EOFError."""
        self._above = above
        try:
            line = await self._session.prompt_async(
                lambda: self._frame,  # asked for many times in each redraw
                default=typed,
                placeholder=lambda: [("ansibrightblack", hint())],
                handle_sigint=False,
                set_exception_handler=False,
            )
        except Interrupted:
            self._session.default_buffer.reset()
            raise
        finally:
            self.flush()
        self._session.default_buffer.reset()
        return line

    def print(self, *renderables: RenderableType) -> None:
        """Adds to what scrolls. Any thread may call it."""
        self._pending.extend(renderables)
        if not self._session.app.is_running and threading.current_thread() is threading.main_thread():
            self.flush()

    def flush(self) -> None:
        if self._pending and not self.held:
            if self._session.app.is_running:
                self._session.app.renderer.erase()
            while self._pending:
                self.console.print(self._pending.popleft())

    def _draw(self) -> None:
        self._began = time.monotonic()
        above = self._above()
        self.flush()
        with self.console.capture() as drawn:
            self.console.print(above, end="", soft_wrap=True)
        self._frame = ANSI(drawn.get())

    def _draw_again(self) -> None:
        """Drawing shares a thread with the run, so the slower it is, the less often it is done."""
        if self._next:
            self._next.cancel()
        pause = min(max((time.monotonic() - self._began) * 5, FRAME_SECONDS), SLOWEST_FRAME_SECONDS)
        self._next = asyncio.get_running_loop().call_later(pause, self._session.app.invalidate)

    @contextmanager
    def catching_prints(self) -> Iterator[None]:
        """What tools print would break the live area, so it scrolls above it."""
        stream = cast(TextIO, _Lines(lambda line: self.print(Text(plain(line), style="dim"))))
        with stream, redirect_stdout(stream), redirect_stderr(stream):
            yield


class _Lines(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line, self._rest = on_line, ""

    def write(self, text: str) -> int:
        *lines, self._rest = (self._rest + text).split("\n")
        for line in lines:
            self._on_line(line)
        return len(text)

    def fileno(self) -> int:
        return 2  # for a child process that is handed sys.stderr

    def close(self) -> None:
        if self._rest:
            self.write("\n")
