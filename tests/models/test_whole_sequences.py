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
