"""Learn from several raters' labels, and measure how far they can be trusted."""

from .inspection import InputAwareClassifier
from .learning import (
    DiamondClassifier,
    FuzzyKNeighborsClassifier,
    FuzzyLabelClassifier,
    FuzzyLogisticRegression,
    RaterAwareClassifier,
    SoftLabelClassifier,
    SupersetClassifier,
)
from .ratings import Ratings
from .reduction import (
    BaseReduction,
    CostThreeWayReduction,
    DawidSkeneReduction,
    MajorityReduction,
    MeanReduction,
    MedianReduction,
    PossibilisticReduction,
    ProbabilisticReduction,
    ThreeWayReduction,
)
from .report import QualityReport
from .representativeness import (
    CentroidRepresentativeness,
    GenerativeRepresentativeness,
    LocalRepresentativeness,
)
from .sampling import RatingsSampler, ReductionSampler, TruenessFilter

__version__ = "0.1.0"

__all__ = [
    "BaseReduction",
    "CentroidRepresentativeness",
    "CostThreeWayReduction",
    "DawidSkeneReduction",
    "DiamondClassifier",
    "FuzzyKNeighborsClassifier",
    "FuzzyLabelClassifier",
    "FuzzyLogisticRegression",
    "GenerativeRepresentativeness",
    "InputAwareClassifier",
    "LocalRepresentativeness",
    "MajorityReduction",
    "MeanReduction",
    "MedianReduction",
    "PossibilisticReduction",
    "ProbabilisticReduction",
    "QualityReport",
    "RaterAwareClassifier",
    "Ratings",
    "RatingsSampler",
    "ReductionSampler",
    "SoftLabelClassifier",
    "SupersetClassifier",
    "ThreeWayReduction",
    "TruenessFilter",
]
