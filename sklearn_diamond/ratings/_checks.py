"""What the other subpackages ask of ratings: conversion, alignment, order and numbers."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._compat import count_rows
from .._typing import Array
from .._validation import listed
from ..exceptions import MisalignedRowsWarning
from ._ids import as_unique_index, find_ids
from ._labels import Cells, encode, factorize
from ._ratings import Ratings
from ._spelling import meaning, positions
from ._tables import as_matrix, is_named
from ._votes import class_totals


def as_ratings(R: Any, classes: Any = None) -> Ratings:
    """Return ``R`` as a ``Ratings``, on the given classes if there are any."""
    if R is None:
        raise ValueError("This requires y to be passed, but the target y is None: give ratings.")
    if not isinstance(R, Ratings):
        return Ratings(R, classes=classes)
    if classes is None or classes is R.classes:
        return R
    # A label that only other slices of the whole use is no obstacle.
    keep = class_totals(R._votes) > 0
    keep |= R._scale.used & (positions(R.classes.tolist(), list(classes)) >= 0)
    cells = Cells(np.where(keep, np.cumsum(keep) - 1, -1), R.classes[keep].astype(object))
    table, scale = encode(cells, classes, None)
    recoded = copy.copy(R)
    recoded._scale = scale
    recoded._votes = replace(R._votes, codes=table[R._votes.codes], n_classes=len(scale.classes))
    return recoded


def as_labelled(R: Any, purpose: str, classes: Any = None) -> Ratings:
    """Return ``R`` as a ``Ratings`` of classes, refusing measurements."""
    ratings = as_ratings(R, classes)
    if ratings.is_continuous:
        fractions = ratings.classes[ratings.classes % 1 != 0]
        raise ValueError(
            f"{purpose} needs labels, but the ratings are continuous ({listed(fractions, 3)}). "
            "Use MeanReduction or level='interval' for measurements; if the values are labels, "
            "declare them with Ratings(..., classes=...)."
        )
    return ratings


def check_rows(X: Any, ratings: Ratings, name: str = "X") -> None:
    """Refuse features of another length; warn of the same case ids in another order."""
    if count_rows(X) != len(ratings):
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {count_rows(X):,} rows and the "
            f"ratings have {len(ratings):,} cases. Rows are cases; for a long table, pass "
            "cases=X.index to Ratings.from_long."
        )
    if ratings._has_case_ids and isinstance(X, pd.DataFrame | pd.Series):
        ids = ratings._cases
        if not X.index.equals(ids) and X.index.isin(ids).all() and ids.isin(X.index).all():
            warnings.warn(
                (
                    f"The rows look misaligned: {name} and the ratings hold the same case ids in "
                    "different orders, and rows are matched by position. Use "
                    "Ratings.from_long(table, cases=X.index), or X.loc[ratings.cases]."
                ),
                MisalignedRowsWarning,
                stacklevel=3,
            )


def check_order(ratings: Ratings, purpose: str) -> None:
    if not (ratings._scale.declared or ratings._scale.numeric):
        raise ValueError(
            f"{purpose} needs the order of the labels, and the alphabet's "
            f"({listed(ratings.classes)}) may not be it. Declare the order with "
            "Ratings(..., classes=[lowest, ..., highest]) or an ordered categorical."
        )


def class_values(ratings: Ratings, purpose: str) -> Array:
    """Return the classes as floats."""
    if not ratings._scale.numeric:
        raise ValueError(
            f"{purpose} needs numbers, but the labels are text ({listed(ratings.classes)}). Map "
            "them to numbers, or declare their order with classes and use an ordinal method."
        )
    return ratings.classes.astype(float)


def label_codes(labels: Any, classes: Array, name: str, *, strict: bool = True) -> Array:
    """Find one label a case among ``classes``; a missing one is -1.

    Without ``strict`` an unknown label is -1 too, unless it is of another type altogether.
    """
    column = as_matrix(labels)
    if column.shape[1] != 1:
        raise ValueError(f"{name} must hold one label for each case; got shape {column.shape}.")
    cells = factorize(column.ravel())
    values = cells.values.tolist()
    found = positions(values, classes.tolist())
    unknown = [v for v, at in zip(values, found, strict=True) if at < 0 and meaning(v) != ""]
    if unknown and (strict or isinstance(unknown[0], str) != isinstance(classes[-1], str)):
        raise ValueError(
            f"{name} holds {listed(unknown)}, which is not among the classes "
            f"[{listed(classes, 20)}]. Use the raters' labels, or declare it in classes."
        )
    return np.append(found, -1)[cells.codes]


def _is_by_id(values: pd.Series, ratings: Ratings, name: str) -> bool:
    index, ids = values.index, ratings._cases
    if index.equals(ids) or len(values) != len(ratings):
        return not index.equals(ids)
    if not ratings._has_case_ids or is_named(index):
        return ratings._has_case_ids
    numbered_like_ids = bool(ids.isin(index).all())
    if numbered_like_ids:
        warnings.warn(
            f"{name} is matched to the cases by its index, 0, 1, ..., which is not the order of "
            "ratings.cases. If it is in row order, pass an array; if by id, name the index.",
            MisalignedRowsWarning,
            stacklevel=4,
        )
    return numbered_like_ids


def per_case(values: Any, ratings: Ratings, name: str) -> Array:
    """Return one value a case. A mapping, or a Series beside case ids, is matched by id."""
    if isinstance(values, Mapping) or (
        isinstance(values, pd.Series) and _is_by_id(values, ratings, name)
    ):
        by_id = pd.Series(values, dtype=object)
        found = find_ids(ratings._cases, as_unique_index(by_id.index, "case"))
        if len(by_id) and (found < 0).all():
            raise ValueError(
                f"None of the cases in {name} ({listed(by_id.index, 3)}) is among the ratings' "
                f"({listed(ratings._cases, 3)}). Use the same ids, or pass an array in row order."
            )
        return np.append(by_id.to_numpy(), np.array([None]))[found]
    column = as_matrix(values)
    if column.shape != (len(ratings), 1):
        raise ValueError(f"{name} must hold one value for each of the {len(ratings):,} cases.")
    return column.ravel()


def group_codes(groups: Any) -> tuple[Array, Any]:
    """Number the groups in order of first appearance, and return their names too."""
    codes, names = pd.factorize(np.asarray(groups))
    if (codes < 0).any():
        raise ValueError("groups has a missing value. Give every case a group.")
    return codes, names


def per_rating(values: Any, ratings: Ratings, name: str) -> Array:
    """Spread one number a rater, given by name or in the order of the raters, over the ratings."""
    rater_codes, raters = ratings._identities(name)
    if isinstance(values, Mapping | pd.Series):
        by_name = pd.Series(values, dtype=float)
        found = find_ids(raters, as_unique_index(by_name.index, "rater"))
        numbers = np.append(by_name.to_numpy(), np.nan)[found]
    else:
        numbers = np.asarray(values, dtype=float)
        if numbers.shape != (len(raters),):
            raise ValueError(
                f"{name} has shape {numbers.shape} but there are {len(raters)} raters. Give one "
                "number for each, or a dict by rater name."
            )
    spread = numbers[rater_codes]
    bad = ~(np.isfinite(spread) & (spread >= 0))
    if bad.any():
        raise ValueError(
            f"{name} needs a finite number, 0 or more, for the rater "
            f"{listed(raters[np.unique(rater_codes[bad])])}."
        )
    return spread
