"""Cases as rows of a table: a row gives keys and names tensors, whose shapes follow from the keys.

A tensor is one word, whose marks come in this order:

    name:form   has another of the shapes that go by this name
    name!       is stored without ".weight"
    name*0.5    is that large: the gain of a matrix, the mean of a norm, the deviation of an embedding
    name~0.5    is spread evenly from a tenth of that to nearly twice that
    name+       has a bias too
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .model import Model, case

WORD = re.compile(r"(([\w.]+)(?::\w+)?)(!?)(?:([*~])(-?[\d.]+))?(\+?)")

ATTENTION = "attn_q attn_k attn_v attn_output"
BIASED_ATTENTION = "attn_q+ attn_k+ attn_v+ attn_output"
FUSED_ATTENTION = "attn_qkv attn_output"
HEAD_NORMS = "attn_q_norm attn_k_norm"
GATED = "ffn_gate ffn_up ffn_down"
BIASED_GATED = "ffn_gate+ ffn_up+ ffn_down+"
FUSED_GATED = "ffn_up:both ffn_down"
ROUTED = "ffn_gate_inp*2 ffn_gate_exps ffn_up_exps ffn_down_exps"
FUSED_ROUTED = "ffn_gate_inp*2 ffn_gate_up_exps ffn_down_exps"
SHARED = "ffn_gate_shexp ffn_up_shexp ffn_down_shexp"
SELECTION_BIAS = "exp_probs_b.bias~0.2"
LLAMA = f"attn_norm {ATTENTION} ffn_norm {GATED}"
GPT = "attn_norm+ attn_qkv+ attn_output+ ffn_norm+ ffn_up+ ffn_down+"
TIED = "token_embd output_norm"
UNTIED = f"{TIED} output"
BIASED_ENDS = "token_embd output_norm+ output"

RMS = {"attention.layer_norm_rms_epsilon": 1e-5}
CENTERED = {"attention.layer_norm_epsilon": 1e-5}
HEADS_OF_32 = {"attention.key_length": 32, "attention.value_length": 32}
NARROW = {"width": 96, "heads": 4, "kv_heads": 2}  # heads of 32 do not add up to this width
UNGROUPED = {"heads": 3, "kv_heads": 3}
SOFTMAX, SIGMOID = 1, 2  # as expert_gating_func numbers them


def under(prefix: str, **keys) -> dict:
    return {prefix + key: value for key, value in keys.items()}


def yarn_keys(factor: float, original: int, **more) -> dict:
    return under("rope.scaling.", type="yarn", factor=factor, original_context_length=original, **more)


def shapes(m: Model, block: int) -> dict[str, tuple[int, ...]]:
    """Those of the tensors that many families have."""

    def count(key: str, default=0) -> int:
        value = m.get(key, default)
        return value[block] if isinstance(value, list) else value

    d, experts, heads = m.d, count("expert_count"), count("attention.head_count")
    kv_heads = count("attention.head_count_kv", heads)
    key, value = (
        count(f"attention.{x}_length_mla", count(f"attention.{x}_length", m.head_dim)) for x in ("key", "value")
    )
    turned = count("rope.dimension_count", key)
    q_rank, rank = count("attention.q_lora_rank"), count("attention.kv_lora_rank")
    queries, keys, values = heads * key, kv_heads * key, kv_heads * value
    ff = count("feed_forward_length") if isinstance(m.get("feed_forward_length"), list) else m.ff
    routed = count("expert_feed_forward_length", ff)
    shared = count("expert_shared_feed_forward_length", routed * count("expert_shared_count", 1))
    return {
        "token_embd": (d, m.vocab), "output": (d, m.vocab), "position_embd": (d, count("context_length")),
        "rope_freqs": (turned // 2,), "rope_factors_long": (turned // 2,), "rope_factors_short": (turned // 2,),
        "attn_q": (d, queries), "attn_q:gated": (d, 2 * queries), "attn_k": (d, keys), "attn_v": (d, values),
        "attn_qkv": (d, queries + keys + values), "attn_output": (heads * value, d),
        "attn_q_norm": (key,), "attn_q_norm:each": (key, heads), "attn_q_norm:row": (queries,),
        "attn_k_norm": (key,), "attn_k_norm:each": (key, kv_heads), "attn_k_norm:row": (keys,),
        "attn_q_norm:gain": (1, heads), "layer_output_scale": (1,),
        "attn_q_a": (d, q_rank), "attn_q_a_norm": (q_rank,), "attn_q_b": (q_rank, queries),
        "attn_kv_a_mqa": (d, rank + turned), "attn_kv_a_norm": (rank,),
        "attn_kv_b": (rank, heads * (key - turned + value)),
        "attn_k_b": (key - turned, rank, heads), "attn_v_b": (rank, value, heads),
        "ffn_gate": (d, ff), "ffn_up": (d, ff), "ffn_up:both": (d, 2 * ff), "ffn_down": (ff, d), "ffn_sub_norm": (ff,),
        "ffn_gate_inp": (d, experts), "exp_probs_b.bias": (experts,),
        "ffn_gate_exps": (d, routed, experts), "ffn_up_exps": (d, routed, experts),
        "ffn_gate_up_exps": (d, 2 * routed, experts), "ffn_down_exps": (routed, d, experts),
        "ffn_gate_shexp": (d, shared), "ffn_up_shexp": (d, shared), "ffn_down_shexp": (shared, d),
    }  # fmt: skip


def add_tensors(m: Model, block: int | None, words: str, own_shapes: dict | None = None) -> None:
    """A tensor with no listed shape is one row of the model's width."""
    known = shapes(m, block or 0) | (own_shapes or {})
    for word in words.split():
        form, name, bare, mark, number, bias = WORD.fullmatch(word).groups()
        name, shape = name if block is None else f"blk.{block}.{name}", known.get(form, (m.d,))
        if mark == "~":
            spread = m.rng.uniform(0.1, 1.9, shape[::-1])
            m.tensors[f"{name}.weight"] = (float(number) * spread).astype(np.float32)
        elif name.endswith("_embd"):
            m.tensor(f"{name}.weight", *shape, std=float(number or 0.3))
        else:
            layer = m.norm if "norm" in name or len(shape) == 1 else m.linear
            layer(name, *shape, bias=bool(bias), gain=float(number or 1))
        if bare or name.endswith(".bias"):
            m.tensors[name] = m.tensors.pop(f"{name}.weight")


@dataclass(frozen=True)
class Row:
    keys: dict
    block: str | list[str]  # the tensors of every block, or of each in turn
    ends: str = UNTIED  # those outside the blocks
    shape: dict = field(default_factory=dict)
    more: Callable[[Model], None] | None = None
    shapes: Callable[[Model], dict] = lambda m: {}  # of tensors that are the family's own
    for_oracle: dict = field(default_factory=dict)  # other keys, with which llama.cpp computes the published model
    options: dict = field(default_factory=dict)

    def but(self, keys: dict | None = None, shape: dict | None = None, **fields) -> "Row":
        """Adds to the keys and the shape, and replaces other fields."""
        return replace(self, keys=self.keys | (keys or {}), shape=self.shape | (shape or {}), **fields)


def define(row: Row, m: Model) -> None:
    m.set(row.keys)
    own_shapes = row.shapes(m)
    add_tensors(m, None, row.ends, own_shapes)
    for block in range(m.n_layers):
        add_tensors(m, block, row.block if isinstance(row.block, str) else row.block[block], own_shapes)
    if row.more:
        row.more(m)
    if row.for_oracle:
        m.stand_in = m.metadata | {f"{m.arch}.{key}": value for key, value in row.for_oracle.items()}


def register(table: dict[str, Row]) -> None:
    for name, row in table.items():
        shape = {"head_dim": 32, "layers": 3 if isinstance(row.block, str) else len(row.block)} | row.shape
        case(*name.split("+"), shape=shape, **row.options)(partial(define, row))
