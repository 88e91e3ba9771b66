"""What a folder's `.env` and `planloom.toml` may set, and the record of what the user has accepted.

A folder may be a download, so its files must not choose where keys and data go, or loosen a sandbox.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from planloom.errors import UsageError

VERSION = 1
HARMLESS = re.compile(
    r"""MAX_CONCURRENCY | DAG_\w+ | REACT_\w+
    | PLANLOOM_(LANGUAGE | TOOL_OUTPUT_CHARS | WEB_TIMEOUT | WEB_MAX_MB | WEB_REGION | MCP_CONNECT_TIMEOUT
        | LOCAL_(CONTEXT_SIZE|THREADS) | MAX_RUNS | KEEPALIVE_SECONDS | OWNER_\w+ | WORKER_\w+)
    | (?!PLANLOOM_)\w*(KEY|TOKEN|SECRET|PASSWORD)
    | AWS_(ACCESS_KEY_ID | BEARER_TOKEN_BEDROCK | REGION | DEFAULT_REGION)
    # `models/config.py` checks these, since it knows which key an address would get.
    | (\w+_)?LLM_\w+ | (OPENAI|ANTHROPIC|GOOGLE_GEMINI)_BASE_URL | AZURE_OPENAI_ENDPOINT | OLLAMA_HOST""",
    re.VERBOSE,
)
SWITCHED_OFF = [("PLANLOOM_SHELL", "off"), ("PLANLOOM_EMBEDDING_MODEL", "none")]
# These are refused at once. Any other name may be another program's, so it is refused only when it is read.
OURS = re.compile(r"PLANLOOM_\w+|(HTTPS?|ALL)_PROXY|SEARXNG_URL")


class FolderSetting(NamedTuple):
    file: Path
    name: str
    value: Any
    expanded: bool = False  # it has a `${NAME}`, which can copy a key out of the environment

    @property
    def harmless(self) -> bool:
        listed = HARMLESS.fullmatch(self.name) or (self.name, self.value) in SWITCHED_OFF
        return bool(listed) and not self.expanded

    @property
    def digest(self) -> str:
        return _sha256(json.dumps([str(self.file), self.name, self.value], default=str))

    def refusal(self, risk: str = "") -> UsageError:
        risk = risk or (
            "takes its value from another variable"
            if self.expanded
            else "could redirect your keys or data, or weaken a safeguard"
        )
        return UsageError(
            f"{self.file} sets {self.name}, which {risk}. Read the file, and if you trust it, run "
            "`planloom trust` in that folder. A deployment can set PLANLOOM_TRUST=1 in its environment."
        )


def default_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("planloom", appauthor=False)


def accepted(folder: Path) -> set[str]:
    """The digests of the accepted settings. A record that cannot be read accepts nothing."""
    try:
        record = json.loads(_record(folder).read_bytes())
        return set(record["digests"]) if record["version"] == VERSION else set()
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def accept(folder: Path, settings: Iterable[FolderSetting]) -> None:
    """Replaces what was accepted for this folder."""
    path, digests = _record(folder), [setting.digest for setting in settings]
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_text(json.dumps({"version": VERSION, "folder": str(folder), "digests": digests}))


def _record(folder: Path) -> Path:
    """Never in a home that the folder chose or that is relative to it, or it could bring its own record."""
    home = Path(os.environ.get("PLANLOOM_HOME", "").strip()).expanduser()
    return (home if home.is_absolute() else default_home()) / "trusted" / f"{_sha256(str(folder))}.json"


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
