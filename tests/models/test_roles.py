import subprocess
import sys

import pytest

from planloom.common.settings import Settings
from planloom.core.messages import Usage
from planloom.errors import UsageError
from planloom.models.roles import Roles
from planloom.models.tokens import estimate_tokens
from planloom.testing import ScriptedModel

SERVER = {"LLM_MODEL": "big", "LLM_BASE_URL": "https://one.invalid/v1", "LLM_API_KEY": "key-one"}


def roles(models={}, **settings):  # noqa: B006
    return Roles(Settings(settings), models)


def where(role):
    return role.config.model, role.config.base_url, role.config.api_key


def test_with_nothing_set_every_role_is_one_free_embedded_model():
    all_roles = roles()
    assert all_roles.names == ("general", "smart", "fast", "reasoning")
    assert all_roles["general"].model is all_roles["reasoning"].model
    assert all_roles["fast"].cost(1000, 1000) == 0


def test_what_is_unset_is_inherited():
    found = roles(**SERVER, SMART_LLM_MODEL="wise", LLM_TEMPERATURE=0.2, REASONING_LLM_CONTEXT_SIZE=16_000)
    assert where(found["fast"]) == ("big", "https://one.invalid/v1", "key-one")
    assert where(found["reasoning"]) == ("wise", "https://one.invalid/v1", "key-one")
    assert found["reasoning"].config.options.temperature == 0.2
    assert (found["reasoning"].budget, found["smart"].context_size) == (12_000, 128_000)
    assert found["unheard-of"] is found[None] is found["general"] and found[" Fast"] is found["fast"]


@pytest.mark.parametrize(
    "fast",
    [
        {"FAST_LLM_BASE_URL": "https://two.invalid/v1"},
        {"FAST_LLM_BASE_URL": "http://one.invalid/v1"},
        {"FAST_LLM_BASE_URL": "https://one.invalid:8443/v1"},
        {"FAST_LLM_BASE_URL": "https://one.invalid@two.invalid/v1"},
        {"FAST_LLM_MODEL": "ollama:qwen3"},
        {"FAST_LLM_MODEL": "anthropic:claude", "ANTHROPIC_API_KEY": "key-two"},
    ],
)
def test_a_key_never_goes_to_another_host(fast):
    config = roles(**SERVER, **fast, LLM_EXTRA_HEADERS='{"X-Key": "key-one"}')["fast"].config
    assert (config.api_key, config.options.extra_headers) == (fast.get("ANTHROPIC_API_KEY"), {})


def test_a_providers_key_stays_with_the_provider():
    found = roles(
        LLM_MODEL="deepseek:deepseek-chat",
        DEEPSEEK_API_KEY="key",
        FAST_LLM_MODEL="deepseek-flash",
        SMART_LLM_BASE_URL="https://two.invalid/v1",
    )
    assert where(found["fast"]) == ("deepseek-flash", "https://api.deepseek.com/v1", "key")
    assert where(found["reasoning"]) == ("deepseek-chat", "https://two.invalid/v1", None)


def test_an_argument_that_names_another_provider_leaves_the_old_address_and_key():
    assert where(roles({"general": "ollama:qwen3"}, **SERVER)["smart"]) == (
        "qwen3",
        "http://localhost:11434/v1",
        None,
    )
    assert where(roles({"general": "other"}, **SERVER)["smart"]) == (
        "other",
        "https://one.invalid/v1",
        "key-one",
    )
    hosted = {"LLM_MODEL": "deepseek:deepseek-chat", "LLM_API_KEY": "key-one", "OPENAI_API_KEY": "key-two"}
    assert roles({"general": "openai:gpt-4o"}, **hosted)["general"].config.api_key == "key-two"


@pytest.mark.parametrize(
    ("settings", "model", "url", "adapter"),
    [
        (
            {"LLM_MODEL": "Ollama:qwen3:8b", "OLLAMA_HOST": "box"},
            "qwen3:8b",
            "http://box:11434/v1",
            "compatible",
        ),
        (
            {"LLM_MODEL": "mistral:7b", "LLM_BASE_URL": "http://box/v1"},
            "mistral:7b",
            "http://box/v1",
            "compatible",
        ),
        (
            {"LLM_MODEL": "m", "LLM_BASE_URL": "http://localhost:11434"},
            "m",
            "http://localhost:11434/v1",
            "compatible",
        ),
        ({"LLM_MODEL": "vllm:a/b"}, "a/b", "http://localhost:8000/v1", "compatible"),
        ({"LLM_MODEL": "llama.cpp:m"}, "m", "http://localhost:8080/v1", "compatible"),
        ({"LLM_MODEL": "lmstudio:m"}, "m", "http://localhost:1234/v1", "compatible"),
        ({"LLM_MODEL": "openrouter:a/b:free"}, "a/b:free", "https://openrouter.ai/api/v1", "compatible"),
        ({"LLM_MODEL": "openai:m"}, "m", "https://api.openai.com/v1", "sdk"),
        ({"LLM_MODEL": "openai:m", "OPENAI_BASE_URL": "http://box/v1"}, "m", "http://box/v1", "compatible"),
    ],
)
def test_prefixes(settings, model, url, adapter):
    config = roles(LLM_API_KEY="key", **settings)["general"].config
    assert (config.model, config.base_url, config.provider.adapter) == (model, url, adapter)


def test_users_add_roles_by_argument_or_setting():
    found = roles({"Legal": "counsel"}, **SERVER, CODE_REVIEW_LLM_MODEL="coder", LEGAL_LLM_PROFILE="SMALL")
    assert found.names[4:] == ("legal", "code_review")
    assert where(found["legal"]) == ("counsel", "https://one.invalid/v1", "key-one")
    assert found["legal"].small and not found["code_review"].small


def test_another_programs_model_setting_does_not_stop_the_engine(monkeypatch):
    monkeypatch.setenv("OTHER_APP_LLM_MODEL", "gpt-4o")
    found = roles()
    assert found.names == ("general", "smart", "fast", "reasoning")
    assert "OTHER_APP_LLM_MODEL" in found.ignored[0]


def test_a_name_cannot_inherit_a_provider_from_a_users_own_model():
    with pytest.raises(UsageError, match="FAST_LLM_BASE_URL"):
        roles({"general": ScriptedModel(), "fast": "gpt-4o"})


async def test_a_users_own_model_states_its_window_and_is_prepared_once():
    class Own:
        name, context_size, complete, prepared = "mine", 8000, None, 0

        async def prepare(self):
            self.prepared += 1
            return ["Ready."]

    found = roles({"general": (model := Own())})
    assert (await found.prepare(), await found.prepare(), model.prepared) == (["Ready."], [], 1)
    assert (found["reasoning"].model, found["fast"].budget, found["fast"].priced) == (model, 6000, False)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"LLM_MODEL": "gpt-4o"}, "provider:name"),
        ({"LLM_MODEL": "openai:"}, "LLM_MODEL"),
        ({"LLM_BASE_URL": "http://box/v1"}, "LLM_MODEL"),
        ({"LLM_MODEL": "anthropic:claude"}, "ANTHROPIC_API_KEY"),
        ({"LLM_MODEL": "azure:gpt"}, "AZURE_OPENAI_ENDPOINT"),
        ({"SMART_LLM_MODEL": "gpt-4o"}, "SMART_LLM_BASE_URL"),
        (SERVER | {"LLM_BASE_URL": "localhost:8000"}, "LLM_BASE_URL"),
        (SERVER | {"LLM_BASE_URL": "http://box:port"}, "LLM_BASE_URL"),
        (SERVER | {"FAST_LLM_CONTEXT_SIZE": "lots"}, "FAST_LLM_CONTEXT_SIZE"),
        (SERVER | {"LLM_CONTEXT_SIZE": 4000, "LLM_MAX_OUTPUT_TOKENS": 4000}, "LLM_MAX_OUTPUT_TOKENS"),
        (SERVER | {"LLM_EXTRA_BODY": "{oops"}, "LLM_EXTRA_BODY"),
        (SERVER | {"LLM_EXTRA_HEADERS": '{"a": "key-one\\n"}'}, "LLM_EXTRA_HEADERS"),
        (SERVER | {"LLM_API_KEY": "key-one…"}, "LLM_API_KEY"),
        (SERVER | {"LLM_MAX_REQUESTS": 0}, "LLM_MAX_REQUESTS"),
        (SERVER | {"LLM_INPUT_PRICE": 1}, "LLM_OUTPUT_PRICE"),
        (SERVER | {"LLM_MODEL": "google:g", "LLM_REASONING_EFFORT": "lots"}, "LLM_REASONING_EFFORT"),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(UsageError, match=named) as caught:
        roles(**settings)
    assert "key-one" not in str(caught.value)


def test_listed_prices_and_windows():
    role = roles(LLM_MODEL="openai:gpt-4o-mini", OPENAI_API_KEY="key")["general"]
    assert role.cost(1_000_000, 1_000_000, 500_000) == pytest.approx(0.075 + 0.0375 + 0.6)
    claude = roles(LLM_MODEL="anthropic:claude-sonnet-4-6", LLM_API_KEY="key")["general"]
    assert claude.price.cost(Usage(input_tokens=1000), cache_writes=1000) == pytest.approx(
        1.25 * claude.cost(1000, 0)
    )
    assert claude.context_size == 1_000_000


@pytest.mark.parametrize(
    "settings",
    [
        {"LLM_MODEL": "openai:gpt-4o-banana"},
        {"LLM_MODEL": "gpt-4o", "LLM_BASE_URL": "http://localhost:8000/v1"},
        {"LLM_MODEL": "openai:gpt-4o", "LLM_BASE_URL": "https://api.openai.com.gateway.invalid/v1"},
        {"LLM_MODEL": "ollama:deepseek-chat"},
    ],
)
def test_a_price_is_never_guessed(settings):
    role = roles(LLM_API_KEY="key", **settings)["general"]
    assert (role.priced, role.cost(1, 1)) == (False, None)


def test_a_price_from_the_settings_holds_for_that_model_alone():
    found = roles(
        **SERVER, LLM_INPUT_PRICE=2, LLM_OUTPUT_PRICE=10, LLM_CACHED_PRICE=1, FAST_LLM_MODEL="small"
    )
    assert found["smart"].cost(2_000_000, 100_000, 1_000_000) == 4
    assert not found["fast"].priced


def test_nothing_heavy_is_imported_before_the_first_call():
    script = """
import asyncio, sys
from planloom.models.roles import Roles
from planloom.common.settings import Settings
roles = Roles(Settings({"LLM_MODEL": "deepseek:deepseek-chat", "LLM_API_KEY": "key"}))
print("aiohttp" in sys.modules)
asyncio.run(roles.prepare())
print(roles["smart"].budget > 0, {"pydantic_ai", "json_repair"} & set(sys.modules))
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.split() == ["False", "True", "set()"]


def test_token_estimates_hold_for_japanese_and_chinese():
    for text in (
        "民法第七百九条は不法行為による損害賠償について定めている。",
        "行为人因过错侵害他人民事权益造成损害的，应当承担侵权责任。",
    ):
        assert len(text) <= estimate_tokens(text) <= 1.5 * len(text)
    assert estimate_tokens("") == 0 and estimate_tokens("plain words fill this text " * 100) == 675
