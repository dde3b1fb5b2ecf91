"""Look inside Pipelines and searches for the learner, and hand it its groups."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._compat import routing_enabled


def final_step(estimator: Any) -> tuple[str, Any]:
    """Return the last step of nested Pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def resamples(estimator: Any) -> bool:
    """Whether a sampler stands before the last step, in a Pipeline or a search over one."""
    if hasattr(estimator, "refit"):
        return resamples(estimator.estimator)
    return isinstance(estimator, Pipeline) and any(
        hasattr(step, "fit_resample") or resamples(step) for _, step in estimator.steps
    )


def group_params(estimator: Any, groups: Any) -> dict[str, Any]:
    """Return the ``fit`` parameters that carry ``groups`` to the learner's inner folds."""
    # A sampler changes the rows but not their groups. A search still needs them for its folds.
    if groups is None or (resamples(estimator) and not hasattr(estimator, "refit")):
        return {}
    if routing_enabled():
        wanted = get_routing_for_object(estimator).consumes("fit", ["groups"])
        return {"groups": groups} if wanted else {}
    prefix, learner = final_step(estimator)
    takes_groups = has_fit_parameter(learner, "groups") or hasattr(learner, "refit")
    return {f"{prefix}groups": groups} if takes_groups else {}
