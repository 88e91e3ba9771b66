"""Downloads and conversion, from a mock of the hub that serves a model of one tiny layer."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest
from huggingface_hub import constants

from planloom.errors import UsageError
from planloom.models.local.library import DEFAULT, PUBLISHED, Library, NotDownloaded

WIDTH = 32
ROWS = np.arange(WIDTH, dtype=np.float32)[:, None].repeat(WIDTH, axis=1)


def checkpoint():
    data = (ROWS.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": ROWS.shape, "data_offsets": [0, len(data)]}
    index = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    sizes = ["vocab_size", "max_position_embeddings", "hidden_size", "intermediate_size"]
    ones = ["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "bos_token_id", "eos_token_id"]
    texts = {
        "config.json": dict.fromkeys(sizes, WIDTH) | dict.fromkeys([*ones, "rms_norm_eps", "rope_theta"], 1),
        "tokenizer.json": {"model": {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]}, "added_tokens": []},
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    files = {name: json.dumps(value).encode() for name, value in texts.items()}
    return files | {"model.safetensors": len(index).to_bytes(8, "little") + index + data}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        repo, _, name = self.path[1:].partition("/resolve/main/")
        body = self.server.repos.get(repo, {}).get(name)
        self.send_response(403 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("ETag", f'"{hashlib.sha256(body or b"").hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repos, server.asked = {PUBLISHED: checkpoint()}, []
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def quiet(*_):
    pass


def test_the_starter_stands_in_and_is_converted_once(hub, tmp_path):
    labels = []
    path, fell_back = Library(tmp_path, lambda label, *_: labels.append(label.split()[0])).default()
    assert fell_back
    assert list(dict.fromkeys(labels)) == ["Downloading", "Converting"]
    [tensor] = gguf.GGUFReader(path).tensors
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:4, 0]
    assert rows.round().tolist() == [0, 16, 1, 17]  # the halves of a head, interleaved
    hub.asked.clear()
    assert Library(tmp_path, quiet).default() == (path, True)
    assert not hub.asked


def test_the_default_is_used_where_it_can_be_had(hub, tmp_path):
    hub.repos[DEFAULT] = {"Qwen3-1.7B-Q8_0.gguf": b"weights"}
    path, fell_back = Library(tmp_path, quiet).default()
    assert (path.read_bytes(), fell_back) == (b"weights", False)


@pytest.mark.parametrize("stage", ["Downloading", "Converting"])
def test_an_interruption_leaves_no_model_and_the_next_try_works(hub, tmp_path, stage):
    def interrupt(label, done, total):
        if label.startswith(stage) and done:
            raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        Library(tmp_path, interrupt).named(PUBLISHED)
    assert not list(tmp_path.rglob("*.gguf"))
    assert gguf.GGUFReader(Library(tmp_path, quiet).named(PUBLISHED)).tensors
    assert not list(tmp_path.rglob("*.incomplete")) + list(tmp_path.rglob("*.safetensors"))


def test_bad_names(hub, tmp_path):
    with pytest.raises(UsageError, match="neither a file nor"):
        Library(tmp_path, quiet).named("models/absent.gguf")
    with pytest.raises(NotDownloaded, match="403"):
        Library(tmp_path, quiet).named("some/repo/file.gguf")


@pytest.mark.slow
def test_a_failed_download_is_one_message(hub, tmp_path):
    hub.repos.clear()
    command = [sys.executable, "-m", "planloom", "run", "Say hello."]
    env = os.environ | {"PLANLOOM_CACHE": str(tmp_path)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "")
    [message] = done.stderr.splitlines()
    assert "could not be downloaded" in message
    assert "--model" in message
