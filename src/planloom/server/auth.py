"""Authenticates a request, and returns the engine scoped to its user."""

import inspect
import secrets
from collections.abc import Awaitable, Callable

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool

from planloom.api.engine import Engine
from planloom.store import owners

Authenticate = Callable[[Request], Engine | Awaitable[Engine | None] | None]


def bearer_token(request: Request) -> str:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def has_token(request: Request, token: str | None) -> bool:
    return token is not None and secrets.compare_digest(bearer_token(request).encode(), token.encode())


async def signed_in(request: Request, authenticate: Authenticate | None) -> Engine:
    found: object = None
    if inspect.iscoroutinefunction(authenticate):
        found = authenticate(request)
    elif authenticate:  # as FastAPI runs a plain dependency, since it may wait for a database
        found = await run_in_threadpool(authenticate, request)
    if not (engine := await found if inspect.isawaitable(found) else found):
        raise HTTPException(
            401,
            "The token is missing or wrong. Send the server's token as `Authorization: Bearer TOKEN`."
            if authenticate is None
            else "You are not signed in, or the token is missing or wrong. Sign in, or send a valid token as "
            "`Authorization: Bearer TOKEN`.",
            headers={"WWW-Authenticate": "Bearer"},
        )
    if not isinstance(engine, Engine):
        raise TypeError(f"`authenticate` must return engine.scoped(…) or None, not {type(engine).__name__}.")
    return engine.tenant_view()


def stored_users(engine: Engine) -> Authenticate:
    """Signs in those whom `planloom users add` has given a token."""

    async def authenticate(request: Request) -> Engine | None:
        token = bearer_token(request)
        name = await engine.log.reading.read(lambda db: owners.user_with(db, token))
        return engine.scoped(owner=name) if name else None

    return authenticate
