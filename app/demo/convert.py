"""Turns a SmolLM2 checkpoint into the 8-bit GGUF file that llama.cpp loads."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (numpy can read bfloat16 only once this is imported)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")

_KEY = gguf.Keys
_COUNTS = {
    _KEY.LLM.VOCAB_SIZE: "vocab_size",
    _KEY.LLM.CONTEXT_LENGTH: "max_position_embeddings",
    _KEY.LLM.BLOCK_COUNT: "num_hidden_layers",
    _KEY.LLM.EMBEDDING_LENGTH: "hidden_size",
    _KEY.LLM.FEED_FORWARD_LENGTH: "intermediate_size",
    _KEY.Attention.HEAD_COUNT: "num_attention_heads",
    _KEY.Attention.HEAD_COUNT_KV: "num_key_value_heads",
}
_REALS = {_KEY.Attention.LAYERNORM_RMS_EPS: "rms_norm_eps", _KEY.Rope.FREQ_BASE: "rope_theta"}
_ROTATED = ("q_proj.weight", "k_proj.weight")


def convert(checkpoint: Path, target: Path, track: Callable[[Sequence[str]], Iterable[str]] = iter) -> None:
    """Holds one tensor in memory at a time. `track` wraps their names, to show progress."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, "llama")
    _describe_model(writer, config, head_size)
    _describe_tokenizer(writer, checkpoint)

    try:
        with safe_open(checkpoint / "model.safetensors", "numpy") as weights:
            shapes = {name: weights.get_slice(name).get_shape() for name in weights.offset_keys()}
            for name, shape in shapes.items():
                kind = _storage(shape)
                values_per_block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
                size = math.prod(shape) // values_per_block * block_bytes
                stored_name = f"{renamed[name.removesuffix('.weight')]}.weight"
                writer.add_tensor_info(stored_name, shape, np.dtype(np.float32), size, kind)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            for name in track(list(shapes)):
                values = weights.get_tensor(name).astype(np.float32)
                if name.endswith(_ROTATED):
                    values = _pair_up_rows(values, head_size)
                writer.write_tensor_data(gguf.quantize(values, _storage(values.shape)))
    finally:
        writer.close()


def _storage(shape: Sequence[int]) -> gguf.GGMLQuantizationType:
    """llama.cpp wants the norms' vectors unquantised."""
    return gguf.GGMLQuantizationType.Q8_0 if len(shape) > 1 else gguf.GGMLQuantizationType.F32


def _pair_up_rows(matrix: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """The checkpoint rotates a head's row i with row i + half; llama.cpp rotates neighbouring rows."""
    half = head_size // 2
    order = [
        head + row + offset
        for head in range(0, len(matrix), head_size)
        for row in range(half)
        for offset in (0, half)
    ]
    return matrix[order]


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any], head_size: int) -> None:
    for key, setting in _COUNTS.items():
        writer.add_uint32(key.format(arch=writer.arch), config[setting])
    for key, setting in _REALS.items():
        writer.add_float32(key.format(arch=writer.arch), config[setting])
    writer.add_rope_dimension_count(head_size)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    by_id = sorted((number, token) for token, number in tokenizer["model"]["vocab"].items())
    controls = {added["content"] for added in tokenizer["added_tokens"]}
    # llama.cpp's names for byte-level BPE, and for the way that SmolLM splits text before it.
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([token for _, token in by_id])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in controls else gguf.TokenType.NORMAL for _, token in by_id]
    )
    # The merges, the special tokens' ids and the chat template.
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)
