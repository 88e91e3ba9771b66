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

WIDTH = 256
ROWS = np.arange(WIDTH, dtype=np.float32)[:, None].repeat(WIDTH, axis=1)


def checkpoint():
    data = (ROWS.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": ROWS.shape, "data_offsets": [0, len(data)]}
    shards = {
        "model.layers.0.self_attn.q_proj.weight": "1.safetensors",
        "model.embed_tokens.weight": "2.safetensors",
    }
    sizes = ["vocab_size", "max_position_embeddings", "hidden_size", "intermediate_size"]
    ones = ["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "bos_token_id", "eos_token_id"]
    added = [
        {"id": 2, "content": "<end>", "special": True},
        {"id": 3, "content": "<think>", "special": False},
    ]
    texts = {
        "config.json": dict.fromkeys(sizes, WIDTH) | dict.fromkeys([*ones, "rms_norm_eps", "rope_theta"], 1),
        "tokenizer.json": {
            "model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]},
            "added_tokens": added,
        },
        "model.safetensors.index.json": {"weight_map": shards},
    }
    files = {name: json.dumps(value).encode() for name, value in texts.items()}
    for tensor, shard in shards.items():
        index = json.dumps({tensor: entry}).encode()
        files[shard] = len(index).to_bytes(8, "little") + index + data
    return files | {"chat_template.jinja": b"{% generation %}{{ messages }}{% endgeneration %}"}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        repo, _, name = self.path[1:].partition("/resolve/main/")
        body = self.server.repos.get(repo, {}).get(name)
        if listed := self.server.repos.get(self.path.removeprefix("/api/models/").partition("/tree/")[0]):
            body = json.dumps([{"type": "file", "path": n, "size": 1, "oid": "0"} for n in listed]).encode()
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


def test_without_the_ready_file_the_publishers_weights_are_converted_once(hub, tmp_path):
    labels = []
    path = Library(tmp_path, lambda label, *_: labels.append(label.split()[0])).default()
    assert list(dict.fromkeys(labels)) == ["Downloading", "Converting"]
    assert [file for file in tmp_path.rglob("*.*") if file.suffix != ".lock"] == [path]
    model = gguf.GGUFReader(path)
    query, embeddings = model.tensors
    assert (query.tensor_type.name, embeddings.tensor_type.name) == ("Q4_K", "Q6_K")
    rows = gguf.dequantize(query.data, query.tensor_type)[:4, 0]
    assert rows.round().tolist() == [0, 128, 1, 129]  # the halves of a head, interleaved
    assert model.fields["tokenizer.ggml.token_type"].contents() == [1, 1, 3, 4]
    assert model.fields["tokenizer.chat_template"].contents() == "{{ messages }}"
    hub.asked.clear()
    assert Library(tmp_path, quiet).default() == path
    assert not hub.asked


def test_the_ready_file_is_picked_from_its_repositorys_listing(hub, tmp_path):
    hub.repos[DEFAULT] = {"Model-Q8_0.gguf": b"large", "Model-Q4_K_M.gguf": b"weights", "README.md": b"Hi"}
    assert Library(tmp_path, quiet).default().read_bytes() == b"weights"
    assert not any(PUBLISHED in path for path in hub.asked)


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
