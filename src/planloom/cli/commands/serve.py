"""`planloom serve` and `planloom mcp`."""

import asyncio
import secrets
import sys
from contextlib import redirect_stdout
from ipaddress import ip_address
from urllib.parse import quote

from planloom.api.engine import Engine
from planloom.cli.display.terminal import say
from planloom.cli.launch import record
from planloom.cli.options import ALL_TOOLS, NO_BUDGET, BudgetOptions, ToolOptions
from planloom.errors import PlanloomError


def serve(
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    options: ToolOptions = ALL_TOOLS,
) -> None:
    """Start the HTTP API and the web UI.

    Args:
        port: 0 takes any free port.
        host: The address to listen on. 0.0.0.0 lets other machines in; they still need the token.
    """
    from planloom.server.process import run_on_fast_loop

    run_on_fast_loop(_serve(host, port, options))


async def _serve(host: str, port: int, options: ToolOptions) -> None:
    from planloom.server.app import build_app
    from planloom.server.auth import stored_users
    from planloom.server.process import address, listen, run_server
    from planloom.server.service import Service

    async with options.engine(memory=True) as engine:
        token = engine.settings.get("PLANLOOM_TOKEN") or secrets.token_urlsafe(24)
        with listen(host, port) as listener:
            local = ip_address(listener.getsockname()[0]).is_loopback
            launch, users = record(options, engine), stored_users(engine)
            service = Service(
                engine, token, launch, on_loopback=local, authenticate=users, **options.arguments()
            )
            app = build_app(service)
            # A misspelt tool, or a log that cannot be opened, is reported now and not at the first run.
            await service.barred_tools()
            await engine.log.runs(limit=1)
            print(f"planloom is at {address(listener)}/#token={quote(token, safe='')}", flush=True)
            warming = asyncio.create_task(_warm_up(engine))
            try:
                await run_server(app, listener)
            finally:
                warming.cancel()


async def mcp(
    *,
    yes: bool = False,
    owner: str | None = None,
    options: ToolOptions = ALL_TOOLS,
    budget: BudgetOptions = NO_BUDGET,
) -> None:
    """Offer the engine as an MCP tool, over standard input and output.

    Args:
        yes: Grant every approval. Otherwise plans run unreviewed, and calls that need one are denied.
        owner: Work as this user, with their conversations, workspace and knowledge base.
    """
    from planloom.server.mcp import mcp_server

    with redirect_stdout(sys.stderr):  # a tools file may print as it loads
        engine = options.engine()
    async with engine:
        arguments = options.arguments() | budget.arguments()
        arguments |= {"approvals": "grant" if yes else "unattended", "launch": record(options, engine)}
        view = engine if owner is None else engine.scoped(owner=owner, workspace=options.workspace)
        await mcp_server(view, arguments).run_stdio_async()


async def _warm_up(engine: Engine) -> None:
    """Loads the models and connects the tools while the user opens the web UI."""
    try:
        say(*await engine.roles.prepare())
        await engine.toolbox()
    except PlanloomError as error:
        say(f"Runs cannot start yet. {error}")
