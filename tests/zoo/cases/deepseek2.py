"""DeepSeek V2 and V3: latent attention."""

from zoo.model import Model, case

from .parts import (
    SIGMOID,
    SOFTMAX,
    decoder,
    head_lengths,
    rescale,
    sparse_mlp,
    yarn,
)

LATENT_Q, LATENT_KV = 64, 96  # ranks of latent attention
GROUPED = {"experts": 16, "experts_used": 4}  # enough experts for the choice of groups to matter


def routing(m: Model, gating: int | None, scale: float | None, groups=(1, 1)) -> None:
    """The keys of DeepSeek V3's kind of router, which normalizes the chosen weights."""
    m.set({
        "expert_gating_func": gating, "expert_weights_scale": scale, "expert_weights_norm": True,
        "expert_group_count": groups[0], "expert_group_used_count": groups[1],
    })  # fmt: skip


def dense_then_sparse(m: Model, dense: int, shared: int, selection_bias=False, ff=0) -> None:
    m.set({"leading_dense_block_count": dense, "expert_shared_count": shared})
    for block in m.blocks[:dense]:
        m.mlp(block)
    for block in m.blocks[dense:]:
        sparse_mlp(m, block, shared, selection_bias, ff)


def mistral_yarn(m: Model, original: int, beta_fast: float, log_multiplier: float) -> None:
    yarn(m, 16.0, original)
    m.set({
        "rope.scaling.yarn_beta_fast": beta_fast, "rope.scaling.yarn_beta_slow": 1.0,
        "rope.scaling.yarn_log_multiplier": log_multiplier,
    })  # fmt: skip


def latent_attention(m: Model, q_rank=LATENT_Q, split=True, value=0) -> None:
    """MLA. Newer files `split` attn_kv_b in two, and their head keys describe the compressed cache."""
    plain, rotated, value = m.head_dim, m.head_dim // 2, value or m.head_dim
    key = plain + rotated
    m.set({
        "vocab_size": m.vocab, "rope.dimension_count": rotated,
        "attention.head_count_kv": 1 if split else m.heads,
        "attention.q_lora_rank": q_rank or None, "attention.kv_lora_rank": LATENT_KV,
    })  # fmt: skip
    if split:
        head_lengths(m, LATENT_KV + rotated, LATENT_KV)
        m.set({"attention.key_length_mla": key, "attention.value_length_mla": value})
    else:
        head_lengths(m, key, value)
    for block in m.blocks:
        if q_rank:
            m.linear(f"{block}.attn_q_a", m.d, q_rank)
            m.norm(f"{block}.attn_q_a_norm", q_rank)
            m.linear(f"{block}.attn_q_b", q_rank, m.heads * key)
        else:
            m.linear(f"{block}.attn_q", m.d, m.heads * key)
        m.linear(f"{block}.attn_kv_a_mqa", m.d, LATENT_KV + rotated)
        m.norm(f"{block}.attn_kv_a_norm", LATENT_KV)
        if split:
            m.tensor(f"{block}.attn_k_b.weight", plain, LATENT_KV, m.heads, std=LATENT_KV**-0.5)
            m.linear(f"{block}.attn_v_b", LATENT_KV, value, m.heads)
        else:
            m.linear(f"{block}.attn_kv_b", LATENT_KV, m.heads * (plain + value))
        m.linear(f"{block}.attn_output", m.heads * value, m.d)


@case("deepseek2", shape=GROUPED)
def deepseek_v3(m: Model) -> None:
    """V3: YaRN's gain, squared, scales whole scores; a group of experts counts by the sum of its best two."""
    decoder(m, 1e4)
    latent_attention(m)
    yarn(m, 40.0, 256)
    m.set({"rope.scaling.yarn_log_multiplier": 0.1})
    routing(m, SIGMOID, 2.5, groups=(4, 2))
    dense_then_sparse(m, dense=1, shared=1, selection_bias=True)


@case("deepseek2", "lite", shape={"width": 32, "layers": 27})
def deepseek_v2_lite(m: Model) -> None:
    """An early V2-Lite file: whole attn_kv_b, plain Q (llama.cpp tells by the 27 layers), plain softmax."""
    decoder(m, 1e4)
    latent_attention(m, q_rank=0, split=False)
    yarn(m, 40.0, 256)
    m.set({"rope.scaling.yarn_log_multiplier": 0.0707, "expert_weights_scale": 1.0})
    dense_then_sparse(m, dense=1, shared=2, ff=32)
    rescale(m, 0.4, "attn_output", "ffn_down_shexp")  # a deep model must not amplify rounding errors


@case("deepseek2", "mistral-large")
def mistral_large_3(m: Model) -> None:
    """Mistral Large 3 is stored as deepseek2, with queries that grow in steps of temperature_length."""
    decoder(m, 1e4)
    latent_attention(m)
    mistral_yarn(m, original=24, beta_fast=32.0, log_multiplier=0.1)
    m.set({"attention.temperature_scale": 0.25, "attention.temperature_length": 24})
    routing(m, SOFTMAX, 1.0)
    dense_then_sparse(m, dense=1, shared=1)
