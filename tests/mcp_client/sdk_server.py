"""A real server from the MCP SDK, on loopback, with the SDK's own authorization server."""

import asyncio
import secrets
import socket
import time
from contextlib import asynccontextmanager

import uvicorn
from mcp.server.auth import provider as auth
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from sse_starlette.sse import AppStatus

from tests.helpers import until


class Accounts:
    """Consents at once, and replaces a refresh token when it is used."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued, self.consents = [], True

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if not self.consents:
            raise auth.AuthorizeError("access_denied")
        code, fields = secrets.token_hex(16), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = auth.AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **fields
        )
        return auth.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, grant, scopes=()):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        about = {"client_id": client.client_id, "scopes": [], "resource": grant.resource}
        self.access[access] = auth.AccessToken(token=access, **about)
        self.refresh[refresh] = auth.RefreshToken(token=refresh, **about)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


@asynccontextmanager
async def serving(add_tools, *, accounts=None, sse=False, **options):
    """Yields the server, with its address as `url`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        if accounts:
            options["auth_server_provider"] = accounts
            options["auth"] = AuthSettings(
                issuer_url=origin,
                resource_server_url=f"{origin}/mcp",
                validate_token_resource=True,
                client_registration_options=ClientRegistrationOptions(enabled=True),
            )
        server = MCPServer("desk", log_level="CRITICAL", **options)
        add_tools(server)
        server.url = f"{origin}/mcp"
        app = server.sse_app(sse_path="/mcp") if sse else server.streamable_http_app()
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        task = asyncio.create_task(web.serve([listener]))
        await until(lambda: web.started)
        try:
            yield server
        finally:
            web.should_exit = True
            await task
            AppStatus.should_exit = False  # it is global, and would end the next server's streams
