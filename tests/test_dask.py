"""Past one machine: joblib's Dask backend, on a cluster bound to loopback."""

import dask.dataframe as dd
import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

import sklearn_diamond as sd
from sklearn_diamond.model_selection import compare_reductions

REDUCTIONS = [sd.MajorityReduction(), sd.ThreeWayReduction(0.4), sd.PossibilisticReduction()]


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_searches_and_comparisons_equal_serial_runs(client, task):
    X, _, ratings = task

    def run(n_jobs):
        search = GridSearchCV(
            sd.DiamondClassifier(), {"reduction": REDUCTIONS}, cv=2, n_jobs=n_jobs
        )
        table = compare_reductions(None, X, ratings, REDUCTIONS, cv=2, n_jobs=n_jobs, progress=True)
        return search.fit(X, ratings).cv_results_["mean_test_score"], table.drop(columns="fit_time")

    serial = run(1)
    with joblib.parallel_config(backend="dask"):
        parallel = run(-1)
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert_allclose(parallel[0], serial[0])
    pd.testing.assert_frame_equal(parallel[1], serial[1])


@pytest.mark.parametrize("reduction", [*REDUCTIONS, sd.DawidSkeneReduction()])
def test_a_fitted_reduction_maps_over_partitions(client, task, reduction):
    wide = task[2].to_wide().add_prefix("rater ")
    expected = reduction.set_output(transform="pandas").fit_transform(wide)
    parts = dd.from_pandas(wide, npartitions=7).map_partitions(
        reduction.transform, meta=expected[:0]
    )
    pd.testing.assert_frame_equal(
        parts.compute(), expected, check_dtype=False, check_column_type=False
    )
