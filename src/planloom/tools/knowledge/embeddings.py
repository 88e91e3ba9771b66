"""The embedding model, which comes with the `embeddings` extra."""

import os
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from planloom.errors import MissingExtra, PlanloomError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_MODEL_FILE = "onnx/model_quantized.onnx"  # a quarter of the download, and quicker

_loaded: dict[str, "Embedder"] = {}
_loading = threading.Lock()


class NoEmbeddings(PlanloomError):
    """The model cannot be had, so search goes by words alone."""


class Embedder:
    def __init__(self, name: str, session: Callable[..., Any]) -> None:
        self.name, self._session = name, session
        # On one short text, more threads only spin: they double the CPU time, and stall a busy machine.
        self._for_queries = session(threads=1)

    @cached_property
    def _for_passages(self) -> Any:
        return self._session()

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return _unit(list(self._for_passages.passage_embed(texts)))

    def query(self, text: str) -> NDArray[np.float32] | None:
        """None for a query that the model cannot read, whose nearest passages would be noise."""
        letters = [unicodedata.name(c, "") for c in text if c.isalpha()]
        if self.name == DEFAULT_MODEL and 2 * sum("LATIN" in name for name in letters) <= len(letters):
            return None
        return _unit(list(self._for_queries.query_embed(text))).ravel()


def installed() -> bool:
    return find_spec("fastembed") is not None


def load(name: str, *, download: bool) -> Embedder:
    """One of these serves the whole process."""
    if not installed():
        raise NoEmbeddings(str(MissingExtra("Search by meaning", "embeddings")))
    with _loading:
        if name not in _loaded:
            _loaded[name] = _open(name, download)
        return _loaded[name]


def _open(name: str, download: bool) -> Embedder:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from huggingface_hub import snapshot_download

    repository, files = _source(name)
    cache = user_cache_path("planloom", appauthor=False) / "embeddings"

    # Fetched here because fastembed's own download, when it fails, logs and sleeps for 40 seconds.
    def attempt(*, offline: bool) -> Embedder:
        folder = snapshot_download(
            repository, allow_patterns=files, cache_dir=cache, local_files_only=offline
        )
        return Embedder(name, partial(TextEmbedding, name, str(cache), specific_model_path=str(folder)))

    try:
        return attempt(offline=True)
    except Exception:  # the hub's client and onnxruntime each have many ways to say "not here"
        if not download:
            raise NoEmbeddings(
                f"The embedding model {name} is not on this machine; `planloom kb add` fetches it."
            ) from None
    try:
        return attempt(offline=False)
    except Exception as error:
        raise NoEmbeddings(
            f"The embedding model {name} could not be fetched from Hugging Face ({type(error).__name__}). "
            "Add the files again when it can be reached, or set PLANLOOM_EMBEDDING_MODEL=none."
        ) from error


def _source(name: str) -> tuple[str, list[str]]:
    """The model's repository on the hub, and the files to take from it."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(model["model"] != DEFAULT_MODEL for model in TextEmbedding.list_supported_models()):
        source = ModelSource(DEFAULT_MODEL)
        TextEmbedding.add_custom_model(DEFAULT_MODEL, PoolingType.MEAN, True, source, 384, DEFAULT_MODEL_FILE)
    for model in TextEmbedding.list_supported_models():
        if model["model"].lower() == name.lower():
            return model["sources"]["hf"], ["*.json", model["model_file"], *model["additional_files"]]
    raise NoEmbeddings(f"PLANLOOM_EMBEDDING_MODEL={name} is not one of fastembed's text models.")


def _unit(vectors: list[Any]) -> NDArray[np.float32]:
    matrix = np.asarray(vectors, dtype=np.float32)
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)
    return matrix
