"""Turns errors into HTTP responses with a `{"detail": message}` body."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from planloom.errors import LimitReached, PlanloomError, RunConflict, ToolError, UnknownRun, UsageError
from planloom.server.schemas import Problem

RETRY_SECONDS = 2
MAX_MESSAGE_CHARS = 2000  # messages quote what was sent
STATUSES = {UnknownRun: 404, RunConflict: 409, LimitReached: 429, UsageError: 400, ToolError: 400}
MEANINGS = {
    400: "The request is well formed but cannot be done, such as a plan with a cycle.",
    401: "The token is missing or wrong, or nobody is signed in.",
    403: "The request came from another site's page.",
    404: "There is no such thing.",
    409: "The run is in no state for this.",
    413: "The request is too large.",
    422: "The request does not fit its schema.",
    429: "Too many runs are in flight, or the day's limit is spent. `Retry-After` says when to try again.",
    502: "The run failed or was cancelled.",
    503: "The log or the model cannot be had.",
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": MEANINGS[status]} for status in statuses}


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 405:  # Starlette's own `Allow` names the first matching route alone
            methods = app.openapi()["paths"].get(getattr(request.scope.get("route"), "path_format", ""))
            allowed = ", ".join(methods or ["get"]).upper()
            return _problem(request, 405, f"This route takes {allowed}.", {"Allow": allowed})
        return _problem(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return _problem(request, 422, "Send the body as JSON, with `Content-Type: application/json`.")
        return _problem(request, 422, " ".join(_describe(problem) for problem in error.errors()[:5]))

    @app.exception_handler(PlanloomError)
    async def failed(request: Request, error: PlanloomError) -> JSONResponse:
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 503)
        message = app.state.service.engine.settings.redact(str(error))
        wait = (error.retry_after or RETRY_SECONDS) if isinstance(error, LimitReached) else None
        return _problem(request, status, message, {"Retry-After": str(wait)} if wait else {})

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> JSONResponse:
        return _problem(request, 500, "This is a fault in planloom. The server's output says where.")


def _describe(problem: Mapping[str, Any]) -> str:
    location, *path = problem["loc"]
    name = f"`{'.'.join(map(str, path))}`" if path else f"The {location}"
    match problem["type"]:
        case "missing":
            return f"{name} is missing."
        case "extra_forbidden":
            return f"{name} is not a field of this request."
        case _:
            return f"{name} is not valid: {problem['msg']}."


def _problem(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    message = message[:MAX_MESSAGE_CHARS]
    body: dict[str, Any] = {"detail": message}
    if "openai" in getattr(request.scope.get("route"), "tags", ()):
        body |= openai_error(message, "server_error" if status >= 500 else "invalid_request_error")
    return JSONResponse(body, status, headers)


def openai_error(message: str, kind: str = "server_error") -> dict[str, Any]:
    """Where OpenAI's clients look for the message."""
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}
