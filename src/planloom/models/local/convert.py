"""Converts the default model's safetensors into a Q4_K_M GGUF file, if the ready one is out of reach."""

import ctypes
import json
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from planloom.models.local.llama import runtime

INDEX, TEMPLATE = "model.safetensors.index.json", "chat_template.jinja"
SMALL_FILES = ("config.json", "tokenizer.json", TEMPLATE, INDEX)
GENERATION_TAG = re.compile(r"{%-?\s*(end)?generation\s*-?%}")  # for training only; llama.cpp rejects it
BLOCK_ROWS = 256  # quantised at a time, by one thread
Quant = gguf.GGMLQuantizationType


def weight_files(source: Path) -> list[str]:
    return sorted(set(_read_json(source / INDEX)["weight_map"].values()))


def convert(source: Path, target: Path, report: Callable[[int, int], None]) -> None:
    """Converts a SmolLM3 checkpoint. `report` gets the bytes done and their total, and may raise to stop."""
    config = _read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, "smollm3")
    _add_architecture(writer, config)
    _add_tokenizer(writer, source, config)

    layers = config["num_hidden_layers"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, layers)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    files = [source / name for name in weight_files(source)]
    done, total = 0, sum(file.stat().st_size for file in files)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for written, weights in (tensor for file in files for tensor in _tensors(file)):
            name = names.get_name(written, try_suffixes=(".weight",))
            if name is None:
                raise ValueError(f"the tensor {written} is not part of a SmolLM3 model")
            if count := heads.get(written.split(".")[-2]):
                # llama.cpp's RoPE pairs neighbouring rows; the checkpoint pairs the two halves of a head.
                halves = weights.reshape(count, 2, -1, weights.shape[1])
                weights = halves.swapaxes(1, 2).reshape(weights.shape)
            if weights.ndim == 1:
                writer.add_tensor(name, _widened(weights))
            else:
                kind, quantize = _quantizer(name, layers)
                blocks = np.split(weights, range(BLOCK_ROWS, len(weights), BLOCK_ROWS))
                writer.add_tensor(name, np.concatenate(list(pool.map(quantize, blocks))), raw_dtype=kind)
            report(done := done + weights.nbytes, total)

    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _tensors(path: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """The safetensors library cannot hand bfloat16 to numpy, so the file is read here."""
    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        index.pop("__metadata__", None)
        start = file.tell()
        for name, entry in sorted(index.items(), key=lambda item: item[1]["data_offsets"]):
            if entry["dtype"] != "BF16":
                raise ValueError(f"the tensor {name} is {entry['dtype']}, not BF16")
            begin, end = entry["data_offsets"]
            file.seek(start + begin)
            yield name, np.frombuffer(file.read(end - begin), dtype="<u2").reshape(entry["shape"])


def _widened(bfloat16: NDArray[np.uint16]) -> NDArray[np.float32]:
    return (bfloat16.astype(np.uint32) << 16).view(np.float32)


def _quantizer(name: str, layers: int) -> tuple[Quant, Callable[[NDArray[np.uint16]], NDArray[Any]]]:
    """Q4_K_M is four bits, and six for the embeddings and for two matrices of every other layer."""
    function = getattr(ctypes.CDLL(runtime().xllamacpp.__file__), "ggml_quantize_chunk", None)
    if function is None:  # a build that hides llama.cpp's functions; the gguf package has no K-quants
        return Quant.Q8_0, lambda rows: gguf.quantize(_widened(rows), Quant.Q8_0)
    precise = name.startswith("token_embd")
    if found := re.match(r"blk\.(\d+)\.(attn_v|ffn_down)", name):
        layer, edge = int(found[1]), layers // 8
        precise = layer < edge or layer >= 7 * layers // 8 or (layer - edge) % 3 == 2
    kind = Quant.Q6_K if precise else Quant.Q4_K
    function.argtypes = [ctypes.c_int, *[ctypes.c_void_p] * 2, *[ctypes.c_int64] * 3, ctypes.c_void_p]
    return kind, partial(_k_quantized, function, kind)


def _k_quantized(function: Callable[..., int], kind: Quant, rows: NDArray[np.uint16]) -> NDArray[np.uint8]:
    floats = _widened(rows)
    packed = np.empty(gguf.quant_shape_to_byte_shape(rows.shape, kind), np.uint8)
    function(kind, floats.ctypes.data, packed.ctypes.data, 0, *rows.shape, None)
    return packed


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    tokens = {id_: (text, gguf.TokenType.NORMAL) for text, id_ in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens[id_] for id_ in sorted(tokens)), strict=True)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(GENERATION_TAG.sub("", (source / TEMPLATE).read_text(encoding="utf-8")))
