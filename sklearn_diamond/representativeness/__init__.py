"""How well the training set represents a new case."""

from ._centroid import CentroidRepresentativeness
from ._generative import GenerativeRepresentativeness
from ._local import LocalRepresentativeness

__all__ = ["CentroidRepresentativeness", "GenerativeRepresentativeness", "LocalRepresentativeness"]
