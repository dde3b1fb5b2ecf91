"""The quality report and its plots."""

from ._agreement_plots import RaterAgreementDisplay, ReliabilityDisplay, TruenessDisplay
from ._planning_plots import ComparisonDisplay, DrynessDisplay, RatersNeededDisplay
from ._report import QualityReport

__all__ = [
    "ComparisonDisplay",
    "DrynessDisplay",
    "QualityReport",
    "RaterAgreementDisplay",
    "RatersNeededDisplay",
    "ReliabilityDisplay",
    "TruenessDisplay",
]
