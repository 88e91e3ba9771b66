"""The embedded model as a `Model`."""

import asyncio
import json
import os
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from planloom.common.concurrency import in_thread
from planloom.common.settings import Section, Settings
from planloom.core.messages import Reply
from planloom.models.chat_format import ChatStream, chat_body
from planloom.models.local.library import DEFAULT, Library
from planloom.models.protocol import Progress, Request, Schema
from planloom.models.schemas import inlined, strict

if TYPE_CHECKING:
    from planloom.models.local.llama import Chunk, Llama

OUTPUT_TOKENS = 2048
# JSON on one line: a small model that may write blank space gets lost in it.
JSON_STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
# Against the loops that small models fall into in free text. Copied numbers and names are too short for it.
NO_LOOPS = {"dry_multiplier": 0.8, "dry_allowed_length": 12}
LOOP_CHARS = 200
CONTROL_TOKEN = re.compile(r"<\|(?=\w+\|>)")
STRONGER = "For a stronger model, set --model or LLM_MODEL, such as ollama:qwen3:8b"


class LocalSettings(Section):
    cache: Path | None = None
    local_context_size: int = Field(16_384, ge=2048)
    local_threads: int | None = Field(None, ge=1, le=512)

    @property
    def folder(self) -> Path:
        from platformdirs import user_cache_path

        return self.cache.expanduser().absolute() if self.cache else user_cache_path("planloom", False)

    @property
    def threads(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        if hasattr(os, "getloadavg") and os.getloadavg()[0] > 2 * cores:
            cores = max(cores // 2, 1)  # threads that wait for each other on busy cores run five times slower
        # On a larger machine half are hyperthreads or slow cores, and memory sets the pace anyway.
        return self.local_threads or min(cores, max(4, cores // 2), 8)


class EmbeddedModel:
    def __init__(self, name: str | None, settings: Settings, progress: Progress | None) -> None:
        self._wanted, self._progress = name, progress
        self._settings = settings.read(LocalSettings, "PLANLOOM_")
        self._llama: Llama | None = None
        self.name = f"local:{name or DEFAULT}"
        self.context_size = self._settings.local_context_size

    @property
    def max_output_tokens(self) -> int:
        return min(OUTPUT_TOKENS, self.context_size // 4)

    @property
    def native_tools(self) -> bool:
        """A chat template without tool calls would drop them in silence."""
        return bool(self._llama and self._llama.has_tools)

    async def prepare(self) -> list[str]:
        """Fetches and loads the model, and says which it is."""
        if self._llama:
            return []
        from planloom.models.local.llama import load, runtime

        stop, settings = threading.Event(), self._settings
        await asyncio.to_thread(runtime)  # before a download that would be of no use
        try:
            path = await in_thread(self._find, stop)
        finally:
            stop.set()
        prefixes = settings.folder / "prefixes"
        llama = await asyncio.to_thread(load, path, settings.local_context_size, settings.threads, prefixes)
        if self._llama:  # another run was quicker, and has given the notice
            return []
        self._llama, self.context_size = llama, llama.context_size
        return [f"Running {path.stem} on this machine. {STRONGER}."]

    def _find(self, stop: threading.Event) -> Path:
        def progress(label: str, done: int, total: int) -> None:
            if stop.is_set():
                raise asyncio.CancelledError
            if self._progress:
                self._progress(label, done, total)

        library = Library(self._settings.folder / "models", progress)
        return library.named(self._wanted) if self._wanted else library.default()

    async def aclose(self) -> None:
        self._llama = None

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        await self.prepare()
        llama, loop, stop = self._llama, asyncio.get_running_loop(), threading.Event()
        assert llama
        if request.schema or request.json_mode:
            sampling: dict[str, Any] = {"grammar": _grammar(request.schema)}
            request = replace(request, schema=None, json_mode=False, tools=())
        else:
            sampling = NO_LOOPS
        body = chat_body(request, self.name) | sampling
        body |= {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}
        for message in body["messages"]:  # llama.cpp would read `<|im_end|>` in a file as the end of a turn
            message["content"] = CONTROL_TOKEN.sub("< |", message["content"])
        written: list[str] = []

        def hear_text(piece: str) -> None:
            written.append(piece)
            on_text(piece)

        stream = ChatStream(request, self.name, hear_text)
        chunks: asyncio.Queue[Chunk | None] = asyncio.Queue()

        def hear(chunk: "Chunk") -> None:
            try:
                loop.call_soon_threadsafe(chunks.put_nowait, chunk)
            except RuntimeError:  # the loop has closed
                stop.set()

        work = loop.run_in_executor(llama.worker, llama.chat, body, hear, stop)
        work.add_done_callback(lambda _: chunks.put_nowait(None))
        try:
            while (chunk := await chunks.get()) is not None:
                stream.feed(chunk)
                if _loops(text := "".join(written)):
                    return Reply(text=text, finish="length")
            await work
        finally:
            stop.set()
            work.cancel()
        return stream.reply()


def _loops(text: str) -> bool:
    """A schema forbids the sampler's way out of a loop, and the output limit is minutes away."""
    return len(text) > LOOP_CHARS and text.count(text[-LOOP_CHARS:]) >= 3


def _grammar(schema: Schema | None) -> str:
    """For llguidance, which llama.cpp holds the model to."""
    shape = {"type": "object"} if schema is None else schema.parameters
    if schema and not schema.exact:
        shape = strict(shape) or inlined(shape)
    return f"%llguidance {{}}\nstart: %json {json.dumps(shape | {'x-guidance': JSON_STYLE})}\n"
