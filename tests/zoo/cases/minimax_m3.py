"""MiniMax M3: attention over the best blocks of tokens."""

from zoo.model import Model, case

from .deepseek32 import INDEX_SIZE, LONG, SHALLOW, SHAPE, biased_experts, indexer_keys
from .parts import decoder, qwen3_attention, rescale


@case("minimax-m3", shape=SHAPE | {"kv_heads": 2})
def minimax_m3(m: Model, top_k=3, block_size=8) -> None:
    """Each key head takes its own blocks of tokens. The gates are large enough to meet their limit."""
    decoder(m, 5e6)
    qwen3_attention(m)
    biased_experts(m, scale=2.0)
    indexer_keys(m, top_k, heads=m.kv_heads)
    m.set({
        "rope.dimension_count": m.head_dim // 2,
        "attention.indexer.block_size": block_size, "attention.indexer.local_blocks": 1,
    })  # fmt: skip
    for block in m.blocks[1:]:
        m.linear(f"{block}.indexer.q_proj", m.d, m.kv_heads * INDEX_SIZE)
        m.linear(f"{block}.indexer.k_proj", m.d, INDEX_SIZE)
        m.norm(f"{block}.indexer.q_norm", INDEX_SIZE)
        m.norm(f"{block}.indexer.k_norm", INDEX_SIZE)
    for suffix in ("", "_exps", "_shexp"):
        rescale(m, 4.0, f"ffn_gate{suffix}", f"ffn_up{suffix}")
        rescale(m, 0.04, f"ffn_down{suffix}")


@case("minimax-m3", "long", shape=SHALLOW | {"kv_heads": 2}, tokens=LONG)
def minimax_m3_long(m: Model) -> None:
    minimax_m3(m, top_k=3, block_size=128)
