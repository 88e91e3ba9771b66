"""llama.cpp in this process. Each model is loaded once, and answers one request at a time."""

import hashlib
import http.client
import json
import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from planloom.models.protocol import ModelError

OTHER_MODEL = "choose another model with --model or LLM_MODEL"
# A request can be stopped only between batches, and on a CPU larger ones are no faster.
CPU_BATCH = 16
# OpenMP's own 300,000 turns of waiting starve the thread that is waited for, when cores are short.
SPIN_COUNT = "3000"
KEPT_PREFIXES = 12
PROMPT_CACHE_MB = 1024  # recent prompts stay in memory, so steps that take turns do not read theirs again

Chunk = dict[str, Any]
_loaded: WeakValueDictionary[tuple[Path, int], "Llama"] = WeakValueDictionary()
_loading = threading.Lock()


def runtime() -> Any:
    """The xllamacpp module."""
    os.environ.setdefault("GOMP_SPINCOUNT", SPIN_COUNT)
    try:
        import xllamacpp  # type: ignore[import-untyped]
    except ImportError as error:
        if "libgomp" in str(error):
            problem = "needs the system's libgomp. Install it (`apt install libgomp1`, `dnf install libgomp`)"
        elif isinstance(error, ModuleNotFoundError):
            problem = (
                "needs the xllamacpp package, which exists for Linux, macOS on Arm and Windows on x86-64. "
                "Install it there (it is planloom-slim's 'local' extra)"
            )
        else:
            problem = f"cannot load llama.cpp ({error}). Reinstall xllamacpp"
        raise ModelError("setup", f"The embedded model {problem}, or {OTHER_MODEL}.") from None
    return xllamacpp


def load(path: Path, context_size: int, threads: int, prefixes: Path) -> "Llama":
    """Blocks. The model stays in memory for as long as anything refers to it."""
    with _loading:
        if (llama := _loaded.get((path, context_size))) is None:
            llama = _loaded[path, context_size] = Llama(path, context_size, threads, prefixes)
        return llama


class Llama:
    def __init__(self, path: Path, context_size: int, threads: int, prefixes: Path) -> None:
        xllamacpp = runtime()
        self._key, self._prefixes = secrets.token_hex(16), prefixes
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.verbosity = -1
        params.api_keys = [self._key]  # it listens on a loopback port, whether we want that or not
        params.n_ctx, params.n_parallel, params.n_threads_http = context_size, 1, 2
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        params.cache_ram_mib, params.warmup, params.ui = PROMPT_CACHE_MB, False, False
        params.slot_prompt_similarity = 0  # otherwise a prompt that begins like the last one overwrites it
        gpu = xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU
        if not any(device["type"] == gpu for device in xllamacpp.get_device_info()):
            params.n_batch = params.n_ubatch = CPU_BATCH
            params.fit_params = False
            params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # mmap can be ten times slower
        with suppress(OSError):  # a cache that cannot be written only makes runs slower
            prefixes.mkdir(0o700, parents=True, exist_ok=True)
            params.slot_save_path = f"{prefixes}{os.sep}"
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError:
            raise ModelError(
                "setup",
                f"llama.cpp could not load {path}: it is damaged, is not a GGUF model that this version "
                f"knows, or does not fit in memory. Replace or delete the file, or {OTHER_MODEL}.",
            ) from None
        self._address = self._server.listening_address.removeprefix("http://")
        properties = self._http("GET", "/props")
        self.context_size: int = properties["default_generation_settings"]["n_ctx"]
        self.has_tools = bool(properties["chat_template_caps"]["supports_tool_calls"])
        status = path.stat()
        self._identity = [xllamacpp.__version__, str(path), status.st_size, status.st_mtime_ns]
        self._loaded_prefixes: set[str] = set()
        self.worker = ThreadPoolExecutor(1, "planloom-llama")

    def chat(self, body: dict[str, Any], hear: Callable[[Chunk], None], stop: threading.Event) -> None:
        """Blocks, and belongs on `worker`."""

        def on_chunk(chunk: Chunk) -> bool:
            if not stop.is_set() and "prompt_progress" not in chunk:
                hear(chunk)
            return stop.is_set()

        body = body | {"return_progress": True}  # a chunk after each batch of the prompt: a chance to stop
        if body["messages"][0]["role"] == "system":
            self._load_prefix(body, stop)
        if not stop.is_set():
            self._server.handle_chat_completions(body, on_chunk)

    def _load_prefix(self, body: dict[str, Any], stop: threading.Event) -> None:
        """Loads the state after the system prompt. Reading that takes a CPU seconds, so it is on disk."""
        messages = [body["messages"][0], {"role": "user", "content": ""}]
        opening = body | {"messages": messages, "max_tokens": 1}
        text = self._http("POST", "/apply-template", **opening).get("prompt")  # it may hold the date
        name = hashlib.sha256(json.dumps([self._identity, text]).encode()).hexdigest()[:32]
        if name in self._loaded_prefixes:
            return
        self._loaded_prefixes.add(name)
        if (file := self._prefixes / name).exists():
            self._http("POST", "/completion", prompt=".", n_predict=0)  # moves the last prompt to the cache
            if "error" not in self._http("POST", "/slots/0?action=restore", filename=name):
                with suppress(OSError):
                    file.touch()
                return
        self._server.handle_chat_completions(opening, lambda _: stop.is_set())
        if not stop.is_set():
            self._save(file)

    def _save(self, file: Path) -> None:
        draft = file.with_name(secrets.token_hex(8))
        with suppress(OSError):
            if "error" not in self._http("POST", "/slots/0?action=save", filename=draft.name):
                draft.replace(file)
            draft.unlink(missing_ok=True)
            for old in sorted(self._prefixes.iterdir(), key=os.path.getmtime)[:-KEPT_PREFIXES]:
                old.unlink()

    def _http(self, method: str, route: str, **body: Any) -> Any:
        """For the few things that the library offers only on its port."""
        with closing(http.client.HTTPConnection(self._address)) as connection:
            headers = {"Authorization": f"Bearer {self._key}"}
            connection.request(method, route, json.dumps(body) if body else None, headers)
            return json.load(connection.getresponse())
