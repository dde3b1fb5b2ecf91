"""Fit an inner Pipeline's preprocessing apart from its last step."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from ._compat import routing_enabled


def last_step(estimator: Any) -> Any:
    """Return the step that receives ``X`` row for row: not one behind a sampler."""
    while isinstance(estimator, Pipeline) and not any(
        hasattr(step, "fit_resample") for _, step in estimator.steps
    ):
        estimator = estimator.steps[-1][1]
    return estimator


def fit_preprocessing(
    estimator: Any, X: Any, labels: Any, params: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Fit, in place, all that precedes ``last_step``; return that step's features and parameters.

    Scalers, vectorisers and encoders thus see each case once, however many weighted copies of it
    the last step gets.
    """
    while estimator is not last_step(estimator):
        name, final = estimator.steps[-1]
        head = estimator[:-1]
        if not params:
            own, early = {}, {}
        elif routing_enabled():
            own = dict(process_routing(estimator, "fit", **params)[name].fit)
            wanted = head.steps and get_routing_for_object(head).consumes("fit_transform", params)
            early = {key: params[key] for key in wanted}
        else:
            early = {k: v for k, v in params.items() if not k.startswith(f"{name}__")}
            own = {k.split("__", 1)[1]: v for k, v in params.items() if k not in early}
        if head.steps:
            X = head.fit_transform(X, labels, **early)
        estimator.steps = [*head.steps, (name, final)]
        estimator, params = final, own
    return X, params
