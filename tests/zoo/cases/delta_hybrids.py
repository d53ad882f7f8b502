"""Qwen3-Next, Qwen3.5 and Kimi Linear: the delta rule in most blocks, and attention in the rest."""

from zoo.model import Model
from zoo.table import (
    FUSED_ROUTED,
    GATED,
    HEAD_NORMS,
    HEADS_OF_32,
    NARROW,
    RMS,
    ROUTED,
    SELECTION_BIAS,
    SHARED,
    SIGMOID,
    TIED,
    UNTIED,
    Row,
    register,
    under,
)

from .mamba import DECAY, SIZE_KEYS, ssm

NEXT_INPUTS = "attn_qkv attn_gate ssm_ba"
OLD_INPUTS = "ssm_in ssm_ba"
QWEN35_INPUTS = "attn_qkv attn_gate ssm_alpha ssm_beta"
GATED_ATTENTION = f"attn_q:gated attn_k attn_v {HEAD_NORMS} attn_output*2"
GATED_SHARED = f"{SHARED} ffn_gate_inp_shexp~0.03"
DRAFTING = "nextn.eh_proj nextn.enorm nextn.hnorm"
EXPERTS = under("expert_", count=7, used_count=3, feed_forward_length=40, shared_feed_forward_length=56)
SECTIONS = {"rope.dimension_sections": [2, 2, 2, 0]}
DRAFT_KEYS = {"nextn_predict_layers": 1}

KIMI_DELTA = (
    "attn_norm attn_q:delta attn_k:delta attn_v:delta ssm_conv1d_q ssm_conv1d_k ssm_conv1d_v ssm_f_a ssm_f_b "
    f"{DECAY} ssm_beta ssm_g_a ssm_g_b ssm_norm attn_output:delta ffn_norm"
)
KIMI_LATENT = "attn_norm attn_q*1.5 attn_kv_a_mqa attn_kv_a_norm attn_k_b attn_v_b attn_output ffn_norm"
KIMI_EXPERTS = f"{ROUTED} {SELECTION_BIAS} {SHARED}"


def qwen_shapes(m: Model) -> dict:
    taps, values, size, heads, key_heads = map(m.get, SIZE_KEYS)
    qkv = 2 * key_heads * size + values
    return {
        "attn_qkv": (m.d, qkv), "attn_gate": (m.d, values), "ssm_in": (m.d, qkv + values), "ssm_conv1d": (taps, qkv),
        "ssm_alpha": (m.d, heads), "ssm_beta": (m.d, heads), "ssm_ba": (m.d, 2 * heads), "ssm_dt.bias": (heads,),
        "ssm_a": (heads,), "ssm_norm": (size,), "ssm_out": (values, m.d), "nextn.eh_proj": (2 * m.d, m.d),
    }  # fmt: skip


def qwen(keys: dict, order: str, inputs: str, rest: str, ends=UNTIED) -> Row:
    """`order` has a letter for each block: d for the delta rule, a for attention, n for drafting the next token."""
    delta = f"{inputs} ssm_conv1d {DECAY} ssm_norm ssm_out"
    mixers = {"d": delta, "a": GATED_ATTENTION, "n": f"{GATED_ATTENTION} {DRAFTING}"}
    blocks = [f"attn_norm {mixers[letter]} post_attention_norm {rest}" for letter in order]
    interval = order.index("a") + 1
    stated = {"full_attention_interval": None if interval == 4 else interval, "rope.dimension_count": 12}
    return Row(RMS | HEADS_OF_32 | stated | keys, blocks, ends, NARROW, shapes=qwen_shapes)


def kimi_shapes(m: Model) -> dict:
    size = m.get("kda.head_dim")
    inner = size * m.heads
    by_letter = {f"attn_{x}:delta": (m.d, inner) for x in "qkv"}
    by_letter |= {f"ssm_conv1d_{x}": (m.get("ssm.conv_kernel"), 1, inner) for x in "qkv"}
    return by_letter | {
        "ssm_f_a": (m.d, size), "ssm_f_b": (size, inner), "ssm_g_a": (m.d, size), "ssm_g_b": (size, inner),
        "ssm_dt.bias": (inner,), "ssm_a": (1, m.heads), "ssm_beta": (m.d, m.heads), "ssm_norm": (size,),
        "attn_output:delta": (inner, m.d),
    }  # fmt: skip


# There are more value heads than key heads, since the two families pair them in different orders.
# fmt: off
register({
    "qwen3next": qwen(EXPERTS | ssm(4, 96, 16, 6, 2), "dada", NEXT_INPUTS, f"{FUSED_ROUTED} {GATED_SHARED}", TIED),
    "qwen3next+legacy": qwen(EXPERTS | ssm(3, 192, 32, 6, 3), "ddda", OLD_INPUTS, f"{ROUTED} {GATED_SHARED}"),
    "qwen35": qwen(SECTIONS | ssm(4, 96, 16, 6, 3), "ddad", QWEN35_INPUTS, GATED, TIED),
    "qwen35+mtp": qwen(SECTIONS | DRAFT_KEYS | ssm(4, 48, 16, 3, 3), "dadn", QWEN35_INPUTS, GATED),
    "qwen35moe": qwen(SECTIONS | EXPERTS | ssm(3, 144, 16, 9, 3) | {"feed_forward_length": None}, "ddda",
                      QWEN35_INPUTS, f"{ROUTED} {GATED_SHARED}", TIED),
    "qwen35moe+fused-mtp": qwen(SECTIONS | EXPERTS | DRAFT_KEYS | ssm(4, 128, 32, 4, 1), "dadn", QWEN35_INPUTS,
                                f"{FUSED_ROUTED} {GATED_SHARED}"),
    # value_length is not the latent rank here, as it is in DeepSeek's files.
    "kimi-linear": Row(RMS | {"kda.head_dim": 16, "ssm.conv_kernel": 3, "rope.dimension_count": 8,
                              "leading_dense_block_count": 2}
                       | under("attention.", head_count_kv=[0, 1, 0, 1], kv_lora_rank=40, key_length=48,
                               value_length=24, key_length_mla=32, value_length_mla=16)
                       | under("expert_", count=6, used_count=2, feed_forward_length=24, shared_count=2,
                               gating_func=SIGMOID, weights_scale=1.9),
                       [f"{KIMI_DELTA} {GATED}", f"{KIMI_LATENT} {GATED}", f"{KIMI_DELTA} {KIMI_EXPERTS}",
                        f"{KIMI_LATENT} {KIMI_EXPERTS}"], shape=NARROW, shapes=kimi_shapes),
})
# fmt: on
