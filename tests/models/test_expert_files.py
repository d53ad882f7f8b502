"""Models with experts: where llama.cpp is no witness, and what their files may not ask for."""

import numpy as np
import pytest

from published import PUBLISHED
from zoo import CASES
from zoo.files import prompt_arguments, write_model
from zoo.model import Model


@pytest.fixture
def logits(lamina, tmp_path):
    def of(name, keys):
        model = Model(CASES[name])
        model.set(keys)
        path = write_model(tmp_path / "model.gguf", model)
        return lamina.logits("-m", path, *prompt_arguments(model.prompt), "--kv-type", "f32")

    return of


@pytest.mark.parametrize("name", PUBLISHED)
def test_logits_are_those_of_the_published_model(logits, name):
    np.testing.assert_allclose(logits(name, {}), PUBLISHED[name](Model(CASES[name])), atol=2e-4)


def test_cohere2moe_always_normalizes_a_softmax(logits):
    got = logits("cohere2moe+shared", {"expert_weights_norm": False})
    np.testing.assert_array_equal(got, logits("cohere2moe+shared", {}))


def test_smallthinker_honours_its_window(logits):
    wide, narrow = logits("smallthinker", {}), logits("smallthinker", {"attention.sliding_window": 10})
    np.testing.assert_array_equal(narrow[:10], wide[:10])
    assert not np.allclose(narrow[10], wide[10], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("deepseek2-ocr", "attention.sliding_window", 128),
        ("grok+2", "attention.temperature_length", 1),
        ("grovemoe", "experts_per_group", 0),
        ("grovemoe", "experts_per_group", 2),
        ("gemma4", "attention.shared_kv_layers", 4),
        ("gemma4", "rope.dimension_count_swa", 7),
        ("phimoe", "expert_used_count", 7),
    ],
)
def test_refusal_names_the_key(lamina, tmp_path, name, key, value):
    model = Model(CASES[name])
    model.set({key: value})
    path = write_model(tmp_path / "model.gguf", model)
    assert key in lamina.error("logits", "-m", path, *prompt_arguments(model.prompt), "-o", tmp_path / "logits.npy")
