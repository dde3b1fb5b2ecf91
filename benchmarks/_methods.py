"""The ways of training that are compared. Each maps (base, X, ratings, seed) to a fitted model."""

from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import sklearn_diamond as sd
from benchmarks import _peers
from sklearn_diamond.model_selection import StratifiedRaterKFold

BASELINE = "majority, random ties"
SEARCH = "GridSearchCV's pick"
BASES = {
    "logistic": lambda seed: LogisticRegression(C=0.1, max_iter=300),
    "trees": lambda seed: ExtraTreesClassifier(50, random_state=seed),
}
OURS = {
    BASELINE: sd.DiamondClassifier(reduction=sd.MajorityReduction("random")),
    "majority, first class": sd.DiamondClassifier(reduction=sd.MajorityReduction()),
    "median": sd.DiamondClassifier(reduction=sd.MedianReduction()),
    "probabilistic": sd.DiamondClassifier(reduction=sd.ProbabilisticReduction()),
    "three-way 0.4": sd.DiamondClassifier(reduction=sd.ThreeWayReduction(0.4)),
    "three-way by cost": sd.DiamondClassifier(reduction=sd.CostThreeWayReduction()),
    "possibilistic": sd.DiamondClassifier(),
    **{
        f"possibilistic, {strategy}": sd.DiamondClassifier(strategy=strategy)
        for strategy in ("optimistic", "pignistic", "resample")
    },
    "Dawid-Skene": sd.DiamondClassifier(reduction=sd.DawidSkeneReduction()),
    "rater-aware": sd.RaterAwareClassifier(),
}
CANDIDATES = [
    BASELINE,
    "probabilistic",
    "three-way 0.4",
    "possibilistic",
    "Dawid-Skene",
    "rater-aware",
]


def _ours(name, base, seed):
    return clone(OURS[name]).set_params(estimator=base, random_state=seed)


def _trainer(name):
    return lambda base, X, ratings, seed: _ours(name, base, seed).fit(X, ratings)


def _direct(learner):
    return lambda base, X, ratings, seed: sd.DiamondClassifier(learner).fit(X, ratings)


def search(base, X, ratings, seed):
    """Choose by expected agreement on held-out cases, with no gold label."""
    grid = {"model": [_ours(name, base, seed) for name in CANDIDATES]}
    folds = StratifiedRaterKFold(3, random_state=seed)
    return GridSearchCV(Pipeline([("model", grid["model"][0])]), grid, cv=folds).fit(X, ratings)


METHODS = {name: _trainer(name) for name in OURS} | {
    SEARCH: search,
    "crowd-kit Dawid-Skene": _peers.crowdkit_dawid_skene,
    "cleanlab CROWDLAB": _peers.crowdlab,
}
# These have no inner model, so they run once, beside logistic regression.
STANDALONE = {
    "FuzzyLogisticRegression": _direct(sd.FuzzyLogisticRegression(C=0.1)),
    "FuzzyKNeighborsClassifier": _direct(sd.FuzzyKNeighborsClassifier(15)),
    "scikit-activeml annotator model": _peers.annotator_regression,
}
LABELLERS = {
    BASELINE: lambda ratings: sd.MajorityReduction("random", random_state=0).fit_predict(ratings),
    "majority, first class": lambda ratings: sd.MajorityReduction().fit_predict(ratings),
    "Dawid-Skene": lambda ratings: sd.DawidSkeneReduction().fit_predict(ratings),
    "Dawid-Skene, one coin": lambda r: sd.DawidSkeneReduction(one_coin=True).fit_predict(r),
    "crowd-kit majority": lambda ratings: _peers.crowdkit_labels(ratings, "MajorityVote"),
    "crowd-kit Dawid-Skene": lambda ratings: _peers.crowdkit_labels(ratings, "DawidSkene"),
}
