"""A representativeness estimator that suits the features at hand."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from ._columns import feature_frame
from ._local import LocalRepresentativeness


def default_representativeness(X: Any) -> Pipeline:
    local = LocalRepresentativeness(calibration="rank")
    if issparse(X):
        return make_pipeline(MaxAbsScaler(), local)
    frame = feature_frame(X)
    if all(dtype.kind in "biuf" for dtype in frame.dtypes) and not frame.isna().any(axis=None):
        return make_pipeline(StandardScaler(), local)
    if frame.shape[1] == 1 and np.ndim(X) == 1:
        return make_pipeline(TfidfVectorizer(), local.set_params(metric="cosine"))
    return make_pipeline(local.set_params(metric="gower"))
