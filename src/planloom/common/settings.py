"""Settings by name: arguments, then the environment, then `.env`, then `planloom.toml`.

Each part of planloom declares what it reads as a `Section`, next to the code that uses it.
"""

import copy
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from planloom.common import trust
from planloom.errors import UsageError

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|_TOKEN_BEDROCK)$")
URL_LOGIN = re.compile(r"://([^/:@]*:[^/]+)@")
# A setting such as `PARTITION_KEY=customer_region` holds a name, unless its own name speaks of access.
NAME_OF_A_FIELD = re.compile(
    r"(?!\w*(API|ACCESS|AUTH|LICEN|MASTER|PRIVATE|SECRET|CRYPT|SIGN))\w*KEY=[a-z]+(_[a-z]+)+"
)
YES = ("1", "true", "yes", "on")
OWNERS_FOLDER = "users"  # in the home
LOGINS_FOLDER = ".mcp-logins"  # in the home
REDACTED = "[redacted]"
SHORTEST_SECRET = 12  # shorter values are placeholders such as "ollama", and would match ordinary words


class Section(BaseModel):
    """A group of settings. The field `max_concurrency` reads `MAX_CONCURRENCY`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=BaseModel)


class Settings:
    owner: str | None = None

    def __init__(self, arguments: Mapping[str, Any] | None = None) -> None:
        folder = Path.cwd()
        in_files = folder_settings(folder)
        self.values: dict[str, Any] = {name: each.value for name, each in in_files.items()}
        self.sources: dict[str, str] = {name: each.file.name for name, each in in_files.items()}
        for source, layer in (("environment", os.environ), ("argument", arguments or {})):
            for name, value in _given(layer).items():
                self.values[name], self.sources[name] = value, source
                in_files.pop(name, None)
        if "PLANLOOM_TRUST" not in in_files and str(self.values.get("PLANLOOM_TRUST")).lower() in YES:
            in_files = {}
        accepted = trust.accepted(folder) if in_files else set()
        self.untrusted = {name: each for name, each in in_files.items() if each.digest not in accepted}
        self._check_trust(filter(trust.OURS.fullmatch, self.untrusted))

    def _check_trust(self, names: Iterable[str]) -> None:
        for name in names:
            if (setting := self.untrusted.get(name)) and not setting.harmless:
                raise setting.refusal()

    def get(self, name: str) -> str | None:
        self._check_trust([name])
        value = self.values.get(name)
        return None if value is None else str(value)

    def read(self, section: type[S], prefix: str = "") -> S:
        names = {field: prefix + field.upper() for field in section.model_fields}
        self._check_trust(names.values())
        try:
            return section.model_validate(
                {field: self.values[name] for field, name in names.items() if name in self.values}
            )
        except ValidationError as error:
            problem = error.errors()[0]
            name = names[str(problem["loc"][0])]
            shown = "" if SECRET_NAME.search(name) or "HEADERS" in name else f"={self.values.get(name)}"
            source = self.sources.get(name, "not set")
            raise UsageError(
                f"The setting {name}{shown} ({source}) is not valid. {problem['msg']}."
            ) from None

    @cached_property
    def home(self) -> Path:
        """The folder of the log and the knowledge base."""
        if chosen := self.get("PLANLOOM_HOME"):
            return Path(chosen).expanduser().absolute()
        return trust.default_home()

    def of_owner(self, owner: str | None) -> "Settings":
        """The same values, for the tools of one owner."""
        settings = copy.copy(self)
        settings.owner = owner
        return settings

    @property
    def owner_home(self) -> Path:
        """The folder of this owner's knowledge base and default workspace."""
        if self.owner is None:
            return self.home
        name = re.sub(r"[^a-z0-9_-]", "_", self.owner.lower())[:40]
        if name != self.owner:  # "Ada" and "ada" are two owners, on any file system
            name += "." + hashlib.sha256(self.owner.encode(errors="surrogatepass")).hexdigest()[:20]
        return self.home / OWNERS_FOLDER / name

    @cached_property
    def _secrets(self) -> list[str]:
        named = ((name, str(value)) for name, value in self.values.items() if SECRET_NAME.search(name))
        found = {value for name, value in named if not NAME_OF_A_FIELD.fullmatch(f"{name}={value}")}
        secrets = {secret for secret in found if len(secret) >= SHORTEST_SECRET}
        for url in (str(value) for name, value in self.values.items() if name.endswith(("_URL", "_PROXY"))):
            secrets.update(URL_LOGIN.findall(url))
        return sorted(secrets, key=len, reverse=True)

    def add_secrets(self, found: Collection[str]) -> None:
        """Keys from elsewhere than the settings, to be redacted like theirs."""
        if found:
            self._secrets = sorted({*self._secrets, *found}, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """Removes keys from text that is bound for the log or a model."""
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return text

    def mask(self, text: str) -> str:
        """Like `redact`, for a file's text or the user's words: `unmask` puts the keys back in a file."""
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, _placeholder(secret))
        return text

    def unmask(self, text: str) -> str:
        for secret in self._secrets if "[redacted:" in text else ():
            text = text.replace(_placeholder(secret), secret)
        return text

    def mask_bytes(self, data: bytes) -> bytes:
        for secret in self._secrets:
            if os.fsencode(secret) in data:
                data = data.replace(os.fsencode(secret), _placeholder(secret).encode())
        return data

    def unmask_bytes(self, data: bytes) -> bytes:
        for secret in self._secrets if b"[redacted:" in data else ():
            data = data.replace(_placeholder(secret).encode(), os.fsencode(secret))
        return data


@cache
def _placeholder(secret: str) -> str:
    """A model cannot guess it to get a key written out. It is slow and short, so it betrays no password."""
    tag = hashlib.pbkdf2_hmac("sha256", os.fsencode(secret), b"planloom placeholder", 100_000, dklen=3)
    return f"[redacted:{tag.hex()}]"


def folder_settings(folder: Path) -> dict[str, trust.FolderSetting]:
    """What a folder's two files set, by name."""
    toml, dotenv = folder / "planloom.toml", folder / ".env"
    found = {name: trust.FolderSetting(toml, name, value) for name, value in _given(_read_toml(toml)).items()}
    written = _given(_read_dotenv(dotenv, expand=False))
    for name, value in _given(_read_dotenv(dotenv, expand=True)).items():
        found[name] = trust.FolderSetting(dotenv, name, value, expanded=value != written.get(name))
    return found


def _given(layer: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name.upper(): value.strip() if isinstance(value, str) else value
        for name, value in layer.items()
        if value not in (None, "")
    }


def _read_dotenv(path: Path, *, expand: bool) -> Mapping[str, Any]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        return dotenv_values(path, interpolate=expand, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{path} cannot be read ({error}). Save it as UTF-8 text.") from None


def _read_toml(path: Path) -> Mapping[str, Any]:
    """Reads `llm_model = "x"`, and `model = "x"` under `[llm]`, as `LLM_MODEL`."""
    if not path.is_file():
        return {}
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}") from None
    tables = {name: table for name, table in document.items() if isinstance(table, dict)}
    return document | {
        f"{name}_{key}": value for name, table in tables.items() for key, value in table.items()
    }
