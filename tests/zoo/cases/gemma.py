"""Gemma 2, 3 and 3n."""

from statistics import NormalDist

from zoo.model import Model
from zoo.table import HEAD_NORMS, HEADS_OF_32, LLAMA, NARROW, RMS, Row, register, under, yarn_keys

GEMMA2 = f"{LLAMA} post_attention_norm*0.4 post_ffw_norm*0.4"
GEMMA3 = f"{GEMMA2} {HEAD_NORMS}"
SMALL_EMBEDDING = "token_embd*0.12 output_norm"  # the model multiplies it by the root of its width
LINEAR = under("rope.scaling.", type="linear", factor=3.0)

# The 27B models are known by their depth, and scale scores for heads of width / heads: here 12, not 32.
AS_27B = {"width": 24, "heads": 2, "kv_heads": 1, "ff": 32}
DEEP_ENDS = "token_embd*0.5 output_norm*4"

STREAMS, PER_LAYER, LAUREL = 4, 256, 64  # llama.cpp accepts no other sizes
GEMMA3N = (
    f"{LLAMA} attn_q_norm*0.5 attn_k_norm*0.5 post_attention_norm*0.2 post_ffw_norm*0.2 inp_gate proj post_norm*0.2 "
    "altup_router_norm altup_router*20 altup_predict_coef*0.08 altup_correct_coef*0.25 altup_correct_scale "
    "laurel_l laurel_r laurel_post_norm*0.2"
)


def window(size: int, **more) -> dict:
    return under("attention.sliding_", window=size, **more)


def gemma3n_shapes(m: Model) -> dict:
    return {
        "per_layer_token_embd": (m.n_layers * PER_LAYER, m.vocab),
        "per_layer_model_proj": (m.d, m.n_layers * PER_LAYER), "per_layer_proj_norm": (PER_LAYER,),
        "inp_gate": (m.d, PER_LAYER), "proj": (PER_LAYER, m.d), "laurel_l": (m.d, LAUREL), "laurel_r": (LAUREL, m.d),
        "altup_proj": (m.d, m.d, STREAMS - 1), "altup_unembd_proj": (m.d, m.d, STREAMS - 1),
        "altup_router": (m.d, STREAMS), "altup_predict_coef": (STREAMS, STREAMS * STREAMS),
        "altup_correct_coef": (STREAMS, STREAMS),
    }  # fmt: skip


# fmt: off
register({
    "gemma2": Row(RMS | HEADS_OF_32 | window(10, window_pattern=3)
                  | {"rope.freq_base_swa": 300.0, "attn_logit_softcapping": 1.5, "final_logit_softcapping": 3.0},
                  GEMMA2, SMALL_EMBEDDING, NARROW | {"layers": 4}),
    # The pattern and both caps are left to their defaults.
    "gemma2+27b": Row(RMS | HEADS_OF_32 | window(14), GEMMA2.replace("0.4", "0.15"), DEEP_ENDS,
                      AS_27B | {"layers": 46}),
    "gemma3": Row(RMS | HEADS_OF_32 | LINEAR | window(11, window_pattern=2)
                  | {"rope.freq_base": 2e5, "rope.freq_base_swa": 900.0},
                  GEMMA3, f"{SMALL_EMBEDDING} output", NARROW | {"layers": 4}),
    # The pattern and the base of the sliding blocks are left to their defaults.
    "gemma3+27b": Row(RMS | HEADS_OF_32 | LINEAR | window(15) | {"rope.freq_base": 3e5},
                      GEMMA3.replace("0.4", "0.15"), DEEP_ENDS, AS_27B | {"layers": 62}),
    "gemma3+rnj": Row(RMS | yarn_keys(6.0, 48) | {"final_logit_softcapping": 1.5}, GEMMA3, SMALL_EMBEDDING),
    # Blocks 20 to 24 borrow keys and values, and the first ten keep 5% of their gates. The logits reach their cap.
    "gemma3n": Row(RMS | window(13, window_pattern=([True] * 4 + [False]) * 5)
                   | under("altup.", num_inputs=STREAMS, active_idx=0)
                   | {"rope.freq_base": 2e5, "attention.shared_kv_layers": 5.0,
                      "embedding_length_per_layer_input": PER_LAYER,
                      "activation_sparsity_scale": [NormalDist().inv_cdf(0.95)] * 10 + [float("-inf")] * 15},
                   GEMMA3N, "token_embd*0.2 output_norm output*15 altup_proj altup_unembd_proj "
                   "per_layer_token_embd*0.05 per_layer_model_proj per_layer_proj_norm",
                   {"layers": 25, "heads": 2, "kv_heads": 1, "head_dim": 16, "ff": 96, "vocab": 290},
                   shapes=gemma3n_shapes),
})
# fmt: on
