"""DeepSeek V3.2 and GLM 5: attention over the few tokens that an indexer lists."""

from zoo.model import Model, case
from zoo.table import SIGMOID

from .parts import LATENT_Q, decoder, latent_attention, mixtures, rescale, yarn

# With few heads, whose products are often all negative, scores of 0 would tie. llama.cpp needs RoPE to turn half of
# an index key.
INDEX_HEADS, INDEX_SIZE = 16, 64
SHAPE = {"heads": 4, "head_dim": INDEX_SIZE, "width": 96, "layers": 4}
LONG = 1300  # tokens: several segments of scores, and lists of more than one segment
SHALLOW = SHAPE | {"layers": 2}


def indexer_keys(m: Model, top_k: int, heads=INDEX_HEADS) -> None:
    m.set({
        "attention.indexer.head_count": heads, "attention.indexer.key_length": INDEX_SIZE,
        "attention.indexer.top_k": top_k,
    })  # fmt: skip


def lightning_queries(m: Model, block: str) -> None:
    m.linear(f"{block}.indexer.proj", m.d, INDEX_HEADS)
    m.linear(f"{block}.indexer.attn_q_b", LATENT_Q, INDEX_HEADS * INDEX_SIZE)


def biased_experts(m: Model, scale: float) -> None:
    router = {"gating_func": SIGMOID, "weights_norm": True, "group_count": 1, "group_used_count": 1}
    mixtures(m, dense=1, shared=1, selection_bias=True, ff=0, weights_scale=scale, **router)


def indexed_deepseek(m: Model, top_k: int, indexing: list[str]) -> None:
    decoder(m, 1e4)
    latent_attention(m)
    biased_experts(m, scale=2.5)
    indexer_keys(m, top_k)
    for block in indexing:
        lightning_queries(m, block)
        m.linear(f"{block}.indexer.attn_k", m.d, INDEX_SIZE)
        m.norm(f"{block}.indexer.k_norm", INDEX_SIZE, bias=True)


@case("deepseek32", shape=SHAPE)
def deepseek_v32(m: Model, top_k=20) -> None:
    indexed_deepseek(m, top_k, m.blocks)
    yarn(m, 40.0, 256)
    m.set({"rope.scaling.yarn_log_multiplier": 0.1})


@case("deepseek32", "long", shape=SHALLOW, tokens=LONG)
def deepseek_v32_long(m: Model) -> None:
    deepseek_v32(m, top_k=300)


@case("glm-dsa", shape=SHAPE)
def glm_5(m: Model) -> None:
    """Its indexer turns adjacent columns."""
    indexed_deepseek(m, 20, m.blocks)


@case("glm-dsa", "5.2", shape=SHAPE)
def glm_5_2(m: Model) -> None:
    """Blocks without an indexer take the last list."""
    indexed_deepseek(m, 20, m.blocks[::2])
    m.set({"attention.indexer.types": [i % 2 == 0 for i in range(m.n_layers)]})


@case("glm-dsa", "5.2-early", shape=SHAPE | {"layers": 7, "context": 1 << 20})
def glm_5_2_early(m: Model) -> None:
    """No key says which blocks index, and all have the tensors for it."""
    indexed_deepseek(m, 20, m.blocks)
    rescale(m, 0.6, "attn_output", "ffn_down_exps")  # a deep model must not amplify rounding errors
