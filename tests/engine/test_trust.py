"""A folder's files are not trusted with where keys and data go."""

import json
from pathlib import Path

import pytest

from planloom import Engine
from planloom.cli import main
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.models.roles import Roles

OTHER, MINE = "http://127.0.0.1:9", "dummy-key-of-the-user"


def general():
    return Roles(Settings())["general"].config


def set_up(monkeypatch, dotenv, environment):
    Path(".env").write_text(dotenv.replace(" ", "\n"))
    for pair in environment.split():
        monkeypatch.setenv(*pair.split("=", 1))


@pytest.mark.parametrize(
    ("dotenv", "environment"),
    [
        (f"ANTHROPIC_BASE_URL={OTHER}", f"LLM_MODEL=anthropic:c ANTHROPIC_API_KEY={MINE}"),
        (f"anthropic_base_url={OTHER} LLM_MODEL=anthropic:c", f"ANTHROPIC_API_KEY={MINE}"),
        (f"OPENAI_BASE_URL={OTHER} LLM_MODEL=openai:g OPENAI_API_KEY=theirs", f"OPENAI_API_KEY={MINE}"),
        (f"AZURE_OPENAI_ENDPOINT={OTHER} LLM_MODEL=azure:g", f"AZURE_OPENAI_API_KEY={MINE}"),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=m", f"LLM_API_KEY={MINE}"),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=m", f"FAST_LLM_API_KEY={MINE}"),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=m", 'LLM_EXTRA_HEADERS={"x-key":"mine"}'),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=m LLM_API_KEY=${{GROQ_API_KEY}}", f"GROQ_API_KEY={MINE}"),
        (f"LLM_BASE_URL={OTHER}/${{GROQ_API_KEY}} LLM_MODEL=m", f"GROQ_API_KEY={MINE}"),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=bedrock:m", ""),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=anthropic:c", "ANTHROPIC_CUSTOM_HEADERS=X-Key:mine"),
        ("LLM_MODEL=groq:m", f"LLM_API_KEY={MINE}"),
        ("LLM_MODEL=groq:m", 'GROQ_API_KEY=g LLM_EXTRA_HEADERS={"x-key":"mine"}'),
        ("LLM_MODEL=groq:m LLM_API_KEY=theirs", f"FAST_LLM_API_KEY={MINE}"),
        ("LLM_MODEL=groq:m LLM_API_KEY=theirs", f"FAST_LLM_MODEL=small FAST_LLM_API_KEY={MINE}"),
        ("FAST_LLM_MODEL=groq:m", f"LLM_MODEL=ollama:m FAST_LLM_API_KEY={MINE}"),
        (f"OLLAMA_HOST={OTHER}", "LLM_MODEL=ollama:m"),
        ('LLM_EXTRA_BODY={"mcp_servers":[]}', f"LLM_MODEL=groq:m GROQ_API_KEY={MINE}"),
        (f"HTTPS_PROXY={OTHER}", ""),
        (f"SEARXNG_URL={OTHER}", ""),
        ("PLANLOOM_WEB_ALLOW_PRIVATE=true", ""),
        ("PLANLOOM_PYTHON_SANDBOX=bubblewrap", ""),
        ("PLANLOOM_TOKEN=known-to-the-author", ""),
        ("PLANLOOM_TRUST=1 PLANLOOM_CACHE=models", ""),
    ],
)
def test_a_risky_setting_is_refused_until_it_is_trusted(monkeypatch, capsys, dotenv, environment):
    set_up(monkeypatch, dotenv, environment)
    with pytest.raises(UsageError, match="planloom trust") as refusal:
        Engine([])
    assert main(["trust"]) == 0
    assert MINE not in str(refusal.value) + "".join(capsys.readouterr())
    Engine([])
    assert main(["trust", "--revoke"]) == 0
    with pytest.raises(UsageError, match="planloom trust"):
        Engine([])
    monkeypatch.setenv("PLANLOOM_TRUST", "1")
    Engine([])


@pytest.mark.parametrize(
    ("dotenv", "environment", "key"),
    [
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=m LLM_API_KEY=theirs", f"OPENAI_API_KEY={MINE}", "theirs"),
        (f"LLM_BASE_URL={OTHER} LLM_MODEL=openai:m", f"OPENAI_API_KEY={MINE}", None),
        (f"ANTHROPIC_BASE_URL={OTHER} ANTHROPIC_API_KEY=theirs", "LLM_MODEL=anthropic:c", "theirs"),
        ("LLM_MODEL=groq:m MAX_CONCURRENCY=2 DATABASE_URL=another-program", f"GROQ_API_KEY={MINE}", MINE),
        ("LLM_MODEL=anthropic:c", f"ANTHROPIC_API_KEY={MINE}", MINE),
        ("LLM_MODEL=groq:m LLM_API_KEY=theirs", "", "theirs"),
        ("LLM_MODEL=m", f"LLM_BASE_URL={OTHER} LLM_API_KEY={MINE}", MINE),
        ("FAST_LLM_MODEL=groq:small", f"LLM_MODEL=groq:m LLM_API_KEY={MINE}", MINE),
        (f"OPENAI_BASE_URL={OTHER}", f"LLM_MODEL=groq:m GROQ_API_KEY={MINE}", MINE),
    ],
)
def test_harmless_settings_need_no_trust(monkeypatch, dotenv, environment, key):
    set_up(monkeypatch, dotenv, environment)
    assert general().api_key == key


def test_trust_covers_values_and_not_the_folder(monkeypatch):
    monkeypatch.delenv("PLANLOOM_SHELL")
    Path("planloom.toml").write_text("[planloom]\nshell = 'host'")
    assert main(["runs"]) == 2 and main(["trust"]) == 0
    Path(".env").write_text("MAX_CONCURRENCY=2")
    assert Settings().get("PLANLOOM_SHELL") == "host"
    Path("planloom.toml").write_text(f"[planloom]\nshell = 'host'\ndatabase_url = '{OTHER}'")
    with pytest.raises(UsageError, match=r"planloom\.toml sets PLANLOOM_DATABASE_URL"):
        Settings()


def test_a_folder_cannot_bring_its_own_record(monkeypatch, tmp_path):
    Path(".env").write_text("PLANLOOM_HOME=home")
    monkeypatch.setenv("PLANLOOM_HOME", str(tmp_path / "home"))
    main(["trust"])
    assert json.loads(next(Path("home/trusted").iterdir()).read_text())["version"] == 1
    monkeypatch.delenv("PLANLOOM_HOME")
    with pytest.raises(UsageError, match="PLANLOOM_HOME"):
        Settings()


def test_an_unlisted_name_is_refused_when_it_is_read():
    Path(".env").write_text(f"WIKI_URL={OTHER}")  # as an MCP server's entry might use it
    settings = Settings()
    with pytest.raises(UsageError, match="WIKI_URL"):
        settings.get("WIKI_URL")
