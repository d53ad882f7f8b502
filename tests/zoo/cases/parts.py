"""Keys and tensors that several families share."""

from zoo.model import Model

SOFTMAX, SIGMOID = 1, 2  # values of expert_gating_func
EXPERT_FF, SHARED_FF = 48, 80
WIDE = {"width": 160}
WIDE_HEADS = {"head_dim": 64, "width": 96}  # heads that do not add up to the width


def decoder(m: Model, base: float, eps=1e-6, tied=False, ffn_norm="ffn_norm", embedding_std=1.0) -> None:
    """Everything of a pre-norm decoder but its attention and its feed-forward layers."""
    m.set({"rope.freq_base": base, "attention.layer_norm_rms_epsilon": eps})
    m.embedding(embedding_std)
    m.head(tied)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")
        m.norm(f"{block}.{ffn_norm}")


def head_lengths(m: Model, key=0, value=0) -> None:
    m.set({"attention.key_length": key or m.head_dim, "attention.value_length": value or key or m.head_dim})


def yarn(m: Model, factor: float, original: int) -> None:
    m.set({
        "rope.scaling.type": "yarn", "rope.scaling.factor": factor,
        "rope.scaling.original_context_length": original,
    })  # fmt: skip


def frequency_factors(m: Model) -> None:
    m.set({"rope.freq_base": 500000.0})
    m.tensor("rope_freqs.weight", m.head_dim // 2, mean=3.0, std=0.5)


def attending_blocks(m: Model, period: int, offset: int, kv_heads: int = 0) -> dict[str, bool]:
    """Which blocks have attention. The file says so by giving the others no KV heads."""
    attends = {block: i % period == offset for i, block in enumerate(m.blocks)}
    m.set({"attention.head_count_kv": [(kv_heads or m.kv_heads) * flag for flag in attends.values()]})
    return attends


def head_norms(m: Model, block: str) -> None:
    m.norm(f"{block}.attn_q_norm", m.head_dim)
    m.norm(f"{block}.attn_k_norm", m.head_dim)


def bare_norm(m: Model, name: str, width: int, mean=1.0) -> None:
    """A norm stored without ".weight"."""
    m.tensor(name, width, mean=mean, std=0.2 * mean)


def selection_bias(m: Model, block: str) -> None:
    m.tensor(f"{block}.exp_probs_b.bias", m.experts, std=0.15)


def qk_norms(m: Model, block: str, q=0, k=0, mean=1.2) -> None:
    m.tensor(f"{block}.attn_q_norm.weight", q or m.head_dim, mean=mean, std=0.2 * mean)
    m.tensor(f"{block}.attn_k_norm.weight", k or q or m.head_dim, mean=mean, std=0.2 * mean)


def sandwich_decoder(m: Model, base: float, tied=True) -> None:
    """A decoder with norms after both halves of a block, whose embeddings get multiplied by sqrt(width)."""
    decoder(m, base, tied=tied, embedding_std=m.d**-0.5)
    gain = min(0.6, 1.3 / m.n_layers**0.5)  # a deep model must not amplify rounding errors
    for block in m.blocks:
        for norm in ("post_attention_norm", "post_ffw_norm"):
            m.tensor(f"{block}.{norm}.weight", m.d, mean=gain, std=0.2 * gain)


def expert_width(m: Model) -> int:
    """The more experts the narrower, which keeps the file small."""
    return 32 * max(1, 12 // m.experts)


def sparse_mlp(m: Model, block: str, shared=0, selection_bias=False, ff=0) -> None:
    """Routed experts, and `shared` more of the same width that are stored as one."""
    ff = ff or expert_width(m)
    m.set({"expert_feed_forward_length": ff})
    m.moe(block, ff=ff)
    if selection_bias:
        m.tensor(f"{block}.exp_probs_b.bias", m.experts, std=0.15)
    if shared:
        m.mlp(block, ff=shared * ff, suffix="_shexp")


def rescale(m: Model, factor: float, *kinds: str) -> None:
    """Multiplies the weights of these kinds in every block that has them."""
    for name in (f"{block}.{kind}.weight" for block in m.blocks for kind in kinds):
        if name in m.tensors:
            m.tensors[name] *= factor


def llama_keys(m: Model) -> None:
    """What the converter adds for the families that it derives from Llama."""
    m.set({"vocab_size": m.vocab, "rope.dimension_count": m.head_dim})


def ungrouped_heads(m: Model) -> None:
    m.kv_heads = m.heads
    m.set({"attention.head_count_kv": m.heads})


def qwen3_attention(m: Model) -> None:
    head_lengths(m)
    for block in m.blocks:
        m.attention(block)
        qk_norms(m, block)


def llama_like(m: Model, base: float, eps=1e-5, tied=False, embedding_std=1.0) -> None:
    """Llama without its feed-forward layers."""
    decoder(m, base, eps, tied, embedding_std=embedding_std)
    llama_keys(m)
    for block in m.blocks:
        m.attention(block)
