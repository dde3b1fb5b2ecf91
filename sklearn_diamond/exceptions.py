"""The warnings that sklearn_diamond raises."""

__all__ = ["MisalignedRowsWarning", "RatingsWarning", "SingleRaterWarning"]


class RatingsWarning(UserWarning):
    """The input was read in a way that you should check: merged spellings, rows left out."""


class MisalignedRowsWarning(RatingsWarning):
    """``X`` and the ratings hold the same case ids in different orders."""


class SingleRaterWarning(UserWarning):
    """An estimator that learns from disagreement was given one label a case."""
