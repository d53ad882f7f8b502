"""DeepSeek V2 and V3, and Mistral Large 3, whose files have the same architecture."""

from zoo.table import (
    FUSED_ROUTED,
    GATED,
    NARROW,
    RMS,
    ROUTED,
    SELECTION_BIAS,
    SHARED,
    SIGMOID,
    SOFTMAX,
    TIED,
    UNGROUPED,
    Row,
    register,
    under,
    yarn_keys,
)

COMPRESSED = "attn_norm attn_kv_a_mqa attn_kv_a_norm ffn_norm"
V3 = f"{COMPRESSED} attn_q_a attn_q_a_norm attn_q_b attn_k_b*0.6 attn_v_b attn_output"
LITE = f"{COMPRESSED} attn_q attn_kv_b attn_output*0.3"
LITE_EXPERTS = (
    "ffn_gate_inp*2 ffn_gate_exps ffn_up_exps ffn_down_exps*0.5 ffn_gate_shexp ffn_up_shexp ffn_down_shexp*0.3"
)

# The lengths without "_mla" are those of the one head in the cache: the rank, and for keys the turned columns too.
V3_KEYS = RMS | {"rope.dimension_count": 16}
V3_KEYS |= under("attention.", q_lora_rank=48, kv_lora_rank=64, key_length_mla=40, value_length_mla=32)
V3_KEYS |= under("attention.", head_count_kv=1, key_length=80, value_length=64)


def experts(after: int, **keys) -> dict:
    return {"leading_dense_block_count": after} | under("expert_", feed_forward_length=24, **keys)


# fmt: off
register({
    "deepseek2": Row(V3_KEYS | yarn_keys(20.0, 96, yarn_log_multiplier=0.1)
                     | experts(1, count=15, used_count=4, group_count=5, group_used_count=2, shared_count=2,
                               gating_func=SIGMOID, weights_norm=True, weights_scale=1.8),
                     [f"{V3} {GATED}", *[f"{V3} {ROUTED} {SELECTION_BIAS} {SHARED}"] * 3], TIED, NARROW),
    # llama.cpp expects queries without a low rank only at certain depths. Keys and values expand by one matrix.
    "deepseek2+lite": Row(RMS | yarn_keys(10.0, 64, yarn_log_multiplier=0.06) | {"rope.dimension_count": 8}
                          | under("attention.", kv_lora_rank=32, key_length=24, value_length=16)
                          | experts(2, count=5, used_count=2, shared_count=1),
                          [f"{LITE} {GATED}"] * 2 + [f"{LITE} {LITE_EXPERTS}"] * 24, "token_embd*1 output_norm output",
                          UNGROUPED | {"width": 40, "ff": 48}),
    # The prompt is four periods of the queries' temperature long.
    "deepseek2+mistral-large": Row(V3_KEYS | under("attention.temperature_", scale=0.4, length=20)
                                   | yarn_keys(9.0, 20, yarn_log_multiplier=0.1, yarn_beta_fast=32.0)
                                   | experts(0, count=6, used_count=2, shared_count=1, gating_func=SOFTMAX,
                                             weights_norm=True),
                                   f"{V3} {FUSED_ROUTED} {SHARED}"),
})
# fmt: on
