"""Phi-3 and Phi-4."""

from zoo.model import Model
from zoo.table import ATTENTION, FUSED_ATTENTION, FUSED_GATED, RMS, TIED, UNGROUPED, UNTIED, Row, register, under

PHI = f"attn_norm {FUSED_ATTENTION} ffn_norm {FUSED_GATED}"
FACTORS = "rope_factors_long*9 rope_factors_short*1.5"


def long_rope(original: int, magnitude: float) -> dict:
    return under("rope.scaling.", original_context_length=original, attn_factor=magnitude)


def rename(m: Model) -> None:
    """Or llama.cpp would look for Phi's special tokens."""
    m.metadata["general.name"] = "random"


# fmt: off
register({
    # The test's context of 256 is past the original one, which selects the long factors.
    "phi3": Row(RMS | long_rope(128, 1.25) | {"attention.sliding_window": 2047}, PHI, f"{TIED} {FACTORS}", UNGROUPED,
                rename),
    # Here it is not, and the magnitude still applies.
    "phi3+4-mini": Row(RMS | long_rope(512, 1.15) | {"rope.dimension_count": 20}, PHI, f"{UNTIED} {FACTORS}",
                       more=rename),
    "phi3+4": Row(RMS | {"attention.sliding_window": 0, "rope.freq_base": 7e4},
                  f"attn_norm {ATTENTION} ffn_norm {FUSED_GATED}", more=rename),
})
# fmt: on
