"""Importing this package registers the cases of all its modules."""

from importlib import import_module
from pathlib import Path

for _file in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    import_module(f".{_file.stem}", __name__)
