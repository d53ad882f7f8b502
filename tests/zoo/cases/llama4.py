"""Llama 4: attention in chunks."""

from zoo.model import Model, case

from .parts import (
    frequency_factors,
    head_lengths,
)


def llama4_layout(m: Model, moe_step: int) -> None:
    """Chunks and the attention temperature are fixed at 8192 positions. A step of 0 means no experts."""
    expert_ff = 32
    m.set({
        "attention.layer_norm_rms_epsilon": 1e-5, "rope.freq_base": 500000.0, "rope.dimension_count": m.head_dim,
        "vocab_size": m.vocab, "interleave_moe_layer_step": moe_step, "expert_feed_forward_length": expert_ff,
    })  # fmt: skip
    head_lengths(m)
    m.embedding()
    m.head()
    for number, block in enumerate(m.blocks, 1):
        m.norm(f"{block}.attn_norm")
        m.attention(block)
        m.norm(f"{block}.ffn_norm")
        if moe_step and number % moe_step == 0:
            m.moe(block, ff=expert_ff)
            m.mlp(block, ff=expert_ff, suffix="_shexp")
        else:
            m.mlp(block)


@case("llama4", shape={"experts": 16, "experts_used": 1, "layers": 5})
def llama4_scout(m: Model) -> None:
    """No RoPE in every fourth layer, weightless Q/K norm in the rest; the gate scales an expert's input."""
    llama4_layout(m, moe_step=1)
    frequency_factors(m)


@case("llama4", "maverick", shape={"experts": 128, "experts_used": 1, "layers": 5, "width": 64})
def llama4_maverick(m: Model) -> None:
    """Having exactly 128 experts turns the Q/K norm off. Dense and routed layers alternate."""
    llama4_layout(m, moe_step=2)


@case("llama4", "long", tokens=8300, shape={"context": 16384, "heads": 2, "kv_heads": 1, "head_dim": 16, "layers": 5})
def llama4_long(m: Model) -> None:
    """Past the first chunk's edge, where the temperature starts to rise."""
    llama4_layout(m, moe_step=0)
    m.set({"expert_count": 16, "expert_used_count": 1})


@case("llama4", "unchunked", shape={"layers": 5})
def llama4_unchunked(m: Model) -> None:
    """A window of 0: no chunks, no temperature, RoPE in every layer. llama.cpp aborts, so it reads a Llama."""
    llama4_layout(m, moe_step=0)
    m.stand_in = {key.replace("llama4.", "llama."): value for key, value in m.metadata.items()}
    m.stand_in["general.architecture"] = "llama"
    m.set({"attention.sliding_window": 0, "expert_count": 128, "expert_used_count": 1})
