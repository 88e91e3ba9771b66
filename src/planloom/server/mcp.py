"""The engine as one MCP tool."""

from collections.abc import Mapping
from contextlib import aclosing
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field

from planloom.api.engine import Engine
from planloom.core import events as ev
from planloom.core.messages import Source, Usage
from planloom.errors import PlanloomError
from planloom.modes import ModeName
from planloom.server.streams import BoundRun


class Outcome(BaseModel):
    run_id: str
    status: ev.EndStatus
    answer: str
    error: str | None
    files: tuple[str, ...]
    sources: tuple[Source, ...]
    usage: Usage


def mcp_server(engine: Engine, options: Mapping[str, Any]) -> MCPServer:
    """`options` go to every `Engine.start`."""
    engine = engine.tenant_view()
    server = MCPServer("planloom", version=version("planloom"), log_level="WARNING")

    @server.tool(title="Work on a goal")
    async def run(
        goal: Annotated[str, Field(description="What to find out or do, with all that is needed to do it.")],
        context: Context,
        mode: Annotated[ModeName, Field(description="How to plan. `auto` suits most goals.")] = "auto",
        conversation_id: Annotated[
            str | None, Field(description="Any name. Runs with the same one see the earlier answers.")
        ] = None,
    ) -> Annotated[CallToolResult, Outcome]:
        """Plans a goal as a graph of steps, runs them side by side with tools, and returns the answer."""
        try:
            started = await engine.start(goal, mode=mode, conversation_id=conversation_id, **options)
            async with aclosing(BoundRun(started)) as bound, aclosing(bound.events()) as events:
                async for event in events:
                    if event.type == "done":
                        return _result(event)
                    if event.type == "run_waiting":
                        bound.detached = True
                        break
                    if message := _progress(event):
                        await context.report_progress(event.seq, message=message)
        except PlanloomError as error:
            raise ToolError(str(error)) from None
        raise ToolError(f"The run waits for the user. `planloom resume {started.id}` asks for it.")

    return server


def _progress(event: ev.Event) -> str | None:
    match event:
        case ev.Phase(status="start"):
            return event.name.capitalize()
        case ev.StepPlanned():
            return f"Planned {event.step_id}: {event.task[:200]}"
        case ev.StepProgress():
            return f"Step {event.step_id}: {event.tool or event.status or event.event}"
        case ev.Notice():
            return event.message
    return None


def _result(done: ev.Done) -> CallToolResult:
    outcome = Outcome.model_validate(done, from_attributes=True)
    # Many hosts show their model only the text, so it must say when the goal was missed.
    missed = "" if done.status == "achieved" else f"The run ended as {done.status}. {done.error or ''}"
    text = "\n\n".join(filter(None, [missed.strip(), done.answer]))
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=outcome.model_dump(mode="json"),
        is_error=done.status in ("failed", "cancelled"),
    )
