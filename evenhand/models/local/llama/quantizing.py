"""Making a GGUF file from a publisher's safetensors, once, in the user's cache.

It lists the models that can be converted, and how llama.cpp names their settings and their tokens.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from evenhand.compute.progress import Advance, one_time_work
from evenhand.compute.quiet import quiet
from evenhand.compute.sources import WEIGHTS, Folder, HubRepo
from evenhand.core.errors import UsageError

Json = dict[str, Any]

ARCHITECTURES = {
    "GraniteForCausalLM": gguf.MODEL_ARCH.GRANITE,
    "LlamaForCausalLM": gguf.MODEL_ARCH.LLAMA,
    "Qwen2ForCausalLM": gguf.MODEL_ARCH.QWEN2,
    "Qwen3ForCausalLM": gguf.MODEL_ARCH.QWEN3,
    "SmolLM3ForCausalLM": gguf.MODEL_ARCH.SMOLLM3,
}

_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_WORDS.replace("DIGITS", r"\p{N}{1,3}"), "ByteLevel"): "llama-bpe",
    (_WORDS.replace("DIGITS", r"\p{N}"), "ByteLevel"): "qwen2",
}
"""llama.cpp knows ways of splitting a text by name. The keys are the steps of each, or their patterns."""
Type = gguf.GGMLQuantizationType

_NARROW = 2048
"""Models narrower than this have about a billion parameters or fewer, and 4 bits harm them too much."""
_ROWS_A_STEP = 128
_NEIGHBOURS_ROTATE = (gguf.MODEL_ARCH.GRANITE, gguf.MODEL_ARCH.LLAMA, gguf.MODEL_ARCH.SMOLLM3)


def architecture(config: Json) -> gguf.MODEL_ARCH | None:
    """A model's architecture, unless it has a feature that the conversion would leave out."""
    rope = _rope(config)
    is_usual = (
        rope.get("rope_type", rope.get("type", "default")) == "default"
        and config.get("hidden_act", "silu") == "silu"
        and config.get("no_rope_layer_interval", 4) == 4
        and not (config.get("use_sliding_window") or config.get("quantization_config"))
    )
    return ARCHITECTURES.get((config.get("architectures") or [""])[0]) if is_usual else None


def pre_tokenizer(tokenizer: Json) -> str | None:
    """llama.cpp's name for the way in which a tokenizer splits text, if it has one."""
    splitting = tokenizer.get("pre_tokenizer") or {}
    steps = splitting.get("pretokenizers", [splitting])
    if tokenizer["model"].get("type") != "BPE" or any(step.get("add_prefix_space") for step in steps):
        return None
    return _PRE_TOKENIZERS.get(
        tuple(step.get("pattern", {}).get("Regex", step.get("type")) for step in steps)
    )


def add_settings(writer: gguf.GGUFWriter, config: Json) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base((config | _rope(config)).get("rope_theta", 10_000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if architecture(config) == gguf.MODEL_ARCH.GRANITE:
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    """Add the tokens and the chat template. `size` counts the rows that pad the embedding too."""
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    listed = [tokens.get(number, (f"[PAD{number}]", gguf.TokenType.UNUSED)) for number in range(size)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(str(pre_tokenizer(tokenizer)))
    writer.add_token_list([text for text, _ in listed])
    writer.add_token_types([kind for _, kind in listed])
    gguf.SpecialVocab(folder, load_merges=True, n_vocab=size).add_to_gguf(writer, quiet=True)


def _rope(config: Json) -> Json:
    return config.get("rope_parameters") or config.get("rope_scaling") or {}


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
                try:
                    with one_time_work(f"Quantising {name} to {quantization}", 1) as advance:
                        convert(folder, partial, getattr(Type, quantization.upper()), advance)
                    partial.replace(path)
                finally:
                    partial.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Could not write {path} ({error}). Free some space, or set HF_HOME to another folder."
        ) from error
    return path


def convert(folder: Path, target: Path, kind: Type, advance: Advance) -> None:
    """Write a model as GGUF, and tell `advance` each tensor's share. Only one is in memory at a time."""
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
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            data = _quantize(tensor)
            if family in _NEIGHBOURS_ROTATE and ("attn_q." in tensor.name or "attn_k." in tensor.name):
                heads = config["num_attention_heads"]
                size = config.get("head_dim") or config["hidden_size"] // heads
                # transformers pairs the two halves of a head for rotation, and llama.cpp pairs neighbours.
                data = data.reshape(-1, 2, size // 2, *data.shape[1:]).swapaxes(1, 2).reshape(data.shape)
            writer.write_tensor_data(data)
            advance(1 / len(tensors))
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
