"""Collect a report's numbers from the metrics. A part that cannot be had is ``{"needs": why}``."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .. import metrics
from ..metrics import _descriptive as describe
from ..metrics._dryness import NoDrynessError, dryness_by_case
from ..ratings import Ratings
from ..ratings._checks import as_ratings
from ..ratings._votes import class_totals, sparse_counts
from ..reduction import BaseReduction

Findings = dict[str, Any]

MAX_CASES, MAX_RATINGS = 100_000, 1_000_000
# Interval ratings with more distinct values than this are measurements, not grades.
MAX_GRADES = 11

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


def pick_rows(n_rows: int, most: int, rng: np.random.Generator) -> Any:
    return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))


def of_ratings(ratings: Ratings, settings: Settings) -> tuple[Findings, Ratings]:
    """Return the findings, and the cases behind them: a sample, if there are very many."""
    sizes, totals = ratings._votes.sizes, class_totals(ratings._votes)
    rated = np.flatnonzero(sizes)
    if not len(rated):
        raise ValueError("There are no ratings in these cases.")
    most = min(MAX_CASES, max(2, int(MAX_RATINGS / sizes[rated].mean())))
    rows = rated[pick_rows(len(rated), most, settings.rng)]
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
    several = [(data["n_raters"] != 1, "at least two raters")]
    dryness = part(voted, lambda: _dryness(ratings, sample, settings))
    used = ratings.classes[totals > 0]
    found["fineness"] = part(
        voted + several,
        lambda: _fineness(sample, used, len(rated), dryness["n_tied"], found["reliability"]),
    )
    found["dryness"] = dryness
    if measurements and paired and varied and ratings._scale.numeric:
        alpha = metrics.krippendorff_alpha(sample, level="interval")
        needed = describe.raters_for_reliable_mean(alpha, settings.required)
        found["measurement"] = {**describe.measurement_error(sample), "raters_needed": needed}
    named = [(ratings._raters is not None, "rater identities, which vote counts do not have")]
    found["raters"] = part(named + several + voted[1:], lambda: _raters(sample, settings))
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


def _fineness(
    sample: Ratings, used: Any, n_rated: int, n_tied: int, reliability: Findings
) -> Findings:
    """Estimate from the sample; the labels in use and the counts are those of all the cases."""
    if "needs" in reliability:
        return reliability
    if not reliability["disagreeing"]["count"]:
        return {"needs": "some disagreement to go on. Raters who share a bias agree too"}
    if not reliability["alpha"].interval[0] > 0:
        return {"needs": "raters who are shown to agree more than chance, and these are not"}
    # Errors cannot be spread over labels that nobody uses.
    sample = as_ratings(sample, used)
    try:
        result = metrics.estimate_fineness(sample)
    except ValueError:
        return {"needs": "smaller panels: these are past the limit of the exact computation"}
    if np.isnan(result.error_rate):
        return {"needs": "raters who agree at least as often as if they were guessing"}

    def needed(n_cases: int) -> int | None:
        try:
            return metrics.raters_needed(result.error_rate, n_cases, n_classes=len(sample.classes))
        except ValueError:  # no panel within the limit is enough
            return None

    # Whatever the model expects, a tie rule is right at most half the time.
    accuracy = min(result.expected_accuracy, 1 - n_tied / 2 / n_rated)
    from_ties = accuracy < result.expected_accuracy
    return {
        "error_rate": result.error_rate,
        "expected_accuracy": accuracy,
        "accuracy_interval": None if from_ties else result.accuracy_interval,
        "from_ties": from_ties,
        "expected_errors": (1 - accuracy) * n_rated,
        "probability": min(np.exp(result.log_probability * n_rated / result.n_cases), 0.5**n_tied),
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
