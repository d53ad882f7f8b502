"""WavTokenizer's decoder, whose rows are spectra."""

import numpy as np

from zoo.model import Model, case

FEATURES, BINS = 48, 33


def kernel(m: Model, name: str, taps: int, inputs: int) -> None:
    m.tensors[f"{name}.weight"] = m.noise(taps, inputs, m.d, std=(taps * inputs) ** -0.5).astype(np.float16)
    m.tensor(f"{name}.bias", 1, m.d, std=0.2)


@case("wavtokenizer-dec", hidden=True, shape={"layers": 6})
def wavtokenizer(m: Model) -> None:
    m.metadata = {key: value for key, value in m.metadata.items() if "tokenizer." not in key}
    m.metadata["tokenizer.ggml.model"] = "none"
    m.set({"vocab_size": m.vocab, "features_length": FEATURES, "embedding_length": 2 * BINS})
    m.set({"attention.head_count": 1, "attention.head_count_kv": 1, "attention.causal": False})
    m.set(
        {"attention.layer_norm_epsilon": 1e-6, "attention.group_norm_epsilon": 1e-5, "attention.group_norm_groups": 8}
    )
    for stack in ("posnet", "convnext"):
        m.set({f"{stack}.embedding_length": m.d, f"{stack}.block_count": 6})
    m.tensor("token_embd.weight", FEATURES, m.vocab)
    kernel(m, "conv1d", 7, FEATURES)

    residual = {"norm1": 0, "conv1": 3, "norm2": 0, "conv2": 3}
    attention = {"attn_norm": 0, "attn_q": 1, "attn_k": 1, "attn_v": 1, "attn_output": 1}
    for i, parts in enumerate([residual, residual, attention, residual, residual, {"attn_norm": 0}]):
        for part, taps in parts.items():
            kernel(m, f"posnet.{i}.{part}", taps, m.d) if taps else m.norm(f"posnet.{i}.{part}", 1, m.d, bias=True)
        kernel(m, f"convnext.{i}.dw", 7, 1)
        m.norm(f"convnext.{i}.norm", bias=True)
        m.linear(f"convnext.{i}.pw1", m.d, m.ff, bias=True)
        m.linear(f"convnext.{i}.pw2", m.ff, m.d, bias=True)
        m.tensor(f"convnext.{i}.gamma.weight", m.d, mean=0.5, std=0.1)
    for norm in ("token_embd_norm", "output_norm"):
        m.norm(norm, bias=True)
    m.linear("output", m.d, 2 * BINS, bias=True)
