"""Collect a report's numbers from the metrics. A part that cannot be had is ``{"needs": why}``."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from .. import metrics
from .._compat import count_rows, take_rows
from ..metrics import _descriptive as describe
from ..metrics._dryness import NoDrynessError, dryness_by_case
from ..metrics._references import is_sample
from ..ratings import Ratings
from ..ratings._tables import as_frame
from ..ratings._votes import class_totals, sparse_counts
from ..reduction import BaseReduction
from ..representativeness._columns import feature_frame
from ..representativeness._default import default_representativeness
from ..representativeness._local import IdenticalRowsError

Findings = dict[str, Any]

MAX_CASES, MAX_RATINGS = 100_000, 1_000_000
MIN_FEATURE_CASES, MAX_FEATURE_CASES = 20, 3_000
# Interval ratings with more distinct values than this are measurements, not grades.
MAX_GRADES = 11
UNUSUAL = 0.05

_PAIRS = "cases that were rated at least twice"
_TWO_LABELS = "at least two different labels"
_LABELS = "labels. These ratings are measurements, which are averaged and not put to a vote"


@dataclass(frozen=True)
class Settings:
    level: str
    required: float
    threshold: float
    reductions: dict[str, BaseReduction]
    groups: Any
    rng: np.random.Generator


def _pick(n_rows: int, most: int, rng: np.random.Generator) -> Any:
    return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))


def of_ratings(ratings: Ratings, settings: Settings) -> tuple[Findings, Ratings]:
    """Return the findings, and the cases behind them: a sample, if there are very many."""
    sizes, totals = ratings._votes.sizes, class_totals(ratings._votes)
    rated = np.flatnonzero(sizes)
    if not len(rated):
        raise ValueError("There are no ratings in these cases.")
    most = min(MAX_CASES, max(2, int(MAX_RATINGS / sizes[rated].mean())))
    rows = rated[_pick(len(rated), most, settings.rng)]
    sample = ratings[rows]
    numeric = settings.level in ("interval", "ratio")
    measurements = ratings.is_continuous or (numeric and len(ratings.classes) > MAX_GRADES)
    common = np.argsort(-totals, kind="stable")[:50]
    who = ratings._votes.raters
    data: Findings = {
        "n_cases": len(ratings),
        "n_rated": len(rated),
        "n_rated_once": int(np.sum(sizes == 1)),
        "n_sampled": len(rows) if len(rows) < len(rated) else None,
        "n_raters": None if who is None else np.count_nonzero(np.bincount(who)),
        "n_ratings": int(sizes.sum()),
        "ratings_per_case": {
            "min": sizes[rated].min(),
            "mean": sizes[rated].mean(),
            "max": sizes.max(),
        },
        "repeats": ratings._first_repeat() is not None,
        "weighted": ratings._votes.confidence is not None,
        "level": settings.level,
        "numeric": ratings._scale.numeric,
        "measurements": measurements,
        "n_classes": len(ratings.classes),
        "n_labels_used": int(np.count_nonzero(totals)),
        "labels": [{"label": ratings.classes[k], "n_ratings": totals[k]} for k in np.sort(common)],
    }
    groups = None if settings.groups is None else settings.groups[rows]
    paired, varied = sample._votes.sizes.max() > 1, data["n_labels_used"] > 1
    voted = [(not measurements, _LABELS), (varied, _TWO_LABELS), (paired, _PAIRS)]

    def part(conditions: list[tuple[Any, str]], compute: Callable[[], Findings]) -> Findings:
        return next(({"needs": need} for holds, need in conditions if not holds), None) or compute()

    found: Findings = {"data": data}
    found["reliability"] = part(
        voted[1:], lambda: _reliability(sample, settings, groups, measurements)
    )
    found["trueness"] = part(voted, lambda: _trueness(sample, settings))
    found["fineness"] = part(voted, lambda: _fineness(sample, len(rated)))
    found["dryness"] = part(voted, lambda: _dryness(ratings, sample, settings))
    if measurements and paired and varied and ratings._scale.numeric:
        alpha = metrics.krippendorff_alpha(sample, level="interval")
        needed = describe.raters_for_reliable_mean(alpha, settings.required)
        found["measurement"] = {**describe.measurement_error(sample), "raters_needed": needed}
    named = [(ratings._raters is not None, "rater identities, which vote counts do not have")]
    several = [((data["n_raters"] or 0) > 1, "at least two raters"), *voted[1:]]
    found["raters"] = part(named + several, lambda: _raters(sample, settings))
    found["contested_cases"] = _contested(ratings, ordered=settings.level != "nominal")
    return found, sample


def _reliability(ratings: Ratings, settings: Settings, groups: Any, measurements: bool) -> Findings:
    def coefficient(name: str, **options: Any) -> metrics.Reliability:
        return metrics.reliability(
            ratings,
            coefficient=name,
            required=settings.required,
            groups=groups,
            random_state=settings.rng,
            **options,
        )

    alpha = coefficient("alpha", level=settings.level)
    if np.isnan(alpha.estimate):
        return {"needs": f"{_TWO_LABELS} among the {_PAIRS}"}
    found = {"alpha": alpha, "by_group": groups is not None}
    found["disagreeing"] = describe.proportion(
        describe.vote_losses(ratings)["n_contested"], alpha.n_cases
    )
    if not measurements:
        found |= {name: coefficient(name) for name in ("percent", "fleiss", "ac1")}
    return found


def _trueness(ratings: Ratings, settings: Settings) -> Findings:
    return {
        measure: metrics.trueness(
            ratings, threshold=settings.threshold, measure=measure, random_state=settings.rng
        )
        for measure in ("majority", "disagreement")
    }


def _fineness(ratings: Ratings, n_rated: int) -> Findings:
    try:
        result = metrics.estimate_fineness(ratings)
    except ValueError:
        return {"needs": "smaller panels: these are past the limit of the exact computation"}
    if np.isnan(result.error_rate):
        return {"needs": "raters who agree at least as often as if they were guessing"}

    def needed(n_cases: int) -> int | None:
        try:
            return metrics.raters_needed(result.error_rate, n_cases, n_classes=len(ratings.classes))
        except ValueError:  # no panel within the limit is enough
            return None

    return {
        "error_rate": result.error_rate,
        "expected_accuracy": result.expected_accuracy,
        "accuracy_interval": result.accuracy_interval,
        "expected_errors": (1 - result.expected_accuracy) * n_rated,
        "probability": np.exp(result.log_probability * n_rated / result.n_cases),
        "raters_for_95_percent": needed(1),
        "raters_for_all": needed(n_rated),
    }


def _dryness(ratings: Ratings, sample: Ratings, settings: Settings) -> Findings:
    rows: list[Findings] = []
    for name, reduction in settings.reductions.items():
        try:
            labelings, bits = map(describe.mean_with_interval, dryness_by_case(sample, reduction).T)
            rows.append({"reduction": name, "labelings": labelings, "bits": bits})
        except NoDrynessError as error:
            rows.append({"reduction": name, "reason": str(error)})
    return {**describe.vote_losses(ratings), "reductions": rows}


def _raters(ratings: Ratings, settings: Settings) -> Findings:
    try:
        table = metrics.rater_diagnostics(ratings, level=settings.level)
    except ValueError:
        return {"needs": "fewer distinct values at this level. Round the ratings"}
    return {"table": table[table["n_ratings"] > 0].reset_index().to_dict("records")}


def _contested(ratings: Ratings, *, ordered: bool) -> list[Findings]:
    """Return the ten cases that are most spread out, or have the smallest majority."""
    shares = describe.majority_shares(ratings)
    contested = np.flatnonzero(shares < 1)
    doubt = describe.case_spreads(ratings) if ordered else -shares
    rows = contested[
        np.lexsort((-ratings._votes.sizes[contested], -doubt[contested].round(9)))[:10]
    ]
    counts = sparse_counts(ratings._votes.take(rows))
    return [
        {
            "case": ratings._cases[row],
            "majority_share": shares[row],
            "votes": [
                {"label": ratings.classes[code], "count": count}
                for code, count in zip(
                    counts.indices[start:stop], counts.data[start:stop], strict=True
                )
            ],
        }
        for row, start, stop in zip(rows, counts.indptr, counts.indptr[1:], strict=False)
    ]


def as_table(X: Any) -> Any:
    """Return features in a form whose rows can be sampled."""
    if issparse(X):
        return X.tocsr()
    frame = feature_frame(X)
    is_text = np.ndim(X) == 1 and pd.api.types.is_string_dtype(frame.iloc[:, 0])
    # Texts stay flat, and a bare matrix is matched to the reference by position.
    return X if is_text else frame if as_frame(X) is not None else frame.to_numpy()


def _rows(X: Any, most: int, rng: np.random.Generator) -> tuple[Any, Any]:
    rows = _pick(count_rows(X), most, rng)
    return take_rows(X, rows), rows


def of_conformity(X: Any, reference: Any, rng: np.random.Generator) -> Findings:
    if X is None or reference is None:
        features = "the cases' features (X) and " if X is None else ""
        return {"needs": f"{features}a description of the population (reference)"}
    table = metrics.univariate_conformity(X, reference, n_resamples=1999, random_state=rng)
    found: Findings = {"features": table.reset_index().to_dict("records")}
    if is_sample(reference) and len(table) > 1:
        most = MAX_FEATURE_CASES
        (ours, rows), (theirs, others) = _rows(X, most, rng), _rows(reference, most, rng)
        found["joint"] = metrics.multivariate_conformity(ours, theirs, random_state=rng)
        sampled = len(rows) < count_rows(X) or len(others) < count_rows(reference)
        found["n_sampled"] = most if sampled else None
    return found


def of_representativeness(X: Any, new: Any, ratings: Ratings, rng: np.random.Generator) -> Findings:
    if X is None:
        return {"needs": "the cases' features (X)"}
    train, rows = _rows(X, MAX_FEATURE_CASES, rng)
    model = default_representativeness(train)
    model[-1].set_params(calibration="gaussian" if new is None else "rank")
    if len(rows) < MIN_FEATURE_CASES:
        return {"needs": f"at least {MIN_FEATURE_CASES} cases"}
    try:
        model.fit(train)
    except IdenticalRowsError:
        return {"needs": "cases whose features differ"}
    if new is None:
        scores, ids = model[-1].training_scores_, ratings._cases[rows]
        sampled = len(rows) < len(ratings)
    else:
        chosen, picked = _rows(new, MAX_FEATURE_CASES, rng)
        if isinstance(train, pd.DataFrame) and isinstance(chosen, pd.DataFrame):
            chosen = chosen[train.columns]
        scores = model.score_samples(chosen)
        ids = chosen.index if isinstance(chosen, pd.DataFrame) else picked
        sampled = len(rows) < len(ratings) or len(picked) < count_rows(new)
    lowest = np.argsort(scores, kind="stable")[:5]
    return {
        "of_new_cases": new is not None,
        "n_training": len(rows),
        "n_sampled": MAX_FEATURE_CASES if sampled else None,
        "unusual": describe.proportion(int(np.sum(scores <= UNUSUAL)), len(scores)),
        "least": [{"case": ids[at], "score": scores[at]} for at in lowest if scores[at] <= UNUSUAL],
    }


def as_json(value: Any) -> Any:
    """Return findings in JSON's own types; a number that is not finite becomes None."""
    if hasattr(value, "__dataclass_fields__"):
        value = {name: field for name, field in asdict(value).items() if name != "resamples"}
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_json(item) for item in value]
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
