"""Reads the `mcpServers` JSON that Claude, Cursor, Cline, Windsurf, Gemini CLI and VS Code use."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from planloom.common.settings import REDACTED, SECRET_NAME, SHORTEST_SECRET, Settings
from planloom.errors import UsageError

STRING = r'("(?:[^"\\]|\\.)*")'
COMMENT = re.compile(STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
TRAILING_COMMA = re.compile(STRING + r"|,(?=\s*[}\]])")
VARIABLE = re.compile(r"\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}")
BARE_VARIABLE = r"(?<![^\s=:/])\$([A-Z_][A-Z0-9_]*)(?![^\s:/&@])"  # a whole word, unlike in `pa$SWORD`
ANY_VARIABLE = re.compile(f"{VARIABLE.pattern}|{BARE_VARIABLE}")
MAX_CONFIG_BYTES = 50_000_000
EXAMPLE = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'


class ServerConfig(BaseModel):
    """One server's entry. Other programs' fields are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    type: str = Field("", validation_alias=AliasChoices("type", "transport", "transportType"))
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    env_file: str = Field("", alias="envFile")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "httpUrl", "serverUrl"))
    headers: dict[str, str] = {}
    disabled: bool = False
    enabled: bool = True
    trust: bool = False
    approved: list[str] = Field([], validation_alias=AliasChoices("autoApprove", "alwaysAllow"))
    included: list[str] | None = Field(None, alias="includeTools")
    excluded: list[str] = Field([], validation_alias=AliasChoices("excludeTools", "disabledTools"))

    def offers(self, tool: str) -> bool:
        return tool not in self.excluded and (self.included is None or tool in self.included)

    def trusts(self, tool: str) -> bool:
        return self.trust or tool in self.approved


def read_config(config: Path | Mapping[str, Any]) -> dict[str, ServerConfig]:
    """The enabled servers, by name."""
    where = "The MCP configuration" if isinstance(config, Mapping) else str(config)
    document = config if isinstance(config, Mapping) else _read_json(Path(config))
    entries = _entries(document)
    if not isinstance(entries, Mapping) or not all(isinstance(each, Mapping) for each in entries.values()):
        raise UsageError(f"{where} has no servers under `mcpServers`. It should look like {EXAMPLE}")
    servers = {}
    for name, entry in entries.items():
        try:
            server = ServerConfig.model_validate({k: v for k, v in entry.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(
                f"{where}: `{problem['loc'][0]}` of '{name}' is not valid. {problem['msg']}."
            ) from None
        if server.enabled and not server.disabled:
            if not (server.command or server.url):
                raise UsageError(f"{where}: the server '{name}' needs a `command` or a `url`.")
            servers[name] = server
    return servers


def _entries(document: Any) -> Any:
    while isinstance(document, Mapping):
        # VS Code says `servers`, and in its settings file puts that under `mcp`.
        key = next((key for key in ("mcpServers", "servers", "mcp") if key in document), None)
        if key is None:
            break
        document = document[key]
        if key != "mcp":
            break
    return document


def _read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_CONFIG_BYTES + 1)
        if len(raw) > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is over {MAX_CONFIG_BYTES / 1e6:g} MB. Is it the MCP configuration?")
        text = raw.decode(json.detect_encoding(raw))
        # Editors allow comments and trailing commas. Blanking them keeps the line numbers true.
        for pattern in (COMMENT, TRAILING_COMMA):
            text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
        return json.loads(text)
    except OSError as error:
        raise UsageError(f"The MCP configuration {path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is not valid JSON in UTF-8: {error}. It should look like {EXAMPLE}"
        ) from None


class ResolvedConfig:
    """A server's entry with its variables filled in. Raises `UsageError` for one that is not set."""

    def __init__(self, server: ServerConfig, settings: Settings) -> None:
        self._settings = settings
        self.command = os.path.expanduser(self._fill(server.command).strip())
        # An argument with spaces may be a shell's script, which has variables of its own.
        self.args = [_expand_home(self._fill(each, bare=" " not in each)) for each in server.args]
        self.cwd = os.path.expanduser(self._fill(server.cwd)) or None
        self.url = self._fill(server.url).strip()
        self.headers = {name: self._fill(value) for name, value in server.headers.items()}
        self.env = _read_env_file(self._fill(server.env_file)) | {
            name: self._fill(value) if isinstance(value, str) else json.dumps(value)
            for name, value in server.env.items()
            if value is not None
        }
        # Many entries name no transport, and servers of the older kind end in /sse by convention.
        self.sse = server.type == "sse" or (not server.type and self.url.rstrip("/").endswith("/sse"))

    def redact(self, text: str) -> str:
        """Removes the keys that were given to this server, which it may well repeat."""
        for name, value in (self.env | self.headers).items():
            secret = value.rpartition(" ")[2]
            is_secret = SECRET_NAME.search(name.upper()) or name.lower() == "authorization"
            if is_secret and len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, REDACTED)
        return self._settings.redact(text)

    def _fill(self, text: str, *, bare: bool = True) -> str:
        folders = {"workspaceFolder": os.getcwd(), "userHome": os.path.expanduser("~")}

        def value(found: re.Match[str]) -> str:
            name = (found[1] or found[3]).removeprefix("input:").replace("-", "_")
            given = folders.get(name) or self._settings.get(name.upper()) or found[2]
            if given is None:
                raise UsageError(f"its entry uses {found[0]}; set {name.upper()} in the environment or .env")
            return given

        return (ANY_VARIABLE if bare else VARIABLE).sub(value, text)


def _expand_home(argument: str) -> str:
    """As a shell would, and also in `--config=~/file`."""
    return re.sub(
        r"^(-[\w-]+=)?~(?=$|[/\\])", lambda found: (found[1] or "") + os.path.expanduser("~"), argument
    )


def _read_env_file(name: str) -> dict[str, str]:
    if not name:
        return {}
    from dotenv import dotenv_values

    with Path(name).expanduser().open(encoding="utf-8-sig") as stream:
        return {key: value for key, value in dotenv_values(stream=stream).items() if value is not None}
