"""Decoders with experts that differ from Llama or Qwen3 in a few habits."""

import numpy as np

from zoo.model import Model, case
from zoo.table import SIGMOID, SOFTMAX

from .parts import (
    WIDE,
    decoder,
    head_lengths,
    latent_attention,
    llama_like,
    mixtures,
    qk_norms,
    qwen3_attention,
    rescale,
    ungrouped_heads,
    yarn,
)

THREE_BLOCKS = {"layers": 3}


def qwen3_like(m: Model, tied=False) -> None:
    decoder(m, 2e5, tied=tied)
    qwen3_attention(m)


@case("qwen2moe", shape=THREE_BLOCKS | {"ff": 96, "experts_used": 2})
def qwen2moe(m: Model) -> None:
    """An early file, without the experts' widths: the chosen ones divide feed_forward_length."""
    decoder(m, 1e6)
    for block in m.blocks:
        m.attention(block, bias=True)
        m.moe(block, ff=m.ff // m.experts_used)
        m.mlp(block, suffix="_shexp")
        m.tensor(f"{block}.ffn_gate_inp_shexp.weight", m.d, std=0.1)


@case("qwen3vlmoe", shape=THREE_BLOCKS | {"head_dim": 24})
def qwen3vlmoe(m: Model) -> None:
    qwen3_like(m, tied=True)
    m.set({"rope.dimension_sections": [4, 4, 4, 0], "n_deepstack_layers": 2})
    mixtures(m)


@case("deepseek", shape=THREE_BLOCKS)
def deepseek(m: Model) -> None:
    llama_like(m, 3e5, tied=True)
    mixtures(m, dense=1, shared=2, weights_scale=1.7)


@case("deepseek2-ocr", shape=THREE_BLOCKS)
def deepseek2_ocr(m: Model) -> None:
    """The converter states that no columns turn, though all do."""
    ungrouped_heads(m)
    llama_like(m, 1e4)
    m.set({"rope.dimension_count": 0})
    mixtures(m, dense=1, shared=2)


@case("bailingmoe", shape=THREE_BLOCKS | WIDE)
def bailingmoe(m: Model) -> None:
    llama_like(m, 6e5)
    head_lengths(m)
    mixtures(m, shared=1, weights_norm=False, weights_scale=1.5)


@case("bailingmoe2", shape=THREE_BLOCKS | {"experts": 12, "experts_used": 3})
def bailingmoe2(m: Model) -> None:
    decoder(m, 6e5)
    m.set({"rope.dimension_count": m.head_dim // 2, "expert_group_count": 3, "expert_group_used_count": 2})
    for block in m.blocks:
        m.attention(block, fused=True)
        qk_norms(m, block)
    mixtures(m, dense=1, shared=1, selection_bias=True, gating_func=SIGMOID, weights_norm=True, weights_scale=2.0)


@case("dots1", shape=THREE_BLOCKS)
def dots1(m: Model) -> None:
    ungrouped_heads(m)
    qwen3_like(m)
    mixtures(m, dense=1, shared=2, gating_func=SOFTMAX, weights_scale=2.0)


@case("hy_v3", shape=THREE_BLOCKS | WIDE)
def hy_v3(m: Model) -> None:
    """The selection bias has no suffix."""
    qwen3_like(m)
    mixtures(m, dense=1, shared=1, weights_norm=True, weights_scale=2.8)
    for block in m.blocks[1:]:
        m.tensor(f"{block}.exp_probs_b", m.experts, std=0.2)


@case("ernie4_5-moe", shape={"layers": 4})
def ernie(m: Model) -> None:
    llama_like(m, 5e5, tied=True)
    m.set({"interleave_moe_layer_step": 1})
    mixtures(m, dense=2, shared=2, selection_bias=True)


@case("hunyuan-moe", shape=THREE_BLOCKS | {"ff": 32})
def hunyuan_moe(m: Model) -> None:
    qwen3_like(m)
    mixtures(m, shared=2)


@case("glm4moe", shape=THREE_BLOCKS | WIDE)
def glm4moe(m: Model) -> None:
    """GLM-4.5V: RoPE has sections. No key names the router's sigmoid."""
    decoder(m, 1e4, ffn_norm="post_attention_norm")
    qwen3_attention(m)
    eighth = m.head_dim // 8
    m.set({"rope.dimension_count": 4 * eighth, "rope.dimension_sections": [eighth, eighth // 2, eighth // 2, 0]})
    mixtures(m, dense=1, shared=1, selection_bias=True, weights_norm=True, weights_scale=1.5)


@case("granitemoe", shape=THREE_BLOCKS | {"ff": 32})
def granitemoe(m: Model) -> None:
    """Without RoPE."""
    llama_like(m, 1e4, embedding_std=0.2)
    m.set({"embedding_scale": 5.0, "residual_scale": 0.5, "logit_scale": 3.0, "rope.scaling.finetuned": False})
    mixtures(m, shared=2)


def whole_row_norms(m: Model) -> None:
    decoder(m, 5e4)
    for block in m.blocks:
        m.attention(block)
        qk_norms(m, block, m.heads * m.head_dim, m.kv_heads * m.head_dim)


@case("olmoe", shape=THREE_BLOCKS | {"ff": 32})
def olmoe(m: Model) -> None:
    ungrouped_heads(m)
    whole_row_norms(m)
    mixtures(m)


@case("minimax-m2", shape=THREE_BLOCKS | {"ff": 32})
def minimax_m2(m: Model) -> None:
    whole_row_norms(m)
    m.set({"rope.dimension_count": m.head_dim // 4})
    mixtures(m, selection_bias=True, gating_func=SIGMOID)


@case("dbrx", shape=THREE_BLOCKS | {"ff": 48})
def dbrx(m: Model) -> None:
    decoder(m, 5e5, ffn_norm="attn_output_norm")
    m.tensors["token_embd.weight"] += 0.7
    m.set({"attention.layer_norm_rms_epsilon": None, "attention.layer_norm_epsilon": 1e-5, "attention.clamp_kqv": 1.5})
    for block in m.blocks:
        m.attention(block, fused=True)
        m.moe(block)


@case("arctic", shape=THREE_BLOCKS | {"ff": 48})
def arctic(m: Model) -> None:
    llama_like(m, 1e4, tied=True)
    for block in m.blocks:
        m.norm(f"{block}.ffn_norm_exps")
        m.moe(block)
        m.mlp(block, ff=m.d)


@case("mistral3", shape=THREE_BLOCKS | {"ff": 48})
def mistral3(m: Model) -> None:
    """With experts, and a multiplier that takes back only a part of YaRN's magnitude."""
    llama_like(m, 1e6)
    yarn(m, 8.0, 32)
    m.set({"rope.scaling.yarn_log_multiplier": 0.6, "attention.temperature_scale": 0.3})
    for block in m.blocks:
        m.moe(block)


@case("mistral4", shape=THREE_BLOCKS)
def mistral4(m: Model) -> None:
    decoder(m, 1e4)
    latent_attention(m)
    yarn(m, 16.0, 32, yarn_beta_fast=16.0, yarn_beta_slow=1.0, yarn_log_multiplier=0.1)
    m.set({"attention.temperature_scale": 0.3, "attention.temperature_length": 32})
    mixtures(m, dense=1, shared=1, weights_norm=True)


def windowed(m: Model, pattern=None) -> None:
    m.set({"attention.sliding_window": m.window, "attention.sliding_window_pattern": pattern})


def attention_of(m: Model, block: str, heads: int, kv_heads: int, key: int, value: int) -> None:
    for part, width in {"q": heads * key, "k": kv_heads * key, "v": kv_heads * value}.items():
        m.linear(f"{block}.attn_{part}", m.d, width)
    m.linear(f"{block}.attn_output", heads * value, m.d)


@case("gpt-oss", shape={"layers": 4, "ff": 32})
def gpt_oss(m: Model) -> None:
    """With a pattern and a base for the sliding blocks. The products are large enough to be clamped."""
    decoder(m, 1.5e5, ffn_norm="post_attention_norm")
    windowed(m, 3)
    m.set({"expert_feed_forward_length": m.ff, "rope.freq_base_swa": 500.0})
    for block in m.blocks:
        m.attention(block, bias=True, out_bias=True)
        m.tensor(f"{block}.attn_sinks.weight", m.heads, mean=2.0)
        m.moe(block, bias=True)
    rescale(m, 5.0, "ffn_gate_exps", "ffn_up_exps")
    rescale(m, 0.05, "ffn_down_exps")


@case("afmoe", shape={"layers": 4})
def afmoe(m: Model) -> None:
    decoder(m, 1e4, tied=True, embedding_std=0.1)
    qwen3_attention(m)
    windowed(m)
    m.set({"rope.freq_base_swa": 700.0})
    mixtures(m, dense=1, selection_bias=True, weights_scale=2.0)
    for block in m.blocks:
        m.linear(f"{block}.attn_gate", m.d, m.d)
        m.norm(f"{block}.post_attention_norm")
        m.norm(f"{block}.post_ffw_norm")
    rescale(m, 0.5, "post_attention_norm", "post_ffw_norm")


@case("smallthinker", shape={"layers": 5})
def smallthinker(m: Model) -> None:
    llama_like(m, 1.5e6)
    m.set({"attention.sliding_window": 4096, "rope.freq_base_swa": 2e3})  # llama.cpp knows no other window
    mixtures(m, gating_func=SIGMOID)
    rescale(m, 0.5, "ffn_gate_inp")


@case("exaone-moe", shape={"layers": 4})
def exaone_moe(m: Model) -> None:
    qwen3_like(m)
    windowed(m, 2)
    mixtures(m, dense=1, shared=1, selection_bias=True, gating_func=SIGMOID, weights_norm=True, weights_scale=2.5)


@case("mimo2", shape=THREE_BLOCKS | {"heads": 4})
def mimo2(m: Model) -> None:
    kv_heads = [1, 2, 4]
    decoder(m, 5e6)
    head_lengths(m, 48, 32)
    windowed(m, [0, 1, 1])
    m.set({"attention.head_count_kv": kv_heads, "rope.dimension_count": 16, "attention.value_scale": 0.6})
    mixtures(m, dense=1, selection_bias=True)
    for block, count in zip(m.blocks, kv_heads, strict=True):
        attention_of(m, block, m.heads, count, 48, 32)
    m.tensor("blk.1.attn_sinks.weight", m.heads, mean=2.0)


def gated_attention(m: Model, local: list[bool], gate_columns: int) -> None:
    """Sliding blocks have more heads."""
    heads = [m.heads + m.kv_heads * flag for flag in local]
    decoder(m, 5e5)
    head_lengths(m)
    m.set({"attention.head_count": heads})
    for block, count in zip(m.blocks, heads, strict=True):
        attention_of(m, block, count, m.kv_heads, m.head_dim, m.head_dim)
        qk_norms(m, block)
        m.linear(f"{block}.attn_gate", m.d, count * gate_columns)


@case("step35", shape=THREE_BLOCKS)
def step35(m: Model) -> None:
    """The dense block is clamped too, and the last has neither a gate nor norms for its heads."""
    local = [False, True, False]
    gated_attention(m, local, 1)
    windowed(m, local)
    m.set({"swiglu_clamp_exp": [0.0, 0.7, 0.0], "swiglu_clamp_shexp": [0.5, 0.0, 0.9], "rope.freq_base_swa": 3e3})
    m.tensors["rope_freqs.weight"] = np.geomspace(1.2, 9, m.head_dim // 2, dtype=np.float32)
    mixtures(m, dense=1, shared=1, selection_bias=True, weights_norm=True, weights_scale=3.0)
    for name in ("gate", "q_norm", "k_norm"):
        del m.tensors[f"blk.2.attn_{name}.weight"]


@case("laguna", shape={"layers": 5})
def laguna(m: Model) -> None:
    """XS.2: YaRN on half of a global head, plain RoPE on all of a sliding one."""
    gated_attention(m, [i % 4 != 0 for i in range(m.n_layers)], 1)
    windowed(m)
    yarn(m, 4.0, 64)
    m.set({"rope.dimension_count": m.head_dim // 2, "rope.dimension_count_swa": m.head_dim, "rope.freq_base_swa": 1e4})
    mixtures(m, dense=1, shared=1, selection_bias=True, weights_norm=True, weights_scale=2.5)


@case("laguna", "column-gates", shape=THREE_BLOCKS)
def laguna_column_gates(m: Model) -> None:
    """M.1, which has no window."""
    gated_attention(m, [False] * m.n_layers, m.head_dim)
    mixtures(m, dense=1, shared=1, selection_bias=True, weights_norm=True)


@case("mellum", shape=THREE_BLOCKS | WIDE)
def mellum(m: Model) -> None:
    qwen3_like(m)
    windowed(m, [True, False, True])
    yarn(m, 4.0, 64)
    mixtures(m)


def cohere2moe_layout(m: Model, pattern) -> None:
    llama_like(m, 5e4, tied=True)
    m.tensors["token_embd.weight"] += 0.4
    windowed(m, pattern)
    m.set({"logit_scale": 0.25})
    for block in m.blocks:
        del m.tensors[f"{block}.ffn_norm.weight"]


@case("cohere2moe", shape={"layers": 4})
def cohere2moe(m: Model) -> None:
    """Of the global blocks, only the dense one has RoPE."""
    cohere2moe_layout(m, [False, True, False, True])
    mixtures(m, dense=1, weights_norm=False)


@case("cohere2moe", "shared", shape=THREE_BLOCKS)
def cohere2moe_shared(m: Model) -> None:
    """LayerNorm, and the mean of routed and shared experts."""
    cohere2moe_layout(m, 2)
    m.set({"attention.layer_norm_rms_epsilon": None, "attention.layer_norm_epsilon": 1e-5})
    mixtures(m, shared=2, gating_func=SOFTMAX, weights_norm=True)


def grok_layout(m: Model, last_norm: str, tied: bool, embedding_std: float) -> None:
    decoder(m, 1e4, tied=tied, embedding_std=embedding_std)
    for block in m.blocks:
        m.attention(block)
        m.moe(block, ff=32)
        m.norm(f"{block}.attn_output_norm")
        m.norm(f"{block}.{last_norm}")


@case("grok", shape=THREE_BLOCKS | {"ff": 32})
def grok(m: Model) -> None:
    """An early file, with no keys for its scales and caps."""
    grok_layout(m, "layer_output_norm", tied=True, embedding_std=0.02)
    rescale(m, 2.0, "attn_q")


# The answers of the next three come from tests/models/published.py.


@case("grok", "2", shape=THREE_BLOCKS | {"ff": 48})
def grok_2(m: Model) -> None:
    grok_layout(m, "post_ffw_norm", tied=False, embedding_std=0.1)
    yarn(m, 16.0, 64)
    m.set({
        "expert_feed_forward_length": 32, "rope.scaling.yarn_ext_factor": 1.0, "embedding_scale": 12.0,
        "attention.output_scale": m.head_dim**-0.5, "attention.temperature_length": 20, "logit_scale": 0.5,
        "attn_logit_softcapping": 3.0, "router_logit_softcapping": 2.0, "final_logit_softcapping": 1.5,
    })  # fmt: skip
    for block in m.blocks:
        m.mlp(block)


@case("phimoe", shape=THREE_BLOCKS | {"ff": 48, "experts": 6, "experts_used": 2})
def phimoe(m: Model) -> None:
    """Expert 1's logit is always within SparseMixer's margin of expert 0's, and 3's is just outside that of 2's."""
    windowed(m)
    m.set({"rope.freq_base": 1e4, "attention.layer_norm_rms_epsilon": 1e-5})
    m.tensor("token_embd.weight", m.d, m.vocab, mean=0.5)
    m.head(norm_bias=True, bias=True)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm", bias=True)
        m.norm(f"{block}.ffn_norm", bias=True)
        m.attention(block, bias=True, out_bias=True)
        m.moe(block)
        router = m.tensors[f"{block}.ffn_gate_inp.weight"]
        router[1], router[3] = 0.9801 * router[0], 0.979 * router[2]


@case("grovemoe", shape=THREE_BLOCKS | {"experts": 9, "experts_used": 4})
def grovemoe(m: Model) -> None:
    """A token has more experts than there are groups."""
    qwen3_like(m)
    mixtures(m)
    m.set({"experts_per_group": 3, "expert_chunk_feed_forward_length": 16, "expert_group_scale": 0.7})
    for block in m.blocks:
        for part, shape in {"gate": (m.d, 16), "up": (m.d, 16), "down": (16, m.d)}.items():
            m.linear(f"{block}.ffn_{part}_chexps", *shape, 3)
