"""Lists the cases in force, or writes a small model with each kind of memory for the C++ tests."""

import argparse
from pathlib import Path

from . import CASES, cases_in_force
from .files import write_model
from .model import Model

KINDS_OF_MEMORY = {
    "full": "llama",
    "window": "plamo3",
    "chunk": "llama4",
    "recurrent": "mamba2",
    "hybrid": "falcon-h1",
    "shared-rows": "gemma3n",
}


def write_kinds_of_memory(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for kind, name in KINDS_OF_MEMORY.items():
        path = folder / f"{kind}.gguf"
        path.unlink(missing_ok=True)
        if name in cases_in_force():
            write_model(path, Model(CASES[name]))


parser = argparse.ArgumentParser(prog="python -m zoo", description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", help="where to write the models")
if folder := parser.parse_args().folder:
    write_kinds_of_memory(folder)
else:
    print(*cases_in_force(), sep="\n")
