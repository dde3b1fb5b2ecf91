"""Bundled and simulated ratings."""

from ._bundled import load_example, load_lidc
from ._simulate import simulate_ratings

__all__ = ["load_example", "load_lidc", "simulate_ratings"]
