"""Attention that looks ahead, past the 256 tokens that the oracle takes in a step and that form a segment."""

import dataclasses

import numpy as np
import pytest

from zoo import CASES
from zoo.files import write_case

TINY = {"heads": 3, "kv_heads": 3, "head_dim": 8, "ff": 16, "layers": 2, "width": 0}


@pytest.mark.parametrize("name", ["jina-bert-v2", "modern-bert", "t5"])
def test_several_segments_match_the_reference_back_end(lamina, tmp_path, name):
    files = write_case(tmp_path, dataclasses.replace(CASES[name], tokens=290, shape=TINY))
    rows = lamina.logits(*files.arguments)
    np.testing.assert_allclose(rows, lamina.logits(*files.arguments, "--device", "reference"), atol=1e-4)
    np.testing.assert_array_equal(rows[-1:], lamina.logits(*files.arguments, "--last", 1, "--threads", 5))


def test_a_file_cannot_make_an_encoder_causal_or_a_recurrent_model_look_ahead(lamina, tmp_path):
    for name, causal in (("bert", True), ("mamba", False)):

        def define(m, name=name, causal=causal):
            CASES[name].define(m)
            m.set({"attention.causal": causal})

        files = write_case(tmp_path, dataclasses.replace(CASES[name], define=define))
        assert "attention.causal" in lamina.error("logits", *files.arguments, "-o", tmp_path / "out.npy")


@pytest.mark.parametrize("name", ["bert", "dream", "wavtokenizer-dec", "t5"])
def test_commands_refuse_a_model_of_the_wrong_kind(lamina, model_file, tmp_path, name):
    model = ["-m", model_file(name)]
    text = tmp_path / "text"
    text.write_text('{"prompt": "some words"}\n' * 20)
    assert "no perplexity" in lamina.error("perplexity", *model, "-f", text, "-c", 32)
    for work in (["-p", 0, "-n", 4], ["-p", 8, "-n", 0, "-d", 40]):
        assert "measured" in lamina.error("bench", *model, *work)
    if name != "t5":
        assert "| prompt " in lamina("bench", *model, "-p", 200, "-n", 0, "-np", 3, "-b", 450, "-r", 1).stdout
    if name in ("bert", "wavtokenizer-dec"):
        assert ("not text" if name == "bert" else "not into text") in lamina.error("batch", *model, "-f", text)


def test_one_cache_type_leaves_the_other_as_it_was(lamina, case_files):
    arguments = case_files("modern-bert").arguments
    np.testing.assert_array_equal(lamina.logits(*arguments, "-ctk", "f32"), lamina.logits(*arguments))


def test_a_text_is_not_cut_for_want_of_memory(lamina, model_file):
    done = lamina("embed", "-m", model_file("modern-bert"), "--cache-mem", "200K", "--truncate", "?" * 800, check=False)
    assert done.returncode != 0 and "--cache-mem" in done.stderr
