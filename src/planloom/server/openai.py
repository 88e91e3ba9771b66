"""The engine as a model, for any client of OpenAI's chat completions."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any, Literal, get_args

import anyio
from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from sse_starlette.sse import AppStatus

from planloom.common.json_size import json_size
from planloom.core.events import Done
from planloom.errors import UsageError
from planloom.modes import ModeName
from planloom.server.chat import read_chat
from planloom.server.guard import guarded_router
from planloom.server.problems import documented, openai_error
from planloom.server.schemas import Whole
from planloom.server.service import CallerService
from planloom.server.streams import BoundRun, Stream, frame

router = guarded_router("/v1", "openai")
MODELS = {"planloom": "auto"} | {f"planloom-{mode}": mode for mode in get_args(ModeName)}
MAX_SCHEMA_VALUES = 20_000
WITHDRAWN = "The answer broke off, and the text so far is withdrawn. Ask again."


class Lenient(BaseModel):
    """Clients send many fields that mean nothing to an engine, such as `temperature`."""

    model_config = ConfigDict(strict=True, extra="ignore")


class ImageUrl(Lenient):
    url: str = Field("", description="`data:image/png;base64,…`. No address is ever fetched.")


class Part(Lenient):
    type: str
    image_url: ImageUrl | str | None = None
    text: str | None = None


class ChatMessage(Lenient):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None


class StreamOptions(Lenient):
    include_usage: bool | None = None


class NamedSchema(Lenient):
    definition: dict[str, Any] | None = Field(None, alias="schema")


class ResponseFormat(Lenient):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None

    def output_type(self) -> dict[str, Any] | None:
        if self.type == "text":
            return None
        definition = self.json_schema and self.json_schema.definition
        if not definition:
            return {"type": "object", "properties": {}, "additionalProperties": True}
        if json_size(json.dumps(definition).encode()).values > MAX_SCHEMA_VALUES:
            raise UsageError(f"The schema in `response_format` has more than {MAX_SCHEMA_VALUES:,} values.")
        from jsonschema import Draft202012Validator, SchemaError

        try:
            Draft202012Validator.check_schema(definition)
        except SchemaError as error:
            raise UsageError(f"The schema in `response_format` is not valid: {error.message}.") from None
        if definition.get("type", "object") != "object":
            raise UsageError("The schema in `response_format` must describe an object. Wrap it in one.")
        return {"properties": {}} | definition


class ChatRequest(Lenient):
    model: str = Field(json_schema_extra={"enum": [*MODELS]})
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Annotated[int, Field(ge=1, le=1), Whole] | None = None
    response_format: ResponseFormat | None = None


class ModelCard(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "planloom"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelCard]


@router.get("/models")
async def list_models() -> ModelList:
    return ModelList(data=[ModelCard(id=name) for name in MODELS])


@router.get("/models/{model}")
async def get_model(model: str) -> ModelCard:
    _mode(model)
    return ModelCard(id=model)


@router.post(
    "/chat/completions",
    response_class=Response,
    responses={200: {"content": {"application/json": {}, "text/event-stream": {}}}} | documented(502),
)
async def complete_chat(service: CallerService, body: ChatRequest, request: Request) -> Response:
    """Runs the last user message as a goal. Calls that need approval are denied; hanging up cancels."""
    output_type = await asyncio.to_thread(body.response_format.output_type) if body.response_format else None
    run = await service.start(
        **read_chat(body.messages), mode=_mode(body.model), output_type=output_type, approvals="unattended"
    )
    bound = BoundRun(run)
    head = {"id": f"chatcmpl-{bound.run.id}", "created": int(time.time()), "model": body.model}
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return Stream(
            service, _chunks(bound, head, with_usage), bound, lambda why: frame(json.dumps(openai_error(why)))
        )
    done = await _until_hang_up(bound, request)
    if service.sign_in_again:
        await service.sign_in_again()
    if error := _error(done):
        # The SDKs repeat a request after a 5xx, which would repeat the run's side effects.
        raise HTTPException(502, error, headers={"X-Should-Retry": "false"})
    choice = {"index": 0, "message": {"role": "assistant", "content": done.answer}, "finish_reason": "stop"}
    return JSONResponse(
        head | {"object": "chat.completion", "choices": [choice], "usage": _usage(done)} | _outcome(done)
    )


def _mode(model: str) -> str:
    if model not in MODELS:
        raise HTTPException(404, f"There is no model '{model}'. The models are {', '.join(MODELS)}.")
    return MODELS[model]


async def _until_hang_up(bound: BoundRun, request: Request) -> Done:
    async def cancel_on_hang_up() -> None:
        while not AppStatus.should_exit:  # a stop of the server ends this as it ends the streams
            with anyio.move_on_after(0.5):
                if (await request.receive())["type"] == "http.disconnect":
                    break
        await bound.aclose()

    watcher = asyncio.create_task(cancel_on_hang_up())
    try:
        async with aclosing(bound.events()) as events:
            return await anext(event async for event in events if event.type == "done")
    finally:
        watcher.cancel()
        await bound.aclose()


async def _chunks(bound: BoundRun, head: dict[str, Any], with_usage: bool) -> AsyncGenerator[bytes, None]:
    def data(value: dict[str, Any]) -> bytes:
        return frame(json.dumps(value, ensure_ascii=False))

    def chunk(delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return head | {"object": "chat.completion.chunk", "choices": [choice]}

    yield data(chunk({"role": "assistant", "content": ""}))
    shown = False
    async with aclosing(bound.events()) as events:
        async for event in events:
            if event.type == "answer" and event.status == "delta":
                shown = True
                yield data(chunk({"content": event.content}))
            elif event.type == "answer" and shown:
                yield data(openai_error(WITHDRAWN))
                return
            elif event.type == "done" and (error := _error(event)):
                yield data(openai_error(error))
                return
            elif event.type == "done":
                yield data(chunk({}, "stop") | _outcome(event))
                if with_usage:
                    yield data(chunk({}) | {"choices": [], "usage": _usage(event)})
                yield frame("[DONE]")
                return


def _error(done: Done) -> str | None:
    if done.status == "cancelled":
        return f"Run {done.run_id} was cancelled."
    return f"Run {done.run_id} failed: {done.error}" if done.status == "failed" else None


def _outcome(done: Done) -> dict[str, Any]:
    return {"planloom": {"run_id": done.run_id, "status": done.status, "error": done.error}}


def _usage(done: Done) -> dict[str, Any]:
    return {
        "prompt_tokens": done.usage.input_tokens,
        "completion_tokens": done.usage.output_tokens,
        "total_tokens": done.usage.input_tokens + done.usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": done.usage.cached_tokens},
    }
