#!/usr/bin/env python3
"""Writes src/formats/codebook_digits.h from the `gguf` package (pip install gguf), which defines the IQ codebooks."""

import textwrap
from pathlib import Path

from gguf import quants  # type: ignore[import-not-found, unused-ignore]

HEADER = """\
// Written by scripts/generate_codebooks.py. The codebooks are constants of the GGUF format, made by Iwan Kawrakow for
// llama.cpp, and read from the `gguf` package (MIT licence, copyright the ggml authors).
#pragma once

#include <string_view>

// An entry is four hexadecimal digits. From the lowest bits up, they hold each column's rank among the type's levels.
namespace lamina::codebooks::digits {
"""


def digits_of(name: str) -> str:
    kind = getattr(quants, name)
    kind.init_grid()
    entries = kind.grid.reshape(kind.grid_shape).tolist()
    bits = 16 // kind.grid_shape[1]
    words = (sum(kind.grid_map.index(level) << bits * i for i, level in enumerate(entry)) for entry in entries)
    return "".join(f"{word:04x}" for word in words)


def main() -> None:
    text = HEADER
    for name in ("IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"):
        lines = "\n".join(f'    "{line}"' for line in textwrap.wrap(digits_of(name), 112))
        text += f"\ninline constexpr std::string_view k{name.title().replace('_', '')} =\n{lines};\n"
    text += "\n}  // namespace lamina::codebooks::digits\n"
    (Path(__file__).parent.parent / "src/formats/codebook_digits.h").write_text(text)


if __name__ == "__main__":
    main()
