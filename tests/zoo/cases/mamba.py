"""Mamba and Mamba-2, whose mixers the hybrids have too."""

from zoo.model import Model
from zoo.table import RMS, TIED, Row, register, under

# A state decays by exp(ssm_a * softplus(step)) for each token: these keep it for two tokens to some hundreds.
DECAY = "ssm_dt.bias~-2.2 ssm_a!~-0.5"
MAMBA = f"ssm_in ssm_conv1d+ ssm_x ssm_dt*0.6 {DECAY} ssm_d!~1 ssm_out*0.6"
MAMBA2 = f"ssm_in ssm_conv1d+ {DECAY} ssm_d!~1 ssm_norm ssm_out"
NO_HEADS = under("attention.", head_count=0, head_count_kv=None)
SIZE_KEYS = ["ssm.conv_kernel", "ssm.inner_size", "ssm.state_size", "ssm.time_step_rank", "ssm.group_count"]


def ssm(taps: int, inner: int, state: int, rank: int, groups: int | None = None) -> dict:
    """After Mamba, `rank` counts the heads."""
    return dict(zip(SIZE_KEYS, [taps, inner, state, rank, groups]))


def mamba_shapes(m: Model) -> dict:
    taps, inner, state, rank, _ = map(m.get, SIZE_KEYS)
    return {
        "ssm_in": (m.d, 2 * inner), "ssm_conv1d": (taps, inner), "ssm_x": (inner, rank + 2 * state),
        "ssm_dt_norm": (rank,), "ssm_b_norm": (state,), "ssm_c_norm": (state,), "ssm_dt": (rank, inner),
        "ssm_dt.bias": (inner,), "ssm_a": (state, inner), "ssm_d": (inner,), "ssm_out": (inner, m.d),
    }  # fmt: skip


def mamba2_shapes(m: Model) -> dict:
    taps, inner, state, heads, groups = map(m.get, SIZE_KEYS)
    convolved = inner + 2 * groups * state
    return {
        "ssm_in": (m.d, inner + convolved + heads), "ssm_conv1d": (taps, convolved), "ssm_dt.bias": (heads,),
        "ssm_a": (1, heads), "ssm_d": (1, heads), "ssm_norm": (inner // groups, groups), "ssm_out": (inner, m.d),
    }  # fmt: skip


ALONE = RMS | NO_HEADS | {"feed_forward_length": 0}

# llama.cpp wants an inner size of twice the width.
# fmt: off
register({
    "mamba": Row(ALONE | ssm(4, 160, 16, 5), f"attn_norm {MAMBA}", shape={"width": 80}, shapes=mamba_shapes),
    "mamba+falcon": Row(ALONE | ssm(3, 96, 8, 12) | {"ssm.dt_b_c_rms": True}, f"attn_norm {MAMBA}", TIED,
                        {"width": 48}, shapes=mamba_shapes),
    # Build 9222 of llama.cpp also wants the mixer's heads in attention.head_count.
    "mamba2": Row(ALONE | ssm(4, 192, 16, 6, 3) | {"attention.head_count": 6}, f"attn_norm {MAMBA2}", TIED,
                  {"width": 96}, shapes=mamba2_shapes),
})
# fmt: on
