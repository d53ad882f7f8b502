"""A model with random weights under construction, and the register of cases."""

import itertools
import string
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass(frozen=True)
class Shape:
    heads: int
    kv_heads: int
    head_dim: int
    ff: int
    layers: int
    window: int  # for sliding or chunked attention; shorter than the prompt
    experts: int
    experts_used: int
    vocab: int = 384
    width: int = 0  # 0: heads * head_dim
    context: int = 8192


SHAPES = [
    Shape(heads=4, kv_heads=2, head_dim=32, ff=192, layers=4, window=12, experts=4, experts_used=2),
    Shape(heads=6, kv_heads=2, head_dim=16, ff=160, layers=5, window=17, experts=6, experts_used=3),
    Shape(heads=2, kv_heads=1, head_dim=64, ff=224, layers=6, window=9, experts=8, experts_used=2),
]


@dataclass(frozen=True)
class Case:
    name: str
    arch: str
    define: Callable[["Model"], None]
    lora: bool = False
    steered: bool = False  # has a control vector
    hidden: bool = False  # its rows are hidden states
    tokens: int = 83
    kind: str = "f32"  # the type that its matrices are stored in
    shape: dict | None = None  # fields of Shape that this case fixes


CASES: dict[str, Case] = {}


def case(arch: str, variant: str = "", **options):
    """Registers the function as the definition of the case `arch` or `arch+variant`."""

    def register(define):
        name = f"{arch}+{variant}" if variant else arch
        assert name not in CASES, name
        CASES[name] = Case(name, arch, define, **options)
        return define

    return register


class Model:
    """Shapes are in GGUF's order: inputs first, then outputs, then experts."""

    def __init__(self, case: Case):
        seed = zlib.crc32(case.name.encode())
        shape = replace(SHAPES[seed % len(SHAPES)], **(case.shape or {}))
        self.arch = case.arch
        self.rng = np.random.RandomState(seed)  # numpy freezes this stream, unlike default_rng's
        self.heads, self.kv_heads, self.head_dim = shape.heads, shape.kv_heads, shape.head_dim
        self.d = shape.width or shape.heads * shape.head_dim
        self.ff, self.vocab, self.window = shape.ff, shape.vocab, shape.window
        self.experts, self.experts_used = shape.experts, shape.experts_used
        self.n_layers = shape.layers
        self.tensors: dict[str, np.ndarray] = {}
        self.stand_in: dict | None = None  # an equivalent model's metadata, for the oracle
        self.metadata: dict = {"general.architecture": case.arch, "general.name": case.name}
        self.set({
            "context_length": shape.context, "embedding_length": self.d,
            "block_count": shape.layers, "feed_forward_length": self.ff,
            "attention.head_count": self.heads, "attention.head_count_kv": self.kv_heads,
        })  # fmt: skip
        self._byte_vocabulary()
        case.define(self)
        self.prompt: list[int] = self.rng.randint(6, self.vocab, case.tokens, np.int32).tolist()

    @property
    def blocks(self) -> list[str]:
        return [f"blk.{i}" for i in range(self.n_layers)]

    def set(self, values: dict) -> None:
        """Sets keys under the architecture's name; None removes one."""
        for key, value in values.items():
            self.metadata[f"{self.arch}.{key}"] = value
            if value is None:
                del self.metadata[f"{self.arch}.{key}"]

    def noise(self, *shape: int, mean: float = 0.0, std: float = 1.0) -> np.ndarray:
        return self.rng.normal(mean, std, shape[::-1]).astype(np.float32)

    def tensor(self, name: str, *shape: int, mean: float = 0.0, std: float = 1.0) -> None:
        self.tensors[name] = self.noise(*shape, mean=mean, std=std)

    def linear(self, name: str, n_in: int, n_out: int, *experts: int, bias=False, gain=1.0) -> None:
        self.tensor(f"{name}.weight", n_in, n_out, *experts, std=gain / n_in**0.5)
        if bias:
            self.tensor(f"{name}.bias", n_out, *experts, std=0.3)

    def norm(self, name: str, *shape: int, bias=False) -> None:
        shape = shape or (self.d,)
        self.tensor(f"{name}.weight", *shape, mean=1.0, std=0.2)
        if bias:
            self.tensor(f"{name}.bias", *shape, std=0.2)

    def embedding(self, std: float = 1.0) -> None:
        self.tensor("token_embd.weight", self.d, self.vocab, std=std)

    def head(self, tied=False, norm_bias=False, bias=False) -> None:
        self.norm("output_norm", bias=norm_bias)
        if not tied:
            self.linear("output", self.d, self.vocab, bias=bias)

    def attention(self, block: str, fused=False, bias=False, out_bias=False) -> None:
        q, kv = self.heads * self.head_dim, self.kv_heads * self.head_dim
        parts = {"qkv": q + 2 * kv} if fused else {"q": q, "k": kv, "v": kv}
        for part, width in parts.items():
            self.linear(f"{block}.attn_{part}", self.d, width, bias=bias, gain=1.3)
        self.linear(f"{block}.attn_output", q, self.d, bias=out_bias)

    def mlp(self, block: str, gated=True, bias=False, ff=0, suffix="") -> None:
        """`suffix` is "" for a dense block, "_exps" for routed and "_shexp" for shared experts."""
        ff, experts = ff or self.ff, (self.experts,) if suffix == "_exps" else ()
        for part in ["gate", "up"] if gated else ["up"]:
            self.linear(f"{block}.ffn_{part}{suffix}", self.d, ff, *experts, bias=bias)
        self.linear(f"{block}.ffn_down{suffix}", ff, self.d, *experts, bias=bias)

    def moe(self, block: str, gated=True, bias=False, ff=0) -> None:
        self.set({"expert_count": self.experts, "expert_used_count": self.experts_used})
        self.linear(f"{block}.ffn_gate_inp", self.d, self.experts, bias=bias, gain=1.5)
        self.mlp(block, gated, bias, ff, "_exps")

    def _byte_vocabulary(self) -> None:
        """A SentencePiece vocabulary with byte fallback, so that every case takes any text."""
        control = ["<s>", "</s>", "<|im_start|>", "<|im_end|>", "<mask>"]
        letters = "▁" + string.ascii_lowercase
        words = ("".join(w) for n in itertools.count(1) for w in itertools.product(letters, repeat=n))
        pieces = list(itertools.islice(words, self.vocab - 257 - len(control)))
        tokens = ["<unk>", *control, *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
        self.metadata |= {
            "tokenizer.ggml.model": "llama",
            "tokenizer.ggml.tokens": tokens,
            "tokenizer.ggml.scores": [-float(i) for i in range(len(tokens))],
            "tokenizer.ggml.token_type": [2] + [3] * len(control) + [6] * 256 + [1] * len(pieces),
            "tokenizer.ggml.unknown_token_id": 0,
            "tokenizer.ggml.bos_token_id": 1,
            "tokenizer.ggml.eos_token_id": 2,
            "tokenizer.ggml.mask_token_id": 5,
            "tokenizer.chat_template": CHATML,
        }
