"""GGUF's storage types, by plain rounding or, where that would take a search, as random blocks.

An encoder takes one block a row. It returns the fields of each block in their order, and the values they stand for.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

Encoded = tuple[list[np.ndarray], np.ndarray]


def _steps(values: np.ndarray, step: np.ndarray, low: int, high: int) -> np.ndarray:
    return np.clip(np.rint(values / np.where(step == 0, 1, step)), low, high)


def _peak(values: np.ndarray) -> np.ndarray:
    """The value farthest from zero along the last axis, with its sign."""
    return np.take_along_axis(values, np.abs(values).argmax(-1, keepdims=True), -1)


def _pack(fields: np.ndarray, bits: int) -> np.ndarray:
    """Joins the second last axis into bytes, from their lowest bits up."""
    shifts = np.arange(0, 8, bits)[:, None]
    return (fields.astype(np.uint8) << shifts).sum(-2).astype(np.uint8)


def _float(blocks: np.ndarray, dtype: type) -> Encoded:
    return [blocks.astype(dtype)], blocks.astype(dtype)


def _bf16(blocks: np.ndarray) -> Encoded:
    top = (blocks.view(np.uint32) + 0x8000) >> 16
    return [top.astype(np.uint16)], (top << 16).view(np.float32)


def _symmetric(blocks: np.ndarray, bits: int) -> Encoded:
    half = 1 << bits - 1
    scale = (_peak(blocks) / -half).astype(np.float16)
    low = -127 if bits == 8 else -half
    steps = _steps(blocks, scale, low, half - 1)
    if bits == 8:
        return [scale, steps.astype(np.int8)], steps * scale
    codes = (steps + half).astype(np.uint8)
    fifth_bits = [np.packbits(codes >> 4, axis=1, bitorder="little")] * (bits == 5)
    return [scale, *fifth_bits, _pack(codes.reshape(-1, 2, 16) & 15, 4)], steps * scale


def _six_bit_factors(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    unit = (factors.max(1, keepdims=True) / 63).astype(np.float16)
    return unit, _steps(factors, unit, 0, 63).astype(np.uint8)


def _with_minimums(blocks: np.ndarray, bits: int) -> Encoded:
    groups, top = blocks.reshape(-1, 8, 32), (1 << bits) - 1
    depth = np.maximum(-groups.min(2, keepdims=True), 0)
    scale, scales = _six_bit_factors((groups.max(2, keepdims=True) + depth) / top)
    minimum, minimums = _six_bit_factors(depth)
    step, offset = scale.astype(np.float32) * scales, minimum.astype(np.float32) * minimums
    codes = _steps(groups + offset, step, 0, top).astype(np.uint8)
    factors = [six[:, :4] | six[:, 4:] >> 4 << 6 for six in (scales, minimums)]
    factors.append(scales[:, 4:] & 15 | minimums[:, 4:] << 4)
    fifth_bits = [_pack(codes >> 4, 1)] * (bits == 5)
    nibbles = _pack(codes.reshape(-1, 4, 2, 32) & 15, 4)
    return [scale, minimum, *factors, *fifth_bits, nibbles], step * codes - offset


def _q6_k(blocks: np.ndarray) -> Encoded:
    groups = blocks.reshape(-1, 16, 16)
    wanted = _peak(groups)[..., 0] / -32
    scale = (_peak(wanted) / -128).astype(np.float16)
    scales = _steps(wanted, scale, -128, 127)
    step = (scales * scale)[..., None]
    steps = _steps(groups, step, -32, 31)
    codes = (steps + 32).astype(np.uint8)
    nibbles, top_bits = _pack(codes.reshape(-1, 2, 2, 64) & 15, 4), _pack(codes.reshape(-1, 2, 4, 32) >> 4, 2)
    return [nibbles, top_bits, scales.astype(np.int8), scale], step * steps


def _fp4(values: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of groups of E2M1 floats, whose first halves have the low nibbles, and their values."""
    levels = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6], np.float32)
    codes = np.abs((values / scale)[..., None] - levels).argmin(-1)
    return _pack(codes.reshape(*codes.shape[:-1], 2, -1), 4), levels[codes] * scale


def _mxfp4(blocks: np.ndarray) -> Encoded:
    exponent = np.frexp(_peak(blocks))[1] - 3
    nibbles, restored = _fp4(blocks, np.ldexp(1.0, exponent))
    return [(exponent + 127).astype(np.uint8), nibbles], restored


def _nvfp4(blocks: np.ndarray) -> Encoded:
    groups, codes = blocks.reshape(-1, 4, 16), np.arange(127)
    e4m3 = np.where(codes < 8, 2 * codes, 8 + codes % 8 << codes // 8) / 1024
    scales = np.searchsorted(e4m3, np.abs(_peak(groups)) / 6).clip(1, 126)
    nibbles, restored = _fp4(groups, e4m3[scales])
    return [scales.astype(np.uint8), nibbles], restored


def _q1_0(blocks: np.ndarray) -> Encoded:
    scale = np.abs(blocks).mean(1, keepdims=True).astype(np.float16)
    return [scale, np.packbits(blocks > 0, axis=1, bitorder="little")], np.where(blocks > 0, scale, -scale)


def _two_bits(blocks: np.ndarray, run: int) -> Encoded:
    """A byte's columns are `run` apart."""
    scale = (_peak(blocks) / 2).astype(np.float16)
    steps = _steps(blocks, scale, -1, 2)
    pairs = _pack((steps + 1).reshape(len(blocks), -1, 4, run), 2)
    return [scale, pairs] if run == 1 else [pairs, scale], steps * scale


@dataclass(frozen=True)
class StorageType:
    id: int
    block: int
    encoder: Callable[[np.ndarray], Encoded]

    def encode(self, values: np.ndarray) -> tuple[bytes, np.ndarray]:
        """The bytes of `values` in this type, and the floats that those bytes stand for."""
        blocks = values.astype(np.float32).reshape(-1, self.block)
        fields, restored = self.encoder(blocks)
        packed = np.hstack([np.ascontiguousarray(field).reshape(len(blocks), -1).view(np.uint8) for field in fields])
        return packed.tobytes(), restored.astype(np.float32).reshape(values.shape)

    def store(self, values: np.ndarray) -> bytes:
        return self.encode(values)[0]

    def restore(self, values: np.ndarray) -> np.ndarray:
        return self.encode(values)[1]


@dataclass(frozen=True)
class RandomType:
    """Stores random blocks in place of the values, and keeps only their deviation."""

    id: int
    block: int
    size: int
    deviation: float  # of such blocks with a scale of 1
    halves: dict[int, float]  # where the f16 fields are, and their ratios to the scale

    def store(self, values: np.ndarray) -> bytes:
        rng = np.random.RandomState(zlib.crc32(values.tobytes()))
        blocks = rng.randint(0, 256, (values.size // self.block, self.size), np.uint8)
        scale = rng.uniform(0.5, 1.5, (len(blocks), 1)) * rng.choice([-1, 1], (len(blocks), 1))
        scale *= values.std(dtype=np.float64) / self.deviation
        for place, ratio in self.halves.items():
            blocks[:, place : place + 2] = (scale * ratio).astype(np.float16).view(np.uint8)
        if not self.halves:  # iq1_m has it in the top nibbles of its last four words
            nibbles = scale.astype(np.float16).view(np.uint16) >> np.arange(0, 16, 4) & 15
            blocks[:, -7::2] = blocks[:, -7::2] & 15 | nibbles << 4
        return blocks.tobytes()

    def restore(self, values: np.ndarray) -> np.ndarray:
        import gguf  # the package, which only recording needs

        blocks = np.frombuffer(self.store(values), np.uint8)
        return gguf.dequantize(blocks, gguf.GGMLQuantizationType(self.id)).reshape(values.shape)


TYPES = {
    "f32": StorageType(0, 1, partial(_float, dtype=np.float32)),
    "f16": StorageType(1, 1, partial(_float, dtype=np.float16)),
    "bf16": StorageType(30, 1, _bf16),
    "q8_0": StorageType(8, 32, partial(_symmetric, bits=8)),
    "q4_0": StorageType(2, 32, partial(_symmetric, bits=4)),
    "q5_0": StorageType(6, 32, partial(_symmetric, bits=5)),
    "q4_k": StorageType(12, 256, partial(_with_minimums, bits=4)),
    "q5_k": StorageType(13, 256, partial(_with_minimums, bits=5)),
    "q6_k": StorageType(14, 256, _q6_k),
    "mxfp4": StorageType(39, 32, _mxfp4),
    "nvfp4": StorageType(40, 64, _nvfp4),
    "q1_0": StorageType(41, 128, _q1_0),
    "q2_0": StorageType(42, 64, partial(_two_bits, run=1)),
    "tq2_0": StorageType(35, 256, partial(_two_bits, run=32)),
    "tq1_0": RandomType(34, 256, 54, 0.82, {52: 1}),
    "q4_1": RandomType(3, 32, 20, 4.6, {0: 1, 2: -7.5}),
    "q5_1": RandomType(7, 32, 24, 9.2, {0: 1, 2: -15.5}),
    "q2_k": RandomType(10, 256, 84, 14, {80: 1, 82: 1.5}),
    "q3_k": RandomType(11, 256, 110, 43, {108: 1}),
    "iq1_s": RandomType(19, 256, 50, 7.2, {0: 1}),
    "iq1_m": RandomType(29, 256, 56, 7.2, {}),
    "iq2_xxs": RandomType(16, 256, 66, 53, {0: 1}),
    "iq2_xs": RandomType(17, 256, 74, 55, {0: 1}),
    "iq2_s": RandomType(22, 256, 82, 56, {0: 1}),
    "iq3_xxs": RandomType(18, 256, 98, 141, {0: 1}),
    "iq3_s": RandomType(21, 256, 110, 140, {0: 1}),
    "iq4_nl": RandomType(20, 32, 18, 67, {0: 1}),
    "iq4_xs": RandomType(23, 256, 136, 1235, {0: 1}),
}

# The kind "mixed" gives these to a model's matrices in turn.
MIXED = list(TYPES)[list(TYPES).index("mxfp4") :]
