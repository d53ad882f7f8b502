"""PLaMo-3, which also tries adapters and a long prompt on sliding windows."""

from zoo.table import (
    FUSED_ATTENTION,
    FUSED_GATED,
    HEAD_NORMS,
    HEADS_OF_32,
    NARROW,
    RMS,
    UNTIED,
    Row,
    register,
    under,
    yarn_keys,
)

BLOCK = f"attn_norm {FUSED_ATTENTION} {HEAD_NORMS} post_attention_norm!*0.7 ffn_norm {FUSED_GATED} post_ffw_norm!*0.7"
GLOBAL = Row(RMS | HEADS_OF_32 | {"rope.freq_base": 8e4}, BLOCK, "token_embd*0.8 output_norm", NARROW)


def sliding(window: int, **fields) -> Row:
    keys = under("attention.sliding_", window=window, window_pattern=3) | {"rope.freq_base_swa": 600.0}
    return GLOBAL.but(keys, {"layers": 4, "window": window}, **fields)


# fmt: off
register({
    "plamo3": sliding(13),
    "plamo3+full": GLOBAL.but(ends=UNTIED),
    "plamo3+lora": sliding(10, options={"lora": True}),
    "plamo3+steered": sliding(19, options={"steered": True}),
    "plamo3+long": sliding(290, options={"tokens": 1450}),
    "plamo3+uneven": sliding(11).but({"attention.value_length": 48, "attention.head_count": [4, 6, 2, 8],
                                      "attention.head_count_kv": [2, 3, 2, 1],
                                      "feed_forward_length": [64, 144, 96, 40]}),
    # YaRN is for block 2 alone, the global one.
    "plamo3+yarn": sliding(15, ends=UNTIED).but(yarn_keys(12.0, 80)),
})
# fmt: on
