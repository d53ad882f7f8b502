"""Steps for the cases that are written as functions. Answers depend on the order in which each draws its tensors."""

from zoo.model import Model
from zoo.table import add_tensors, under, yarn_keys

WIDE = {"width": 160}
LATENT_Q = 64  # the rank of the queries in latent_attention


def each_block(m: Model, words: str) -> None:
    for block in range(m.n_layers):
        add_tensors(m, block, words)


def decoder(m: Model, base: float, eps=1e-6, tied=False, ffn_norm="ffn_norm", embedding_std=1.0) -> None:
    """Both ends of a model, RoPE's base, and the RMS norm before each half of a block."""
    add_tensors(m, None, f"token_embd*{embedding_std} output_norm {'' if tied else 'output'}")
    each_block(m, f"attn_norm {ffn_norm}")
    m.set({"attention.layer_norm_rms_epsilon": eps, "rope.freq_base": base})


def sandwich_decoder(m: Model, base: float, tied=True) -> None:
    """Gemma's frame. The norms after each half shrink with depth, or rounding errors would grow."""
    after = min(1.3 / m.n_layers**0.5, 0.6)
    decoder(m, base, embedding_std=m.d**-0.5, tied=tied)
    each_block(m, f"post_attention_norm*{after} post_ffw_norm*{after}")


def llama_like(m: Model, base: float, **options) -> None:
    """A decoder with Llama's attention and keys, which still needs feed-forward layers."""
    m.set({"rope.dimension_count": m.head_dim, "vocab_size": m.vocab})
    decoder(m, base, **{"eps": 1e-5} | options)
    each_block(m, "attn_q*1.3 attn_k*1.3 attn_v*1.3 attn_output")


def head_lengths(m: Model, key=0, value=0) -> None:
    key = key or m.head_dim
    m.set(under("attention.", key_length=key, value_length=value or key))


def ungrouped_heads(m: Model) -> None:
    m.metadata[f"{m.arch}.attention.head_count_kv"] = m.kv_heads = m.heads


def yarn(m: Model, factor: float, original: int, **more) -> None:
    m.set(yarn_keys(factor, original, **more))


def qk_norms(m: Model, block: str, q=0, k=0, mean=1.2) -> None:
    for letter, width in ("q", q), ("k", k or q):
        m.norm(f"{block}.attn_{letter}_norm", width or m.head_dim, gain=mean)


def qwen3_attention(m: Model) -> None:
    head_lengths(m)
    each_block(m, "attn_q*1.3 attn_k*1.3 attn_v*1.3 attn_output attn_q_norm*1.2 attn_k_norm*1.2")


def latent_attention(m: Model) -> None:
    """DeepSeek V3's. RoPE turns a third of a key, and the plain lengths are those of the one cached head."""
    size, turned, rank = m.head_dim, m.head_dim // 2, 96
    m.set(under("attention.", q_lora_rank=LATENT_Q, kv_lora_rank=rank, head_count_kv=1))
    m.set(under("attention.", key_length_mla=size + turned, value_length_mla=size))
    m.set({"rope.dimension_count": turned, "vocab_size": m.vocab})
    head_lengths(m, rank + turned, rank)
    expansions = f"attn_k_b*{(size / rank) ** 0.5} attn_v_b"
    each_block(m, f"attn_q_a attn_q_a_norm attn_q_b attn_kv_a_mqa attn_kv_a_norm {expansions} attn_output")


def sparse_mlp(m: Model, block: str, shared=0, selection_bias=False, ff=0) -> None:
    """`shared` counts the shared experts. Without `ff`, the experts together are about 384 wide."""
    width = ff or max(12 // m.experts, 1) * 32
    m.moe(block, ff=width)
    m.set({"expert_feed_forward_length": width})
    if selection_bias:
        m.tensors[f"{block}.exp_probs_b.bias"] = m.noise(m.experts, std=0.15)
    if shared:
        m.mlp(block, suffix="_shexp", ff=width * shared)


def mixtures(m: Model, dense=0, shared=0, selection_bias=False, ff=32, **keys) -> None:
    """Feed-forward layers: `dense` plain ones, then experts. `keys` lack their prefix "expert_"."""
    m.set({"leading_dense_block_count": dense} | under("expert_", shared_count=shared, **keys))
    for i, block in enumerate(m.blocks):
        if i < dense:
            m.mlp(block)
        else:
            sparse_mlp(m, block, shared, selection_bias, ff)
    if shared:
        m.set({"expert_shared_feed_forward_length": m.get("expert_feed_forward_length") * shared})


def rescale(m: Model, factor: float, *kinds: str) -> None:
    """`kinds` are names within a block, whose weights grow by `factor`."""
    for name, values in m.tensors.items():
        if name.startswith("blk.") and name.split(".", 2)[2] in [f"{kind}.weight" for kind in kinds]:
            values *= factor
