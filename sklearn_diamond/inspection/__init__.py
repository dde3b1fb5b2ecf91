"""Predictions, in the context of the training data behind them."""

from ._input_aware import InputAwareClassifier

__all__ = ["InputAwareClassifier"]
