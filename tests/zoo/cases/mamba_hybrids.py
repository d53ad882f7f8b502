"""Models with attention in some blocks, and Mamba or a short convolution in others or beside it."""

from zoo.model import Model
from zoo.table import (
    ATTENTION,
    BIASED_ATTENTION,
    BIASED_GATED,
    FUSED_ATTENTION,
    FUSED_GATED,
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

from .mamba import DECAY, MAMBA, MAMBA2, SIZE_KEYS, mamba2_shapes, mamba_shapes, ssm

FALCON = f"attn_norm {ATTENTION} {MAMBA2} ffn_norm! {GATED}"
FALCON_H1 = Row(RMS | {"rope.freq_base": 4e7}, FALCON, shapes=mamba2_shapes)

JAMBA = f"{MAMBA} ssm_dt_norm ssm_b_norm ssm_c_norm"
PLAMO_MIXER = f"ssm_in ssm_conv1d ssm_x ssm_dt_norm! ssm_b_norm! ssm_c_norm! ssm_dt {DECAY} ssm_d!~1 ssm_out"
PLAMO_ATTENTION = f"{FUSED_ATTENTION} attn_q_norm:each attn_k_norm:each"
PLAMO_REST = f"post_attention_norm!*0.5 {FUSED_GATED} post_ffw_norm!*0.5"
SHORT_CONVOLUTION = "shortconv.in_proj shortconv.conv shortconv.out_proj*0.5"
UNGATED_EXPERTS = f"ffn_gate_inp*2 {SELECTION_BIAS} ffn_up_exps ffn_down_exps*0.5 ffn_up_shexp ffn_down_shexp*0.5"

GRANITE_SCALES = {"attention.scale": 0.1, "embedding_scale": 2.5, "residual_scale": 0.45, "logit_scale": 3.0}
NEMOTRON_ROUTER = under("expert_", count=7, used_count=3, feed_forward_length=40, shared_feed_forward_length=56)


def hybrid(keys: dict, kv_heads: list[int], mixers: tuple[str, str], rest: str | list[str], **fields) -> Row:
    """A block has the first mixer where it has no key heads. `rest` follows in every block, or in each in turn."""
    rests = [rest] * len(kv_heads) if isinstance(rest, str) else rest
    blocks = [f"attn_norm {mixers[n > 0]} ffn_norm {words}" for n, words in zip(kv_heads, rests, strict=True)]
    return Row(RMS | HEADS_OF_32 | keys | {"attention.head_count_kv": kv_heads}, blocks, shape=NARROW, **fields)


def granite(keys: dict, turns: bool, attention: str, rest: str, **fields) -> Row:
    keys = keys | ssm(4, 192, 16, 6, 2) | {"rope.scaling.finetuned": turns}
    return hybrid(keys, [0, 2, 0, 1], (MAMBA2, attention), rest, shapes=mamba2_shapes, **fields)


def jamba(experts: int, used: int, rest: str | list[str], **fields) -> Row:
    keys = ssm(4, 256, 16, 10) | under("expert_", count=experts, used_count=used)
    row = hybrid(keys, [0, 1, 0, 0], (JAMBA, ATTENTION), rest, shapes=mamba_shapes, **fields)
    return row.but(shape={"width": 128, "ff": 56})


def lfm2(taps: int, keys: dict, rest: str | list[str], output="") -> Row:
    def shapes(m: Model) -> dict:
        return under("shortconv.", in_proj=(m.d, 3 * m.d), conv=(taps, m.d), out_proj=(m.d, m.d))

    mixers, ends = (SHORT_CONVOLUTION, f"{ATTENTION} {HEAD_NORMS}"), f"token_embd*0.8 token_embd_norm {output}"
    row = hybrid(keys | {"shortconv.l_cache": taps}, [0, 2, 0, 1], mixers, rest, ends=ends, shapes=shapes)
    return row.but(shape={"width": 128})


def nemotron(keys: dict, attention: str, feed_forward: str, ends: str) -> Row:
    """A block has one part, and two lists of sizes tell which."""

    def shapes(m: Model) -> dict:
        latent = m.get("moe_latent_size", m.d)
        routed = under("ffn_", up_exps=(latent, 40, 7), down_exps=(40, latent, 7))
        return mamba2_shapes(m) | routed | under("ffn_latent_", down=(m.d, latent), up=(latent, m.d))

    parts = [MAMBA2, attention, feed_forward, MAMBA2, MAMBA2, feed_forward, attention]
    lists = {"attention.head_count_kv": [0, 2, 0, 0, 0, 0, 1], "feed_forward_length": [0, 0, 72, 0, 0, 120, 0]}
    keys = RMS | HEADS_OF_32 | ssm(4, 128, 32, 8, 4) | lists | keys
    return Row(keys, [f"attn_norm {part}" for part in parts], ends, NARROW, shapes=shapes)


def plamo2_shapes(m: Model) -> dict:
    """Mamba's, with a step for each head and at least 64 numbers to make it from."""
    _, inner, state, heads, _ = map(m.get, SIZE_KEYS)
    by_head = dict.fromkeys(["ssm_dt.bias", "ssm_a", "ssm_d"], (heads,))
    return mamba_shapes(m) | by_head | under("ssm_", x=(inner, 2 * state + 64), dt_norm=(64,), dt=(64, heads))


# fmt: off
register({
    "falcon-h1": FALCON_H1.but(HEADS_OF_32 | ssm(4, 144, 16, 6, 3), NARROW, ends=TIED,
                               block=FALCON.replace(GATED, BIASED_GATED)),
    "falcon-h1+no-ssm-norm": FALCON_H1.but(ssm(3, 160, 32, 5, 1), block=FALCON.replace("ssm_norm", "")),
    "granitehybrid": granite(GRANITE_SCALES | under("expert_", count=6, used_count=2, shared_feed_forward_length=72),
                             False, ATTENTION, f"{ROUTED} {SHARED}").but(shape={"ff": 40}),
    # The shared expert that the keys speak of is stored as a dense layer.
    "granitehybrid+dense": granite(GRANITE_SCALES | under("expert_", count=0, shared_feed_forward_length=88),
                                   False, f"{BIASED_ATTENTION}+", BIASED_GATED, ends=TIED).but(shape={"ff": 88}),
    "granitehybrid+bamba": granite({"rope.dimension_count": 12}, True, ATTENTION, GATED),
    "jamba": jamba(5, 2, [ROUTED, ROUTED, GATED, ROUTED], ends=TIED),
    "jamba+dense": jamba(1, 1, GATED),
    "lfm2": lfm2(3, {"rope.freq_base": 5e4}, GATED, "output"),
    "lfm2+window": lfm2(4, {"attention.sliding_window": 21}, GATED),
    "lfm2moe": lfm2(2, under("expert_", count=7, used_count=2, feed_forward_length=40, gating_func=SIGMOID)
                    | {"leading_dense_block_count": 1}, [GATED, *[f"{ROUTED} {SELECTION_BIAS}"] * 3]),
    # Attention has no RoPE, even with a key for it.
    "nemotron_h": nemotron({"rope.dimension_count": 32}, f"{ATTENTION}+", "ffn_up+ ffn_down*0.5+", TIED),
    "nemotron_h_moe": nemotron(NEMOTRON_ROUTER, ATTENTION, UNGATED_EXPERTS, UNTIED),
    "nemotron_h_moe+latent": nemotron(NEMOTRON_ROUTER | under("expert_weights_", norm=True, scale=1.6)
                                      | {"moe_latent_size": 48},
                                      ATTENTION, f"{UNGATED_EXPERTS} ffn_latent_down ffn_latent_up", TIED),
    "plamo2": hybrid(ssm(4, 160, 32, 5, 0), [0, 2, 0, 2], (PLAMO_MIXER, PLAMO_ATTENTION), PLAMO_REST,
                     shapes=plamo2_shapes),
})
# fmt: on
