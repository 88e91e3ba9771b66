"""OpenAI, Anthropic, Gemini, Bedrock and a user's Pydantic AI model, through `pydantic_ai.direct`."""

import asyncio
import os
import re
import warnings
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, cast

from planloom.common.concurrency import PerLoop
from planloom.common.settings import Settings
from planloom.core.messages import Reply
from planloom.errors import MissingExtra
from planloom.models.body_guard import BodyGuard
from planloom.models.caching import caches_whole
from planloom.models.config import ModelConfig
from planloom.models.failures import Rejected, failure
from planloom.models.features import adjusted
from planloom.models.prices import Price
from planloom.models.protocol import (
    MAX_CHARS_PER_TOKEN,
    BadReply,
    Failure,
    ModelError,
    Request,
    Unavailable,
    report_spent,
)

os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")

try:
    import httpx2
    from pydantic_ai import exceptions as errors
    from pydantic_ai.direct import model_request, model_request_stream
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model as WireModel
    from pydantic_ai.models import ModelRequestParameters, StreamedResponse

    from planloom.models import sdk_clients, sdk_format
    from planloom.models.boto_transport import sending_over
except ImportError as missing:
    raise MissingExtra("A model of OpenAI, Anthropic, Google or Bedrock", "providers") from missing

# pydantic-ai recovers from this by itself, so there is nothing for a user to do.
warnings.filterwarnings("ignore", r".*rejected a replayed thinking block")
CANNOT_STREAM = re.compile(r"[Ss]treamed requests")
CATEGORIES: dict[type[Exception], Failure] = {
    errors.ModelQuotaExceededError: "billing",
    errors.ModelContextWindowExceededError: "overflow",
}


class SdkModel:
    def __init__(self, config: ModelConfig, settings: Settings, unsupported: set[str], price: Price) -> None:
        self.name = config.model
        self._config, self._settings, self._unsupported, self._price = config, settings, unsupported, price
        self._id = f"{config.provider.name}:{config.model}"
        self._own = cast(
            WireModel | None, config.instance
        )  # the user's, with a client and settings of its own
        self._own_settings = dict(self._own.settings or {}) if self._own else {}
        self.context_size = self._own.context_window if self._own else None
        self.max_output_tokens = self._own_settings.get("max_tokens")
        self._unused: list[tuple[WireModel, httpx2.AsyncClient]] = []  # not yet bound to a loop
        self._clients = PerLoop(
            lambda: self._unused.pop() if self._unused else self._connect(), lambda pair: pair[1].aclose()
        )

    def _connect(self) -> tuple[WireModel, httpx2.AsyncClient]:
        http = sdk_clients.http_client(self._config)
        try:
            return sdk_clients.wire_model(self._config, self._settings, http), http
        except ImportError as error:
            raise MissingExtra(self._id, "providers") from error

    async def prepare(self) -> list[str]:
        """The first client imports its SDK, which takes seconds, so it is made off the loop."""
        if not self._own:
            self._unused = [await asyncio.to_thread(self._connect)]
        self._read_profile(self._own or self._unused[0][0])
        return []

    async def aclose(self) -> None:
        await self._clients.aclose()

    def _read_profile(self, model: WireModel) -> None:
        profile: dict[str, Any] = {}
        with suppress(NotImplementedError, errors.UserError):  # a FallbackModel has none
            profile = dict(model.profile)
        if not profile.get("supports_json_schema_output"):
            self._unsupported.add("json_schema")
        self._price.output_limit = profile.get("anthropic_max_output_tokens") or self._price.output_limit
        if profile.get("supports_image_input") is False:
            self._unsupported.add("vision")

    @asynccontextmanager
    async def _model(self, guard: BodyGuard) -> AsyncIterator[WireModel]:
        if self._own:
            yield self._own
            return
        model, http = self._clients.get()
        token = sdk_clients.body_guard.set(guard)
        try:
            async with sending_over(http):
                yield model
        finally:
            sdk_clients.body_guard.reset(token)

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        async with self._model(BodyGuard(request.max_tokens, on_text)) as model:
            self._read_profile(model)
            if (
                request.images and "vision" in self._unsupported
            ):  # pydantic-ai would put a note in their place
                raise ModelError("vision", "The model takes no pictures.")
            response = await self._response(model, request, on_text)
        details = response.provider_details or {}
        if response.finish_reason == "error":
            if "MALFORMED" in str(details):
                raise BadReply(f"The model's reply was malformed ({details}).")
            raise ModelError("transient", f"The provider failed in mid-reply ({details}).")
        if response.finish_reason is None and (reason := details.get("finish_reason")):
            raise ModelError("transient", f"The reply ended early, with the finish reason '{reason}'.")
        if response.finish_reason is None and model.base_url:  # a model in this process need not give one
            raise ModelError("transient", "The reply broke off before its end.")
        reply = sdk_format.reply_of(response, self._id, structured=request.schema is not None)
        return await self._price.with_cost(reply, response.usage.cache_write_tokens)

    async def _response(
        self, model: WireModel, request: Request, on_text: Callable[[str], None]
    ) -> ModelResponse:
        messages = sdk_format.transcript(
            request, self._id, self._unsupported, cache="cache" in self._options(request)
        )
        parameters = sdk_format.parameters(request, self._unsupported)
        options = self._options(request)
        arguments: dict[str, Any] = {
            "model_settings": options,
            "model_request_parameters": parameters,
            "instrument": False,
        }
        try:
            if "streaming" not in self._unsupported:
                try:
                    return await _streamed(
                        model_request_stream(model, messages, **arguments), request, on_text
                    )
                except (NotImplementedError, AssertionError) as error:  # as a FunctionModel says it
                    if not (self._own and CANNOT_STREAM.search(str(error))):
                        raise
                    self._unsupported.add("streaming")
            return await model_request(model, messages, **arguments)
        except Exception as raised:
            if not (model.base_url or isinstance(raised, errors.AgentRunError | ExceptionGroup)):
                raise  # from the user's own code
            failed = _translated(raised)
            raise adjusted(failed, request, _features(options, parameters), self._unsupported) from None

    def _options(self, request: Request) -> dict[str, Any]:
        chosen = self._config.options
        options: dict[str, Any] = {
            "temperature": chosen.temperature,
            "thinking": False if chosen.reasoning_effort == "none" else chosen.reasoning_effort,
        }
        if self._config.needs_cache_points and not any("cache" in name for name in self._own_settings):
            options["cache"] = {"messages": caches_whole(request)}
        options = {name: value for name, value in options.items() if name not in self._own_settings}
        options |= {"max_tokens": request.max_tokens} | ({} if self._own else self._client_options())
        return {
            name: value
            for name, value in options.items()
            if value is not None and name not in self._unsupported
        }

    def _client_options(self) -> dict[str, Any]:
        """What was set for a server that we connect to, and so must not go to a user's model's."""
        config, chosen = self._config, self._config.options
        provider = config.provider.name
        options: dict[str, Any] = {"extra_headers": dict(chosen.extra_headers) or None}
        if provider == "bedrock":
            options["bedrock_additional_model_requests_fields"] = chosen.extra_body or None
            if config.api_key:
                bearer = {"Authorization": f"Bearer {config.api_key}"}
                options["extra_headers"] = bearer | chosen.extra_headers
        elif provider != "google":  # whose client carries it
            options["extra_body"] = chosen.extra_body or None
        if provider in ("openai", "openai-responses", "azure-responses"):
            options["openai_store"] = False
        return options


async def _streamed(
    opening: AbstractAsyncContextManager[StreamedResponse], request: Request, on_text: Callable[[str], None]
) -> ModelResponse:
    chars, most = 0, (request.max_tokens or 2**32) * MAX_CHARS_PER_TOKEN
    async with opening as stream:
        try:
            async for event in stream:
                on_text(sdk_format.piece_of(event, structured=request.schema is not None))
                if (
                    chars > most
                ):  # the server has ignored the limit, perhaps in reasoning or a call's arguments
                    return replace(stream.get(), finish_reason="length")
                chars += sdk_format.size_of(event)
            return stream.get()
        finally:
            report_spent.get()(sdk_format.usage_of(stream.get()), chars)


def _features(options: dict[str, Any], parameters: ModelRequestParameters) -> Iterator[str]:
    yield from options
    yield {"native": "json_schema", "prompted": "json_object"}.get(parameters.output_mode, "")
    if parameters.function_tools or parameters.output_tools:
        yield "tools"
    if not parameters.allow_text_output:
        yield "tool_choice_required"


def _translated(error: Exception) -> ModelError:
    known = next((kind for category, kind in CATEGORIES.items() if isinstance(error, category)), None)
    match error:
        case ModelError():
            return error
        case ExceptionGroup():  # from a FallbackModel, all of whose models failed
            return _translated(error.exceptions[-1])
        case errors.ModelHTTPError():
            status = error.status_code if error.status_code >= 300 else None
            return failure(status, error.body, error.headers, known)
        case errors.ModelConnectionError(phase="connect") | httpx2.ConnectError() | httpx2.ConnectTimeout():
            return ModelError("unreachable", f"Cannot connect to the server ({error}).")
        case errors.ModelConnectionError() | httpx2.TransportError():
            return Unavailable(f"The connection was lost ({error}).")
        case errors.ModelFeatureUnsupportedError() | errors.ModelSchemaTooComplexError():
            return Rejected(str(error), str(error).lower())
        case errors.ContentFilterError():
            return ModelError("refusal", f"The provider declined the request ({error.message}).")
        case errors.ModelAuthenticationError():
            return ModelError("auth", f"The credentials were refused ({error}).")
        case errors.ModelRequestRejectedError():
            return failure(400, error.body or error.message, known=known)
        case errors.ModelAPIError():
            return failure(None, error.body or error.message, known=known)
        case errors.UserError():
            return ModelError("invalid", f"The request cannot be made ({error}).")
    if "Credentials" in type(error).__name__:  # botocore's, which pydantic-ai lets through
        return ModelError("auth", f"There are no usable AWS credentials ({error}).")
    return ModelError("transient", f"The reply could not be read ({type(error).__name__}: {error}).")
