"""Writes GGUF files."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .storage import TYPES

_TAGS = {
    np.uint8: 0, np.int8: 1, np.uint16: 2, np.int16: 3, np.uint32: 4, np.int32: 5, np.float32: 6, np.bool_: 7,
    str: 8, list: 9, np.uint64: 10, np.int64: 11, np.float64: 12,
}  # fmt: skip
_I32 = 26  # the type of a tensor of ids


@dataclass
class Stored:
    shape: tuple[int, ...]  # GGUF's order: the contiguous dimension first
    type_id: int
    data: bytes


def stored(values: np.ndarray, kind: str = "") -> Stored:
    """With no `kind`, the array's own type."""
    if values.dtype == np.int32:
        return Stored(values.shape[::-1], _I32, values.tobytes())
    storage = TYPES[kind or ("f16" if values.dtype == np.float16 else "f32")]
    return Stored(values.shape[::-1], storage.id, storage.store(values))


def _typed(value):
    """A plain int is uint32 alone and int32 in a list, as the usual converter writes them."""
    if isinstance(value, list):
        return [np.int32(item) if type(item) is int else _typed(item) for item in value]
    return {bool: np.bool_, int: np.uint32, float: np.float32}.get(type(value), lambda v: v)(value)


def _encode(value) -> bytes:
    if isinstance(value, str):
        return struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        return struct.pack("<IQ", _TAGS[type(value[0])], len(value)) + b"".join(map(_encode, value))
    return value.tobytes()


def write(path: Path, metadata: dict, tensors: dict[str, np.ndarray | Stored], version: int = 3) -> Path:
    alignment = int(metadata.get("general.alignment", 32))
    head = [b"GGUF", struct.pack("<IQQ", version, len(tensors), len(metadata))]
    for key, value in metadata.items():
        typed = _typed(value)
        head += [_encode(key), struct.pack("<I", _TAGS[type(typed)]), _encode(typed)]
    offset, bodies = 0, []
    for name, given in tensors.items():
        tensor = given if isinstance(given, Stored) else stored(given)
        rank = len(tensor.shape)
        head += [_encode(name), struct.pack(f"<I{rank}QIQ", rank, *tensor.shape, tensor.type_id, offset)]
        offset += len(tensor.data) + -len(tensor.data) % alignment
        bodies.append(tensor.data)
    with path.open("wb") as out:
        for piece in [b"".join(head), *bodies]:
            out.write(piece)
            out.write(bytes(-out.tell() % alignment))
    return path
