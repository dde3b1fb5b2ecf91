"""Samplers for imbalanced-learn's Pipeline, which lets a step change ``y``."""

from ._samplers import RatingsSampler, ReductionSampler, TruenessFilter

__all__ = ["RatingsSampler", "ReductionSampler", "TruenessFilter"]
