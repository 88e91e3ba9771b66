"""What differs between providers, in one table.

Models behind pydantic-ai also bring its profiles and error categories. Our own adapter has to work without
that package, so it reads the same facts here and in `failures.py`, and a test holds them to pydantic-ai's.
"""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Provider:
    name: str
    adapter: Literal["compatible", "sdk", "embedded"] = "compatible"
    url: str | None = None
    path: str = "/v1"  # of an address that was given without one
    key_names: tuple[str, ...] = ()  # the usual variables for its key
    key_header: str | None = None  # if the key is no bearer token
    url_name: str | None = None  # the usual variable for its address
    price_list: str | None = None  # its id in genai-prices
    otel_name: str | None = None  # its `gen_ai.provider.name`, if that is not its name here
    unsupported: tuple[str, ...] = ()  # what it is known to refuse or ignore (see `features.py`)
    window: int = 128_000  # assumed for a model that the price list lacks
    truncates: bool = False  # it cuts a long prompt in silence, so its window is asked for
    cached_models: tuple[str, ...] = ()  # prefixes of the models that cache only up to a cache point
    local: bool = False  # it serves open models, mostly small ones, and can hold them to a schema
    schema_first: bool = False  # it puts a reply's schema before the messages, so that splits its cache
    responses: str | None = None  # the prefix that reaches the same models over the Responses API


def _hosted(name: str, url: str, *unsupported: str) -> Provider:
    keys = (f"{name.upper()}_API_KEY",)
    return Provider(name, url=url, key_names=keys, price_list=name, unsupported=unsupported)


def _self_hosted(name: str, port: int, *unsupported: str) -> Provider:
    return Provider(
        name, url=f"http://localhost:{port}/v1", unsupported=unsupported, window=32_768, local=True
    )


ALL_MODELS = ("",)
OLLAMA_ADVICE = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
OPENAI_URL = "https://api.openai.com/v1"
OPENAI = replace(
    _hosted("openai", OPENAI_URL),
    adapter="sdk",
    url_name="OPENAI_BASE_URL",
    otel_name="openai",
    schema_first=True,
)
AZURE = Provider(
    "azure",
    path="/openai/v1",
    key_names=("AZURE_OPENAI_API_KEY",),
    key_header="api-key",
    url_name="AZURE_OPENAI_ENDPOINT",
    price_list="azure",
    otel_name="azure.ai.openai",
    schema_first=True,
)
ANY_SERVER = Provider("compatible")
CUSTOM = Provider("custom")  # a `Model` object
PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("local", "embedded", local=True),
        OPENAI,
        replace(OPENAI, name="openai-chat", responses="openai"),
        replace(OPENAI, name="openai-responses"),
        replace(
            _hosted("anthropic", "https://api.anthropic.com"),
            adapter="sdk",
            url_name="ANTHROPIC_BASE_URL",
            window=200_000,
            schema_first=True,
            cached_models=ALL_MODELS,
        ),
        replace(
            _hosted("google", "https://generativelanguage.googleapis.com"),
            adapter="sdk",
            key_names=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
            url_name="GOOGLE_GEMINI_BASE_URL",
            otel_name="gcp.gemini",
        ),
        Provider(
            "bedrock",
            "sdk",
            key_names=("AWS_BEARER_TOKEN_BEDROCK",),
            price_list="aws",
            otel_name="aws.bedrock",
            schema_first=True,
            cached_models=ALL_MODELS,
        ),
        replace(AZURE, unsupported=("max_tokens",), responses="azure-responses"),
        replace(AZURE, name="azure-responses", adapter="sdk"),
        replace(
            _hosted("openrouter", "https://openrouter.ai/api/v1"),
            cached_models=("anthropic/", "~anthropic/"),
            schema_first=True,
        ),
        _hosted("deepseek", "https://api.deepseek.com/v1", "json_schema", "missing_reasoning"),
        _hosted("groq", "https://api.groq.com/openai/v1"),
        replace(_self_hosted("ollama", 11434), url_name="OLLAMA_HOST", truncates=True),
        _self_hosted("vllm", 8000),
        _self_hosted("llamacpp", 8080, "keep_alive"),
        _self_hosted("lmstudio", 1234, "tool_choice_named", "json_object"),
    )
}
# The providers that a base URL alone may name. OpenAI's reasoning models want `max_completion_tokens`.
BY_URL = (
    replace(OPENAI, adapter="compatible", unsupported=("max_tokens",), responses="openai"),
    *(replace(PROVIDERS[name], adapter="compatible", cached_models=()) for name in ("anthropic", "google")),
    *(PROVIDERS[name] for name in ("openrouter", "deepseek", "groq", "ollama", "lmstudio")),
)
ALIASES = {"gemini": "google", "google-gla": "google", "llama.cpp": "llamacpp", "lm-studio": "lmstudio"}


def provider_named(name: str) -> Provider | None:
    return PROVIDERS.get(ALIASES.get(name.lower(), name.lower()))


def otel_name(name: str | None) -> str | None:
    provider = provider_named(name or "")
    return (provider and provider.otel_name) or name
