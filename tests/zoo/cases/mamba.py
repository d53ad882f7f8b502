"""Mamba and Mamba-2, alone and as mixers for the hybrids."""

import math
from dataclasses import dataclass

import numpy as np

from zoo.model import Model, case

CONV_TAPS = 4


@dataclass(frozen=True)
class Ssm:
    """The sizes of a state-space or delta-rule mixer."""

    state: int
    inner: int
    heads: int  # stored as the time step rank, which is what it is in Mamba-1
    groups: int | None = None

    @property
    def channels(self) -> int:
        """The width of the convolution: the inner stream, and two state-sized vectors a group."""
        return self.inner + 2 * (self.groups or 0) * self.state

    @property
    def keys(self) -> dict:
        return {
            "ssm.conv_kernel": CONV_TAPS, "ssm.inner_size": self.inner, "ssm.state_size": self.state,
            "ssm.time_step_rank": self.heads, "ssm.group_count": self.groups,
        }  # fmt: skip


def convolution(m: Model, name: str, channels: int, bias=True, taps=CONV_TAPS) -> None:
    m.linear(name, taps, channels, bias=bias)


def decay(m: Model, block: str, steps: int, *shape: int) -> None:
    """Step biases and A, such that the state forgets over anything from 5 tokens to 200."""
    m.tensor(f"{block}.ssm_dt.bias", steps, mean=-2.0, std=0.6)
    rates = m.rng.permutation(np.geomspace(0.025, 1.0, math.prod(shape), dtype=np.float32))
    m.tensors[f"{block}.ssm_a"] = -rates.reshape(shape[::-1])


def mamba_mixer(m: Model, block: str, ssm: Ssm) -> None:
    m.linear(f"{block}.ssm_in", m.d, 2 * ssm.inner)
    convolution(m, f"{block}.ssm_conv1d", ssm.inner)
    m.linear(f"{block}.ssm_x", ssm.inner, ssm.heads + 2 * ssm.state, gain=1.2)
    m.linear(f"{block}.ssm_dt", ssm.heads, ssm.inner, gain=0.7)
    decay(m, block, ssm.inner, ssm.state, ssm.inner)
    m.tensor(f"{block}.ssm_d", ssm.inner, mean=1.0, std=0.4)
    m.linear(f"{block}.ssm_out", ssm.inner, m.d, gain=0.5)


def mamba2_mixer(m: Model, block: str, ssm: Ssm, norm=True) -> None:
    m.linear(f"{block}.ssm_in", m.d, ssm.inner + ssm.channels + ssm.heads)
    convolution(m, f"{block}.ssm_conv1d", ssm.channels)
    decay(m, block, ssm.heads, 1, ssm.heads)
    m.tensor(f"{block}.ssm_d", 1, ssm.heads, mean=1.0, std=0.4)
    if norm:
        m.norm(f"{block}.ssm_norm", ssm.inner // ssm.groups, ssm.groups)
    m.linear(f"{block}.ssm_out", ssm.inner, m.d)


def no_attention(m: Model) -> None:
    m.set({"context_length": 1 << 20, "attention.head_count": 0, "attention.head_count_kv": None})


def _mamba_frame(m: Model, ssm: Ssm, tied: bool) -> None:
    no_attention(m)
    m.set({"feed_forward_length": 0, "attention.layer_norm_rms_epsilon": 1e-5, **ssm.keys})
    m.embedding()
    m.head(tied)
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")


def mamba_layout(m: Model, falcon: bool) -> None:
    ssm = Ssm(state=16, inner=2 * m.d, heads=m.d // 16)
    _mamba_frame(m, ssm, tied=not falcon)
    m.set({"ssm.dt_b_c_rms": falcon})
    for block in m.blocks:
        mamba_mixer(m, block, ssm)


@case("mamba")
def mamba(m: Model) -> None:
    """ssm_a is already -exp(A_log); it and ssm_d are stored without ".weight"."""
    mamba_layout(m, falcon=False)


@case("mamba", "falcon")
def falcon_mamba(m: Model) -> None:
    """A key alone turns on RMS norms, with no weights, over dt, B and C."""
    mamba_layout(m, falcon=True)


@case("mamba2")
def mamba2(m: Model) -> None:
    """The heads are ssm.time_step_rank; the gate comes before the norm, which is per group."""
    ssm = Ssm(state=32, inner=2 * m.d, heads=2 * m.heads, groups=2)
    _mamba_frame(m, ssm, tied=False)
    # Published files have 0 here, but llama.cpp b9222 sizes the tensors by it and so can't load them.
    m.set({"attention.head_count": ssm.heads})
    for block in m.blocks:
        mamba2_mixer(m, block, ssm)
