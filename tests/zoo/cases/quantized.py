"""One Llama in every storage type, and quantized hybrids. The right answer is that of the weights, exactly decoded."""

from functools import partial

from zoo.model import case
from zoo.storage import TYPES

from .delta_hybrids import qwen35_layout
from .llama import llama_layout
from .mamba_hybrids import falcon_h1_layout

SHAPE = {"heads": 4, "kv_heads": 2, "head_dim": 64, "ff": 512, "layers": 2}
STATE = {"state": 64, "inner": 256, "ssm_heads": 4, "groups": 2}

for _kind in TYPES:
    if _kind != "f32":
        case("llama", _kind, kind=_kind, shape=SHAPE)(llama_layout)

for _kind in ("q4_k", "q8_0"):
    case("qwen35", _kind, kind=_kind, shape=SHAPE)(partial(qwen35_layout, **STATE, interval=2))
    case("falcon-h1", _kind, kind=_kind, shape=SHAPE)(partial(falcon_h1_layout, **STATE))
