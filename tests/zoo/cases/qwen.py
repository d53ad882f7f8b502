"""Qwen 2 and 3."""

from zoo.table import (
    ATTENTION,
    BIASED_ATTENTION,
    FUSED_ATTENTION,
    GATED,
    HEAD_NORMS,
    HEADS_OF_32,
    LLAMA,
    NARROW,
    RMS,
    ROUTED,
    TIED,
    UNTIED,
    Row,
    register,
    under,
    yarn_keys,
)

BASE = RMS | {"rope.freq_base": 6e4}
MIXTURE = Row(
    BASE | under("expert_", count=7, used_count=3), f"attn_norm {ATTENTION} {HEAD_NORMS} ffn_norm {ROUTED}", TIED
)

# fmt: off
register({
    "qwen2": Row(BASE, f"attn_norm {BIASED_ATTENTION} ffn_norm {GATED}", f"{UNTIED}+"),
    "qwen2+tied": Row(BASE | yarn_keys(3.0, 40), f"attn_norm attn_qkv+ attn_output ffn_norm {GATED}", TIED),
    "qwen3": Row(BASE | yarn_keys(5.0, 72), f"{LLAMA} {HEAD_NORMS}"),
    "qwen3+tied": Row(BASE | HEADS_OF_32, f"attn_norm {FUSED_ATTENTION} {HEAD_NORMS} ffn_norm {GATED}", TIED, NARROW),
    "qwen3moe": MIXTURE.but(HEADS_OF_32 | {"expert_feed_forward_length": 40}, NARROW),
})
# fmt: on
