"""The `python` tool in pydantic-monty, an interpreter in a child process with no access to the machine."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from planloom.errors import ToolError
from planloom.settings import Section
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.function import tool

MOST_PRINTED_BYTES = 1_000_000


class PythonSettings(Section):
    python_sandbox: Literal["monty", "bubblewrap"] = "monty"
    python_seconds: float = Field(30, gt=0)
    python_memory_mb: int = Field(1024, ge=16)


def monty_tool(limits: PythonSettings) -> Tool:
    async def python(code: str, context: ToolContext) -> ToolOutput:
        """Run Python; returns what it prints and its last expression. No pandas, numpy or network."""
        import pydantic_monty as monty

        printed = monty.CollectString(MOST_PRINTED_BYTES)
        try:
            async with (
                monty.AsyncMonty(max_processes=1) as pool,
                pool.checkout(
                    limits={
                        "max_feed_duration_secs": limits.python_seconds,
                        "max_total_sleep_secs": limits.python_seconds,
                        "max_memory": limits.python_memory_mb * 1024**2,
                    }
                ) as session,
            ):
                value = await session.feed_run(
                    code, inputs={"inputs": dict(context.inputs)}, print_callback=printed
                )
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            raise ToolError(printed.output + error.display()) from None
        return ToolOutput((printed.output + ("" if value is None else str(value))).rstrip("\n"))

    return replace(tool(python, read_only=True), code_parameter="code")
