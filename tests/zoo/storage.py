"""GGUF's storage types, by plain rounding.

An encoder takes one block a row. It returns the fields of each block in their order, and the values they stand for.
"""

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
}
