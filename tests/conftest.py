import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from benchmarks._data import read_folder
from sklearn_diamond.datasets import simulate_ratings

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The problems are tiny, so thread pools only get in the way of parallel test workers."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def real():
    """Read a public data set that cannot ship with the package."""
    if not REAL_DATA.is_dir():
        pytest.skip("The real data sets are not on this machine.")
    return lambda name: read_folder(REAL_DATA / name)


@pytest.fixture(scope="session")
def task():
    """Features, true labels, and five raters of whom some are missing from each case."""
    X, y = make_classification(
        180, 6, n_informative=4, n_classes=3, n_clusters_per_class=1, class_sep=2, random_state=0
    )
    y = np.array(["ant", "bee", "cat"])[y]
    return X, y, simulate_ratings(y, error_rates=0.3, ratings_per_case=4, random_state=0)
