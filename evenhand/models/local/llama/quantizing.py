"""Making a GGUF file from a publisher's safetensors, once, in the user's cache."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from evenhand.compute.quiet import quiet
from evenhand.compute.sources import WEIGHTS, Folder, HubRepo
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.models.local.llama.architectures import (
    Json,
    add_settings,
    add_vocabulary,
    architecture,
    pre_tokenizer,
)

Type = gguf.GGMLQuantizationType

_NARROW = 2048
"""Models narrower than this have about a billion parameters or fewer, and 4 bits harm them too much."""
_ROWS_A_STEP = 128
_NEIGHBOURS_ROTATE = (gguf.MODEL_ARCH.GRANITE, gguf.MODEL_ARCH.LLAMA, gguf.MODEL_ARCH.SMOLLM3)


class _Tensor(NamedTuple):
    file: Path
    key: str
    name: str
    """Its name in llama.cpp."""
    shape: list[int]
    type: Type


def usual_quantization(source: Folder | HubRepo) -> str | None:
    """The quantisation that suits a model, or None if it cannot be converted."""
    config = json.loads(source.config.read_bytes())
    if not architecture(config):
        return None
    usual = "q4_0" if config["hidden_size"] >= _NARROW else "q8_0"
    if cache_path(source, usual).exists():
        return usual
    tokenizer = source.file("tokenizer.json")
    return usual if tokenizer and pre_tokenizer(json.loads(tokenizer.read_bytes())) else None


def cache_path(source: Folder | HubRepo, quantization: str) -> Path:
    from huggingface_hub import constants

    name = source.fingerprint.replace("/", "--")
    return Path(constants.HF_ASSETS_CACHE, "evenhand", f"{name}.{quantization}.gguf")


def quantized(name: str, source: Folder | HubRepo, quantization: str) -> Path:
    """The path of a model's GGUF file. It is made if need be, and appears whole or not at all."""
    path = cache_path(source, quantization)
    if path.exists():
        return path
    folder, partial = source.fetch(), path.with_suffix(".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), quiet("gguf"):
            if not path.exists():
                get_logger().warning(f"Quantising {name} to {quantization}; this happens once")
                try:
                    convert(folder, partial, getattr(Type, quantization.upper()))
                    partial.replace(path)
                finally:
                    partial.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Could not write {path} ({error}). Free some space, or set HF_HOME to another folder."
        ) from error
    return path


def convert(folder: Path, target: Path, kind: Type) -> None:
    """Write a model as GGUF. Only one tensor is in memory at a time."""
    config = json.loads((folder / "config.json").read_bytes())
    family = architecture(config)
    assert family
    tensors = _list_tensors(folder, config, family, kind)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family])
    add_settings(writer, config)
    add_vocabulary(writer, folder, config["vocab_size"])
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.type))
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, tensor.type)
    console = Console(stderr=True)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in track(
            tensors, "Quantising", console=console, transient=True, disable=not console.is_terminal
        ):
            data = _quantize(tensor)
            if family in _NEIGHBOURS_ROTATE and ("attn_q." in tensor.name or "attn_k." in tensor.name):
                heads = config["num_attention_heads"]
                size = config.get("head_dim") or config["hidden_size"] // heads
                # transformers pairs the two halves of a head for rotation, and llama.cpp pairs neighbours.
                data = data.reshape(-1, 2, size // 2, *data.shape[1:]).swapaxes(1, 2).reshape(data.shape)
            writer.write_tensor_data(data)
    finally:
        writer.close()


def _list_tensors(folder: Path, config: Json, family: gguf.MODEL_ARCH, kind: Type) -> list[_Tensor]:
    from safetensors import safe_open

    names, tensors = gguf.get_tensor_name_map(family, config["num_hidden_layers"]), []
    for file in sorted(path for pattern in WEIGHTS for path in folder.glob(pattern)):
        with safe_open(file, "pt") as weights:
            for key in filter(lambda key: key.endswith((".weight", ".bias")), weights.keys()):
                if (name := names.get_name(key, try_suffixes=(".weight", ".bias"))) is None:
                    raise UsageError(f'llama.cpp has no place for {key}. Set quantization = "none".')
                shape = weights.get_slice(key).get_shape()
                if len(shape) == 1 or shape[1] % gguf.GGML_QUANT_SIZES[kind][0]:
                    stored = Type.F32
                else:  # The embedding and the output layer suffer most from rounding.
                    stored = kind if name.startswith("blk.") else Type.Q8_0
                tensors.append(_Tensor(file, key, name, shape, stored))
    return tensors


def _quantize(tensor: _Tensor) -> NDArray[Any]:
    from safetensors import safe_open

    with safe_open(tensor.file, "pt") as weights:  # Opened anew, so that the pages read so far are let go.
        steps = weights.get_tensor(tensor.key).split(_ROWS_A_STEP)
        return np.concatenate([gguf.quantize(rows.float().numpy(), tensor.type) for rows in steps])
