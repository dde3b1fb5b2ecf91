import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sklearn_diamond import CentroidRepresentativeness, DiamondClassifier, InputAwareClassifier

X = pd.DataFrame({"x": np.linspace(-3, 3, 120)})
R = np.column_stack([X["x"] > -1, X["x"] > 0, X["x"] > 1])
NEW = pd.DataFrame({"x": [-2.0, 0.3, 40]}, index=["clear", "contested", "far"])


@pytest.mark.parametrize("representativeness", [None, CentroidRepresentativeness()])
def test_explain(representativeness):
    model = InputAwareClassifier(representativeness=representativeness).fit(X, R)
    table = model.explain(NEW)
    assert table.index.equals(NEW.index)
    assert table["probability"].tolist() == model.predict_proba(NEW).max(axis=1).tolist()
    assert table["neighbor_agreement"].tolist() == pytest.approx([1, 1 / 3, 1])
    assert table["represented"].tolist() == [True, True, False]
    assert table.loc["far", "probability"] > 0.99
    assert table.loc["far", "representativeness"] < 0.01


def test_no_probabilities_no_pairs_and_unrated_cases():
    labels = np.where(np.arange(120) % 9, X["x"] > 0, None)[:, None].tolist()
    table = InputAwareClassifier(LinearSVC()).fit(X, labels).explain(NEW)
    assert table["prediction"].tolist() == [False, True, True]
    assert table[["probability", "neighbor_agreement"]].isna().all(axis=None)


def test_mixed_frames_and_text():
    inner = DiamondClassifier(
        make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearSVC())
    )
    model = InputAwareClassifier(inner).fit(X.assign(site="north"), R)
    assert model.explain(NEW.assign(site=["North", "south", "north"]))["represented"].tolist() == [
        True,
        False,
        False,
    ]
    texts = [
        f"{'good' if x > 0 else 'bad'} film w{at % 7} v{at % 5}" for at, x in enumerate(X["x"])
    ]
    model = InputAwareClassifier(make_pipeline(TfidfVectorizer(), DiamondClassifier())).fit(
        texts, R
    )
    assert model.explain(["good film w1 v1", "tax return"])["representativeness"].diff()[1] < 0
