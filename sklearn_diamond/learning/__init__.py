"""Classifiers that learn from ratings, label sets, possibilities and probabilities."""

from ._diamond import DiamondClassifier
from ._fuzzy import FuzzyLabelClassifier, SupersetClassifier
from ._logistic import FuzzyLogisticRegression
from ._neighbors import FuzzyKNeighborsClassifier
from ._predict_set import predict_set
from ._rater_aware import RaterAwareClassifier
from ._soft import SoftLabelClassifier

__all__ = [
    "DiamondClassifier",
    "FuzzyKNeighborsClassifier",
    "FuzzyLabelClassifier",
    "FuzzyLogisticRegression",
    "RaterAwareClassifier",
    "SoftLabelClassifier",
    "SupersetClassifier",
    "predict_set",
]
