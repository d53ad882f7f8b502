"""Llama and Mixtral, in the forms that published files take."""

from zoo.model import Model, case


def llama_layout(m: Model, tied=False, bias=False) -> None:
    m.set({"attention.layer_norm_rms_epsilon": 1e-5, "rope.dimension_count": m.head_dim})
    m.embedding()
    m.head(tied)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")
        m.attention(block, bias=bias, out_bias=bias)
        m.norm(f"{block}.ffn_norm")
        m.mlp(block, bias=bias)


@case("llama")
@case("llama", "lora", lora=True)
def llama(m: Model) -> None:
    llama_layout(m)


@case("llama", "3.2")
def llama_3(m: Model) -> None:
    """Tied output, and Llama 3's frequency factors."""
    llama_layout(m, tied=True)
    m.set({"rope.freq_base": 500000.0})
    m.tensor("rope_freqs.weight", m.head_dim // 2, mean=3.0, std=0.5)


@case("llama", "bias-linear", shape={"width": 160})
def llama_biased(m: Model) -> None:
    """Biases, linear RoPE scaling, and heads that do not add up to the width."""
    llama_layout(m, bias=True)
    m.set({
        "attention.key_length": m.head_dim, "attention.value_length": m.head_dim,
        "rope.scaling.type": "linear", "rope.scaling.factor": 4.0,
    })  # fmt: skip


@case("llama", "yarn")
def llama_yarn(m: Model) -> None:
    llama_layout(m)
    m.set({
        "rope.scaling.type": "yarn", "rope.scaling.factor": 32.0,
        "rope.scaling.original_context_length": 256,
    })  # fmt: skip


@case("llama", "odd-q8_0", kind="q8_0", shape={"vocab": 391, "heads": 5, "kv_heads": 1, "head_dim": 32, "layers": 1})
def llama_odd(m: Model) -> None:
    """Quantized matrices that fill no whole tile."""
    llama_layout(m, tied=True)


@case("llama", "moe", shape={"ff": 64})
def mixtral(m: Model) -> None:
    """Mixtral: feed_forward_length is an expert's, and the chosen weights are renormalized."""
    m.set({
        "attention.layer_norm_rms_epsilon": 1e-5, "rope.freq_base": 1e6, "rope.dimension_count": m.head_dim,
        "vocab_size": m.vocab,
    })  # fmt: skip
    m.embedding()
    m.head()
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")
        m.attention(block)
        m.norm(f"{block}.ffn_norm")
        m.moe(block)
