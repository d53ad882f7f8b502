"""A bad file gets one line that names it and the cause."""

import numpy as np
import pytest

from zoo import CASES, gguf
from zoo.files import control_vector_for, lora_for, write_model, write_parts
from zoo.model import Model


@pytest.fixture
def model():
    return Model(CASES["llama"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my modèle.gguf"


@pytest.fixture
def refuses(lamina, tmp_path):
    def check(flags, file, *causes):
        output = tmp_path / "logits.npy"
        line = lamina.error("logits", *flags, "--tokens", "7,8,9", "-o", output, timeout=60)
        assert str(file) in line
        assert all(cause in line.replace(str(file), "") for cause in causes), line
        assert not output.exists()

    return check


@pytest.mark.parametrize("name", ["blk.1.attn_k.weight", "blk.0.ffn_down.weight", "blk.2.attn_norm.weight"])
def test_wrong_shape(refuses, path, model, name):
    width = model.tensors[name].shape[-1]
    model.tensors[name] = model.tensors[name][..., :-3]
    refuses(["-m", write_model(path, model)], path, name, str(width), str(width - 3))


@pytest.mark.parametrize("name", ["token_embd.weight", "blk.1.attn_v.weight", "output_norm.weight"])
def test_missing_tensor(refuses, path, model, name):
    del model.tensors[name]
    refuses(["-m", write_model(path, model)], path, name, "missing")


def test_missing_setting(refuses, path, model):
    model.set({"embedding_length": None})
    refuses(["-m", write_model(path, model)], path, "llama.embedding_length", "missing")


def test_unknown_architecture(refuses, path, model):
    model.metadata["general.architecture"] = "alpaca\n9"
    refuses(["-m", write_model(path, model)], path, "alpaca", "not supported")


def test_unknown_storage_type(refuses, path, model):
    tensor = gguf.stored(model.tensors["blk.0.ffn_up.weight"])
    tensor.type_id = 999
    gguf.write(path, model.metadata, model.tensors | {"blk.0.ffn_up.weight": tensor})
    refuses(["-m", path], path, "blk.0.ffn_up.weight", "999")


@pytest.mark.parametrize("value", [np.int32(-1), np.uint32(2**32 - 1), np.uint64(2**62), 0, "many"], ids=str)
@pytest.mark.parametrize("key", ["block_count", "embedding_length", "attention.head_count", "context_length"])
def test_absurd_setting(refuses, path, model, key, value):
    model.set({key: value})
    refuses(["-m", write_model(path, model)], path, key)


@pytest.mark.parametrize("value", [0.0, -1.0, float("nan"), float("inf")])
def test_absurd_rope_base(refuses, path, model, value):
    model.set({"rope.freq_base": value})
    refuses(["-m", write_model(path, model)], path, "rope.freq_base")


@pytest.mark.parametrize("shape", [(2**40, 2**40), (2**63, 2), (2**20, 2**19)], ids=str)
def test_absurd_tensor_size(refuses, path, model, shape):
    gguf.write(path, model.metadata, model.tensors | {"output.weight": gguf.Stored(shape, 0, bytes(64))})
    refuses(["-m", path], path, "output.weight")


@pytest.mark.parametrize("kept", [2, 10, 100, 5000, 500_000, -40])
def test_cut_off(refuses, path, model_file, kept):
    path.write_bytes(model_file("llama").read_bytes()[:kept])
    refuses(["-m", path], path, "cut off")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"<!DOCTYPE html><p>Sign in", "web page"), (b"version https://git-lfs", "LFS pointer")],
)
def test_wrong_download(refuses, path, content, cause):
    path.write_bytes(content)
    refuses(["-m", path], path, cause)


def test_piece_of_a_file(refuses, tmp_path, model_file):
    (piece := tmp_path / "model.gguf.part1of2").write_bytes(model_file("llama").read_bytes()[:100_000])
    refuses(["-m", piece], piece, "join the pieces")


def test_missing_part(refuses, tmp_path, model):
    first, second, _ = write_parts(tmp_path, model, 3)
    second.unlink()
    refuses(["-m", first], second, "part 2 of 3", "missing")


def test_adapter_for_another_architecture(refuses, path, model_file):
    gguf.write(path, *lora_for(Model(CASES["plamo3"])))
    refuses(["-m", model_file("llama"), "--lora", path], path, "plamo3", "llama")


@pytest.mark.parametrize(("flag", "adapter_for"), [("--lora", lora_for), ("--control-vector", control_vector_for)])
def test_adapter_for_another_width(refuses, path, model_file, flag, adapter_for):
    gguf.write(path, *adapter_for(Model(CASES["llama+bias-linear"])))
    refuses(["-m", model_file("llama"), flag, path], path, "tensor", "needs")


@pytest.mark.parametrize("half", ["lora_a", "lora_b"])
def test_adapter_stored_as_ids(refuses, path, model, model_file, half):
    metadata, tensors = lora_for(model)
    name = f"blk.0.attn_q.weight.{half}"
    gguf.write(path, metadata, tensors | {name: tensors[name].astype(np.int32)})
    refuses(["-m", model_file("llama"), "--lora", path], path, name, "i32")


def test_adapter_and_model_swapped(refuses, path, model, model_file):
    gguf.write(path, *lora_for(model))
    refuses(["-m", path], path, "adapter", "--lora")
    refuses(["-m", model_file("llama"), "--lora", model_file("llama")], model_file("llama"), "not a LoRA")


@pytest.mark.parametrize(
    ("key", "value"),
    [("block_count", 1), ("attention.layer_norm_rms_epsilon", -1.0), ("rope.freq_base", [1e4, 10.0, 1e4, 1e4])],
)
def test_setting_that_would_give_a_wrong_answer(refuses, path, model, key, value):
    model.set({key: value})
    refuses(["-m", write_model(path, model)], path, key)
