"""The less common decoders without experts or recurrence."""

from collections.abc import Callable

import numpy as np

from zoo.model import Model
from zoo.table import (
    ATTENTION,
    BIASED_ATTENTION,
    BIASED_ENDS,
    CENTERED,
    GATED,
    GPT,
    HEAD_NORMS,
    HEADS_OF_32,
    LLAMA,
    NARROW,
    RMS,
    TIED,
    UNGROUPED,
    UNTIED,
    Row,
    add_tensors,
    register,
    yarn_keys,
)

SECTIONS = {"rope.dimension_sections": [4, 6, 6, 0]}
YARN = yarn_keys(4.0, 64)
LATENT = {"attention.kv_lora_rank": 48, "attention.key_length": 40, "rope.dimension_count": 8}
DEEP = {"layers": 64, "heads": 2, "kv_heads": 1, "head_dim": 16, "ff": 32}

LATENT_ATTENTION = "attn_kv_a_mqa attn_kv_a_norm attn_kv_b attn_output"
GPT_APART = GPT.replace("attn_qkv+", "attn_q+ attn_k+ attn_v+")
POST_NORMS = "post_attention_norm post_ffw_norm"


def image_shapes(m: Model) -> dict:
    attention = {"vis_attn_qkv": (m.d, 3 * m.d), "vis_attn_output": (m.d, m.d)}
    return attention | {"vis_gate": (m.d, m.ff), "vis_up": (m.d, m.ff), "vis_down": (m.ff, m.d)}


def scales(*names: str) -> Callable[[Model], None]:
    def add(m: Model) -> None:
        for block in m.blocks:
            for name in names:
                m.tensor(f"{block}.{name}.scale", 1, mean=0.8, std=0.2)

    return add


def activation_scales(m: Model) -> None:
    for block in m.blocks:
        m.tensor(f"{block}.ffn.act.scales", m.ff, mean=1.5, std=0.2)


def experts(m: Model) -> None:
    for block in m.blocks:
        m.moe(block)


def faint_branches(m: Model) -> None:
    """Or a deep model would amplify rounding errors."""
    for name in m.tensors:
        if ".post_" in name:
            m.tensors[name] *= 0.05


def growing_blocks(m: Model) -> None:
    m.set({"attention.head_count": [2, 3, 6], "attention.head_count_kv": [1, 3, 2]})
    m.set({"feed_forward_length": [64, 96, 160]})
    for block in range(m.n_layers):
        add_tensors(m, block, f"attn_qkv attn_output {GATED}")


def xielu_keys(m: Model) -> None:
    """The function jumps by about eps at 0, so a large one would amplify the rounding of a 16-bit cache."""
    for key, mean in {"alpha_n": 0.2, "alpha_p": -0.8, "beta": 0.5, "eps": -0.02}.items():
        m.metadata[f"xielu.{key}"] = (mean * np.linspace(0.5, 1.5, m.n_layers)).tolist()


# fmt: off
TABLE = {
    "apertus": Row(RMS, f"attn_norm {ATTENTION}+ {HEAD_NORMS} ffn_norm ffn_up ffn_down", f"{UNTIED} rope_freqs",
                   more=xielu_keys),
    "arcee": Row(RMS | YARN, f"attn_norm {ATTENTION} ffn_norm ffn_up ffn_down", TIED),
    "bitnet": Row(RMS, f"{LLAMA} attn_sub_norm ffn_sub_norm", TIED, more=scales("attn_k", "attn_v", "ffn_gate")),
    "bloom": Row(CENTERED, GPT, f"{BIASED_ENDS} token_embd_norm+", UNGROUPED),
    "chatglm": Row(RMS | {"rope.dimension_count": 16}, "attn_norm attn_qkv+ attn_output ffn_norm ffn_up:both ffn_down"),
    "codeshell": Row(CENTERED, GPT, "output_norm+ output"),
    "cogvlm": Row(RMS, f"attn_norm attn_qkv attn_output ffn_norm {GATED} vis_attn_qkv vis_attn_output vis_gate vis_up "
                  "vis_down", TIED, UNGROUPED, shapes=image_shapes),
    "cohere2": Row(CENTERED | {"logit_scale": 0.5, "attention.sliding_window": 11,
                               "attention.sliding_window_pattern": 2}, f"attn_norm {ATTENTION} {GATED}", TIED),
    "command-r": Row(CENTERED, f"attn_norm {ATTENTION} {GATED}", TIED),
    "ernie4_5": Row(RMS | HEADS_OF_32, f"attn_norm {BIASED_ATTENTION} ffn_norm {GATED}", shape=NARROW),
    "exaone": Row(RMS | {"rope.freq_base": 5e5}, LLAMA, f"{TIED} rope_freqs"),
    "exaone4": Row(RMS, f"{ATTENTION} {HEAD_NORMS} {GATED} {POST_NORMS}"),
    "exaone4+window": Row(RMS | {"attention.sliding_window": 10, "attention.sliding_window_pattern": 3},
                          f"{ATTENTION} {HEAD_NORMS} {GATED} {POST_NORMS}", TIED, DEEP, faint_branches),
    "falcon": Row(CENTERED, "attn_norm+ attn_norm_2+ attn_qkv attn_output ffn_up ffn_down", "token_embd output_norm+"),
    "gemma": Row(RMS | HEADS_OF_32, LLAMA, TIED, NARROW),
    "glm4": Row(RMS | YARN | {"rope.dimension_count": 16},
                f"attn_norm {BIASED_ATTENTION} ffn_norm ffn_up:both ffn_down {POST_NORMS}", TIED),
    "glm4+images": Row(RMS | SECTIONS, f"attn_norm {ATTENTION} ffn_norm ffn_up:both ffn_down {POST_NORMS}"),
    "gptneox": Row(CENTERED | {"use_parallel_residual": True, "rope.dimension_count": 8}, GPT, BIASED_ENDS, UNGROUPED),
    "hunyuan-dense": Row(RMS, f"{LLAMA} {HEAD_NORMS}"),
    # For text, llama.cpp holds the fourth axis at 0. The published model has the token's position on all four.
    "hunyuan_vl": Row(RMS | HEADS_OF_32 | {"rope.dimension_sections": [4, 4, 4, 4], "rope.scaling.alpha": 20.0,
                                           "rope.freq_base": 50.0},
                      f"{LLAMA} {HEAD_NORMS}", TIED, NARROW, for_oracle=SECTIONS),
    "internlm2": Row(RMS | {"rope.scaling.type": "linear", "rope.scaling.factor": 2.5}, LLAMA),
    "jais": Row(CENTERED | {"attention.max_alibi_bias": 5.0}, f"{GPT} ffn_gate+", BIASED_ENDS, UNGROUPED),
    "jais2": Row(CENTERED, GPT_APART, BIASED_ENDS, UNGROUPED),
    # Without the keys, llama.cpp divides the logits by 256 / width, where the published model multiplies.
    "minicpm": Row(RMS, LLAMA, TIED, {"heads": 4, "kv_heads": 2}, for_oracle={"logit_scale": 0.5}),
    "minicpm+experts": Row(RMS | {"embedding_scale": 3.0, "residual_scale": 0.6, "logit_scale": 4.0},
                           f"attn_norm {ATTENTION} ffn_norm", shape={"ff": 64}, more=experts),
    "minicpm3": Row(RMS | LATENT | {"attention.q_lora_rank": 64, "rope.scaling.original_context_length": 128},
                    f"attn_norm attn_q_a attn_q_a_norm attn_q_b {LATENT_ATTENTION} ffn_norm {GATED}",
                    f"{UNTIED} rope_factors_long rope_factors_short", UNGROUPED),
    "mpt": Row(CENTERED | {"attention.max_alibi_bias": 12.0, "attention.clamp_kqv": 1.0},
               "attn_norm attn_qkv attn_output ffn_norm ffn_up ffn_down", TIED, more=activation_scales),
    "mpt+positions": Row(CENTERED | {"attention.max_alibi_bias": 0.0}, GPT, f"{BIASED_ENDS} position_embd",
                         UNGROUPED | {"context": 256}),
    "nanbeige": Row(RMS | {"num_loops": 3}, LLAMA, shape={"layers": 2}),
    "nanbeige+unnormed": Row(RMS | {"num_loops": 2, "skip_loop_final_norm": True}, LLAMA, TIED, {"layers": 3},
                             options={"steered": True}),
    "nemotron": Row(CENTERED | {"rope.dimension_count": 16}, GPT_APART, BIASED_ENDS),
    "olmo": Row(CENTERED | {"attention.clamp_kqv": 1.2}, f"{ATTENTION} {GATED}", "token_embd"),
    "olmo2": Row(RMS | YARN | {"attention.sliding_window": 14, "attention.sliding_window_pattern": 3},
                 f"{ATTENTION} attn_q_norm:row attn_k_norm:row {GATED} {POST_NORMS}"),
    "openelm": Row(RMS | HEADS_OF_32, f"attn_norm {HEAD_NORMS} ffn_norm", TIED, {"layers": 3}, growing_blocks),
    "orion": Row(CENTERED, f"attn_norm+ {ATTENTION} ffn_norm+ {GATED}", BIASED_ENDS),
    "paddleocr": Row(RMS | HEADS_OF_32 | SECTIONS, LLAMA, shape=NARROW),
    "pangu-embedded": Row(RMS, f"attn_norm {BIASED_ATTENTION}+ ffn_norm {GATED}", TIED),
    "phi2": Row(CENTERED | {"rope.dimension_count": 12}, GPT.replace("ffn_norm+", ""), f"{BIASED_ENDS}+"),
    "plamo": Row(RMS, f"attn_norm {ATTENTION} {GATED}"),
    "plm": Row(RMS | LATENT, f"attn_norm attn_q {LATENT_ATTENTION} ffn_norm ffn_up ffn_down", TIED, UNGROUPED),
    "qwen": Row(RMS | {"feed_forward_length": 192}, f"attn_norm attn_qkv+ attn_output ffn_norm {GATED}",
                shape=UNGROUPED | {"ff": 96}),
    "qwen2vl": Row(RMS | SECTIONS | YARN, f"attn_norm {BIASED_ATTENTION} ffn_norm {GATED}", TIED),
    # llama.cpp leaves unturned the pairs that these sections do not interleave; the published model gives them to time.
    "qwen3vl": Row(RMS | {"rope.dimension_sections": [8, 4, 4, 0], "rope.freq_base": 100.0}, f"{LLAMA} {HEAD_NORMS}",
                   for_oracle={"rope.dimension_sections": [6, 5, 5, 0]}),
    "seed_oss": Row(RMS | HEADS_OF_32, f"attn_norm {BIASED_ATTENTION} post_attention_norm {GATED}", TIED, NARROW),
    "stablelm": Row(CENTERED | {"rope.dimension_count": 8},
                    f"attn_norm+ {BIASED_ATTENTION} attn_q_norm:each attn_k_norm:each {GATED}", BIASED_ENDS),
    "starcoder2": Row(CENTERED, GPT_APART, BIASED_ENDS),
    "talkie": Row(RMS | {"logit_scale": 1.7}, f"{ATTENTION} attn_q_norm:gain {GATED} layer_output_scale",
                  "token_embd output", more=scales("attn_output", "ffn_down")),
    "xverse": Row(RMS, LLAMA),
    # Hidden states, since llama.cpp blanks logits 4 to 8195 in the first row of a batch, and needs that many.
    "chameleon": Row(RMS, f"{LLAMA} attn_q_norm:each+ attn_k_norm:each+", TIED,
                     {"vocab": 8200, "heads": 2, "kv_heads": 1}, options={"hidden": True}),
}
# fmt: on

register(TABLE)
