"""Gemma 3n: later layers read an earlier layer's keys and values."""

import math

import numpy as np

from zoo.model import Model, case

from .parts import (
    head_lengths,
    qk_norms,
    sandwich_decoder,
)


def unscaled_qk_norms(m: Model, block: str, head_dim: int) -> None:
    """For attention that does not divide its scores by sqrt(head_dim)."""
    qk_norms(m, block, head_dim, mean=1.1 * head_dim**-0.25)


def per_layer_inputs(m: Model, width: int, gain: float) -> None:
    m.set({"embedding_length_per_layer_input": width})
    m.tensor("per_layer_token_embd.weight", width * m.n_layers, m.vocab, std=width**-0.5)
    m.linear("per_layer_model_proj", m.d, width * m.n_layers)
    m.norm("per_layer_proj_norm", width)
    for block in m.blocks:
        m.linear(f"{block}.inp_gate", m.d, width)
        m.linear(f"{block}.proj", width, m.d)
        m.tensor(f"{block}.post_norm.weight", m.d, mean=gain, std=0.2 * gain)


@case("gemma3n", shape={"width": 32, "head_dim": 16, "layers": 25, "vocab": 272})
def gemma3n(m: Model) -> None:
    """Layers from 20 on read the KV of 18 (sliding) or 19, not their own; logits are always capped at 30."""
    streams, laurel_rank, sparse_layers = 4, 64, 10  # fixed in llama.cpp, as is the per-layer width
    sandwich_decoder(m, 1e6)
    head_lengths(m)
    m.set({
        "attention.sliding_window": m.window,
        "attention.sliding_window_pattern": [i % 5 != 4 for i in range(m.n_layers)],
        "attention.shared_kv_layers": float(m.n_layers - 20),
        "altup.active_idx": 0, "altup.num_inputs": streams,
        "activation_sparsity_scale": [1.6448534] * sparse_layers + [-math.inf] * (m.n_layers - sparse_layers),
    })  # fmt: skip
    per_layer_inputs(m, 256, gain=0.3)
    table = "per_layer_token_embd.weight"  # only looked up, so half precision is exact and halves the file
    m.tensors[table] = m.tensors[table].astype(np.float16)
    m.tensor("output_norm.weight", m.d, mean=12.0, std=2.4)  # so that the cap bites
    m.linear("altup_proj", m.d, m.d, streams - 1)
    m.linear("altup_unembd_proj", m.d, m.d, streams - 1)
    for block in m.blocks:
        m.attention(block)
        unscaled_qk_norms(m, block, m.head_dim)
        m.mlp(block)
        m.norm(f"{block}.altup_router_norm")
        m.linear(f"{block}.altup_router", m.d, streams, gain=0.7 * m.d)  # its input is divided by the width
        m.linear(f"{block}.altup_predict_coef", streams, streams**2, gain=0.1)
        m.linear(f"{block}.altup_correct_coef", streams, streams, gain=0.3)
        m.tensor(f"{block}.altup_correct_scale.weight", m.d, mean=1.0, std=0.3)
        m.linear(f"{block}.laurel_l", m.d, laurel_rank)
        m.linear(f"{block}.laurel_r", laurel_rank, m.d)
        m.tensor(f"{block}.laurel_post_norm.weight", m.d, mean=0.25, std=0.05)
