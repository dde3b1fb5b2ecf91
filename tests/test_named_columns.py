"""A frame whose columns name the classes is matched by name, wherever it goes."""

import numpy as np
import pandas as pd
import pytest

import sklearn_diamond as sd
from sklearn_diamond import metrics

X = [[0], [1], [8], [9]]
LABELS = ["normal", "normal", "cancer", "cancer"]
RATINGS = sd.Ratings(np.column_stack([LABELS, LABELS]), classes=["normal", "cancer"])
SHARES = sd.ProbabilisticReduction().set_output(transform="pandas").fit_transform(RATINGS)


@pytest.mark.parametrize(
    "learner", [sd.SoftLabelClassifier, sd.FuzzyLabelClassifier, sd.FuzzyLogisticRegression]
)
def test_learners(learner):
    assert learner(classes=["cancer", "normal"]).fit(X, SHARES).predict(X).tolist() == LABELS


def test_scores():
    assert metrics.soft_brier_score(RATINGS, SHARES) == 0
    assert metrics.set_coverage(RATINGS, SHARES > 0) == 1


def test_counts():
    assert (
        np.asarray(sd.Ratings.from_counts(SHARES, classes=["cancer", "normal"])).tolist() == LABELS
    )
    with pytest.raises(ValueError, match="'normal' is not among the classes"):
        sd.Ratings.from_counts(SHARES, classes=["cancer", "healthy"])
    grades = pd.Categorical(["lo", "hi"], ["lo", "hi"], ordered=True)
    assert sd.Ratings.from_counts(pd.crosstab([1, 2], grades)).classes.tolist() == ["lo", "hi"]


def test_float_labels_survive_the_column_names():
    wide = np.array([[0.0, 0.0], [0.0, 0.0], [1.0, 1.0], [1.0, 1.0]])
    shares = sd.ProbabilisticReduction().set_output(transform="pandas").fit_transform(wide)
    assert sd.SoftLabelClassifier().fit(X, shares).predict(X).tolist() == [0, 0, 1, 1]
