"""DeepSeek V4: attention over compressed rows, hyper-connections, and experts by token."""

import numpy as np

from zoo.model import Model, case

from .deepseek32 import INDEX_SIZE, LONG, SHALLOW, SHAPE, indexer_keys, lightning_queries
from .parts import LATENT_Q, decoder, head_lengths, sparse_mlp, yarn

SQRT_SOFTPLUS = 4  # a value of expert_gating_func


def hyper_connection(m: Model, name: str, streams: int, outputs: int, parts: int) -> None:
    m.linear(f"{name}_fn", streams * m.d, outputs)
    m.tensor(f"{name}_base.weight", outputs, std=0.5)
    m.tensor(f"{name}_scale.weight", parts, mean=0.8, std=0.2)


def compressor(m: Model, name: str, size: int, stride: int) -> None:
    width = size * (2 if stride == 4 else 1)
    m.linear(f"{name}_kv", m.d, width)
    m.linear(f"{name}_gate", m.d, width)
    m.tensor(f"{name}_ape.weight", width, stride)
    m.norm(f"{name}_norm", size)


def compressed_attention(m: Model, strides: list[int], top_k: int, groups=2, rank=48) -> None:
    head_lengths(m)
    indexer_keys(m, top_k)
    yarn(m, 16.0, 256)
    m.set({
        "attention.head_count_kv": 1, "attention.q_lora_rank": LATENT_Q, "attention.sliding_window": m.window,
        "attention.output_group_count": groups, "attention.output_lora_rank": rank,
        "attention.compress_ratios": [*strides, 0],  # published lists go on to a block that the file leaves out
        "attention.compress_rope_freq_base": 160000.0, "rope.dimension_count": 16,
    })  # fmt: skip
    for block, stride in zip(m.blocks, strides, strict=True):
        m.tensor(f"{block}.attn_sinks.weight", m.heads)
        m.linear(f"{block}.attn_q_a", m.d, LATENT_Q)
        m.norm(f"{block}.attn_q_a_norm", LATENT_Q)
        m.linear(f"{block}.attn_q_b", LATENT_Q, m.heads * m.head_dim)
        m.linear(f"{block}.attn_kv", m.d, m.head_dim)
        m.norm(f"{block}.attn_kv_a_norm", m.head_dim)
        m.linear(f"{block}.attn_output_a", m.heads * m.head_dim // groups, groups * rank)
        m.linear(f"{block}.attn_output_b", groups * rank, m.d, gain=2.0)
        if stride:
            compressor(m, f"{block}.attn_compressor", m.head_dim, stride)
        if stride == 4:
            compressor(m, f"{block}.indexer_compressor", INDEX_SIZE, stride)
            lightning_queries(m, block)


@case("deepseek4", shape=SHAPE, tokens=140)
def deepseek_v4(m: Model, strides=(0, 4, 128, 4), top_k=6, streams=4) -> None:
    """The first block's experts follow from the token alone."""
    decoder(m, 1e4)
    compressed_attention(m, list(strides), top_k)
    m.set({
        "expert_gating_func": SQRT_SOFTPLUS, "expert_weights_scale": 1.5, "expert_weights_norm": True,
        "expert_shared_count": 1, "hash_layer_count": 1,
        "swiglu_clamp_exp": [1.5] * m.n_layers, "swiglu_clamp_shexp": [1.0] * m.n_layers,
        "hyper_connection.count": streams, "hyper_connection.sinkhorn_iterations": 20,
        "hyper_connection.epsilon": 1e-6, "embedding_length_out": streams * m.d,
    })  # fmt: skip
    hyper_connection(m, "output_hc", streams, streams, parts=1)
    for block in m.blocks:
        sparse_mlp(m, block, shared=1, selection_bias=block != "blk.0")
        for layer in ("attn", "ffn"):
            hyper_connection(m, f"{block}.hc_{layer}", streams, (2 + streams) * streams, parts=3)
    table = [m.rng.permutation(m.experts)[: m.experts_used] for _ in range(m.vocab)]
    m.tensors["blk.0.ffn_gate_tid2eid.weight"] = np.array(table, np.int32)


@case("deepseek4", "long", shape=SHALLOW, tokens=LONG)
def deepseek_v4_long(m: Model) -> None:
    deepseek_v4(m, strides=(128, 4), top_k=270)
