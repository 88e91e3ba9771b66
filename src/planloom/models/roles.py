"""The models of an engine, by what they are used for."""

import asyncio
import math
import re
from collections.abc import Mapping
from functools import cached_property

from planloom.common.concurrency import PerLoop
from planloom.common.settings import Settings
from planloom.core.messages import Usage
from planloom.errors import UsageError
from planloom.models.config import ModelConfig, configure
from planloom.models.endpoint import Endpoint
from planloom.models.prices import Price
from planloom.models.protocol import Model, ModelLike, Progress, PydanticAIModel
from planloom.models.providers import ANY_SERVER

PARENTS = {"general": None, "smart": "general", "fast": "general", "reasoning": "smart"}
ROLE_SETTING = re.compile(r"([A-Z][A-Z0-9_]*)_LLM_MODEL")
OUTPUT_TOKENS, THINKING_OUTPUT_TOKENS = 16_384, 32_000
STALL_SECONDS, LONG_STALL_SECONDS, LOCAL_STALL_SECONDS = 90.0, 300.0, 900.0


class Role:
    def __init__(
        self,
        name: str,
        config: ModelConfig,
        settings: Settings,
        endpoint: Endpoint,
        model: Model | None = None,
        same_as: "Role | None" = None,
    ) -> None:
        """`model` is one that runs in this process. `same_as` is an earlier role with the same config."""
        self.name, self.config, self.settings, self.endpoint = name, config, settings, endpoint
        self._same_as = same_as
        self.unsupported = endpoint.unsupported[config.model]
        self.unsupported.update(config.provider.unsupported)
        self.price: Price = same_as.price if same_as else Price(config)
        self.limits = endpoint.limits[config.model]
        self._in_process = model is not None
        if model is not None:
            self.model = model

    @cached_property
    def model(self) -> Model:
        """Made on first use, because the adapters are slow to import."""
        if self._same_as:
            return self._same_as.model
        if self.config.provider.adapter == "sdk":
            from planloom.models.sdk import SdkModel

            return SdkModel(self.config, self.settings, self.unsupported, self.price)
        from planloom.models.openai_compatible import OpenAICompatible

        return OpenAICompatible(self.config, self.endpoint, self.price)

    def _declared(self, attribute: str) -> int | None:
        own = self._in_process or self.config.instance is not None
        return getattr(self.model, attribute, None) if own else None

    @property
    def context_size(self) -> int:
        stated = self.config.options.context_size or self._declared("context_size")
        size = stated or self.limits.window or self.price.window or self.config.provider.window
        return min(size, self.limits.window or size, self._declared("context_size") or size)

    @property
    def max_output_tokens(self) -> int:
        options, window = self.config.options, self.context_size
        stated = options.max_output_tokens or self._declared("max_output_tokens")
        own = self.price.output_limit or (
            THINKING_OUTPUT_TOKENS if options.reasoning_effort else OUTPUT_TOKENS
        )
        usual = min(own, window // 4)
        wanted = stated if stated and stated < window else usual
        return min(wanted, self.limits.output or wanted)

    @property
    def budget(self) -> int:
        """The tokens that a prompt may have."""
        return self.context_size - self.max_output_tokens

    @property
    def small(self) -> bool:
        """Whether it gets the help for weak models: constrained turns, worked examples and fewer tools."""
        profile = self.config.options.profile
        return profile == "small" if profile else self.config.provider.local

    @property
    def constrains_turns(self) -> bool:
        refused = self.unsupported & {"json_schema", "json_schema:turn"}
        return self.small and not refused and self.config.provider.adapter != "sdk"

    @property
    def hides_schema(self) -> bool:
        """vLLM and llama.cpp enforce a schema without showing it, and an unknown server may be either."""
        return self.config.provider.local or self.config.provider is ANY_SERVER

    @property
    def serial(self) -> bool:
        """Whether the model takes one request at a time, so that a speculative call would hold up others."""
        return self.config.options.max_requests == 1 or self.config.provider.adapter == "embedded"

    @property
    def native_tools(self) -> bool:
        wanted = self.config.options.native_tools and self._declared("native_tools") is not False
        return wanted and "tools" not in self.unsupported and not self.constrains_turns

    @property
    def vision(self) -> bool:
        """Whether pictures may be sent. A model object has to say so, or it could drop them unseen."""
        if "vision" in self.unsupported or self.config.provider.adapter == "embedded":
            return False
        if self.config.options.vision is not None:
            return self.config.options.vision
        return not self._in_process or bool(self._declared("vision"))

    @property
    def stall_timeout(self) -> float:
        """Models that think in silence get longer. The embedded one may read a prompt for any time."""
        if self.config.provider.adapter == "embedded":
            return math.inf
        thinks = self.config.options.reasoning_effort or self.config.provider.adapter == "sdk"
        if (
            self.config.provider.local
        ):  # it may be silent while it loads, queues, reads, or writes a whole call
            return self.config.options.stall_timeout or LOCAL_STALL_SECONDS
        slow = thinks or self._in_process
        return self.config.options.stall_timeout or (LONG_STALL_SECONDS if slow else STALL_SECONDS)

    @property
    def priced(self) -> bool:
        return self.price.known

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cached_tokens=cached_tokens)
        return self.price.cost(usage)


class Roles:
    def __init__(
        self, settings: Settings, models: Mapping[str, ModelLike] = {}, progress: Progress | None = None
    ) -> None:
        given = {name.lower(): _checked(name, model) for name, model in models.items()}
        from_settings = sorted(
            m[1].lower() for name in settings.values if (m := ROLE_SETTING.fullmatch(name))
        )
        self.ignored: list[str] = []  # why a setting that looks like a role's gave none
        self._roles: dict[str, Role] = {}
        self._prepared = False
        self._preparing = PerLoop(asyncio.Lock, lambda _: asyncio.sleep(0))
        endpoints: dict[object, Endpoint] = {}
        embedded: dict[str, Model] = {}
        for name in dict.fromkeys([*PARENTS, *given, *from_settings]):
            parent = PARENTS.get(name, "general")
            prefix = f"{name.upper().replace('-', '_')}_LLM_" if parent else "LLM_"
            try:
                config = configure(
                    settings, prefix, given.get(name), self._roles[parent].config if parent else None
                )
            except UsageError as error:
                if name in PARENTS or name in given or settings.sources[f"{prefix}MODEL"] == "argument":
                    raise
                self.ignored.append(f"{prefix}MODEL makes no role, as it may be another program's. {error}")
                continue
            model = None if isinstance(config.instance, PydanticAIModel) else config.instance
            if config.provider.adapter == "embedded":
                from planloom.models.local import embedded_model

                if config.model not in embedded:
                    embedded[config.model] = embedded_model(config.model or None, settings, progress)
                model = embedded[config.model]
            own = config.instance if model is None else model
            if (server := config.origin if own is None else id(own)) not in endpoints:
                endpoints[server] = Endpoint(config.provider.local)
            endpoint = endpoints[server]
            same_as = next((role for role in self._roles.values() if role.config is config), None)
            self._roles[name] = Role(name, config, settings, endpoint, model, same_as)
        self.names = tuple(self._roles)

    def __getitem__(self, hint: str | None) -> Role:
        return self._roles.get((hint or "").strip().lower()) or self._roles["general"]

    def _models(self) -> list[Model]:
        return list({id(role.model): role.model for role in self._roles.values()}.values())

    async def prepare(self) -> list[str]:
        """Makes every model ready, and returns notices for the user. Free after the first time.

        Raises `UsageError` for a missing extra, and `ModelError` if the embedded model cannot be had.
        """
        notices: list[str] = []
        async with self._preparing.get():
            if self._prepared:
                return []
            for model in await asyncio.to_thread(self._models):
                if prepare := getattr(model, "prepare", None):
                    notices += await prepare() or []
            for role in self._roles.values():
                await role.price.load()  # it has the window, which the first prompt is cut to
            self._prepared = True
        return list(dict.fromkeys(notices))

    async def aclose(self) -> None:
        """Closes the models that were made here. The user's own are the user's to close."""
        self._prepared = False
        made = [vars(role).get("model") for role in self._roles.values() if role.config.instance is None]
        await asyncio.gather(*(model.aclose() for model in set(made) if model))


def _checked(role: str, model: ModelLike) -> ModelLike:
    is_object = isinstance(model, PydanticAIModel) or (hasattr(model, "complete") and hasattr(model, "name"))
    if not (model.strip() if isinstance(model, str) else is_object):
        raise UsageError(
            f"The {role} model must be a name such as 'ollama:qwen3', a Pydantic AI model, "
            "or have `name` and `complete`."
        )
    return model
