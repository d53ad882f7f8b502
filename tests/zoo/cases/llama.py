"""Llama 1 to 4, and the models that have the same tensors."""

from zoo.model import Model
from zoo.table import (
    ATTENTION,
    BIASED_ATTENTION,
    BIASED_GATED,
    FUSED_ATTENTION,
    GATED,
    HEAD_NORMS,
    HEADS_OF_32,
    LLAMA,
    NARROW,
    RMS,
    ROUTED,
    SHARED,
    TIED,
    UNGROUPED,
    UNTIED,
    Row,
    register,
    under,
    yarn_keys,
)

ENDS = "token_embd*1 output_norm output"
SHARP = f"attn_norm attn_q*1.3 attn_k*1.3 attn_v*1.3 attn_output ffn_norm {GATED}"
BIASED = f"attn_norm {BIASED_ATTENTION}+ ffn_norm {BIASED_GATED}"
DAMPED = "attn_norm attn_q attn_k attn_v attn_output*0.4 ffn_norm ffn_gate ffn_up ffn_down*0.4"  # for deep models
SPARSE = f"attn_norm {ATTENTION} ffn_norm {ROUTED} {SHARED}"

# Most tests of the commands run this one, so its numbers should stay as they are.
PLAIN = Row(RMS | {"rope.dimension_count": 32}, SHARP, ENDS, {"layers": 4, "heads": 4, "kv_heads": 2})


def llama4(experts: int, every: int) -> dict:
    """Keys for experts in one block of `every`, or in none."""
    sizes = under("expert_", count=experts, used_count=1, feed_forward_length=24)
    return RMS | sizes | {"interleave_moe_layer_step": every, "rope.freq_base": 3e4}


def as_llama(m: Model) -> None:
    """llama.cpp aborts on a Llama 4 with a window of 0, so it gets the Llama that computes the same."""
    dense = {key: value for key, value in m.metadata.items() if "expert" not in key and "window" not in key}
    m.stand_in = {key.replace(m.arch, "llama"): value for key, value in dense.items()}
    m.stand_in["general.architecture"] = "llama"


# fmt: off
register({
    "llama": PLAIN,
    "llama+lora": PLAIN.but(options={"lora": True}),
    "llama+3.2": Row(RMS | {"rope.freq_base": 2e3}, f"attn_norm {FUSED_ATTENTION} ffn_norm {GATED}",
                     f"{TIED} rope_freqs*4"),
    # The oldest files have one key for linear scaling.
    "llama+bias-linear": Row(RMS | HEADS_OF_32 | {"rope.scale_linear": 3.0}, BIASED, shape=NARROW),
    "llama+yarn": Row(RMS | yarn_keys(32.0, 96) | {"rope.freq_base": 4e3}, SHARP, f"{UNTIED} rope_freqs*1.5"),
    "llama+moe": Row(RMS | under("expert_", count=5, used_count=3), f"attn_norm {BIASED_ATTENTION} ffn_norm {ROUTED}",
                     TIED, {"ff": 40}),
    # No quantized matrix fills a whole tile.
    "llama+odd-q8_0": Row(RMS, LLAMA, TIED, {"vocab": 391, "heads": 5, "kv_heads": 1, "layers": 1},
                          options={"kind": "q8_0"}),

    # Depth decides between RoPE and ALiBi.
    "baichuan": Row(RMS, DAMPED, ENDS, UNGROUPED | {"layers": 32, "head_dim": 16, "ff": 24}),
    "baichuan+13b": Row(RMS, DAMPED, ENDS, {"layers": 40, "heads": 5, "kv_heads": 5, "head_dim": 8, "ff": 24}),
    "deci": Row(RMS | HEADS_OF_32 | {"attention.head_count": [4, 0, 4, 4, 0, 4],
                                     "attention.head_count_kv": [1, 0, 0, 4, 0, 2],
                                     "feed_forward_length": [80, 0, 48, 112, 64, 32]},
                [BIASED, "", f"attn_norm attn_output ffn_norm {GATED}", LLAMA, f"ffn_norm {BIASED_GATED}", BIASED],
                f"{TIED} rope_freqs*2", {"heads": 4}),
    "granite": Row(RMS | {"attention.scale": 0.3, "embedding_scale": 3.0, "residual_scale": 0.6, "logit_scale": 2.5},
                   BIASED),
    "maincoder": Row(RMS | HEADS_OF_32, f"{LLAMA} {HEAD_NORMS}", shape=NARROW),
    "refact": Row(RMS, LLAMA, TIED, {"heads": 5, "kv_heads": 1}),
    # Blocks 3 and 7 do without RoPE.
    "smollm3": Row(RMS, DAMPED, shape={"layers": 8, "heads": 2, "kv_heads": 1, "ff": 48}),

    "llama4": Row(llama4(16, every=1), SPARSE, f"{TIED} rope_freqs*2", {"layers": 5}),
    # Maverick, known by its count of experts, does not normalize queries and keys.
    "llama4+maverick": Row(llama4(128, every=3), [LLAMA, LLAMA, SPARSE, LLAMA],
                           shape={"heads": 2, "kv_heads": 2}),
    # The prompt crosses the end of the first chunk of 8192, after which the queries of block 3 grow.
    "llama4+long": Row(llama4(16, every=0), SHARP, ENDS,
                       {"layers": 4, "heads": 2, "kv_heads": 1, "head_dim": 16, "ff": 48, "context": 10240},
                       options={"tokens": 8270}),
    "llama4+unchunked": Row(llama4(128, every=0) | {"attention.sliding_window": 0}, LLAMA, TIED, {"layers": 4},
                            as_llama),
})
# fmt: on
