"""RWKV 6 and 7, with their own channel mixing or in the frame of the Qwen that they were distilled from."""

from zoo.model import Model
from zoo.table import BIASED_ENDS, CENTERED, GATED, RMS, UNTIED, Row, register, under

from .mamba import NO_HEADS

KEYS6 = NO_HEADS | {"wkv.head_size": 32, "time_mix_extra_dim": 12, "time_decay_extra_dim": 20}
# llama.cpp's kernel for version 7 takes no heads under 64.
KEYS7 = NO_HEADS | {"wkv.head_size": 64}
KEYS7 |= under("attention.", decay_lora_rank=12, iclr_lora_rank=20, value_residual_mix_lora_rank=28, gate_lora_rank=36)
DISTILLED = RMS | {"token_shift_count": 1}


def time_mix(words: str) -> str:
    return " ".join(f"time_mix_{word}" for word in words.split())


OWN_ENDS = f"{BIASED_ENDS} token_embd_norm+"
OWN_FRAME = "attn_norm+ time_mix_ln+ attn_norm_2+ channel_mix_lerp_k~0.5 channel_mix_key channel_mix_value*0.5"
QWEN_FRAME = f"attn_norm ffn_norm {GATED}"
SIX = time_mix("lerp_x~0.5 w1 w2*0.3 decay~-2.5 decay_w1 decay_w2*0.7 gate")
OWN_SIX = f"{OWN_FRAME} {SIX} channel_mix_lerp_r~0.5 channel_mix_receptance "
OWN_SIX += time_mix("receptance key value first~0.6 output")
SEVEN = time_mix("lerp_fused~0.5 receptance key value w0~-2 w1 w2 a0~-0.4 a1 a2 k_k~0.9 k_a~0.6 r_k~0.08")


def matrices(m: Model) -> dict:
    keys = m.get("wkv.head_size") * m.get("attention.head_count_kv", 0) or m.d
    square = dict.fromkeys(["time_mix_receptance", "time_mix_gate", "time_mix_output"], (m.d, m.d))
    channel = under("channel_mix_", key=(m.d, m.ff), value=(m.ff, m.d), receptance=(m.d, m.d))
    return square | channel | under("time_mix_", key=(m.d, keys), value=(m.d, keys))


def shapes6(m: Model) -> dict:
    size, mix, decay = map(m.get, ["wkv.head_size", "time_mix_extra_dim", "time_decay_extra_dim"])
    own = {"w1": (m.d, 5 * mix), "w2": (mix, m.d, 5), "decay_w1": (m.d, decay), "decay_w2": (decay, m.d)}
    own |= {f"lerp_{x}": (m.d, 1, 1) for x in "wkvrg"}
    return matrices(m) | under("time_mix_", first=(size, m.d // size), lerp_fused=(m.d, 1, 1, 5), **own)


def shapes7(m: Model) -> dict:
    ranks = {"w": "decay", "a": "iclr", "v": "value_residual_mix", "g": "gate"}
    ranks = {letter: m.get(f"attention.{name}_lora_rank") for letter, name in ranks.items()}
    own = {"lerp_fused": (m.d, 1, 1, 6 if ranks["g"] else 5)}
    for letter, rank in ranks.items():
        own |= {f"{letter}1": (m.d, rank), f"{letter}2": (rank, m.d)}
    return matrices(m) | under("time_mix_", **own, **{"v1:spare": own["a1"], "v2:spare": own["a2"]})


def six(keys: dict, block: str, ends: str) -> Row:
    return Row(KEYS6 | keys, block, ends, {"width": 128, "layers": 4}, shapes=shapes6)


def seven(keys: dict, frame: str, rest: str, ends: str) -> Row:
    """The first block supplies the values that the others mix in. Its own v0 to v2 only fill the place."""
    blocks = [f"{frame} {SEVEN} {time_mix(f'v0~0.3 v1{form} v2{form} {rest}')}" for form in (":spare", "", "")]
    return Row(KEYS7 | keys, blocks, ends, {"width": 128}, shapes=shapes7)


# fmt: off
register({
    "rwkv6": six(CENTERED | {"rescale_every_n_layers": 3}, f"{OWN_SIX} time_mix_lerp_fused~0.5", OWN_ENDS),
    "rwkv6+unfused": six(CENTERED, " ".join([OWN_SIX, *(f"time_mix_lerp_{x}~0.5" for x in "wkvrg")]), OWN_ENDS),
    # Without time_mix_first this is gated linear attention.
    "rwkv6qwen2": six(DISTILLED | {"attention.head_count_kv": 2},
                      f"{QWEN_FRAME} {SIX} {time_mix('lerp_fused~0.5 receptance+ key value+ output*3')}", UNTIED),
    "rwkv7": seven(CENTERED, OWN_FRAME, "g1 g2 output", OWN_ENDS),
    "arwkv7": seven(DISTILLED, QWEN_FRAME, "g1 g2 output*0.15", UNTIED),
    "arwkv7+no-gate": seven(DISTILLED | {"attention.gate_lora_rank": 0}, QWEN_FRAME, "ln+ output*0.6", UNTIED),
})
# fmt: on
