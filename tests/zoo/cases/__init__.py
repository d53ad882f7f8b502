"""The cases, one module a family. Each lists the keys and tensors of its architecture's files."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
