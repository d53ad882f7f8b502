"""Keys and tensors that several families share."""

from zoo.model import Model

SOFTMAX, SIGMOID = 1, 2  # values of expert_gating_func
EXPERT_FF, SHARED_FF = 48, 80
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
