"""Converting and caching, on a tiny checkpoint. Imports wait until the extra is known to be there."""

import json

import pytest

from app.errors import UserError

WIDTH, HEADS, HEAD_SIZE = 32, 4, 8
CONFIG = {
    "vocab_size": 4,
    "max_position_embeddings": 64,
    "num_hidden_layers": 1,
    "hidden_size": WIDTH,
    "intermediate_size": 96,
    "num_attention_heads": HEADS,
    "num_key_value_heads": 2,
    "rms_norm_eps": 0.5,
    "rope_theta": 1000,
}
TOKENIZER = {
    "added_tokens": [{"id": 0, "content": "<end>"}],
    "model": {"vocab": {"aé": 3, "é": 2, "<end>": 0, "a": 1}, "merges": ["a é"]},
}
SHAPES = {
    "model.embed_tokens.weight": (4, WIDTH),
    "model.norm.weight": (WIDTH,),
    "model.layers.0.self_attn.q_proj.weight": (WIDTH, WIDTH),
    "model.layers.0.self_attn.k_proj.weight": (2 * HEAD_SIZE, WIDTH),
    "model.layers.0.self_attn.v_proj.weight": (2 * HEAD_SIZE, WIDTH),
}


@pytest.fixture
def checkpoint(demo_extra, tmp_path):
    """Each row of each tensor is filled with its own number."""
    import ml_dtypes
    import numpy as np
    from safetensors.numpy import save_file

    folder = tmp_path / "repository" / "snapshots" / "main"
    folder.mkdir(parents=True)
    tensors = {name: np.indices(shape)[0].astype(ml_dtypes.bfloat16) for name, shape in SHAPES.items()}
    save_file(tensors, folder / "model.safetensors")
    special = {"eos_token": "<end>", "chat_template": "{{ messages }}"}
    for name, document in {"config": CONFIG, "tokenizer": TOKENIZER, "tokenizer_config": special}.items():
        (folder / f"{name}.json").write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    return folder


@pytest.fixture
def models(checkpoint, tmp_path, monkeypatch):
    """The module, with the checkpoint in place of the hub and a cache of its own."""
    from app.demo import models

    monkeypatch.setattr(models, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(models, "hf_hub_download", lambda _, name: str(checkpoint / name))
    return models


@pytest.fixture
def converted(models):
    import gguf

    models.prepare(models.MODELS[0])
    return gguf.GGUFReader(models.MODELS[0].path)


def test_weights_keep_their_values_and_only_rotary_rows_move(converted):
    import gguf

    stored = {}
    for tensor in converted.tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type)
        rows = values.reshape(len(values), -1).mean(axis=1)
        stored[tensor.name] = (tensor.tensor_type.name, rows.round(1).tolist())
    paired = [head * HEAD_SIZE + row for head in range(HEADS) for row in (0, 4, 1, 5, 2, 6, 3, 7)]
    assert stored == {
        "token_embd.weight": ("Q8_0", [0, 1, 2, 3]),
        "output_norm.weight": ("F32", list(range(WIDTH))),
        "blk.0.attn_q.weight": ("Q8_0", paired),
        "blk.0.attn_k.weight": ("Q8_0", paired[:16]),
        "blk.0.attn_v.weight": ("Q8_0", list(range(16))),
    }


def test_the_shape_and_the_tokenizer_are_described(converted):
    expected = {
        "llama.context_length": 64,
        "llama.attention.head_count_kv": 2,
        "llama.rope.dimension_count": HEAD_SIZE,
        "llama.rope.freq_base": 1000,
        "tokenizer.ggml.tokens": ["<end>", "a", "é", "aé"],
        "tokenizer.ggml.token_type": [3, 1, 1, 1],
        "tokenizer.ggml.merges": ["a é"],
        "tokenizer.ggml.eos_token_id": 0,
        "tokenizer.chat_template": "{{ messages }}",
    }
    assert {key: converted.fields[key].contents() for key in expected} == expected


def test_an_interrupted_conversion_leaves_no_model(models, monkeypatch):
    def interrupted(names, **_):
        yield names[0]
        raise KeyboardInterrupt

    monkeypatch.setattr(models, "tqdm", interrupted)
    with pytest.raises(KeyboardInterrupt):
        models.prepare(models.MODELS[0])
    assert {file.suffix for file in models.CACHE.iterdir()} <= {".lock"}


def test_what_a_killed_conversion_left_is_written_afresh(models):
    model = models.MODELS[0]
    models.CACHE.mkdir()
    model.path.with_suffix(".unfinished").write_bytes(b"half a model" * 9000)
    models.prepare(model)
    assert model.path.read_bytes().startswith(b"GGUF")
    assert b"half a model" not in model.path.read_bytes()


def test_a_converted_model_needs_no_download(models, converted, monkeypatch):
    downloads = []
    monkeypatch.setattr(models, "hf_hub_download", lambda *file: downloads.append(file))
    models.prepare(models.MODELS[0])
    assert downloads == []


def test_a_damaged_download_is_named(models, checkpoint):
    weights = checkpoint / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(UserError, match=r"SmolLM2-135M is damaged .* delete \S+repository and run"):
        models.prepare(models.MODELS[0])
    assert not models.MODELS[0].path.exists()
