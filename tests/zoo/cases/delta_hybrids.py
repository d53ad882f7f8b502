"""Models that mix attention with the delta rule."""

from collections.abc import Callable

from zoo.model import Model, case

from .mamba import CONV_TAPS, Ssm, convolution, decay
from .parts import (
    EXPERT_FF,
    SHARED_FF,
    SIGMOID,
    WIDE_HEADS,
    attending_blocks,
    head_lengths,
    head_norms,
    selection_bias,
)


def _gated_attention(m: Model, block: str) -> None:
    """Each head of attn_q holds its query and then its output gate."""
    m.attention(block)
    m.linear(f"{block}.attn_q", m.d, 2 * m.heads * m.head_dim, gain=1.3)
    m.linear(f"{block}.attn_output", m.heads * m.head_dim, m.d, gain=2.5)
    head_norms(m, block)


def _delta_net(m: Model, block: str, ssm: Ssm, projections: dict[str, int]) -> None:
    for name, width in projections.items():
        m.linear(f"{block}.{name}", m.d, width)
    convolution(m, f"{block}.ssm_conv1d", ssm.channels, bias=False)
    decay(m, block, ssm.heads, ssm.heads)
    m.norm(f"{block}.ssm_norm", ssm.state)
    m.linear(f"{block}.ssm_out", ssm.inner, m.d)


def _qwen_experts(m: Model, block: str, fused=False) -> None:
    m.set({"expert_feed_forward_length": EXPERT_FF, "expert_shared_feed_forward_length": SHARED_FF})
    m.moe(block, ff=EXPERT_FF)
    if fused:
        del m.tensors[f"{block}.ffn_gate_exps.weight"], m.tensors[f"{block}.ffn_up_exps.weight"]
        m.linear(f"{block}.ffn_gate_up_exps", m.d, 2 * EXPERT_FF, m.experts)
    m.mlp(block, ff=SHARED_FF, suffix="_shexp")
    m.tensor(f"{block}.ffn_gate_inp_shexp.weight", m.d, std=m.d**-0.5)


def _qwen_trunk(m: Model, ssm: Ssm, interval: int, projections: dict[str, int], tied=False) -> None:
    """All that Qwen3-Next and Qwen3.5 share but the feed-forward networks."""
    assert ssm.inner == ssm.heads * ssm.state, "value heads are as wide as key heads"
    m.set({
        "attention.layer_norm_rms_epsilon": 1e-6, "full_attention_interval": interval,
        "rope.freq_base": 1e7, "rope.dimension_count": m.head_dim // 4, **ssm.keys,
    })  # fmt: skip
    head_lengths(m)
    m.embedding()
    m.head(tied)
    for i, block in enumerate(m.blocks):
        m.norm(f"{block}.attn_norm")
        if (i + 1) % interval == 0:
            _gated_attention(m, block)
        else:
            _delta_net(m, block, ssm, projections)
        m.norm(f"{block}.post_attention_norm")


def qwen3next_layout(m: Model, legacy: bool) -> None:
    ssm = Ssm(state=32, inner=128, heads=4, groups=2)
    split = {"attn_qkv": ssm.channels, "attn_gate": ssm.inner}
    inputs = {"ssm_in": ssm.channels + ssm.inner} if legacy else split
    _qwen_trunk(m, ssm, 4 if legacy else 3, inputs | {"ssm_ba": 2 * ssm.heads})
    for block in m.blocks:
        _qwen_experts(m, block)


@case("qwen3next", shape=WIDE_HEADS)
def qwen3next(m: Model) -> None:
    """Value head h reads key head h // ratio; ssm_ba holds betas and then alphas for each key head."""
    qwen3next_layout(m, legacy=False)


@case("qwen3next", "legacy")
def qwen3next_legacy(m: Model) -> None:
    """Older files: one ssm_in with q, k, v and z for each key head, and an unstated interval of 4."""
    qwen3next_layout(m, legacy=True)
    m.set({"full_attention_interval": None})


def qwen35_layout(
    m: Model, *, state: int, inner: int, ssm_heads: int, groups: int, interval: int = 4, tied=False,
    mtp=False, feed_forward: Callable[[Model, str], None] = Model.mlp,
) -> None:  # fmt: skip
    """`ssm_heads` value heads and `groups` key heads, all `state` wide; `mtp` adds a draft block."""
    ssm = Ssm(state, inner, ssm_heads, groups)
    projections = {"attn_qkv": ssm.channels, "attn_gate": inner}
    _qwen_trunk(m, ssm, interval, projections | {"ssm_beta": ssm_heads, "ssm_alpha": ssm_heads}, tied)
    pairs = m.head_dim // 8
    m.set({"rope.dimension_sections": [(pairs + 2) // 3, (pairs + 1) // 3, pairs // 3, 0]})
    if mtp:
        m.n_layers += 1
        m.set({"block_count": m.n_layers, "nextn_predict_layers": 1})
        draft = m.blocks[-1]
        _gated_attention(m, draft)
        m.linear(f"{draft}.nextn.eh_proj", 2 * m.d, m.d)
        for norm in ("attn_norm", "post_attention_norm", "nextn.enorm", "nextn.hnorm"):
            m.norm(f"{draft}.{norm}")
        m.norm(f"{draft}.nextn.shared_head_norm")
    for block in m.blocks:
        feed_forward(m, block)


@case("qwen35", shape=WIDE_HEADS)
def qwen35(m: Model) -> None:
    """Value head h reads key head h % groups, unlike in Qwen3-Next; RoPE covers a quarter of a head."""
    qwen35_layout(m, state=32, inner=192, ssm_heads=6, groups=2, interval=3)


@case("qwen35", "mtp")
def qwen35_mtp(m: Model) -> None:
    """block_count includes a last block for drafting, which takes no part in the logits."""
    qwen35_layout(m, state=m.head_dim, inner=m.d, ssm_heads=m.heads, groups=m.heads, tied=True, mtp=True)


@case("qwen35moe", shape=WIDE_HEADS)
def qwen35moe(m: Model) -> None:
    """The shared expert has a sigmoid gate of its own; there is no feed_forward_length."""
    qwen35_layout(m, state=32, inner=128, ssm_heads=4, groups=2, interval=3, feed_forward=_qwen_experts)
    m.set({"feed_forward_length": None})


@case("qwen35moe", "fused-mtp", shape=WIDE_HEADS)
def qwen35moe_fused(m: Model) -> None:
    """Each expert's gate and up matrices are one tensor, gate first; the last block is for drafting."""
    qwen35_layout(
        m, state=16, inner=128, ssm_heads=8, groups=2, mtp=True,
        feed_forward=lambda m, block: _qwen_experts(m, block, fused=True),
    )  # fmt: skip
    m.set({"feed_forward_length": None})


def _kimi_delta(m: Model, block: str, head_dim: int) -> None:
    inner = m.heads * head_dim
    for part in "qkv":
        m.linear(f"{block}.attn_{part}", m.d, inner)
        m.tensor(f"{block}.ssm_conv1d_{part}.weight", CONV_TAPS, 1, inner, 1, std=CONV_TAPS**-0.5)
    for gate in "fg":  # forgetting and output
        m.linear(f"{block}.ssm_{gate}_a", m.d, head_dim)
        m.linear(f"{block}.ssm_{gate}_b", head_dim, inner)
    m.linear(f"{block}.ssm_beta", m.d, m.heads)
    decay(m, block, inner, 1, m.heads, 1, 1)
    m.norm(f"{block}.ssm_norm", head_dim)
    m.linear(f"{block}.attn_output", inner, m.d)


def _kimi_latent_attention(m: Model, block: str) -> None:
    rank, own, shared, value = 48, 32, 16, 24
    m.set({
        "attention.kv_lora_rank": rank, "rope.dimension_count": shared,
        "attention.key_length": rank + shared, "attention.value_length": m.head_dim,
        "attention.key_length_mla": own + shared, "attention.value_length_mla": value,
    })  # fmt: skip
    m.linear(f"{block}.attn_q", m.d, m.heads * (own + shared), gain=1.6)
    m.linear(f"{block}.attn_kv_a_mqa", m.d, rank + shared)
    m.norm(f"{block}.attn_kv_a_norm", rank)
    m.linear(f"{block}.attn_k_b", own, rank, m.heads)
    m.linear(f"{block}.attn_v_b", rank, value, m.heads)
    m.linear(f"{block}.attn_output", m.heads * value, m.d, gain=1.5)


@case("kimi-linear")
def kimi_linear(m: Model) -> None:
    """Decay is per key channel; MLA rotates nothing, and its value_length is not the latent width."""
    head_dim = 32
    m.set({
        "vocab_size": m.vocab, "attention.layer_norm_rms_epsilon": 1e-5, "rope.freq_base": 1e4,
        "ssm.conv_kernel": CONV_TAPS, "kda.head_dim": head_dim, "leading_dense_block_count": 1,
        "expert_feed_forward_length": EXPERT_FF, "expert_shared_count": 1, "expert_weights_scale": 2.446,
        "expert_gating_func": SIGMOID, "expert_group_count": 1, "expert_group_used_count": 1,
    })  # fmt: skip
    m.embedding()
    m.head()
    for i, (block, attends) in enumerate(attending_blocks(m, 3, 2, kv_heads=1).items()):
        m.norm(f"{block}.attn_norm")
        if attends:
            _kimi_latent_attention(m, block)
        else:
            _kimi_delta(m, block, head_dim)
        m.norm(f"{block}.ffn_norm")
        if i == 0:
            m.mlp(block)
        else:
            m.moe(block, ff=EXPERT_FF)
            selection_bias(m, block)
            m.mlp(block, ff=EXPERT_FF, suffix="_shexp")
