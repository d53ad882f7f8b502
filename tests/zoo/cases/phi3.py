"""Phi-3 and Phi-4."""

import math

import numpy as np

from zoo.model import Model, case

from .parts import (
    decoder,
    rescale,
    ungrouped_heads,
)


def long_rope(m: Model, rotated: int, original: int) -> None:
    context = m.metadata[f"{m.arch}.context_length"]
    m.set({
        "rope.dimension_count": rotated, "rope.scaling.original_context_length": original,
        "rope.scaling.attn_factor": math.sqrt(1 + math.log(context / original) / math.log(original)),
        "attention.sliding_window": 262144,
    })  # fmt: skip
    for name, largest in (("long", 48.0), ("short", 3.0)):
        m.tensors[f"rope_factors_{name}.weight"] = np.geomspace(1.1, largest, rotated // 2, dtype=np.float32)


def phi3_layout(m: Model, base=1e4, tied=False) -> None:
    # llama.cpp demands this control token of any model with "phi3" in its name.
    m.metadata["tokenizer.ggml.tokens"][-1] = "<|endoftext|>"
    m.metadata["tokenizer.ggml.token_type"][-1] = 3
    decoder(m, base, eps=1e-5, tied=tied)
    for block in m.blocks:
        m.attention(block, fused=True)
        m.linear(f"{block}.ffn_up", m.d, 2 * m.ff)
        m.linear(f"{block}.ffn_down", m.ff, m.d)
    rescale(m, 0.8, "attn_qkv")  # LongRoPE sharpens the scores


@case("phi3")
def phi3(m: Model) -> None:
    """The context allotted exceeds the original one, so the long factors hold from the first position on."""
    ungrouped_heads(m)
    phi3_layout(m)
    long_rope(m, m.head_dim, original=64)


@case("phi3", "4-mini", shape={"context": 131072})
def phi4_mini(m: Model) -> None:
    """Partial RoPE. A context allotted of at most 4096 takes the short factors, and attn_factor even so."""
    phi3_layout(m, tied=True)
    long_rope(m, m.head_dim * 3 // 4, original=4096)


@case("phi3", "4")
def phi4(m: Model) -> None:
    """No factors, and a window of 0 means none."""
    phi3_layout(m, base=250000.0)
    m.set({
        "rope.dimension_count": m.head_dim, "rope.scaling.original_context_length": 8192,
        "attention.sliding_window": 0,
    })  # fmt: skip
