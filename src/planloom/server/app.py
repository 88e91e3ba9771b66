"""Builds the ASGI app from the API routes and the web UI."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from planloom.api.engine import Engine
from planloom.errors import UsageError
from planloom.modes import ModeName
from planloom.server import agui, conversations, files, memory, openai, runs, tables, work
from planloom.server.auth import Authenticate
from planloom.server.guard import guarded_router
from planloom.server.problems import answer_errors
from planloom.server.recovery import Recovery
from planloom.server.schemas import Info
from planloom.server.service import CallerService, Service

router = guarded_router("/api", "server")
WEB_UI_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; "
        "style-src 'self' 'unsafe-inline'; "  # the component library writes its theme into a <style>
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def create_app(
    engine: Engine, token: str | None = None, *, authenticate: Authenticate | None = None
) -> FastAPI:
    """The HTTP API and the web UI around `engine`, to run or to mount in an app of your own.

    `authenticate(request)`, plain or async, returns `engine.scoped(…)` for whoever is signed in, or None.
    Without it, clients must send `token`, by default `PLANLOOM_TOKEN`, and see the runs that have no owner.
    The app's lifespan resumes interrupted runs at its start, and closes the engine at its end.
    """
    token = token or (None if authenticate else engine.settings.get("PLANLOOM_TOKEN"))
    if not (token or authenticate):
        raise UsageError("The server needs a token. Pass token= or authenticate=, or set PLANLOOM_TOKEN.")
    return build_app(Service(engine, token, authenticate=authenticate))


def build_app(service: Service) -> FastAPI:
    if service.token is not None and not re.fullmatch(r"[!-~]+", service.token):
        raise UsageError("The token goes in a header, so it must be ASCII with no spaces (PLANLOOM_TOKEN).")

    recovery = Recovery(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        recovery.begin()
        try:
            yield
        finally:
            await recovery.aclose()
            await service.engine.aclose()

    app = _App(
        title="planloom",
        version=version("planloom"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's two viewers load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.recovery = service, recovery
    answer_errors(app)
    for module in (runs, work, tables, files, conversations, memory, agui, openai):
        app.include_router(module.router)
    app.include_router(router)
    app.get("/healthz", tags=["server"])(check_health)
    app.router.default = WebUi()
    if origins := service.settings.planloom_allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Should-Retry", "Content-Disposition"],
        )
    return app


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if not self.openapi_schema:
            _require_tags(super().openapi()["components"])
        return super().openapi()


def _require_tags(node: Any) -> None:
    """Pydantic describes a union's tag as optional if it has a default, as AG-UI's do, but demands it."""
    if isinstance(node, dict) and "discriminator" in node:
        node["required"] = [node["discriminator"]["propertyName"]]
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _require_tags(inner)


async def check_health(request: Request) -> dict[str, str]:
    """Needs no token."""
    request.app.state.recovery.begin()
    return {"status": "ok"}


@router.get("/info")
async def get_info(service: CallerService) -> Info:
    roles, barred = service.engine.model_names(), await service.barred_tools()
    tools = [name for name in await service.engine.toolbox() if name not in barred]
    modes = list(get_args(ModeName))
    return Info(
        version=version("planloom"),
        model=roles["general"],
        modes=modes,
        tools=tools,
        roles=roles,
        owner=service.engine.owner,
        memory=service.engine.memory,
    )


class WebUi(StaticFiles):
    """Serves the built web UI. It holds no secret, so it needs no token."""

    def __init__(self) -> None:
        super().__init__(directory=Path(__file__).parent.parent / "web", html=True, check_dir=False)

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            response = await super().get_response(path, scope)
        except HTTPException:
            raise HTTPException(404, "There is no such route. openapi.json lists them.") from None
        response.headers.update(WEB_UI_HEADERS)
        named_by_content = Path(path).parent.name == "assets"
        response.headers["Cache-Control"] = "max-age=31536000, immutable" if named_by_content else "no-cache"
        return response
