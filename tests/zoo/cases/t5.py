"""T5, and its encoder alone. `lamina logits` gives the prompt to both halves."""

from zoo.model import Model, case

from .parts import head_lengths, ungrouped_heads

BUCKETS = 32
SHAPE = {"context": 512, "layers": 2, "width": 112}


def stack(m: Model, side: str, gated: bool) -> None:
    ungrouped_heads(m)
    head_lengths(m)
    m.set({"attention.layer_norm_rms_epsilon": 1e-6, "attention.relative_buckets_count": BUCKETS})
    m.embedding()
    m.norm(f"{side}.output_norm")
    m.tensor(f"{side}.blk.0.attn_rel_b.weight", m.heads, BUCKETS, std=2.0)
    inner = m.heads * m.head_dim
    for block in m.blocks:
        m.norm(f"{side}.{block}.ffn_norm")
        m.mlp(f"{side}.{block}", gated)
        for kind in ("attn", "cross_attn") if side == "dec" else ("attn",):
            m.norm(f"{side}.{block}.{kind}_norm")
            for part in "qkv":
                m.linear(f"{side}.{block}.{kind}_{part}", m.d, inner, gain=1 if part == "v" else m.head_dim**-0.25)
            m.linear(f"{side}.{block}.{kind}_o", inner, m.d)


@case("t5encoder", hidden=True, tokens=200, shape=SHAPE)
def encoder_past_the_last_bucket(m: Model) -> None:
    stack(m, "enc", gated=False)


def both_stacks(m: Model, gated: bool) -> None:
    m.set({"decoder_start_token_id": 0})
    for side in ("enc", "dec"):
        stack(m, side, gated)


@case("t5", tokens=150, shape=SHAPE)
def flan(m: Model) -> None:
    both_stacks(m, gated=True)
    m.linear("output", m.d, m.vocab)


def original(m: Model) -> None:
    """With ReLU and a tied output layer. llama.cpp leaves out that layer's scale, so numpy is the witness."""
    both_stacks(m, gated=False)
