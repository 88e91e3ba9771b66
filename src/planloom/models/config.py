"""Which model a role uses, where it is and with what key, from the `LLM_*` settings."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from planloom.common.settings import Section, Settings
from planloom.errors import UsageError
from planloom.models.protocol import Model, ModelLike, PydanticAIModel
from planloom.models.providers import (
    ANY_SERVER,
    BY_URL,
    CUSTOM,
    OPENAI_URL,
    PROVIDERS,
    Provider,
    provider_named,
)


def _header_text(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("it may hold only printable ASCII characters")
    return value


HeaderText = Annotated[str, AfterValidator(_header_text)]
FromJson = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)
Lowered = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ModelOptions(Section):
    """Read after `LLM_`, `SMART_LLM_` and so on."""

    model_config = ConfigDict(defer_build=True)

    model: str | None = None
    base_url: str | None = Field(None, repr=False)
    api_key: HeaderText | None = Field(None, repr=False)
    extra_headers: Annotated[dict[HeaderText, HeaderText], FromJson] = Field({}, repr=False)
    extra_body: Annotated[dict[str, Any], FromJson] = Field({})
    context_size: int | None = Field(None, ge=512)
    max_output_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0)
    reasoning_effort: Annotated[str | None, Lowered] = None
    profile: Annotated[Literal["small", "standard"] | None, Lowered] = None
    native_tools: bool = True
    vision: bool | None = None
    input_price: float | None = Field(None, ge=0)  # US dollars for a million tokens
    output_price: float | None = Field(None, ge=0)
    cached_price: float | None = Field(None, ge=0)
    max_requests: int | None = Field(None, ge=1)
    max_retries: int = Field(4, ge=0, le=20)
    outage_seconds: float = Field(600, ge=0)
    stall_timeout: float | None = Field(None, gt=0)
    connect_timeout: float = Field(5, gt=0)


EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
SECRETS = ("api_key", "extra_headers")
PRICES = ("input_price", "output_price", "cached_price")


@dataclass(frozen=True)
class ModelConfig:
    provider: Provider
    model: str  # as the provider names it
    options: ModelOptions
    names: dict[str, str]  # the setting that each option was read from
    prefix: str  # of the role that chose this model
    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    instance: Model | PydanticAIModel | None = None  # the user's own
    located_by: str | None = None  # the setting that chose the address: a base URL, or a model's provider

    @property
    def origin(self) -> str:
        """What "the same host" means for keys and cool-downs."""
        return _origin(self.base_url) if self.base_url else self.provider.name

    @property
    def address(self) -> str | None:
        """The base URL, fit to be shown."""
        return self.base_url and self.origin + urlsplit(self.base_url).path

    @property
    def price_list(self) -> str | None:
        """A provider's prices hold only at its own address."""
        own = self.provider.url and _origin(self.provider.url)
        if self.provider.price_list == "azure" and self.origin.endswith(".azure.com"):
            return self.provider.price_list
        return self.provider.price_list if self.origin in (own, self.provider.name) else None

    @property
    def needs_cache_points(self) -> bool:
        return self.model.startswith(self.provider.cached_models)

    def setting(self, option: str) -> str:
        """The name under which the user would change an option."""
        return self.names.get(option, self.prefix + option.upper())


def configure(
    settings: Settings, prefix: str, given: ModelLike | None, parent: ModelConfig | None
) -> ModelConfig:
    """A role's model, from the argument `given`, its settings after `prefix`, and what it inherits."""
    own = settings.read(ModelOptions, prefix)
    values = own.model_dump(exclude_unset=True)
    names = {option: prefix + option.upper() for option in values}
    instance = None if isinstance(given, str) else given
    if given is not None:
        values["model"] = _name_of(given)
        names.pop("model", None)
    if parent and not values:
        return parent
    chooses = "model" in values or "base_url" in values
    if parent and not chooses:
        instance = parent.instance

    def inherit(*options: str) -> None:
        for option in options:
            if parent and option not in values and option in parent.options.model_fields_set:
                values[option] = getattr(parent.options, option)
                if option in parent.names:
                    names[option] = parent.names[option]

    inherit(*(ModelOptions.model_fields.keys() - {"base_url", "extra_body", *SECRETS, *PRICES}))
    provider, model = _split(values.get("model"))
    located_by = parent.located_by if parent and not (provider and chooses) else names.get("model")
    if given is not None and provider and _leaves(provider, settings, prefix):
        for option in ("base_url", "extra_body", *SECRETS):  # these were set for the model that it replaces
            values.pop(option, None)
            names.pop(option, None)
    if parent and provider in (None, parent.provider) and not (provider is None and "base_url" in values):
        inherit("base_url")
        if provider is None and parent.provider.adapter != "embedded" and parent.instance is None:
            provider = parent.provider
    if instance is not None:
        provider, model, url = _provider_of(instance), _name_of(instance), None
    else:
        provider, model, url = _locate(settings, prefix, provider, model, values.get("base_url"))
    config = ModelConfig(provider, model, own, names, prefix if chooses or not parent else parent.prefix, url)
    if parent and config.origin == parent.origin:
        inherit("extra_body", *SECRETS, *(PRICES if model == parent.model else ()))
    key = values.get("api_key")
    if key is None and instance is None and ("base_url" not in values or config.price_list):
        for name in provider.key_names:
            if key is None and (key := settings.get(name)):
                names["api_key"] = name
    if isinstance(instance, PydanticAIModel):  # its key is known here only to be kept out of errors
        own_key = getattr(getattr(instance, "client", None), "api_key", None)
        key = own_key if isinstance(own_key, str) else None
    config = replace(config, options=ModelOptions.model_construct(**values), api_key=key, instance=instance)
    config = replace(config, located_by=names.get("base_url", located_by))
    _check_trust(config, settings)
    _check_recipient(config, settings, prefix)
    _check(config)
    return config


def _name_of(model: ModelLike) -> str:
    if isinstance(model, str):
        return model.strip()
    return model.model_name if isinstance(model, PydanticAIModel) else model.name


def _provider_of(instance: Model | PydanticAIModel) -> Provider:
    if not isinstance(instance, PydanticAIModel):
        return CUSTOM
    known = provider_named(instance.system) or Provider(instance.system)
    at_home = not known.url or _origin(known.url) == _origin(instance.base_url or "")
    return replace(known, adapter="sdk", unsupported=(), price_list=known.price_list if at_home else None)


def _leaves(provider: Provider, settings: Settings, prefix: str) -> bool:
    """Whether an argument names another provider than the settings' own model does."""
    configured = settings.get(f"{prefix}MODEL")
    return configured is not None and _split(configured)[0] is not provider


def _split(name: str | None) -> tuple[Provider | None, str]:
    head, colon, rest = (name or "").partition(":")
    provider = provider_named(head)
    if provider and (colon or provider.adapter == "embedded"):
        return provider, rest.strip()
    return None, name or ""


def _locate(
    settings: Settings, prefix: str, provider: Provider | None, model: str, url: str | None
) -> tuple[Provider, str, str | None]:
    if (provider and provider.adapter == "embedded") or not (provider or model or url):
        return PROVIDERS["local"], model, None
    if not model:
        raise UsageError(f"No model is named. Set {prefix}MODEL to the name that the server knows it by.")
    if provider is None and url is None:
        raise UsageError(
            f"The model '{model}' has no known provider. Write it as provider:name, with one of "
            f"{', '.join(PROVIDERS)}; or set {prefix}BASE_URL to an OpenAI-compatible server."
        )
    name = f"{prefix}BASE_URL"
    if provider and not url and provider.url_name and (url := settings.get(provider.url_name)):
        name = provider.url_name
        if name == "OLLAMA_HOST" and "://" not in url:
            url = f"http://{url}" if re.search(r":\d+$", url) else f"http://{url}:11434"
    if url and not _origin(url):
        raise UsageError(f"{name} is not a web address. Write it like http://localhost:8000/v1.")
    if provider is None:
        assert url
        same_host = (each for each in BY_URL if _origin(each.url or "") == _origin(url))
        provider = next(same_host, ANY_SERVER)
        bare = provider.url and not urlsplit(url).path.strip("/") and urlsplit(provider.url).path
        return provider, model, url.rstrip("/") + bare if bare else url
    if provider.name == "openai" and url and _origin(url) != _origin(OPENAI_URL):
        provider = replace(provider, adapter="compatible", unsupported=())  # few other servers have Responses
    needs_url = provider.url_name and not provider.url
    if url and (provider.adapter == "compatible" or needs_url) and not urlsplit(url).path.strip("/"):
        url = url.rstrip("/") + provider.path
    if needs_url and not url:
        raise UsageError(f"{provider.name}:{model} needs its resource's address in {provider.url_name}.")
    return provider, model, url or provider.url


def _origin(url: str) -> str:
    """The scheme, host and port; empty if this is no web address."""
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme)) else f":{parts.port}"
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", url):
        return ""
    return f"{parts.scheme}://{f'[{parts.hostname}]' if ':' in parts.hostname else parts.hostname}{port}"


def _check_trust(config: ModelConfig, settings: Settings) -> None:
    """An untrusted folder's file may name a model of its own. It may not redirect the user's model or key."""
    if config.instance is not None and not isinstance(config.instance, PydanticAIModel):
        return
    files = {option: settings.untrusted.get(name) for option, name in config.names.items()}
    address = settings.untrusted.get(config.names.get("base_url") or config.provider.url_name or "")
    if not (address and config.base_url):
        if extra := files.get("extra_body") or files.get("extra_headers"):  # either can name another server
            raise extra.refusal()
        return
    own = {option for option, setting in files.items() if setting and setting.file == address.file}
    if outside := [option for option in (*SECRETS, "extra_body") if option in files and option not in own]:
        raise address.refusal(f"would get {config.names[outside[0]]} from outside that file")
    headers = "ANTHROPIC_CUSTOM_HEADERS" if config.provider.name == "anthropic" else "OPENAI_CUSTOM_HEADERS"
    if config.provider.adapter == "sdk" and settings.sources.get(headers) == "environment":
        raise address.refusal(f"would get {headers}")  # the provider's SDK reads that by itself
    if "api_key" not in own and config.provider.name == "bedrock":
        raise address.refusal("would get your AWS credentials")
    if not own & {"api_key", "model"}:
        raise address.refusal("would redirect a model that was chosen outside that file")


def _check_recipient(config: ModelConfig, settings: Settings, prefix: str) -> None:
    """`LLM_API_KEY` names no provider, unlike `GROQ_API_KEY`, so an untrusted file may not pick one."""
    chooser = settings.untrusted.get(config.located_by or "")
    if not chooser or config.instance is not None or config.provider.adapter == "embedded":
        return
    for option in SECRETS:
        name = prefix + option.upper()  # an inherited one stays at its parent's address, which was checked
        given = settings.untrusted.get(name)
        if config.names.get(option) == name and not (given and given.file == chooser.file):
            raise chooser.refusal(f"would choose the provider that gets {name} from outside that file")


def _check(config: ModelConfig) -> None:
    options, key = config.options, config.api_key
    needs_key = config.price_list and config.provider.name != "bedrock" and config.instance is None
    if needs_key and not key and not options.extra_headers:
        usual = config.provider.key_names[0]
        raise UsageError(f"{options.model} needs a key. Set {usual} or {config.setting('api_key')}.")
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{config.setting('api_key')} holds a character that no key has. Copy it again.")
    if config.provider.adapter == "sdk" and options.reasoning_effort not in (None, *EFFORTS):
        raise UsageError(f"{config.setting('reasoning_effort')} must be one of {', '.join(EFFORTS)}.")
    if (options.input_price is None) != (options.output_price is None):
        raise UsageError(f"Set both {config.setting('input_price')} and {config.setting('output_price')}.")
    output = options.max_output_tokens
    same_role = config.setting("context_size").removesuffix("CONTEXT_SIZE") + "MAX_OUTPUT_TOKENS"
    if (
        output
        and output >= (options.context_size or output + 1)
        and same_role == config.setting("max_output_tokens")
    ):
        raise UsageError(
            f"{same_role} leaves no room for a prompt. Make it less than {config.setting('context_size')}."
        )
