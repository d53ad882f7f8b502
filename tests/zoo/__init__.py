"""Small models with random weights, in the forms that each architecture's published files take."""

from fnmatch import fnmatchcase

from . import cases  # noqa: F401  (registers them)
from .model import CASES

# The cases that Lamina runs and the tests therefore judge, by name or pattern.
IN_FORCE = [
    "arwkv7*",
    "deepseek2*",
    "falcon-h1*",
    "gpt2",
    "granitehybrid*",
    "jamba*",
    "kimi-linear",
    "lfm2*",
    "llama*",
    "mamba*",
    "nemotron_h*",
    "plamo2",
    "plamo3*",
    "qwen35*",
    "qwen3next*",
    "rwkv*",
]


def cases_in_force() -> list[str]:
    return sorted(name for name in CASES if any(fnmatchcase(name, pattern) for pattern in IN_FORCE))
