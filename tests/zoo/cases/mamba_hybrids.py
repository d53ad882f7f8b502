"""Models that mix attention with Mamba or a short convolution."""

from collections.abc import Callable

from zoo.model import Model, case

from .mamba import Ssm, convolution, decay, mamba2_mixer, mamba_mixer
from .parts import (
    EXPERT_FF,
    SHARED_FF,
    SIGMOID,
    WIDE_HEADS,
    attending_blocks,
    bare_norm,
    head_lengths,
    head_norms,
    selection_bias,
)


def falcon_h1_layout(
    m: Model, *, state: int, inner: int, ssm_heads: int, groups: int = 1, ssm_norm=True, tied=False
) -> None:
    """Every block has both attention and Mamba-2, so there is no attention interval."""
    ssm = Ssm(state, inner, ssm_heads, groups)
    m.set({
        "vocab_size": m.vocab, "attention.layer_norm_rms_epsilon": 1e-5, "rope.freq_base": 1e11, **ssm.keys,
    })  # fmt: skip
    head_lengths(m)
    m.embedding()
    m.head(tied)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")
        m.attention(block)
        mamba2_mixer(m, block, ssm, ssm_norm)
        bare_norm(m, f"{block}.ffn_norm", m.d)
        m.mlp(block)


@case("falcon-h1", shape=WIDE_HEADS)
def falcon_h1(m: Model) -> None:
    """Attention and Mamba-2 read the same normed input and are summed; ffn_norm has no ".weight"."""
    falcon_h1_layout(m, state=32, inner=64 * m.heads, ssm_heads=2 * m.heads, groups=2)


@case("falcon-h1", "no-ssm-norm")
def falcon_h1_small(m: Model) -> None:
    """The smallest models have no norm after the gate."""
    falcon_h1_layout(m, state=16, inner=3 * m.d // 2, ssm_heads=3 * m.heads, ssm_norm=False, tied=True)


def nemotron_h_layout(m: Model, ff: int, feed_forward: Callable[[str], None]) -> None:
    """A block is one of Mamba-2 (M), attention (*) and a feed-forward network (-)."""
    ssm = Ssm(state=16, inner=48 * m.heads, heads=2 * m.heads, groups=m.heads)
    kinds = "M-M*-M*-"
    m.n_layers = len(kinds)
    m.set({
        "block_count": m.n_layers, "context_length": 1 << 20, "vocab_size": m.vocab,
        "feed_forward_length": [ff * (kind == "-") for kind in kinds],
        "attention.head_count_kv": [m.kv_heads * (kind == "*") for kind in kinds],
        "attention.layer_norm_rms_epsilon": 1e-5, "attention.layer_norm_epsilon": 1e-5,
        "rope.dimension_count": m.d // m.heads, "rope.scaling.finetuned": False, **ssm.keys,
    })  # fmt: skip
    head_lengths(m)
    m.embedding()
    m.head()
    mixers = {"M": lambda block: mamba2_mixer(m, block, ssm), "*": m.attention, "-": feed_forward}
    for block, kind in zip(m.blocks, kinds):
        m.norm(f"{block}.attn_norm")
        mixers[kind](block)


@case("nemotron_h", shape=WIDE_HEADS)
def nemotron_h(m: Model) -> None:
    """Two per-layer arrays give each block's one mixer; no RoPE despite the keys; squared ReLU."""
    nemotron_h_layout(m, m.ff, lambda block: m.mlp(block, gated=False))


def nemotron_h_moe_layout(m: Model, latent: int | None) -> None:
    def experts(block: str) -> None:
        width = latent or m.d
        m.linear(f"{block}.ffn_gate_inp", m.d, m.experts, gain=1.5)
        selection_bias(m, block)
        if latent:
            m.linear(f"{block}.ffn_latent_down", m.d, latent)
            m.linear(f"{block}.ffn_latent_up", latent, m.d)
        m.linear(f"{block}.ffn_up_exps", width, EXPERT_FF, m.experts)
        m.linear(f"{block}.ffn_down_exps", EXPERT_FF, width, m.experts, gain=0.4)
        m.mlp(block, gated=False, ff=SHARED_FF, suffix="_shexp")

    nemotron_h_layout(m, EXPERT_FF, experts)
    m.set({
        "expert_count": m.experts, "expert_used_count": m.experts_used, "expert_shared_count": 1,
        "expert_feed_forward_length": EXPERT_FF, "expert_shared_feed_forward_length": SHARED_FF,
        "expert_group_count": 1, "expert_group_used_count": 1, "moe_latent_size": latent,
        "expert_weights_norm": True, "expert_weights_scale": 2.5, "rope.freq_base": 1e4,
    })  # fmt: skip


@case("nemotron_h_moe")
def nemotron_h_moe(m: Model) -> None:
    """The router is a sigmoid though no key says so; the experts have no gate matrix."""
    nemotron_h_moe_layout(m, latent=None)


@case("nemotron_h_moe", "latent")
def nemotron_h_latent_moe(m: Model) -> None:
    """The routed experts work in a narrower space; the router and the shared expert do not."""
    nemotron_h_moe_layout(m, latent=64)


def jamba_layout(m: Model, routed: bool) -> None:
    ssm = Ssm(state=16, inner=2 * m.d, heads=m.d // 16)
    m.set({"attention.layer_norm_rms_epsilon": 1e-6, "expert_count": 1, "expert_used_count": 1, **ssm.keys})
    m.embedding()
    m.head(tied=not routed)
    for i, (block, attends) in enumerate(attending_blocks(m, 3, 2).items()):
        m.norm(f"{block}.attn_norm")
        if attends:
            m.attention(block)
        else:
            mamba_mixer(m, block, ssm)
            for part, width in {"dt": ssm.heads, "b": ssm.state, "c": ssm.state}.items():
                m.norm(f"{block}.ssm_{part}_norm", width)
        m.norm(f"{block}.ffn_norm")
        if routed and i % 2 == 1:
            m.moe(block)
        else:
            m.mlp(block)


@case("jamba", shape={"ff": 96})
def jamba(m: Model) -> None:
    """No RoPE; a block has experts if it has a router, and their weights are not renormalized."""
    jamba_layout(m, routed=True)


@case("jamba", "dense")
def jamba_dense(m: Model) -> None:
    """The file declares one expert and holds none."""
    jamba_layout(m, routed=False)


def _plamo2_mixer(m: Model, block: str, ssm: Ssm) -> None:
    dt_width = max(64, m.d // 16)
    m.linear(f"{block}.ssm_in", m.d, 2 * ssm.inner)
    convolution(m, f"{block}.ssm_conv1d", ssm.inner, bias=False)
    m.linear(f"{block}.ssm_x", ssm.inner, 2 * ssm.state + dt_width)
    for part, width in {"dt": dt_width, "b": ssm.state, "c": ssm.state}.items():
        bare_norm(m, f"{block}.ssm_{part}_norm", width)
    m.linear(f"{block}.ssm_dt", dt_width, ssm.heads)
    decay(m, block, ssm.heads, ssm.heads)
    m.tensor(f"{block}.ssm_d", ssm.heads, mean=1.0, std=0.4)
    m.linear(f"{block}.ssm_out", ssm.inner, m.d)


@case("plamo2")
def plamo2(m: Model) -> None:
    """Gate and input alternate by head; B and C come before dt, whose width is max(64, d / 16)."""
    # Newer files also give attention.head_count by layer, with zeros, which llama.cpp b9222 can't load.
    ssm = Ssm(state=16, inner=2 * m.d, heads=2 * m.heads, groups=0)
    m.set({
        "vocab_size": m.vocab, "attention.layer_norm_rms_epsilon": 1e-6, "rope.freq_base": 1e6, **ssm.keys,
    })  # fmt: skip
    head_lengths(m)
    m.embedding()
    m.head(tied=True)
    for block, attends in attending_blocks(m, 2, 1).items():
        m.norm(f"{block}.attn_norm")
        if attends:
            m.attention(block, fused=True)
            m.norm(f"{block}.attn_q_norm", m.head_dim, m.heads)
            m.norm(f"{block}.attn_k_norm", m.head_dim, m.kv_heads)
        else:
            _plamo2_mixer(m, block, ssm)
        m.norm(f"{block}.ffn_norm")
        m.linear(f"{block}.ffn_up", m.d, 2 * m.ff)
        m.linear(f"{block}.ffn_down", m.ff, m.d)
        for post_norm in ("post_attention_norm", "post_ffw_norm"):
            bare_norm(m, f"{block}.{post_norm}", m.d, mean=0.6)


def _granite_blocks(m: Model, routed: bool) -> None:
    ssm = Ssm(state=32, inner=2 * m.d, heads=2 * m.heads, groups=1)
    m.set({
        "vocab_size": m.vocab, "attention.layer_norm_rms_epsilon": 1e-5, "rope.freq_base": 1e4, **ssm.keys,
    })  # fmt: skip
    for block, attends in attending_blocks(m, 3, 2).items():
        m.norm(f"{block}.attn_norm")
        if attends:
            m.attention(block)
        else:
            mamba2_mixer(m, block, ssm)
        m.norm(f"{block}.ffn_norm")
        if routed:
            m.moe(block)
            m.mlp(block, ff=SHARED_FF, suffix="_shexp")
        else:
            m.mlp(block)


def granite_4_layout(m: Model, routed: bool) -> None:
    m.set({
        "context_length": 1 << 20, "rope.dimension_count": m.head_dim, "rope.scaling.finetuned": False,
        "embedding_scale": 12.0, "residual_scale": 0.22, "logit_scale": 6.0,
        "attention.scale": 1.5 * m.head_dim**-0.5, "expert_count": 0, "expert_used_count": 0,
        "expert_shared_feed_forward_length": SHARED_FF if routed else m.ff,
    })  # fmt: skip
    m.embedding(std=0.02)
    m.head(tied=True)
    _granite_blocks(m, routed)


@case("granitehybrid", shape={"ff": EXPERT_FF})
def granite_hybrid(m: Model) -> None:
    """rope.scaling.finetuned = false means no RoPE at all; the logits are divided by logit_scale."""
    granite_4_layout(m, routed=True)


@case("granitehybrid", "dense")
def granite_hybrid_dense(m: Model) -> None:
    """The file gives a shared expert's width and holds a plain MLP."""
    granite_4_layout(m, routed=False)


@case("granitehybrid", "bamba")
def bamba(m: Model) -> None:
    """rope.scaling.finetuned = true turns RoPE on, over half of each head; there are no scales."""
    m.set({"rope.dimension_count": m.head_dim // 2, "rope.scaling.finetuned": True})
    m.embedding()
    m.head()
    _granite_blocks(m, routed=False)


def lfm2_layout(m: Model, dense_blocks: int) -> None:
    taps = 3
    m.set({
        "vocab_size": m.vocab, "attention.layer_norm_rms_epsilon": 1e-5, "rope.freq_base": 1e6,
        "shortconv.l_cache": taps,
    })  # fmt: skip
    m.embedding()
    m.norm("token_embd_norm")
    for i, (block, attends) in enumerate(attending_blocks(m, 2, 1).items()):
        m.norm(f"{block}.attn_norm")
        if attends:
            m.attention(block)
            head_norms(m, block)
        else:
            m.linear(f"{block}.shortconv.in_proj", m.d, 3 * m.d)
            convolution(m, f"{block}.shortconv.conv", m.d, bias=False, taps=taps)
            m.linear(f"{block}.shortconv.out_proj", m.d, m.d, gain=0.6)
        m.norm(f"{block}.ffn_norm")
        if i < dense_blocks:
            m.mlp(block)
        else:
            m.moe(block, ff=EXPERT_FF)
            selection_bias(m, block)


@case("lfm2")
def lfm2(m: Model) -> None:
    """token_embd_norm is the final norm, whatever its name says."""
    lfm2_layout(m, dense_blocks=m.n_layers)


@case("lfm2", "window")
def lfm2_windowed(m: Model) -> None:
    """Every attention block is windowed: there is no pattern."""
    lfm2_layout(m, dense_blocks=m.n_layers)
    m.set({"attention.sliding_window": m.window + 16})


@case("lfm2moe")
def lfm2moe(m: Model) -> None:
    """The experts' weights are renormalized though no key says so."""
    lfm2_layout(m, dense_blocks=2)
    m.set({
        "leading_dense_block_count": 2, "expert_feed_forward_length": EXPERT_FF,
        "expert_gating_func": SIGMOID,
    })  # fmt: skip
