"""The original T5 against a forward pass in numpy, written from Raffel et al. (2020)."""

import numpy as np

from zoo.cases import t5
from zoo.files import prompt_arguments, write_model
from zoo.model import Case, Model


def buckets(length, both_ways):
    offsets = np.arange(length)[None, :] - np.arange(length)[:, None]
    count = t5.BUCKETS // 2 if both_ways else t5.BUCKETS
    distance, near = np.abs(offsets), count // 2
    far = near + np.floor(np.log(np.maximum(distance, 1) / near) / np.log(128 / near) * (count - near) + 1e-9)
    return np.where(distance < near, distance, np.minimum(far, count - 1)).astype(int) + both_ways * count * (
        offsets > 0
    )


def forward(m):
    w = {name.removesuffix(".weight"): values.astype(np.float64) for name, values in m.tensors.items()}

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w[name]

    def attention(x, memory, name, bias):
        q, k, v = (
            (y @ w[f"{name}_{p}"].T).reshape(len(y), m.heads, -1)
            for y, p in zip((x, memory, memory), "qkv", strict=True)
        )
        scores = np.einsum("qhd,khd->qkh", q, k) + bias
        weights = np.exp(scores - scores.max(1, keepdims=True))
        return (
            np.einsum("qkh,khd->qhd", weights / weights.sum(1, keepdims=True), v).reshape(len(x), -1) @ w[f"{name}_o"].T
        )

    def stack(side, source=None):
        x = w["token_embd"][m.prompt]
        bias = w[f"{side}.blk.0.attn_rel_b"][buckets(len(x), source is None)]
        if source is not None:
            bias[np.triu_indices(len(x), 1)] = -np.inf
        for block in (f"{side}.{name}" for name in m.blocks):
            h = norm(x, f"{block}.attn_norm")
            x = x + attention(h, h, f"{block}.attn", bias)
            if source is not None:
                x = x + attention(norm(x, f"{block}.cross_attn_norm"), source, f"{block}.cross_attn", 0)
            x = x + np.maximum(norm(x, f"{block}.ffn_norm") @ w[f"{block}.ffn_up"].T, 0) @ w[f"{block}.ffn_down"].T
        return norm(x, f"{side}.output_norm")

    return stack("dec", stack("enc")) * m.d**-0.5 @ w["token_embd"].T


def test_relu_and_a_tied_output_layer(lamina, tmp_path):
    model = Model(Case("t5+original", "t5", t5.original, tokens=140, shape=t5.SHAPE))
    logits = lamina.logits("-m", write_model(tmp_path / "t5.gguf", model), *prompt_arguments(model.prompt, copies=2))
    np.testing.assert_allclose(logits, forward(model), atol=1e-4)
