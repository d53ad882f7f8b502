"""Small models with random weights, in the forms that each architecture's published files take."""

from . import cases  # noqa: F401  (registers them)
from .model import CASES

__all__ = ["CASES"]
