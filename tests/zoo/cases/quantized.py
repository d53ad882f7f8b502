"""Llamas in every storage type, quantized experts and hybrids. The right answer is that of exactly decoded weights."""

import numpy as np

from zoo.model import Model
from zoo.storage import MIXED, TYPES
from zoo.table import GATED, UNTIED, Row, register, under

from .delta_hybrids import QWEN35_INPUTS, SECTIONS, qwen
from .llama import PLAIN
from .mamba import ssm
from .mamba_hybrids import FALCON_H1
from .qwen import MIXTURE

SHAPE = {"heads": 4, "kv_heads": 2, "head_dim": 64, "width": 256, "ff": 512, "layers": 2}
STATE = ssm(4, 256, 64, 4, 2)
WIDE_LLAMA = PLAIN.but({"rope.dimension_count": 64})
WIDE_MIXTURE = MIXTURE.but(under("expert_", count=4, used_count=2, feed_forward_length=256), ends=UNTIED)
WIDE_QWEN35 = qwen(SECTIONS | STATE | under("attention.", key_length=64, value_length=64), "da", QWEN35_INPUTS, GATED)


def add_factors(m: Model) -> None:
    """Each matrix has a factor, and another for its input, which only matters to those who round that to four bits."""
    for name in [name for name, values in m.tensors.items() if values.ndim == 2 and name.startswith("blk.")]:
        scale = m.rng.uniform(0.001, 0.01, 1).astype(np.float32)
        m.tensors[name] /= scale
        m.tensors[name.replace("weight", "scale")] = scale
        m.tensors[name.replace("weight", "input_scale")] = 3 * scale


def store(arch: str, row: Row, *kinds: str, **shape) -> None:
    register({f"{arch}+{kind}": row.but(shape=SHAPE | shape, options={"kind": kind}) for kind in kinds})


store("llama", WIDE_LLAMA, *(kind for kind in TYPES if kind not in ("f32", *MIXED)))
store("llama", WIDE_LLAMA, "mixed", layers=3)
store("llama", WIDE_LLAMA.but(more=add_factors), "nvfp4")
store("qwen3moe", WIDE_MIXTURE, "mxfp4", "mixed")
store("qwen35", WIDE_QWEN35, "q4_k", "q8_0")
store("falcon-h1", FALCON_H1.but(STATE), "q4_k", "q8_0")
