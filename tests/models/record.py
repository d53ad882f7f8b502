"""Records another implementation's answers to the zoo's cases."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from zoo import CASES
from zoo.files import write_case
from zoo.program import Program
from zoo.sketch import sketch


def answer_file(name: str) -> Path:
    return Path(__file__).with_name("answers") / f"{name}.npy"


def record(oracle: Program, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = write_case(Path(folder), CASES[name], for_oracle=True)
        logits = oracle.logits(*files.arguments, "--kv-type", "f32")
    if not np.isfinite(logits).all():
        sys.exit(f"{name}: the oracle's logits are not finite")
    np.save(answer_file(name), sketch(logits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oracle", type=Path, help="a program that takes the command line of `lamina logits`")
    parser.add_argument("cases", nargs="*", help="by default, those that have no answer")
    arguments = parser.parse_args()
    if not arguments.oracle.is_file():
        parser.error(f"there is no oracle at {arguments.oracle}; name one with ORACLE=")
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in arguments.cases or [name for name in CASES if not answer_file(name).exists()]:
        record(Program(arguments.oracle.resolve()), name)
        print(f"recorded {name}", flush=True)


if __name__ == "__main__":
    main()
