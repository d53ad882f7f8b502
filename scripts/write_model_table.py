"""Puts the output of `lamina models --markdown` into docs/models.md."""

import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs/models.md"
TABLE = re.compile(r"^\| Kind \| Architecture \|.*?\n(?!\|)", re.MULTILINE | re.DOTALL)


def main(program: str) -> None:
    table = subprocess.run([program, "models", "--markdown"], capture_output=True, text=True, check=True).stdout
    PAGE.write_text(TABLE.sub(lambda _: table, PAGE.read_text()))


if __name__ == "__main__":
    main(sys.argv[1])
