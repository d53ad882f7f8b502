"""Models that read a text whole and give hidden states."""

import functools

from zoo.model import Model, case

from .parts import decoder, head_lengths, qk_norms, sandwich_decoder, ungrouped_heads

MEAN, CLS = 1, 2  # values of pooling_type
encoder = functools.partial(case, hidden=True)


def post_norm(m: Model, segments=2, pooling=MEAN, **attention) -> None:
    ungrouped_heads(m)
    m.set({"attention.layer_norm_epsilon": 1e-7, "attention.causal": False, "pooling_type": pooling})
    m.metadata["tokenizer.ggml.token_type_count"] = segments
    m.embedding()
    m.tensor("token_types.weight", m.d, segments, std=0.5)
    m.norm("token_embd_norm", bias=True)
    for block in m.blocks:
        m.attention(block, **attention)
        m.tensors[f"{block}.attn_output.weight"] /= 2
        for norm in ("attn_output_norm", "layer_output_norm"):
            m.norm(f"{block}.{norm}", bias=True)


def joined_gate(m: Model, block: str, bias=False) -> None:
    m.linear(f"{block}.ffn_up", m.d, 2 * m.ff)
    m.linear(f"{block}.ffn_down", m.ff, m.d, bias=bias)


@encoder("bert", shape={"context": 256})
def bert(m: Model) -> None:
    post_norm(m, pooling=CLS, bias=True, out_bias=True)
    m.tensor("position_embd.weight", m.d, 256)
    for block in m.blocks:
        m.mlp(block, gated=False, bias=True)


@encoder("jina-bert-v2", tokens=200, shape={"heads": 6, "head_dim": 16})
def jina_with_uneven_slopes(m: Model) -> None:
    post_norm(m, bias=True, out_bias=True)
    for block in m.blocks:
        joined_gate(m, block, bias=True)
    for norm in ("attn_q_norm", "attn_k_norm", "attn_norm_2"):
        m.norm(f"blk.1.{norm}", bias=True)


@encoder("jina-bert-v3")
@encoder("nomic-bert-moe")
def rotary_bert(m: Model) -> None:
    post_norm(m, segments=1, fused=True, bias=True, out_bias=True)
    m.set({"rope.freq_base": 5000.0})
    routed = m.blocks[1::2] if m.arch.endswith("moe") else []
    if routed:
        m.set({"moe_every_n_layers": 2})
    for block in m.blocks:
        m.moe(block, gated=False) if block in routed else m.mlp(block, gated=False, bias=True)


@encoder("nomic-bert")
def nomic(m: Model) -> None:
    post_norm(m, fused=True)
    m.set({"rope.freq_base": 800.0})
    for block in m.blocks:
        m.mlp(block)


@encoder("modern-bert", tokens=200)
@encoder("neo-bert")
def pre_norm_bert(m: Model) -> None:
    ungrouped_heads(m)
    decoder(m, 70000.0, tied=True)
    m.set({"attention.causal": False, "pooling_type": CLS})
    for block in m.blocks:
        m.attention(block, fused=True)
        joined_gate(m, block)
    if m.arch == "neo-bert":
        m.tensors["enc.output_norm.weight"] = m.tensors.pop("output_norm.weight")
        return
    m.set({"attention.layer_norm_epsilon": 1e-5, "attention.sliding_window": 45, "rope.freq_base_swa": 900.0})
    m.tensors["token_embd_norm.weight"] = m.tensors.pop("blk.0.attn_norm.weight")


@encoder("eurobert")
@encoder("llama-embed")
@encoder("llama", "both-ways")
def llama_both_ways(m: Model) -> None:
    decoder(m, 30000.0, tied=True)
    m.set({"attention.causal": False})
    if m.arch != "eurobert":
        m.set({"rope.freq_base": 5e5})
        m.tensor("rope_freqs.weight", m.head_dim // 2, mean=3.0, std=0.5)
    for block in m.blocks:
        m.attention(block)
        m.mlp(block)


@encoder("gemma-embedding", shape={"layers": 6, "width": 80})
def gemma_with_dense_layers(m: Model) -> None:
    sandwich_decoder(m, 4e5)
    head_lengths(m)
    m.set({"attention.sliding_window": 2 * m.window, "pooling_type": MEAN})
    for block in m.blocks:
        m.attention(block)
        qk_norms(m, block)
        m.mlp(block)
    for name, inputs, outputs in (("dense_2", m.d, 200), ("dense_3", 200, m.d)):
        m.set({f"{name}_feat_in": inputs, f"{name}_feat_out": outputs})
        m.linear(name, inputs, outputs)
