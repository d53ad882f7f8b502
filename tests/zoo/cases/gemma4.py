"""Gemma 4, whose global blocks have longer heads than its sliding ones."""

import numpy as np

from zoo.model import Model, case

from .parts import head_lengths, qk_norms, sandwich_decoder, sparse_mlp

SHORT, LONG = 16, 48


def layout(m: Model, local: list[bool], sharing: int, input_size: int, tied: bool) -> None:
    sandwich_decoder(m, 1e6, tied)
    head_lengths(m, LONG)
    m.set({
        "attention.key_length_swa": SHORT, "attention.value_length_swa": SHORT, "rope.dimension_count_swa": SHORT // 2,
        "attention.sliding_window": m.window, "attention.sliding_window_pattern": local, "rope.freq_base_swa": 2e3,
        "attention.shared_kv_layers": sharing, "embedding_length_per_layer_input": input_size,
    })  # fmt: skip
    m.tensors["rope_freqs.weight"] = np.repeat(np.float32([1, 1e30]), [6, LONG // 2 - 6])
    for block, slides in zip(m.blocks, local, strict=True):
        size = SHORT if slides else LONG
        m.linear(f"{block}.attn_q", m.d, m.heads * size)
        m.linear(f"{block}.attn_k", m.d, m.kv_heads * size)
        if slides:
            m.linear(f"{block}.attn_v", m.d, m.kv_heads * size)
        m.linear(f"{block}.attn_output", m.heads * size, m.d)
        qk_norms(m, block, size, mean=1.2 * size**-0.25)  # nothing else scales the scores
        m.mlp(block)


@case("gemma4", shape={"layers": 5, "ff": 64})
def gemma4(m: Model) -> None:
    """Inputs for each block, and two blocks that read earlier ones' rows."""
    size = 24
    layout(m, [True, True, False, True, False], sharing=2, input_size=size, tied=True)
    m.set({"final_logit_softcapping": 3.0})
    m.tensor("per_layer_token_embd.weight", size * m.n_layers, m.vocab, std=size**-0.5)
    m.linear("per_layer_model_proj", m.d, size * m.n_layers)
    m.norm("per_layer_proj_norm", size)
    for block in m.blocks:
        m.linear(f"{block}.inp_gate", m.d, size)
        m.linear(f"{block}.proj", size, m.d)
        m.tensor(f"{block}.post_norm.weight", m.d, mean=0.4, std=0.1)
        m.tensor(f"{block}.layer_output_scale.weight", 1, mean=0.8, std=0.1)


@case("gemma4", "experts", shape={"layers": 3, "ff": 64})
def gemma4_experts(m: Model) -> None:
    """Gate and up are apart, and the first block has no experts."""
    layout(m, [True, True, False], sharing=0, input_size=0, tied=False)
    for block in m.blocks[1:]:
        sparse_mlp(m, block, ff=32)
        m.tensor(f"{block}.ffn_gate_inp.scale", m.d, mean=10.0, std=2.0)
        m.tensor(f"{block}.ffn_down_exps.scale", m.experts, mean=1.0, std=0.4)
        for name in ("pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2"):
            m.norm(f"{block}.{name}")
