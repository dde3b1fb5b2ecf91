"""The Dawid-Skene model of raters' skill."""

import warnings
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from .._compat import fit_context
from .._typing import Array
from .._validation import COUNT, NON_NEGATIVE
from ..exceptions import RatingsWarning
from ..ratings import Ratings
from ..ratings._checks import label_codes, per_case
from ..ratings._ids import find_ids
from ..ratings._votes import dense_counts
from ._base import BaseReduction
from ._confusion import estimate_raters, log_evidence, normalise, one_coin, who_said_what


class _Run(NamedTuple):
    raters: tuple[Array, Array, float]
    prior: Array
    log_likelihood: float
    n_iter: int
    converged: bool


def _log_joint(said: csr_array, confusion: Array, prior: Array) -> Array:
    log_joint = log_evidence(said, confusion)
    log_joint += np.log(prior)
    return log_joint


class DawidSkeneReduction(BaseReduction):
    """Posterior probabilities of the true class, from a confusion matrix for each rater.

    Expectation-maximisation starts from the vote shares. Raters are assumed to err independently,
    so the posteriors are overconfident when they share a bias. The ratings need rater identities,
    and their confidence is not used. In ``transform``, raters are matched by name, one that was
    not seen gets the pooled accuracy, and an unrated case is uniform.

    Parameters
    ----------
    max_iter : int, default=100
    tol : float, default=1e-5
        Stop when the mean log-likelihood of a rating changes by less than this.
    shrinkage : float, default=5.0
        The pseudo-ratings that pull each row of a rater's matrix toward their overall accuracy,
        and that toward everyone's. With 0 this is the classical model.
    one_coin : bool, default=False
        Give each rater one accuracy, with errors spread evenly, instead of a full matrix.
    classes : list, default=None
        The labels, in the order of the columns. By default, those of the ratings.

    Attributes
    ----------
    confusion_ : ndarray of shape (n_raters, n_classes, n_classes)
        The chance that a rater gives each label (last axis) to each true class.
    rater_accuracy_ : ndarray of shape (n_raters,)
    raters_ : ndarray of shape (n_raters,)
    class_prior_ : ndarray of shape (n_classes,)
    log_likelihood_ : float
    n_iter_ : int

    Examples
    --------
    >>> R = [[0, 0, 1], [1, 1, 0], [0, 0, 0], [1, 1, 1]] * 10
    >>> DawidSkeneReduction().fit(R).rater_accuracy_.round(1)
    array([1. , 1. , 0.5])
    """

    target_kind = "probability"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseReduction._parameter_constraints,
        "max_iter": COUNT,
        "tol": NON_NEGATIVE,
        "shrinkage": NON_NEGATIVE,
        "one_coin": ["boolean"],
    }

    def __init__(
        self,
        max_iter: int = 100,
        *,
        tol: float = 1e-5,
        shrinkage: float = 5.0,
        one_coin: bool = False,
        classes: Any = None,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.shrinkage = shrinkage
        self.one_coin = one_coin
        self.classes = classes

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None, *, gold: Any = None) -> Self:
        """Learn the raters' skill from the ratings ``X``; ``y`` is ignored.

        ``gold`` anchors cases whose true label is known: a dict or Series by case id, or a label
        for each case with None for the others. ``fit_transform`` and ``fit_predict`` return those
        labels for the anchors; ``transform`` sees only ratings. With anchors, a second run starts
        from the skill that they show, and the likelier result is kept.
        """
        ratings = self._learn_scale(X)
        rater_codes, raters = ratings._identities("DawidSkeneReduction")
        votes, known = ratings._votes, self._anchors(ratings, gold)
        rated = np.flatnonzero(votes.sizes)
        if not len(rated):
            raise ValueError("There are no ratings in these cases.")
        said = who_said_what(votes, rater_codes, len(raters))[rated]
        posterior = (dense_counts(votes) / votes.sizes.clip(1)[:, None])[rated]
        anchors = np.flatnonzero(known[rated] >= 0)
        allowed = known[rated][anchors, None] == np.arange(votes.n_classes)
        posterior[anchors] = allowed

        starts, max_iter = [posterior], self.max_iter
        if len(anchors):
            # If most raters are adversaries, the vote shares lead to the mirror image of the truth.
            confusion, *_ = estimate_raters(said[anchors], posterior[anchors], self.shrinkage)
            starts.append(normalise(log_evidence(said, confusion))[0])
            starts[1][anchors] = allowed
        elif votes.sizes.max() < 2:
            max_iter = 1
            if len(raters) > 1:
                warnings.warn(
                    "No two raters share a case, so their skill cannot be learned and each is "
                    "taken at their word. Have some cases rated twice, or give gold labels.",
                    RatingsWarning,
                    stacklevel=3,
                )
        runs = (self._climb(said, start, anchors, allowed, max_iter) for start in starts)
        best = max(runs, key=lambda run: run.log_likelihood)
        self.raters_, self.n_iter_ = raters.to_numpy(), best.n_iter
        self.confusion_, self.rater_accuracy_, self._pooled_accuracy = best.raters
        self.class_prior_, self.log_likelihood_ = best.prior, best.log_likelihood
        if self.tol > 0 and max_iter == self.max_iter and not best.converged:
            warnings.warn(
                f"Dawid-Skene did not converge in {self.max_iter} iterations. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _climb(
        self, said: csr_array, posterior: Array, anchors: Array, allowed: Array, max_iter: int
    ) -> _Run:
        """Run expectation-maximisation from one start."""
        n_cases, n_classes = posterior.shape
        likelihood, n_iter, converged = -np.inf, 0, False
        while n_iter < max_iter and not converged:
            raters = estimate_raters(said, posterior, self.shrinkage, full=not self.one_coin)
            mass = np.ones(n_cases) @ posterior + max(self.shrinkage, 1e-9) / n_classes
            log_joint = _log_joint(said, raters[0], mass / mass.sum())
            log_joint[anchors] = np.where(allowed, log_joint[anchors], -np.inf)
            posterior, log_totals = normalise(log_joint)
            previous, likelihood = likelihood, float(log_totals.sum())
            n_iter, converged = n_iter + 1, abs(likelihood - previous) < self.tol * said.nnz
        return _Run(raters, mass / mass.sum(), likelihood, n_iter, converged)

    def fit_transform(self, X: Any, y: Any = None, *, gold: Any = None) -> Any:  # type: ignore[override]
        """Fit and return the posteriors, which are certain for the anchors in ``gold``."""
        ratings = self._read(X)
        posterior = self.fit(ratings, gold=gold)._transform(ratings)
        known = self._anchors(ratings, gold)
        posterior[known >= 0] = known[known >= 0, None] == np.arange(len(self.classes_))
        return posterior

    def fit_predict(self, X: Any, y: Any = None, *, gold: Any = None) -> Array:  # type: ignore[override]
        """Fit and return the most probable labels, or those of ``gold`` where it has one."""
        ratings = self._read(X)
        known = self._anchors(ratings, gold)
        labels = self.fit(ratings, gold=gold).classes_[known]
        labels[known < 0] = self.predict(ratings[known < 0])
        return labels

    @staticmethod
    def _anchors(ratings: Ratings, gold: Any) -> Array:
        if gold is None:
            return np.full(len(ratings), -1)
        return label_codes(per_case(gold, ratings, "gold"), ratings.classes, "gold")

    def _weights(self, ratings: Ratings) -> None:
        return None

    def _transform(self, ratings: Ratings) -> Array:
        rater_codes, raters = ratings._identities("DawidSkeneReduction")
        n_classes, n_known = len(self.classes_), len(self.raters_)
        found = find_ids(raters, self._raters)
        said = who_said_what(
            ratings._votes, np.where(found < 0, n_known, found)[rater_codes], n_known + 1
        )
        newcomer = one_coin(np.array([self._pooled_accuracy]), n_classes)
        confusion = np.concatenate([self.confusion_, newcomer])
        posterior, _ = normalise(_log_joint(said, confusion, self.class_prior_))
        posterior[ratings._votes.sizes == 0] = 1 / n_classes
        return posterior
