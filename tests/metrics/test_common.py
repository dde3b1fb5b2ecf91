"""Invariances that every metric of ratings must have."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sklearn_diamond as sd
from sklearn_diamond import metrics

pytestmark = pytest.mark.filterwarnings("ignore")


def by_rater(level):
    def metric(R):
        table = metrics.rater_diagnostics(R, level=level).drop(columns="overused_label")
        return np.sort(table[table["n_ratings"] > 0].to_numpy(float).round(9), axis=0)

    return metric


def sorted_cases(function):
    return lambda R: np.sort(function(R), axis=0)


def score(function, n_columns=None):
    """Score a prediction that treats all cases and classes alike."""
    return lambda R: function(R, np.full((len(R), 3), n_columns))


OF_COUNTS = {
    "alpha": metrics.krippendorff_alpha,
    "percent": metrics.percent_agreement,
    "fleiss": metrics.fleiss_kappa,
    "ac1": metrics.gwet_ac1,
    "reliability": lambda R: metrics.reliability(R, n_resamples=5).estimate,
    "trueness": lambda R: metrics.trueness(R, method="model").interval,
    "trueness_interval": sorted_cases(metrics.trueness_interval),
    "disagreement_trueness": sorted_cases(metrics.disagreement_trueness),
    "fineness": lambda R: metrics.estimate_fineness(R).expected_accuracy,
    "soft_log_loss": score(metrics.soft_log_loss, 1 / 3),
    "soft_brier": score(metrics.soft_brier_score, 1 / 3),
    "set_coverage": score(metrics.set_coverage, True),
    **{
        f"dryness_{cls.__name__}": partial(metrics.dryness, reduction=cls())
        for cls in (
            sd.MajorityReduction,
            sd.PossibilisticReduction,
            sd.ThreeWayReduction,
            sd.CostThreeWayReduction,
        )
    },
}
ORDERED = {
    **{
        level: partial(metrics.krippendorff_alpha, level=level)
        for level in ("ordinal", "interval", "ratio")
    },
    "fleiss_linear": partial(metrics.fleiss_kappa, weights="linear"),
    "ac2": partial(metrics.gwet_ac1, weights="quadratic"),
    "agreement": lambda R: metrics.rater_agreement_score(R, np.ones(len(R), int)),
    "balanced_agreement": lambda R: metrics.balanced_rater_agreement_score(R, np.ones(len(R), int)),
}
OF_RATERS = {
    "cohen": metrics.cohen_kappa,
    "diagnostics": by_rater("nominal"),
    "pairwise": lambda R: np.nanmean(metrics.pairwise_agreement(R)),
}
ORDERED_OF_RATERS = {
    "cohen_linear": partial(metrics.cohen_kappa, weights="linear"),
    "icc": metrics.intraclass_correlation,
    "diagnostics_ordinal": by_rater("ordinal"),
    "diagnostics_interval": by_rater("interval"),
}
ALL = OF_COUNTS | ORDERED | OF_RATERS | ORDERED_OF_RATERS
ROW = st.lists(st.sampled_from([0, 1, 2, np.nan]), min_size=3, max_size=3)


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=6)
@given(st.lists(ROW, max_size=8), st.integers(0, 99))
def test_invariances(name, rows, seed):
    R, rng = np.array([[0, 0, 1], [2, 2, 2], [1, 1, 1], *rows], float), np.random.default_rng(seed)
    long = (
        pd.DataFrame(R).reset_index(names="case").melt("case", var_name="rater", value_name="label")
    )
    same = {
        "row order": rng.permutation(R),
        "rater order": rng.permutation(R, axis=1),
        "an empty rater": np.c_[np.full(len(R), np.nan), R],
        "lists": R.tolist(),
        "masked": np.ma.masked_invalid(R),
        "pandas": pd.DataFrame(R).astype("Int64"),
        "polars": pl.DataFrame(R, nan_to_null=True, orient="row"),
        "long": sd.Ratings.from_long(long.sample(frac=1, random_state=seed)),
    }
    if name in OF_COUNTS | ORDERED:
        same["counts"] = sd.Ratings.from_counts((R[:, :, None] == [0, 1, 2]).sum(axis=1))
    if name in OF_COUNTS | OF_RATERS:
        same["renamed classes"] = pd.DataFrame(R).map({0: "z", 1: "a", 2: "m"}.get)
    original, expected = R.copy(), ALL[name](R)
    assert_allclose(R, original)
    for change, variant in same.items():
        assert_allclose(ALL[name](variant), expected, atol=1e-8, err_msg=change)
