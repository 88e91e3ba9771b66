"""The models in the user's cache folder, and how they get there.

A model's file appears under its final name only when it is whole, so an interruption at any point is safe.
"""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planloom.errors import UsageError
from planloom.models.protocol import ModelError, Progress

DEFAULT = "ggml-org/SmolLM3-3B-GGUF"
PUBLISHED = "HuggingFaceTB/SmolLM3-3B"  # the same model as safetensors, which are converted here
CONVERTED_FILE = "SmolLM3-3B.gguf"
PREFERRED_QUANTS = ("q4_k_m", "q8_0")
HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf))?", re.IGNORECASE)
SPLIT_FILE = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
FORMS = "local:OWNER/REPO, local:OWNER/REPO/FILE.gguf or local:PATH.gguf"


class NotDownloaded(ModelError):
    def __init__(self, repo: str, reason: str) -> None:
        fix = "Run it again when that is fixed, or choose another model with --model or LLM_MODEL"
        super().__init__("setup", f"The model {repo} could not be downloaded: {reason}. {fix}.")


@dataclass(frozen=True)
class Library:
    """Its methods block. `progress` may raise `CancelledError` to stop them."""

    folder: Path
    progress: Progress

    def default(self) -> Path:
        """The ready GGUF file, or else one converted from the publisher's weights."""
        if found := self.cached(DEFAULT) or self.cached(PUBLISHED):
            return found
        try:
            return self.named(DEFAULT)
        except NotDownloaded:
            return self.named(PUBLISHED)

    def named(self, name: str) -> Path:
        if (path := Path(name).expanduser()).is_file():
            return path.absolute()
        on_hub = HUB_NAME.fullmatch(name)
        if not on_hub or on_hub[1].lower().endswith(".gguf"):
            raise UsageError(f"local:{name} is neither a file nor a model's name. Use {FORMS}.")
        repo, file = on_hub[1], on_hub[2]
        try:
            return self.cached(repo, file) or self._fetch(repo, file)
        except Exception as error:  # the hub's client passes on the errors of several libraries
            raise NotDownloaded(repo, _reason(error)) from None

    def cached(self, repo: str, file: str | None = None) -> Path | None:
        home = self.folder / repo
        held = [path.relative_to(home).as_posix() for path in home.rglob("*.gguf")]
        file = file or _best(held)
        return home / file if file in held else None

    def _fetch(self, repo: str, file: str | None) -> Path:
        staging = self.folder / "partial" / repo
        staging.parent.mkdir(parents=True, exist_ok=True)
        with self._alone(staging.with_name(f"{staging.name}.lock"), repo):
            if found := self.cached(repo, file):
                return found
            for left in staging.rglob("*.incomplete"):  # of a process that was killed
                left.unlink()
            file = file or (CONVERTED_FILE if repo == PUBLISHED else _choose_file(repo))
            if SPLIT_FILE.search(file):
                raise ValueError("it is split into parts; download them, and name the first as local:PATH")
            whole = self._converted(staging) if repo == PUBLISHED else self._download(repo, file, staging)
            with whole.open("rb+") as written:
                os.fsync(written.fileno())
            target = self.folder / repo / file
            target.parent.mkdir(parents=True, exist_ok=True)
            whole.replace(target)
            shutil.rmtree(staging, ignore_errors=True)
            return target

    @contextmanager
    def _alone(self, path: Path, repo: str) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(path, blocking=False)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                self.progress(f"Waiting for another process to fetch {repo}", 0, 1)
                time.sleep(0.2)
        try:
            yield
        finally:
            lock.release()

    def _converted(self, staging: Path) -> Path:
        from planloom.models.local.convert import SMALL_FILES, convert, weight_files

        for file in SMALL_FILES:
            self._download(PUBLISHED, file, staging)
        for file in weight_files(staging):
            self._download(PUBLISHED, file, staging)
        target = staging / "converted.incomplete"
        convert(staging, target, lambda done, total: self.progress(f"Converting {PUBLISHED}", done, total))
        return target

    def _download(self, repo: str, file: str, staging: Path) -> Path:
        hub = _hub()
        # One plain request first: the download itself tries a hub that is out of reach for half a minute.
        size = hub.get_hf_file_metadata(hub.hf_hub_url(repo, file)).size or 0
        label = f"Downloading {repo}/{file} ({size / 1e6:,.0f} MB)"
        weights = file.endswith((".gguf", ".safetensors"))
        bar = _bar(lambda done: self.progress(label, min(done, size), size) if weights else None)
        return Path(hub.hf_hub_download(repo, file, local_dir=staging, tqdm_class=bar))


def _hub() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    import huggingface_hub

    return huggingface_hub


def _bar(report: Callable[[int], None]) -> type:
    """The hub's client reports progress only to a tqdm class."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), disable=True)
            report(0)

        def update(self, n: float | None = 1) -> None:
            self.n += int(n or 0)
            report(self.n)

    return Bar


def _choose_file(repo: str) -> str:
    if file := _best(_hub().HfApi().list_repo_files(repo)):
        return file
    raise ValueError("it has no GGUF file; look for a repository whose name ends in -GGUF")


def _best(files: list[str]) -> str | None:
    models = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
    preferred = [file for quant in PREFERRED_QUANTS for file in models if quant in file.lower()]
    return next(iter(preferred or models), None)


def _reason(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"the hub refused it with {status} (check the name; a gated model needs HF_TOKEN)"
    if status:
        return f"the hub answered {status}" + (" (check the name)" if status == 404 else "")
    said = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    is_clear = isinstance(error, OSError | ValueError)
    return said if is_clear else f"the connection to the hub failed ({said})"
