"""What the agreement coefficients share: their input, and sums over pairs of ratings."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import UndefinedMetricWarning

from .._typing import Array
from ..exceptions import RatingsWarning
from ..ratings import Ratings
from ..ratings._checks import as_ratings
from ..ratings._votes import offsets, reduce_runs

ONE_LABEL = "the ratings that it compares all have the same label, so chance explains everything"


class Statistic(NamedTuple):
    """A coefficient as a function of how often each distinct kind of case occurs.

    ``evaluate`` maps (resamples, kinds) frequencies to one value a resample, NaN if undefined.
    """

    cases: Array  # marks the cases that the coefficient uses
    kind_of: Array  # for each of those cases
    evaluate: Callable[[Array], Array]
    width: int  # the cells that one resample takes up

    def estimate(self) -> float:
        return float(self.evaluate(np.bincount(self.kind_of)[None].astype(float))[0])


def undefined(what: str, cause: str) -> float:
    warnings.warn(f"{what} is undefined: {cause}.", UndefinedMetricWarning, stacklevel=3)
    return np.nan


def ratio(numerator: Any, denominator: Any, defined: Any = None) -> Array:
    """Divide, giving NaN where the denominator is not positive."""
    numerator, denominator = np.broadcast_arrays(numerator, denominator)
    where = denominator > 0 if defined is None else defined
    return np.divide(numerator, denominator, out=np.full(numerator.shape, np.nan), where=where)


def as_pairable(R: Any, *, nominal: bool) -> Ratings:
    """Return ratings in which some case has two, warning of what would mislead."""
    ratings = as_ratings(R)
    if ratings._votes.sizes.max(initial=0) < 2:
        raise ValueError(
            "No two raters share a case, so agreement cannot be measured. Have some cases rated "
            "at least twice, and check that rows are cases and columns are raters."
        )
    if repeat := ratings._first_repeat():
        warnings.warn(
            f"{repeat}, so this mixes in a rater's agreement with themselves.",
            RatingsWarning,
            stacklevel=3,
        )
    if nominal and ratings.is_continuous:
        warnings.warn(
            "The ratings are continuous, but only exactly equal values count as agreement here. "
            "Use level='interval' or weights='quadratic', or declare the values as classes.",
            RatingsWarning,
            stacklevel=3,
        )
    return ratings


def ratio_distance(first: Array, second: Array) -> Array:
    total = first + second
    return ((first - second) / np.where(total > 0, total, 1)) ** 2


def pair_disagreement(counts: csr_array, distance: str, values: Any = None) -> Array:
    """Sum ``c[a] * c[b] * distance(a, b)`` over all ordered pairs of columns, in each row.

    ``distance`` is "nominal", or "linear", "quadratic" or "ratio" between the columns'
    ``values``. For "linear" the values must ascend. All but "ratio" take linear time.
    """
    data, lengths = counts.data.astype(float), np.diff(counts.indptr)

    def by_row(terms: Array) -> Array:
        return reduce_runs(np.add, terms, counts.indptr)

    sizes = by_row(data)
    if distance == "nominal":
        return sizes**2 - by_row(data**2)
    spots = values[counts.indices]
    if distance == "ratio":
        return by_row(data * _ratio_to_rest(data, spots, counts.indptr))
    spots = spots - np.repeat(ratio(by_row(data * spots), sizes), lengths)
    if distance == "quadratic":
        return 2 * sizes * by_row(data * spots**2)
    below = data.cumsum() - data - np.repeat(sizes.cumsum() - sizes, lengths)
    return 2 * by_row(data * spots * (2 * below + data))


def _ratio_to_rest(data: Array, spots: Array, indptr: Array) -> Array:
    """Sum each entry's ratio distance to the entries of its row, in blocks of pairs."""
    lengths = np.diff(indptr)
    partners, starts = np.repeat(lengths, lengths), np.repeat(indptr[:-1], lengths)
    totals = np.empty(len(data))
    step = max(1, 2**20 // int(lengths.max(initial=1) or 1))
    for start in range(0, len(data), step):
        block = slice(start, start + step)
        runs = offsets(partners[block])
        other = np.repeat(starts[block] - runs[:-1], partners[block]) + np.arange(runs[-1])
        terms = data[other] * ratio_distance(np.repeat(spots[block], partners[block]), spots[other])
        totals[block] = reduce_runs(np.add, terms, runs)
    return totals
