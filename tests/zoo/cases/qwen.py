"""Qwen 2 and 3."""

import numpy as np

from zoo.model import Model, case

from .parts import (
    WIDE,
    decoder,
    expert_width,
    qwen3_attention,
    sparse_mlp,
)


def qwen2_layout(m: Model, tied: bool) -> None:
    decoder(m, 1e6, tied=tied)
    for block in m.blocks:
        m.attention(block, bias=True)
        m.mlp(block)


@case("qwen2")
def qwen2(m: Model) -> None:
    qwen2_layout(m, tied=False)


@case("qwen2", "tied")
def qwen2_tied(m: Model) -> None:
    qwen2_layout(m, tied=True)


def qwen3_layout(m: Model, tied=False) -> None:
    decoder(m, 1e6, tied=tied)
    qwen3_attention(m)
    for block in m.blocks:
        m.mlp(block)


@case("qwen3")
def qwen3(m: Model) -> None:
    qwen3_layout(m)


@case("qwen3", "tied", shape=WIDE)
def qwen3_tied(m: Model) -> None:
    qwen3_layout(m, tied=True)


def qwen3moe_layout(m: Model, expert_ff: int) -> None:
    decoder(m, 1e6)
    qwen3_attention(m)
    for block in m.blocks:
        sparse_mlp(m, block, ff=expert_ff)
        router = f"{block}.ffn_gate_inp.weight"  # published files keep it in f32, whatever the rest is
        m.tensors[router] = m.tensors[router].astype(np.float32)


@case("qwen3moe", shape=WIDE)
def qwen3moe(m: Model) -> None:
    """The chosen experts' weights are normalized, though no key says so."""
    qwen3moe_layout(m, expert_width(m))
