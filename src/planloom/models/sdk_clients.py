"""Each provider's SDK client, with our key and address and with its own retries off."""

from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import httpx2
from pydantic_ai.models import Model as WireModel

from planloom.common.network import proxy_for
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.models import boto_transport
from planloom.models.body_guard import MAX_ERROR_BYTES, BodyGuard
from planloom.models.config import ModelConfig
from planloom.models.limiter import on_response

if TYPE_CHECKING:
    from pydantic_ai.profiles.openai import OpenAIModelProfile

NO_KEY = "none"  # given no key at all, an SDK would send the environment's to whatever host this is
AWS = "https://bedrock-runtime.amazonaws.com"  # stands for the region's address when a proxy is chosen
READ_SECONDS = 3600  # stalls are timed in `attempt.py`
body_guard: ContextVar[BodyGuard] = ContextVar("body_guard")  # of the call that is being made


class _GuardedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._body, self._is_error, self._guard = response.stream, not response.is_success, body_guard.get()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for data in self._body:
            self._guard.check(data)
            yield data
            size += len(data)
            if self._is_error and size >= MAX_ERROR_BYTES:
                return

    async def aclose(self) -> None:
        await self._body.aclose()


async def _guard_body(response: httpx2.Response) -> None:
    on_response.get()(response.status_code, response.headers)
    response.stream = _GuardedBody(response)


def http_client(config: ModelConfig) -> httpx2.AsyncClient:
    limits = httpx2.Limits(max_connections=None)
    return httpx2.AsyncClient(
        transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(config.base_url or AWS), limits=limits),
        timeout=httpx2.Timeout(READ_SECONDS, connect=config.options.connect_timeout),
        event_hooks={"response": [_guard_body]},
    )


def wire_model(config: ModelConfig, settings: Settings, http: httpx2.AsyncClient) -> WireModel:
    match config.provider.name:
        case "anthropic":
            return _anthropic(config, http)
        case "google":
            return _google(config, http)
        case "bedrock":
            return _bedrock(config, settings)
        case _:
            return _openai(config, http)


def _openai(config: ModelConfig, http: httpx2.AsyncClient) -> WireModel:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    key = config.api_key or NO_KEY
    client = AsyncOpenAI(api_key=key, base_url=config.base_url, http_client=http, max_retries=0)
    provider = OpenAIProvider(openai_client=client)
    if config.provider.name != "openai-chat":
        return OpenAIResponsesModel(config.model, provider=provider)
    profile: OpenAIModelProfile = {"openai_chat_streaming_requires_finish_reason": True}
    return OpenAIChatModel(config.model, provider=provider, profile=profile)


def _anthropic(config: ModelConfig, http: httpx2.AsyncClient) -> WireModel:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    url = (config.base_url or "").rstrip("/").removesuffix("/v1")
    client = AsyncAnthropic(api_key=config.api_key or NO_KEY, base_url=url, http_client=http, max_retries=0)
    return AnthropicModel(config.model, provider=AnthropicProvider(anthropic_client=client))


def _google(config: ModelConfig, http: httpx2.AsyncClient) -> WireModel:
    from google.genai import Client
    from google.genai.types import HttpOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    options = HttpOptions(
        base_url=(config.base_url or "").rstrip("/").removesuffix("/v1beta"),
        httpx_async_client=http,
        extra_body=config.options.extra_body or None,
    )
    client = Client(vertexai=False, api_key=config.api_key or NO_KEY, http_options=options)
    return GoogleModel(config.model, provider=GoogleProvider(client=client))


def _bedrock(config: ModelConfig, settings: Settings) -> WireModel:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    options: dict[str, Any] = {"signature_version": UNSIGNED} if config.api_key else {}
    try:
        session = boto3.Session(
            aws_access_key_id=settings.get("AWS_ACCESS_KEY_ID"),
            aws_secret_access_key=settings.get("AWS_SECRET_ACCESS_KEY"),
            aws_session_token=settings.get("AWS_SESSION_TOKEN"),
            region_name=settings.get("AWS_REGION") or settings.get("AWS_DEFAULT_REGION"),
            profile_name=settings.get("AWS_PROFILE"),
        )
        client = session.client(
            "bedrock-runtime",
            endpoint_url=config.base_url,
            config=Config(retries={"total_max_attempts": 1}, **options),
        )
    except BotoCoreError as error:
        raise UsageError(
            f"Bedrock is not set up ({error}). Set AWS_REGION and your AWS credentials."
        ) from None
    client.meta.events.register_last("before-send", boto_transport.send)
    return BedrockConverseModel(config.model, provider=BedrockProvider(bedrock_client=client))
