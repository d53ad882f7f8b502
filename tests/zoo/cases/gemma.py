"""Gemma 2 and 3."""

from zoo.model import Model, case

from .parts import (
    WIDE,
    head_lengths,
    qwen3_attention,
    sandwich_decoder,
    yarn,
)

DEEP = {"width": 64, "heads": 2, "kv_heads": 1, "head_dim": 16, "ff": 96}


def gemma2_layout(m: Model) -> None:
    sandwich_decoder(m, 1e4)
    head_lengths(m)
    m.set({
        "rope.freq_base": None, "attention.sliding_window": m.window,
        "attn_logit_softcapping": 2.5, "final_logit_softcapping": 2.0,
    })  # fmt: skip
    for block in m.blocks:
        m.attention(block)
        m.mlp(block)


@case("gemma2", shape=WIDE)
def gemma2(m: Model) -> None:
    """Even layers slide, though no key says so. The file's norm weights already include Gemma's +1."""
    gemma2_layout(m)


@case("gemma2", "27b", shape=DEEP | {"layers": 46})
def gemma2_27b(m: Model) -> None:
    """With exactly 46 layers, scores are divided by sqrt(width / heads), not by sqrt(key_length)."""
    gemma2_layout(m)


def gemma3_layout(m: Model, base: float) -> None:
    sandwich_decoder(m, base)
    qwen3_attention(m)
    for block in m.blocks:
        m.mlp(block)


def gemma3_sliding(m: Model) -> None:
    gemma3_layout(m, 1e6)
    m.set({"attention.sliding_window": m.window, "rope.scaling.type": "linear", "rope.scaling.factor": 8.0})


@case("gemma3", shape=WIDE | {"layers": 7})
def gemma3(m: Model) -> None:
    """Five layers in six slide, and those use base 10000 and no RoPE scaling; no key says any of it."""
    gemma3_sliding(m)


@case("gemma3", "27b", shape=DEEP | {"layers": 62})
def gemma3_27b(m: Model) -> None:
    """With exactly 62 layers, scores are divided by sqrt(width / heads), not by sqrt(key_length)."""
    gemma3_sliding(m)


@case("gemma3", "rnj")
def gemma3_rnj(m: Model) -> None:
    """Rnj-1: without a window every layer is global, with YaRN; the logits are capped."""
    gemma3_layout(m, 1e4)
    yarn(m, 4.0, 128)
    m.set({"final_logit_softcapping": 2.0})
