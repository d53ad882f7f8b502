"""Llama's near relations."""

from zoo.model import Model, case

from .llama import llama_layout
from .parts import frequency_factors, head_lengths, llama_like, ungrouped_heads


@case("smollm3")
def smollm3(m: Model) -> None:
    """Every fourth layer has no RoPE, though no key says so."""
    llama_like(m, 5e6, eps=1e-6, tied=True)
    for block in m.blocks:
        m.mlp(block)


def granite_like(m: Model) -> None:
    llama_like(m, 1e7, tied=True, embedding_std=0.04)
    m.set({
        "embedding_scale": 12.0, "residual_scale": 0.35, "logit_scale": 8.0,
        "attention.scale": 0.7 * m.head_dim**-0.5,
    })  # fmt: skip


@case("granite")
def granite(m: Model) -> None:
    """logit_scale divides, and attention.scale replaces 1 / sqrt(head size)."""
    granite_like(m)
    for block in m.blocks:
        m.mlp(block)


@case("maincoder")
def maincoder(m: Model) -> None:
    """Q and K are normalized after RoPE, which turns adjacent pairs."""
    llama_layout(m, tied=True)
    head_lengths(m)
    m.set({"rope.freq_base": 1e6})
    for block in m.blocks:
        m.norm(f"{block}.attn_q_norm", m.head_dim)
        m.norm(f"{block}.attn_k_norm", m.head_dim)


@case("deci", shape={"layers": 6})
def deci(m: Model) -> None:
    """Per layer: 0 KV heads leaves only the norm and attn_output, 0 heads no attention, 0 width no FFN."""
    heads = [m.heads, m.heads, 0, 0, m.heads, m.heads]
    kv_heads = [m.kv_heads, 0, 0, 0, m.heads, 1]
    widths = [m.ff, m.ff - 64, m.ff + 32, 0, 64, m.ff]
    m.set({
        "attention.layer_norm_rms_epsilon": 1e-5, "rope.dimension_count": m.head_dim, "vocab_size": m.vocab,
        "attention.head_count": heads, "attention.head_count_kv": kv_heads, "feed_forward_length": widths,
    })  # fmt: skip
    head_lengths(m)
    frequency_factors(m)
    m.embedding()
    m.head()
    for block, n_heads, n_kv_heads, ff in zip(m.blocks, heads, kv_heads, widths):
        if n_heads:
            m.norm(f"{block}.attn_norm")
        if n_kv_heads:
            m.kv_heads = n_kv_heads
            m.attention(block)
        elif n_heads:
            m.linear(f"{block}.attn_output", m.d, m.d)
        if ff:
            m.norm(f"{block}.ffn_norm")
            m.mlp(block, ff=ff)


@case("baichuan", shape={"layers": 32, "head_dim": 16, "ff": 64})
@case("baichuan", "13b", shape={"layers": 40, "heads": 6, "head_dim": 16, "ff": 32})
def baichuan(m: Model) -> None:
    """Only the layer count tells them apart: 32 means RoPE, 40 means ALiBi (maximum bias 8) and no RoPE."""
    ungrouped_heads(m)
    llama_layout(m)
    m.set({"attention.layer_norm_rms_epsilon": 1e-6, "tensor_data_layout": "Meta AI original pth"})


@case("refact", shape={"kv_heads": 1})
def refact(m: Model) -> None:
    """Llama's tensors, but ALiBi (maximum bias 8, in no key) and no RoPE."""
    llama_layout(m)
    m.set({"rope.dimension_count": None})
