"""Locality-based representativeness: the paper's Algorithm 2."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import erfc
from sklearn.neighbors import LocalOutlierFactor
from sklearn.utils.validation import validate_data

from .._compat import StrOptions
from .._typing import Array
from .._validation import COUNT
from ._base import BaseRepresentativeness
from ._columns import feature_frame
from ._duplicates import DistinctRows
from ._gower import MAX_GOWER_CASES, Gower


class IdenticalRowsError(ValueError):
    """The training cases are all the same, so there is no neighbourhood to compare with."""


class LocalRepresentativeness(BaseRepresentativeness):
    """How well a case sits among its nearest training cases, from 0 (not at all) to 1.

    The local outlier factor (LOF) is fitted on the distinct training rows, since duplicates would
    reverse its ranking. A training row is never its own neighbour, even when it is scored later,
    and a row with more than ``n_neighbors`` copies is an inlier.

    Parameters
    ----------
    n_neighbors : int, default=20
        Lowered to one less than the number of distinct rows, if need be.
    calibration : {"gaussian", "rank"}, default="gaussian"
        ``"gaussian"`` gives ``1 - max(0, erf((R - mean) / (sd * sqrt(2))))`` for
        ``R = max(0, LOF - 1)``, with the mean and deviation of the training cases. Most inliers
        score exactly 1, so it is no probability. ``"rank"`` gives the share of training cases
        that are at least as outlying: a conformal p-value, close to uniform on fresh inliers.
    metric : str or callable, default="minkowski"
        A metric of ``LocalOutlierFactor``, for which you should scale the features; or
        ``"gower"``, for frames with nominal columns or gaps, up to 20,000 distinct training rows.
    contamination : float in (0, 0.5], default=0.1
        The share of training cases that score below ``offset_``.
    threshold : float, default=None
        Sets ``offset_`` directly.

    Attributes
    ----------
    lof_ : LocalOutlierFactor
    training_scores_ : ndarray of shape (n_cases,)
    offset_ : float

    Examples
    --------
    >>> local = LocalRepresentativeness(2).fit([[0], [1], [3], [7], [15]])
    >>> local.score_samples([[2], [20], [30], [100]]).round(3)
    array([1.   , 0.724, 0.102, 0.   ])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseRepresentativeness._parameter_constraints,
        "n_neighbors": COUNT,
        "calibration": [StrOptions({"gaussian", "rank"})],
        "metric": [str, callable],
    }

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        calibration: str = "gaussian",
        metric: Any = "minkowski",
        contamination: float = 0.1,
        threshold: float | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.calibration = calibration
        self.metric = metric
        self.contamination = contamination
        self.threshold = threshold

    def _validate(self, X: Any, *, reset: bool) -> Any:
        if self.metric == "precomputed":
            raise ValueError("Duplicate rows cannot be found from distances: pass the features.")
        if self.metric != "gower":
            return validate_data(
                self, X, reset=reset, dtype=float, accept_sparse="csr", ensure_min_samples=1 + reset
            )
        frame = feature_frame(X)
        validate_data(self, frame, reset=reset, skip_check_array=True)
        if reset:
            self._gower = Gower(frame)
        return self._gower.encode(frame)

    def _fit(self, X: Any) -> Array:
        self._rows = DistinctRows(X)
        points, metric = X[self._rows.first], self.metric
        n_distinct = points.shape[0]
        if n_distinct < 2:
            raise IdenticalRowsError(
                "Every training row is the same. Give at least two distinct cases."
            )
        n_neighbors = min(self.n_neighbors, n_distinct - 1)
        if metric == "gower":
            if n_distinct > MAX_GOWER_CASES:
                raise ValueError(
                    f"The Gower metric compares every pair of cases, and {n_distinct:,} distinct "
                    f"cases are past the limit of {MAX_GOWER_CASES:,}. Fit on a sample, or encode "
                    "the features and use metric='minkowski'."
                )
            self._points, metric = points, "precomputed"
            points = self._gower.graph(points, points, n_neighbors + 1)
            # Gaps can put distinct rows at distance 0, which would act like duplicates.
            apart = points.data[points.data > 0]
            self._floor = np.quantile(apart, 0.01) if len(apart) else 1.0
            points.data = points.data.clip(self._floor)
        self.lof_ = LocalOutlierFactor(n_neighbors, metric=metric, novelty=True).fit(points)
        factors = -self.lof_.negative_outlier_factor_
        self._factors = np.where(self._rows.copies > n_neighbors, factors.clip(max=1), factors)
        training = self._factors[self._rows.inverse]
        self._sorted_factors = np.sort(training)
        return self._calibrate(training)

    def _query(self, X: Any, n_neighbors: int) -> Any:
        if self.metric != "gower":
            return X
        graph = self._gower.graph(X, self._points, n_neighbors)
        graph.data = graph.data.clip(self._floor)
        return graph

    def _score(self, X: Any) -> Array:
        factors = -self.lof_.score_samples(self._query(X, self.lof_.n_neighbors_))
        repeats = self._rows.find(X)
        return self._calibrate(np.where(repeats >= 0, self._factors[repeats], factors))

    def _calibrate(self, factors: Array) -> Array:
        training = self._sorted_factors
        if self.calibration == "rank":
            return (1 + len(training) - np.searchsorted(training, factors)) / (1 + len(training))
        excess = (training - 1).clip(0)
        # With no spread in training, any real excess is outside and rounding error is not.
        spread = max(excess.std(), 1e-9)
        return erfc((factors - 1 - excess.mean()).round(12).clip(0) / (spread * np.sqrt(2)))

    def _nearest_totals(self, X: Any, per_case: Array, n_neighbors: int) -> Array:
        """Sum columns over each case's nearest distinct training rows, copies included."""
        n_neighbors = min(n_neighbors, len(self._rows.first))
        query = self._query(self._validate(X, reset=False), n_neighbors)
        nearest = self.lof_.kneighbors(query, n_neighbors, return_distance=False)
        by_row = np.column_stack([np.bincount(self._rows.inverse, column) for column in per_case.T])
        return by_row[nearest].sum(axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != "gower"
        tags.input_tags.allow_nan = tags.input_tags.string = self.metric == "gower"
        return tags
