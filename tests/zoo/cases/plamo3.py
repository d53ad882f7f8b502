"""PLaMo-3: sliding and full layers, each with its own RoPE."""

from zoo.model import Model, case


def plamo3_layout(m: Model) -> None:
    m.set({
        "attention.layer_norm_rms_epsilon": 1e-6, "rope.freq_base": 1e6,
        "attention.key_length": m.head_dim, "attention.value_length": m.head_dim,
    })  # fmt: skip
    m.embedding()
    m.head(tied=True)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")
        m.attention(block, fused=True)
        m.norm(f"{block}.attn_q_norm", m.head_dim)
        m.norm(f"{block}.attn_k_norm", m.head_dim)
        m.norm(f"{block}.ffn_norm")
        m.linear(f"{block}.ffn_up", m.d, 2 * m.ff)
        m.linear(f"{block}.ffn_down", m.ff, m.d)
        for post_norm in ("post_attention_norm", "post_ffw_norm"):  # stored without ".weight"
            m.tensor(f"{block}.{post_norm}", m.d, mean=1.0, std=0.2)


@case("plamo3", "full")
def plamo3_full(m: Model) -> None:
    plamo3_layout(m)


@case("plamo3")
@case("plamo3", "lora", lora=True)
@case("plamo3", "steered", steered=True)
@case("plamo3", "long", tokens=1500, shape={"window": 300})
def plamo3(m: Model) -> None:
    plamo3_layout(m)
    m.set({
        "attention.sliding_window": m.window, "attention.sliding_window_pattern": 3,
        "rope.freq_base_swa": 1e4,
    })  # fmt: skip


@case("plamo3", "uneven")
def plamo3_uneven(m: Model) -> None:
    """Values longer than keys, and other heads and widths in each layer."""
    plamo3(m)
    value, odd = m.head_dim + 16, [i % 2 for i in range(m.n_layers)]
    heads, ff = [m.heads * (1 + i) for i in odd], [m.ff + 32 * i for i in odd]
    m.set({"attention.value_length": value, "attention.head_count": heads, "feed_forward_length": ff})
    for block, count, width in zip(m.blocks, heads, ff):
        m.linear(f"{block}.attn_qkv", m.d, (count + m.kv_heads) * m.head_dim + m.kv_heads * value, gain=1.3)
        m.linear(f"{block}.attn_output", count * value, m.d)
        m.linear(f"{block}.ffn_up", m.d, 2 * width)
        m.linear(f"{block}.ffn_down", width, m.d)


@case("plamo3", "yarn")
def plamo3_yarn(m: Model) -> None:
    """As the newer checkpoints: an untied head, and YaRN on the layers that see everything."""
    plamo3(m)
    m.linear("output", m.d, m.vocab)
    m.set({
        "rope.scaling.type": "yarn", "rope.scaling.factor": 32.0,
        "rope.scaling.original_context_length": 256,
    })  # fmt: skip
