"""The `python` tool in pydantic-monty, an interpreter in a child process with no access to the machine."""

import asyncio
import io
import os
import re
import signal
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from planloom.common.concurrency import in_thread
from planloom.common.settings import Section
from planloom.core.fan_out import printed_items
from planloom.core.messages import Source
from planloom.errors import PlanloomError, ToolError
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.files.documents import labelled
from planloom.tools.files.reading import Reader
from planloom.tools.function import builtin_tool

MAX_OUTPUT_CHARS = 100_000
MAX_FILE_CALLS = 50_000
DESCRIPTION = (
    "Run Python and get what it prints. Basic standard library only; no state is kept. "
    "open(path) only reads. inputs[step_id] is a dependency's result."
)
MISSING_MODULE = re.compile(r"^(ModuleNotFoundError|ImportError)\b", re.MULTILINE)
MODULES = (
    "This Python has only math, statistics, decimal, datetime, json, csv, re, collections and itertools."
)
USE_SHELL = "The `shell` tool has a full one: python - <<'EOF' … EOF"
GET_SHELL = (
    "A full one comes with the `shell` tool, which this run lacks; "
    "`planloom doctor` tells the user how to get it."
)


class PythonSettings(Section):
    python_sandbox: Literal["monty", "bubblewrap"] = "monty"
    python_seconds: float = Field(30, gt=0, le=86_400)
    python_memory_mb: int = Field(1024, ge=16, le=1024**2)


def timeout_error(limits: PythonSettings) -> ToolError:
    return ToolError(f"The code was stopped at the time limit of {limits.python_seconds:g} s.")


def output_limit_error(printed: str) -> ToolError:
    return ToolError(
        f"The code was stopped at the output limit of {MAX_OUTPUT_CHARS:,} characters. "
        f"Print less. It began:\n{printed[:1000]}"
    )


def monty_tool(reader: Reader, limits: PythonSettings, *, has_shell: bool) -> Tool:
    async def python(code: str, context: ToolContext) -> ToolOutput:
        execution = Execution(reader, limits, split_stderr=context.listing)
        work = asyncio.create_task(in_thread(execution.run, code, dict(context.inputs)))
        try:
            await asyncio.wait([work], timeout=limits.python_seconds)
            if not work.done():
                raise timeout_error(limits)
            return work.result()
        except ToolError as error:
            if MISSING_MODULE.search(str(error)):
                raise ToolError(f"{error}\n{MODULES} {USE_SHELL if has_shell else GET_SHELL}") from None
            raise
        finally:
            execution.stop()
            await asyncio.gather(work, return_exceptions=True)

    return replace(
        builtin_tool(python, description=DESCRIPTION, read_only=True),
        code_parameter="code",
        items=lambda output: printed_items(output.text),
        among=lambda names: monty_tool(reader, limits, has_shell="shell" in names),
    )


class Execution:
    """One piece of code. It blocks a thread: monty's async API can abort a process that exits soon after."""

    def __init__(self, reader: Reader, limits: PythonSettings, *, split_stderr: bool = False) -> None:
        self._reader, self._limits = reader, limits
        self._loop = asyncio.get_running_loop()
        self._printed = io.StringIO()
        self._stderr = io.StringIO() if split_stderr else self._printed
        self._sources: dict[Source, None] = {}
        self._stopped = False
        self._worker: int | None = None
        self._reading: Future[Any] = Future()

    def run(self, code: str, inputs: dict[str, str]) -> ToolOutput:
        import pydantic_monty as monty

        limits: monty.ResourceLimits = {
            "max_memory": self._limits.python_memory_mb * 1024**2,
            "max_suspensions": MAX_FILE_CALLS,
            # The caller stops it sooner; this holds even if the engine is killed.
            "max_feed_duration_secs": self._limits.python_seconds + 1,
        }
        failure = None
        try:
            with (
                monty.Monty(max_processes=1) as pool,
                pool.checkout(limits=limits, os_policy={"sleep": "zero"}) as session,
            ):
                self._worker = session.worker_pid
                if self._stopped:
                    return ToolOutput("")
                value = session.feed_run(
                    code, inputs={"inputs": inputs}, print_callback=self._print, os=self._answer
                )
                if value is not None:  # printed in there, under the limits: its text may be vast
                    session.feed_run("print(value)", inputs={"value": value}, print_callback=self._print)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            failure = error.display()
        except monty.MontyError as error:
            failure = f"The sandbox stopped: {error}"
        finally:
            self._worker = None
        printed = self._printed.getvalue()
        if max(len(printed), self._stderr.tell()) > MAX_OUTPUT_CHARS:
            raise output_limit_error(printed)
        if failure:
            raise ToolError(printed + failure)
        note = "" if self._stderr is self._printed else self._stderr.getvalue().strip()
        return ToolOutput(printed.rstrip("\n"), tuple(self._sources), note=note)

    def stop(self) -> None:
        self._stopped = True
        self._reading.cancel()
        if worker := self._worker:
            self._worker = None
            with suppress(OSError):
                os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _print(self, stream: str, text: str) -> None:
        written = self._stderr if stream == "stderr" else self._printed
        if not self._stopped:
            written.write(text)
        if written.tell() > MAX_OUTPUT_CHARS:
            self.stop()

    def _answer(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        """Serves file calls with what `read_file` would show. The sandbox's `/` is the workspace."""
        from pydantic_monty import NOT_HANDLED, MontyFileHandle

        workspace = self._reader.workspace
        if name not in ("open", "Path.read_text", "Path.exists"):
            return NOT_HANDLED
        if name == "open" and args[1] != "r":
            raise PermissionError("Files can only be read here, as text. To write one, use write_file.")
        path = str(args[0]).removeprefix("/")
        try:
            if name == "Path.exists":
                return workspace.resolve(path).exists()
            if path.endswith(".py") and not workspace.resolve(path).exists():
                raise FileNotFoundError(path)  # `import` looks for modules here
            file = workspace.existing(path)
            if name == "open":
                return MontyFileHandle(str(args[0]), "r")
            self._reading = asyncio.run_coroutine_threadsafe(
                self._reader.parts(file, raw_html=True), self._loop
            )
            if self._stopped:
                self._reading.cancel()
            text = labelled(self._reading.result())
        except PlanloomError as error:
            raise OSError(str(error)) from None
        self._sources[Source(kind="file", location=workspace.name(file))] = None
        return text
