"""Small models with random weights, in the forms that each architecture's published files take."""

from . import cases  # noqa: F401  (registers them)
from .model import CASES

# The architectures, or single cases, that Lamina runs and the tests therefore judge.
IN_FORCE = [
    "gpt2",
    "llama",
    "plamo3",
]


def cases_in_force() -> list[str]:
    return [name for name, case in CASES.items() if name in IN_FORCE or case.arch in IN_FORCE]
