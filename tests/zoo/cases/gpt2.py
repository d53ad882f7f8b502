"""GPT-2: learned positions, layer norms, and a bias on everything."""

from zoo.model import Model, case


def gpt2_layout(m: Model, tied: bool) -> None:
    m.set({"attention.layer_norm_epsilon": 1e-5})
    m.embedding()
    m.tensor("position_embd.weight", m.d, m.metadata[f"{m.arch}.context_length"], std=0.7)
    m.head(tied, norm_bias=True)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm", bias=True)
        m.attention(block, fused=True, bias=True, out_bias=True)
        m.norm(f"{block}.ffn_norm", bias=True)
        m.mlp(block, gated=False, bias=True)


@case("gpt2", shape={"context": 1024})
def gpt2(m: Model) -> None:
    """With no key for the KV heads, there are as many as query heads."""
    m.kv_heads = m.heads
    m.set({"attention.head_count_kv": None})
    gpt2_layout(m, tied=True)


@case("starcoder", shape={"context": 1024, "kv_heads": 1})
def starcoder(m: Model) -> None:
    """Learned positions and no RoPE, although llama.cpp lists a RoPE type for it."""
    gpt2_layout(m, tied=False)
