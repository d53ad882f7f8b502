"""Decoders whose attention looks both ways, and whose logits fill in masked tokens."""

from zoo.model import Model, case

from .parts import decoder, qk_norms, sparse_mlp


@case("dream")
@case("llada")
@case("llada-moe")
@case("rnd1")
def denoiser(m: Model) -> None:
    decoder(m, 2e5)
    m.set({"attention.causal": False})
    if m.arch.startswith("llada"):
        m.metadata["diffusion.shift_logits"] = False
        m.kv_heads = m.heads
        m.set({"attention.head_count_kv": m.heads})
    for block in m.blocks:
        m.attention(block, bias=m.arch == "dream")
        if m.arch in ("dream", "llada"):
            m.mlp(block)
        else:
            qk_norms(m, block)
            sparse_mlp(m, block)
