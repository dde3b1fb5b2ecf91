"""The ``Ratings`` container."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from .._typing import Array, Seed
from .._validation import as_generator, check_dense_size, listed
from ._labels import NO_RATINGS
from ._readers import Parsed, read_counts, read_long, read_wide
from ._votes import TIE_RULES, Votes, dense_counts, majority, sparse_counts


def _rated(parsed: Parsed) -> Parsed:
    if not len(parsed.votes.codes):
        raise ValueError(NO_RATINGS)
    return parsed


class Ratings:
    """Every rater's label for every case.

    To scikit-learn this is a 1-D target: it has ``shape == (n_cases,)``, indexing rows gives a
    ``Ratings`` with the same classes and raters, and ``np.asarray`` gives the majority labels
    (the mean, for continuous ratings). Stock scorers and splitters see those labels, while this
    library's estimators see every vote. Memory is proportional to the number of ratings.

    Parameters
    ----------
    wide : array, lists, pandas or polars frame of shape (n_cases, n_raters)
        A row a case and a column a rater; a 1-D input is one rater. NaN, None, ``pd.NA``,
        masked entries and blank text are missing. Spellings that differ only in case, spaces or
        type (``"1"`` and 1) are merged, with a warning.
    classes : list, default=None
        The possible labels, in their ordinal order. By default, the categories of an ordered
        categorical, or else the labels found, sorted.
    missing_values : label or list of labels, default=None
        Further values that mean "not rated", such as -1.
    confidence : table of shape (n_cases, n_raters), default=None
        A non-negative weight for each rating, which the paper's five reductions use.
    ties : {"first", "last", "random", "raise"}, default="first"
        How ``np.asarray`` settles a tied vote. It is settled once, so slices agree.
    random_state : int, RandomState or Generator, default=None
        Seeds ``ties="random"``.

    Examples
    --------
    >>> ratings = Ratings([["no", "yes", "yes"], ["no", None, "no"]])
    >>> ratings
    Ratings(2 cases, 3 raters, 5 ratings, classes=['no', 'yes'])
    >>> ratings.to_counts()
    array([[1, 2],
           [2, 0]])
    >>> np.asarray(ratings).tolist()
    ['yes', 'no']
    """

    ndim = 1
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        wide: Any,
        *,
        classes: Any = None,
        missing_values: Any = None,
        confidence: Any = None,
        ties: str = "first",
        random_state: Seed = None,
    ) -> None:
        if isinstance(wide, Ratings):
            raise TypeError(
                "This is a Ratings already. Use it as it is, or read it again with other "
                "options through Ratings.from_long(ratings.to_long(), ...)."
            )
        self._fill(_rated(read_wide(wide, classes, missing_values, confidence)), ties, random_state)

    @classmethod
    def from_long(
        cls,
        table: Any,
        *,
        case: Any = "case",
        rater: Any = "rater",
        label: Any = "label",
        cases: Any = None,
        classes: Any = None,
        missing_values: Any = None,
        confidence: Any = None,
        ties: str = "first",
        random_state: Seed = None,
    ) -> Self:
        """Read a table with a row for each rating.

        Cases and raters come in order of first appearance. Repeated (case, rater) rows all
        count as votes. The options not listed here are those of ``Ratings``.

        Parameters
        ----------
        table : pandas or polars frame, dict of columns, or list of (case, rater, label)
        case, rater, label : column names
        cases : list of case ids, default=None
            The cases and their order; pass ``X.index``. A listed case with no row is unrated.
            Rows of other cases are left out, with a warning.
        confidence : column name or array of shape (n_rows,), default=None

        Examples
        --------
        >>> rows = [("b", "ann", 1), ("a", "ann", 0), ("a", "bo", 0)]
        >>> Ratings.from_long(rows, cases=["a", "b", "c"]).n_ratings
        array([2, 1, 0])
        """
        names = {"case": case, "rater": rater, "label": label}
        parsed = read_long(table, names, cases, classes, missing_values, confidence)
        return cls._from_parsed(_rated(parsed), ties, random_state)

    @classmethod
    def from_counts(
        cls, counts: Any, *, classes: Any = None, ties: str = "first", random_state: Seed = None
    ) -> Self:
        """Read how many votes each class got. The result has no rater identities.

        Parameters
        ----------
        counts : array, sparse matrix or frame of shape (n_cases, n_classes)
        classes : list, default=None
            The label of each column; by default a frame's column names, or 0, 1, ...

        Examples
        --------
        >>> np.asarray(Ratings.from_counts([[3, 2], [1, 4]], classes=["no", "yes"])).tolist()
        ['no', 'yes']
        """
        return cls._from_parsed(read_counts(counts, classes), ties, random_state)

    @classmethod
    def _from_parsed(cls, parsed: Parsed, ties: str = "first", random_state: Seed = None) -> Self:
        return cls.__new__(cls)._fill(parsed, ties, random_state)

    def _fill(self, parsed: Parsed, ties: str, random_state: Seed) -> Self:
        if ties not in TIE_RULES:
            raise ValueError(f"ties must be one of {listed(sorted(TIE_RULES))}; got {ties!r}.")
        self._votes, self._scale, self._raters = parsed.votes, parsed.scale, parsed.raters
        self._has_case_ids = parsed.cases is not None
        self._cases = pd.RangeIndex(len(self)) if parsed.cases is None else parsed.cases
        self._ties = ties
        self._draws = as_generator(random_state).random(len(self)) if ties == "random" else None
        return self

    @property
    def classes(self) -> Array:
        """The labels in their order; for continuous ratings, the distinct values."""
        return self._scale.classes

    @property
    def raters(self) -> Array | None:
        """The raters' names, or None for ratings that were read from counts."""
        return None if self._raters is None else self._raters.to_numpy(copy=True)

    @property
    def cases(self) -> Array:
        """The case ids; row numbers if none were given."""
        return self._cases.to_numpy(copy=True)

    @property
    def n_ratings(self) -> Array:
        """The number of ratings of each case."""
        return self._votes.sizes.copy()

    @property
    def is_continuous(self) -> bool:
        """Whether the ratings are measurements: non-integer numbers with no declared classes."""
        return self._scale.continuous

    @property
    def shape(self) -> tuple[int]:
        """``(n_cases,)``."""
        return (len(self),)

    @property
    def dtype(self) -> np.dtype:
        """The type of the labels."""
        return self.classes.dtype

    def to_counts(self, sparse: bool = False) -> Any:
        """Return the (n_cases, n_classes) vote counts, as an array or a sparse CSR array."""
        if sparse:
            return sparse_counts(self._votes)
        shape = (len(self), len(self.classes))
        check_dense_size(shape, "The counts", "Use to_counts(sparse=True).")
        return dense_counts(self._votes)

    def to_wide(self) -> pd.DataFrame:
        """Return a frame with a row a case and a column a rater; NaN marks a missing rating."""
        rater_codes, raters = self._identities("to_wide")
        shape = (len(self), len(raters))
        check_dense_size(shape, "The wide table", "Use to_long().")
        self._refuse_repeats("to_wide")
        if len(rater_codes) == shape[0] * shape[1]:
            cells = np.empty(shape, dtype=self.dtype if self._scale.numeric else object)
        else:
            cells = np.full(shape, np.nan, dtype=float if self.dtype.kind in "iuf" else object)
        cells[self._votes.cases(), rater_codes] = self.classes.astype(cells.dtype)[
            self._votes.codes
        ]
        return pd.DataFrame(cells, index=self._cases, columns=raters)

    def to_long(self) -> pd.DataFrame:
        """Return a frame with a row a rating: case, rater, label and any confidence.

        Ratings that were read from counts have no rater column.
        """
        votes = self._votes
        columns = {"case": self._cases.to_flat_index()[votes.cases()]}
        if self._raters is not None:
            columns["rater"] = self._raters.to_flat_index()[votes.raters]
        columns["label"] = pd.Index(self.classes)[votes.codes]
        if votes.confidence is not None:
            columns["confidence"] = votes.confidence
        return pd.DataFrame(columns)

    def _with_votes(self, votes: Votes) -> Self:
        """Return other votes on the same scale and from the same raters, with numbered cases."""
        raters = None if votes.raters is None else self._raters
        return self._from_parsed(Parsed(votes, self._scale, raters, None))

    def _is_flat(self, source: Any) -> bool:
        """Whether ``source``, from which these ratings were read, is plain 1-D labels."""
        one_rater = self._raters is not None and len(self._raters) == 1
        return one_rater and not isinstance(source, Ratings) and np.asarray(source).ndim == 1

    def _identities(self, purpose: str) -> tuple[Array, pd.Index]:
        """Return each rating's rater code, and the raters' names."""
        if self._raters is None or self._votes.raters is None:
            raise ValueError(
                f"{purpose} needs to know who gave each rating, and ratings read from counts "
                "have no rater identities. Build them with Ratings(wide) or Ratings.from_long."
            )
        return self._votes.raters, self._raters

    def _first_repeat(self) -> str | None:
        """Describe one (case, rater) pair that has several ratings, if there is any."""
        votes = self._votes
        if self._raters is None or votes.raters is None or votes.one_each:
            return None
        unsorted = np.append(False, votes.raters[1:] <= votes.raters[:-1])
        unsorted[votes.indptr[:-1][votes.sizes > 0]] = False
        if not unsorted.any():
            return None
        pairs = np.sort(votes.cases() * len(self._raters) + votes.raters)
        repeats = pairs[1:][pairs[1:] == pairs[:-1]]
        if not len(repeats):
            return None
        case, rater = divmod(repeats[0], len(self._raters))
        return (
            f"{len(repeats):,} ratings repeat a (case, rater) pair, such as case "
            f"{listed(self._cases[[case]])} by rater {listed(self._raters[[rater]])}"
        )

    def _refuse_repeats(self, purpose: str) -> None:
        if repeat := self._first_repeat():
            raise ValueError(
                f"{purpose} needs one rating for each case and rater, but {repeat}. Keep one of "
                "each with drop_duplicates(['case', 'rater']), or name each repeat as a rater."
            )

    def _refuse_unrated(self, rated: Array) -> None:
        if not rated.all():
            if self._votes.sizes[~rated].all():
                raise ValueError(
                    f"Every vote for case {listed(self._cases[~rated])} has a weight of 0, so it "
                    "has no label. Give its raters some weight, or leave it out."
                )
            raise ValueError(
                f"Case {listed(self._cases[~rated])} has no rating, so it has no "
                "label. Leave such cases out: keep = ratings.n_ratings > 0, then X[keep] and "
                "ratings[keep]."
            )

    def _majority(self, ties: str, draws: Array | None, weights: Array | None = None) -> Array:
        """Return the majority labels, or raise for a case that has none."""
        votes = self._votes
        self._refuse_unrated((votes.sizes if weights is None else votes.sum_by_case(weights)) > 0)
        winners = majority(votes, ties, draws, weights)
        if ties == "raise" and (winners < 0).any():
            raise ValueError(
                f"The vote is tied in case {listed(self._cases[winners < 0])}. Settle ties with "
                "ties='first', 'last' or 'random'."
            )
        return self.classes[winners]

    def __len__(self) -> int:
        return self._votes.n_cases

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # how scikit-learn indexes rows
        if isinstance(rows, tuple) or rows is None or np.ndim(rows) > 1:
            raise IndexError("A Ratings is indexed by rows only. For raters, use to_wide().")
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows) if np.size(rows) else slice(0)
        rows = np.arange(len(self))[rows]
        part = copy.copy(self)
        part._votes, part._cases = self._votes.take(rows), self._cases[rows]
        part._draws = None if self._draws is None else self._draws[rows]
        return part

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.is_continuous:
            votes = self._votes
            self._refuse_unrated(votes.sizes > 0)
            return np.asarray(votes.sum_by_case(self.classes[votes.codes]) / votes.sizes, dtype)
        return np.asarray(self._majority(self._ties, self._draws), dtype)

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self))

    def __eq__(self, other: object) -> Array:  # type: ignore[override]
        return np.asarray(self) == np.asarray(other)

    def __ne__(self, other: object) -> Array:  # type: ignore[override]
        return ~(self == other)

    def __repr__(self) -> str:
        raters = "" if self._raters is None else f"{len(self._raters):,} raters, "
        scale = "continuous" if self.is_continuous else f"classes=[{listed(self.classes, 10)}]"
        return f"Ratings({len(self):,} cases, {raters}{len(self._votes.codes):,} ratings, {scale})"
