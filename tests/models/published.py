"""Forward passes in numpy for the cases where llama.cpp departs from the published model. Run it to record them."""

import numpy as np

from record import answer_file
from zoo import CASES
from zoo.model import Model
from zoo.sketch import sketch


class Weights:
    """One block's tensors in double precision, or with no prefix the model's own."""

    def __init__(self, model: Model, prefix: str = ""):
        self.model, self.prefix = model, prefix

    def __getitem__(self, name: str) -> np.ndarray:
        return self.model.tensors[f"{self.prefix}{name}.weight"].astype(np.float64)

    def key(self, name: str):
        return self.model.metadata[f"{self.model.arch}.{name}"]

    def biased(self, x, name):
        return x + self.model.tensors.get(f"{self.prefix}{name}.bias", 0)

    def linear(self, x, name):
        return self.biased(x @ self[name].T, name)

    def rms_norm(self, x, name):
        size = np.sqrt((x * x).mean(-1, keepdims=True) + self.key("attention.layer_norm_rms_epsilon"))
        return self.biased(x / size * self[name], name)

    def layer_norm(self, x, name):
        return self.rms_norm(x - x.mean(-1, keepdims=True), name)

    def heads(self, x):
        return (self.linear(x, f"attn_{part}").reshape(len(x), -1, self.model.head_dim) for part in "qkv")

    def gated(self, x, activation, suffix="", expert=...):
        gate, up, down = (self[f"ffn_{part}{suffix}"][expert].T for part in ("gate", "up", "down"))
        return (activation(x @ gate) * (x @ up)) @ down

    def attention(self, q, k, v, scores_of, window=np.inf):
        """`scores_of` takes products by head, query and key."""
        base = self.key("rope.freq_base")
        k, v = (np.repeat(x, q.shape[1] // x.shape[1], 1) for x in (k, v))
        scores = scores_of(np.einsum("qhd,khd->hqk", turned(q, base), turned(k, base)))
        distance = np.subtract.outer(np.arange(len(q)), np.arange(len(q)))
        shares = softmax(np.where((distance >= 0) & (distance < window), scores, -np.inf))
        return self.linear(np.einsum("hqk,khd->qhd", shares, v).reshape(len(q), -1), "attn_output")


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def capped(x, cap):
    return cap * np.tanh(x / cap)


def turned(x, base):
    half = x.shape[-1] // 2
    angles = np.outer(np.arange(len(x)), base ** (-np.arange(half) / half))[:, None]
    pairs = (x[..., :half] + 1j * x[..., half:]) * np.exp(1j * angles)
    return np.concatenate([pairs.real, pairs.imag], -1)


def parts(m: Model):
    top = Weights(m)
    return top, [Weights(m, f"{block}.") for block in m.blocks], top["token_embd"][m.prompt]


def sparse_mixer(logits, count, jitter=0.01):
    """Yields a token's experts and their weights."""
    left = dict(enumerate(logits))
    for _ in range(count):
        expert = max(left, key=left.__getitem__)
        best = left[expert]
        close = [logit for logit in left.values() if (best - logit) / max(abs(logit), best) <= 2 * jitter]
        yield expert, np.exp(best) / np.exp(close).sum()
        del left[expert]


def phimoe(m: Model) -> np.ndarray:
    top, blocks, x = parts(m)
    for b in blocks:
        x += b.attention(*b.heads(b.layer_norm(x, "attn_norm")), lambda s: s / m.head_dim**0.5, m.window)
        for token, h in enumerate(b.layer_norm(x, "ffn_norm")):
            for expert, weight in sparse_mixer(b.linear(h, "ffn_gate_inp"), m.experts_used):
                x[token] += weight * b.gated(h, silu, "_exps", expert)
    return top.linear(top.layer_norm(x, "output_norm"), "output")


def grovemoe(m: Model) -> np.ndarray:
    top, blocks, x = parts(m)
    for b in blocks:
        q, k, v = b.heads(b.rms_norm(x, "attn_norm"))
        x += b.attention(b.rms_norm(q, "attn_q_norm"), b.rms_norm(k, "attn_k_norm"), v, lambda s: s / m.head_dim**0.5)
        for token, h in enumerate(b.rms_norm(x, "ffn_norm")):
            logits = b.linear(h, "ffn_gate_inp")
            chosen = np.argsort(-logits)[: m.experts_used]
            for expert, weight in zip(chosen, softmax(logits[chosen]), strict=True):
                small = b.gated(h, silu, "_chexps", expert // b.key("experts_per_group"))
                x[token] += weight * (b.gated(h, silu, "_exps", expert) + b.key("expert_group_scale") * small)
    return top.linear(top.rms_norm(x, "output_norm"), "output")


def grok_2(m: Model) -> np.ndarray:
    """As SGLang runs it, with the RoPE type "original"."""
    top, blocks, x = parts(m)
    length = top.key("attention.temperature_length")
    sharpness = np.log(np.maximum(np.arange(len(x)), length))[:, None] / np.log(length)

    def scores_of(products):
        return capped(products * top.key("attention.output_scale"), top.key("attn_logit_softcapping")) * sharpness

    x *= top.key("embedding_scale")
    for b in blocks:
        x += b.rms_norm(b.attention(*b.heads(b.rms_norm(x, "attn_norm")), scores_of), "attn_output_norm")
        for token, h in enumerate(b.rms_norm(x, "ffn_norm")):
            shares = softmax(capped(b.linear(h, "ffn_gate_inp"), b.key("router_logit_softcapping")))
            routed = sum(shares[e] * b.gated(h, gelu, "_exps", e) for e in np.argsort(-shares)[: m.experts_used])
            x[token] += b.rms_norm((routed + b.gated(h, gelu)) / np.sqrt(2), "post_ffw_norm")
    logits = top.linear(top.rms_norm(x, "output_norm"), "output") * top.key("logit_scale")
    return capped(logits, top.key("final_logit_softcapping"))


PUBLISHED = {"phimoe": phimoe, "grovemoe": grovemoe, "grok+2": grok_2}

if __name__ == "__main__":
    for name, forward in PUBLISHED.items():
        np.save(answer_file(name), sketch(forward(Model(CASES[name])).astype(np.float32)))
