"""Ready values for ``scoring=``. Higher is always better, so losses and sizes are negated.

They are plain functions because ``make_scorer`` keeps one column of binary probabilities.
"""

from typing import Any

import numpy as np

from .._typing import Array
from ..ratings import Ratings
from ..ratings._checks import as_ratings
from ..reduction._three_way import cheapest_sets
from ._scores import (
    balanced_rater_agreement_score,
    mean_set_size,
    rater_agreement_score,
    set_coverage,
    soft_brier_score,
    soft_log_loss,
)


def _ratings(estimator: Any, y: Any) -> Ratings:
    ratings = as_ratings(y)
    labels = np.asarray(getattr(estimator, "classes_", ratings.classes))
    if ratings is not y and ratings.dtype == bool != labels.dtype and np.ndim(y) == 2:
        raise ValueError(
            "y looks like a matrix of label sets, but this scorer needs the ratings. Wrap the "
            "learner in DiamondClassifier and pass the ratings as y."
        )
    return ratings


def _default_sets(estimator: Any, X: Any) -> Array:
    return cheapest_sets(estimator.predict_proba(X), cost_ratio=0.25, abstention="linear")


def rater_agreement_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Score a classifier by ``rater_agreement_score``."""
    ratings = _ratings(estimator, y)
    return rater_agreement_score(ratings, estimator.predict(X), sample_weight=sample_weight)


def balanced_rater_agreement_scorer(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None
) -> float:
    """Score a classifier by ``balanced_rater_agreement_score``."""
    ratings, predicted = _ratings(estimator, y), estimator.predict(X)
    return balanced_rater_agreement_score(ratings, predicted, sample_weight=sample_weight)


def soft_log_loss_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Score a classifier by minus ``soft_log_loss``."""
    ratings, proba = _ratings(estimator, y), estimator.predict_proba(X)
    return -soft_log_loss(ratings, proba, classes=estimator.classes_, sample_weight=sample_weight)


def soft_brier_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Score a classifier by minus ``soft_brier_score``."""
    ratings, proba = _ratings(estimator, y), estimator.predict_proba(X)
    return -soft_brier_score(
        ratings, proba, classes=estimator.classes_, sample_weight=sample_weight
    )


def set_coverage_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Score a classifier by the ``set_coverage`` of ``predict_set`` at its default costs."""
    ratings, sets = _ratings(estimator, y), _default_sets(estimator, X)
    return set_coverage(ratings, sets, classes=estimator.classes_, sample_weight=sample_weight)


def mean_set_size_scorer(estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    """Score a classifier by minus the ``mean_set_size`` of ``predict_set`` at its default costs."""
    return -mean_set_size(_default_sets(estimator, X), sample_weight=sample_weight)
