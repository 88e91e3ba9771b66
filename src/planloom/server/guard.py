"""What a request must pass before a route reads it: its origin, host, size, sign-in and JSON.

This is a route class and no middleware, so it holds under any prefix and costs a stream nothing.
"""

import asyncio
import codecs
import re
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response, params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.types import Message

from planloom.common.json_size import json_size
from planloom.core.plan import MAX_STEPS
from planloom.server.problems import documented
from planloom.server.service import MEGABYTE, Service

# Names that no outside name server controls. Docker Desktop passes the last on to the machine's loopback.
LOCAL_NAME = re.compile(r"(.+\.)?localhost|[0-9.]+|\[[0-9a-f:.]+\]|host\.docker\.internal")
OFF_THE_LOOP_ABOVE = 20_000  # bytes; a shorter body cannot pass any of the limits
# Checking the fields builds an error for every wrong entry, so there must be few enough.
MAX_ENTRIES, MAX_ENTRIES_IN_ALL = 10_000, 100_000
FREE_FORM = {"plan", "state", "forwardedProps", "forwarded_props", "payload"}  # taken as they are


def guarded_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the OpenAPI description
        responses=documented(400, 401, 403, 404, 409, 413, 422, 429, 503),
    )


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        upload = self.body_field is not None and isinstance(self.body_field.field_info, params.Form)
        limit_name = "planloom_max_upload_mb" if upload else "planloom_max_body_mb"

        async def guarded(request: Request) -> Response:
            service: Service = request.app.state.service
            _check_origin(request, service.settings.planloom_allowed_origins)
            if service.on_loopback:
                _check_host(request, service.settings.planloom_allowed_origins)
            request = _limited(request, getattr(service.settings, limit_name), limit_name.upper())
            await service.sign_in(request)
            request.app.state.recovery.begin()
            return await handle(request)

        return guarded


def _check_origin(request: Request, allowed: tuple[str, ...]) -> None:
    origin = request.headers.get("origin", "").lower()
    if site := request.headers.get("sec-fetch-site"):  # the browser's own word, true behind a proxy too
        ours = site in ("same-origin", "none")
    else:
        ours = not origin or origin.partition("://")[2] == request.headers.get("host", "").lower()
    if not ours and origin not in allowed:
        raise HTTPException(
            403, "Requests from other sites' pages are refused. PLANLOOM_ALLOWED_ORIGINS lets a site in."
        )


def _check_host(request: Request, allowed: tuple[str, ...]) -> None:
    """A site that points its own name at 127.0.0.1 passes for our origin, but still sends that name."""
    name = _name_in(request.headers.get("host", "").lower())
    if not LOCAL_NAME.fullmatch(name) and name not in (
        _name_in(each.partition("://")[2]) for each in allowed
    ):
        raise HTTPException(
            403,
            f"This server listens on loopback, and does not answer to the name '{name}'. "
            "Behind a proxy, put the address that users open in PLANLOOM_ALLOWED_ORIGINS.",
        )


def _name_in(address: str) -> str:
    return re.sub(r":\d*$", "", address)


def _limited(request: Request, megabytes: float, setting: str) -> Request:
    received = 0

    def check(size: int) -> None:
        if size > megabytes * MEGABYTE:
            raise HTTPException(413, f"The request is larger than {megabytes:g} MB ({setting}).")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return JsonRequest(request.scope, receive)


class JsonRequest(Request):
    """Checks the size of a JSON body before parsing and validating it."""

    async def json(self) -> Any:
        body = (await self.body()).removeprefix(codecs.BOM_UTF8)
        return await asyncio.to_thread(_read, body) if len(body) > OFF_THE_LOOP_ABOVE else _parse(body)


def _parse(body: bytes) -> Any:
    """Unlike `json.loads`, this refuses what the log could not hold: lone surrogates, NaN, deep nests."""
    try:
        return from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(422, f"The body is not valid JSON in UTF-8: {error}.") from None


def _read(body: bytes) -> Any:
    if excess := json_size(body).excess:
        raise HTTPException(
            422,
            f"The body has {excess}. A list may have at most {MAX_ENTRIES:,} entries, "
            f"and a plan {MAX_STEPS:,} steps.",
        )
    value = _parse(body)
    _check_lengths(value)
    return value


def _check_lengths(body: Any) -> None:
    left = MAX_ENTRIES_IN_ALL
    found = [("The body", body)]
    for name, value in found:
        if not isinstance(value, list | dict):
            continue
        if len(value) > MAX_ENTRIES:
            raise HTTPException(422, f"{name} has {len(value):,} entries; the limit is {MAX_ENTRIES:,}.")
        if (left := left - len(value)) < 0:
            raise HTTPException(
                422, f"The body's lists and objects have over {MAX_ENTRIES_IN_ALL:,} entries."
            )
        if isinstance(value, list):
            found += ((name, each) for each in value)
        else:
            found += ((f"`{key}`", each) for key, each in value.items() if key not in FREE_FORM)
