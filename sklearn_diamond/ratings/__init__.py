"""Several raters' labels for each case, in one container."""

from ._ratings import Ratings

__all__ = ["Ratings"]
