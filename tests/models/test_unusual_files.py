"""A sound file from another writer gives the same bits."""

import numpy as np
import pytest

from zoo import CASES, gguf
from zoo.files import prompt_arguments, write_model, write_parts
from zoo.model import Model


@pytest.fixture
def model():
    return Model(CASES["llama"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my modèle.gguf"


@pytest.fixture
def gives_the_same_bits(lamina, case_files):
    usual = case_files("llama")

    def check(path):
        got = lamina.logits("-m", path, *prompt_arguments(usual.prompt))
        assert got.tobytes() == lamina.logits(*usual.arguments).tobytes()

    return check


@pytest.mark.parametrize("integer", [np.int16, np.uint16, np.int32, np.int64, np.uint64])
def test_other_integer_widths(gives_the_same_bits, path, model, integer):
    model.metadata |= {key: integer(value) for key, value in model.metadata.items() if type(value) is int}
    model.metadata["tokenizer.ggml.token_type"] = list(map(integer, model.metadata["tokenizer.ggml.token_type"]))
    gives_the_same_bits(write_model(path, model))


def test_doubles(gives_the_same_bits, path, model):
    model.set({"attention.layer_norm_rms_epsilon": np.float64(1e-5), "rope.freq_base": np.float64(1e4)})
    gives_the_same_bits(write_model(path, model))


def test_lists_per_layer(gives_the_same_bits, path, model):
    for key in ("attention.head_count", "attention.head_count_kv", "feed_forward_length"):
        model.set({key: [model.metadata[f"llama.{key}"]] * model.n_layers})
    gives_the_same_bits(write_model(path, model))


def test_extra_tensors_and_settings(gives_the_same_bits, path, model):
    model.metadata["general.tags"] = [["nested"], ["lists", "too"]]
    extras = {"v.patch_embd.weight": model.noise(3, 5, 7), "v.codes": gguf.Stored((16,), 999, bytes(64))}
    gives_the_same_bits(gguf.write(path, model.metadata, extras | model.tensors))


def test_other_order_and_alignment(gives_the_same_bits, path, model):
    metadata = dict(reversed(model.metadata.items())) | {"general.alignment": 8}
    gives_the_same_bits(gguf.write(path, metadata, dict(reversed(model.tensors.items()))))


@pytest.mark.parametrize("named", [0, 2])
def test_parts(gives_the_same_bits, tmp_path, model, named):
    gives_the_same_bits(write_parts(tmp_path, model, 3)[named])


def test_version_2(gives_the_same_bits, path, model):
    gives_the_same_bits(gguf.write(path, model.metadata, model.tensors, version=2))


def test_a_scale_beside_a_weight_multiplies_it(gives_the_same_bits, path, model):
    model.tensors["blk.0.ffn_down.weight"] /= 4
    model.tensors["blk.0.ffn_down.scale"] = np.array([4], np.float32)
    gives_the_same_bits(write_model(path, model))


def test_a_pattern_can_turn_a_window_off(gives_the_same_bits, path, model):
    model.set({"attention.sliding_window": 2, "attention.sliding_window_pattern": 1})
    gives_the_same_bits(write_model(path, model))


def test_windows_listed_per_block(lamina, tmp_path):
    model = Model(CASES["plamo3"])
    prompt = prompt_arguments(list(range(10, 60)))
    by_pattern = lamina.logits("-m", write_model(tmp_path / "pattern.gguf", model), *prompt)
    windows = [0 if block % 3 == 2 else model.window for block in range(model.n_layers)]
    model.set({"attention.sliding_window": windows, "attention.sliding_window_pattern": 0})
    assert lamina.logits("-m", write_model(tmp_path / "list.gguf", model), *prompt).tobytes() == by_pattern.tobytes()


def test_yarn_with_its_usual_magnitude_stated(lamina, path, case_files):
    usual, model = case_files("llama+yarn"), Model(CASES["llama+yarn"])
    model.set({"rope.scaling.yarn_attn_factor": float(1 + 0.1 * np.log(32))})
    got = lamina.logits("-m", write_model(path, model), *prompt_arguments(usual.prompt), "--kv-type", "f32")
    np.testing.assert_allclose(got, lamina.logits(*usual.arguments, "--kv-type", "f32"), atol=1e-3)


def test_latent_matrices_without_a_dimension_for_heads(lamina, path, case_files):
    usual, model = case_files("deepseek2"), Model(CASES["deepseek2"])
    stacks = [name for name in model.tensors if "attn_k_b" in name or "attn_v_b" in name]
    assert stacks
    model.tensors |= {name: model.tensors[name].reshape(-1, model.tensors[name].shape[-1]) for name in stacks}
    got = lamina.logits("-m", write_model(path, model), *prompt_arguments(usual.prompt))
    assert got.tobytes() == lamina.logits(*usual.arguments).tobytes()
