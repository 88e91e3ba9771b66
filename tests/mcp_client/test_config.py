import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.tools.mcp.config import ResolvedConfig, read_config

TIME = '{"time": {"command": "uvx", "args": ["mcp-server-time"]}}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        TIME,
        f'{{"globalShortcut": "", "mcpServers": {TIME}}}',
        f'{{"inputs": [], "servers": {TIME}}}',
        f'{{"editor.tabSize": 2, "mcp": {{"servers": {TIME}}}}}',
        f'{{\r\n// mine\r\n"$schema": "https://x/*y", /* two\r\nlines */ "mcpServers": {TIME}, // end\r\n}}',
    ],
)
def test_the_layouts_that_people_have(tmp_path, text, encoding):
    (tmp_path / "mcp.json").write_bytes(text.encode(encoding))
    [(name, server)] = read_config(tmp_path / "mcp.json").items()
    assert (name, server.command, server.args) == ("time", "uvx", ["mcp-server-time"])


@given(st.lists(st.text(alphabet='/*,]}"\\ \na')))
def test_strings_are_never_taken_for_comments(tmp_path_factory, arguments):
    file = tmp_path_factory.getbasetemp() / "mcp.json"
    file.write_text(json.dumps({"mcpServers": {"a": {"command": "a", "args": arguments}}}))
    assert read_config(file)["a"].args == arguments


def test_other_programs_fields():
    servers = read_config(
        {
            "mcpServers": {
                "off": {"command": "a", "disabled": True},
                "mcp": {"serverUrl": "https://a.test/sse", "timeout": 60, "env": None},
                "b": {"httpUrl": "https://b.test/mcp", "alwaysAllow": ["x"], "disabledTools": ["y"]},
            }
        }
    )
    assert {name: ResolvedConfig(server, Settings()).sse for name, server in servers.items()} == {
        "mcp": True,
        "b": False,
    }
    assert servers["b"].trusts("x") and not servers["b"].trusts("z") and not servers["b"].offers("y")


def test_variables(tmp_path):
    (tmp_path / "server.env").write_text("FROM_FILE=1\n")
    arguments = ["${A}", "${env:A}/x", "${B:-plain}", "${input:api-key}", "${workspaceFolder}", "$A", 8080]
    [server] = read_config({"s": {"command": "c", "args": arguments, "envFile": "server.env"}}).values()
    config = ResolvedConfig(server, Settings({"A": "a", "API_KEY": "k"}))
    assert config.args == ["a", "a/x", "plain", "k", str(tmp_path), "a", "8080"]
    assert config.env == {"FROM_FILE": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ('// note\n{"mcpServers": {\n"a" {}}}', "line 3"),
        ("[]", "no servers"),
        ('{"mcpServers": 3}', "no servers"),
        ('{"command": "uvx"}', "no servers"),
        ('{"mcpServers": {"a": {}}}', "'a' needs a `command` or a `url`"),
        ('{"mcpServers": {"a": {"command": "b", "args": "c"}}}', "`args` of 'a'"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_config(tmp_path / "mcp.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.json cannot be read"):
        read_config(tmp_path / "absent.json")


def test_the_home_folder_is_expanded_in_arguments(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, "/home/ada")
    [server] = read_config(
        {"s": {"command": "x", "args": ["~/server.py", "--root=~", "a@~1.2", "~1.2"]}}
    ).values()
    assert ResolvedConfig(server, Settings()).args == [
        "/home/ada/server.py",
        "--root=/home/ada",
        "a@~1.2",
        "~1.2",
    ]
