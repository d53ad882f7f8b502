"""Llamas in every storage type, quantized experts and hybrids. The right answer is that of exactly decoded weights."""

from functools import partial

import numpy as np

from zoo.model import Model, case
from zoo.storage import MIXED, TYPES

from .delta_hybrids import qwen35_layout
from .llama import llama_layout
from .mamba_hybrids import falcon_h1_layout
from .qwen import qwen3moe_layout

SHAPE = {"heads": 4, "kv_heads": 2, "head_dim": 64, "ff": 512, "layers": 2}
STATE = {"state": 64, "inner": 256, "ssm_heads": 4, "groups": 2}

for _kind in TYPES:
    if _kind not in ("f32", *MIXED):
        case("llama", _kind, kind=_kind, shape=SHAPE)(llama_layout)

for _kind in ("q4_k", "q8_0"):
    case("qwen35", _kind, kind=_kind, shape=SHAPE)(partial(qwen35_layout, **STATE, interval=2))
    case("falcon-h1", _kind, kind=_kind, shape=SHAPE)(partial(falcon_h1_layout, **STATE))

case("llama", "mixed", kind="mixed", shape=SHAPE | {"layers": 3})(llama_layout)

for _kind in ("mxfp4", "mixed"):
    case("qwen3moe", _kind, kind=_kind, shape=SHAPE | {"experts": 4, "experts_used": 2})(
        partial(qwen3moe_layout, expert_ff=256)
    )


@case("llama", "nvfp4", kind="nvfp4", shape=SHAPE)
def llama_nvfp4(m: Model) -> None:
    """Each matrix has a factor, and another for its input, which only matters to those who round that to four bits."""
    llama_layout(m)
    for name in [name for name, values in m.tensors.items() if values.ndim == 2 and name.startswith("blk.")]:
        scale = m.rng.uniform(0.001, 0.01, 1).astype(np.float32)
        m.tensors[name] /= scale
        m.tensors[name.replace("weight", "scale")] = scale
        m.tensors[name.replace("weight", "input_scale")] = 3 * scale
