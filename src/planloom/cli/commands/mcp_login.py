"""`planloom mcp-login`: signs in to a remote MCP server."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from planloom.cli.display.terminal import say
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.tools.mcp.config import ResolvedConfig, read_config
from planloom.tools.mcp.login import Login


async def mcp_login(
    name: str, /, *, mcp: Annotated[Path | None, Parameter(metavar="FILE.json")] = None, logout: bool = False
) -> None:
    """Sign in to a remote MCP server through the browser.

    Args:
        name: The server's name in the MCP configuration.
        mcp: That configuration. Not needed once a run has asked for the sign-in.
        logout: Revoke and delete the stored tokens instead.
    """
    settings, url = Settings(), None
    login = Login(name, settings)
    if mcp:
        servers = read_config(mcp.expanduser())
        if name not in servers:
            raise UsageError(f"{mcp} has no server '{name}'. It has: {', '.join(servers) or 'none'}.")
        config = ResolvedConfig(servers[name], settings)
        if not login.auth(config):
            raise UsageError(f"'{name}' needs no sign-in: it is a program, or its entry has credentials.")
        url = config.url
    if logout:
        await login.sign_out(url)
        say(f"Signed out of '{name}'.")
    else:
        say(f"Signed in to '{name}' at {await login.sign_in(url)}.")
