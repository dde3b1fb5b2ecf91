"""Every reduction and learner against majority vote and against other libraries.

    python benchmarks/reductions.py               # simulated raters
    python benchmarks/reductions.py --data DIR    # real sets, laid out as _data.py describes

Accuracy is against gold labels: on the test split, or by shuffled 5-fold cross-validation where
there is none. Features are standardised. Intervals are 95% t intervals over the seeds, so they
show the noise of ties, folds and forests, not that of drawing another data set.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks._data import DataSet, read_gold_sets
from benchmarks._methods import (
    BASELINE,
    BASES,
    CANDIDATES,
    LABELLERS,
    METHODS,
    OURS,
    SEARCH,
    STANDALONE,
)
from benchmarks._peers import is_absent
from sklearn_diamond.datasets import simulate_ratings
from sklearn_diamond.metrics import estimate_fineness

GOLD = "gold labels"
SETTINGS = [(size, error) for size in (2, 3, 7) for error in (0.15, 0.35, 0.55)]


def accuracy(data: DataSet, base: str, method: str, seed: int) -> tuple[float, list[str]]:
    """Return a method's accuracy on one set, and what a search picked in each fit."""
    everything = slice(None)
    splits = [(everything, data.X_test, data.gold_test)]
    if data.X_test is None:
        folds = KFold(5, shuffle=True, random_state=seed).split(data.X)
        splits = [(train, data.X[test], data.gold[test]) for train, test in folds]
    scores, picks = [], []
    for train, X_test, gold in splits:
        scaler, model = StandardScaler().fit(data.X[train]), BASES[base](seed)
        X = scaler.transform(data.X[train])
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            if method == GOLD:
                model.fit(X, data.gold[train])
            else:
                model = (METHODS | STANDALONE)[method](model, X, data.ratings[train], seed)
            scores.append(np.mean(model.predict(scaler.transform(X_test)) == gold))
        if method == SEARCH:
            picks.append(CANDIDATES[model.best_index_])
    return float(np.mean(scores)), picks


def run(jobs: list[tuple[DataSet, str, str, int]], options) -> pd.DataFrame:
    cached = Memory(options.cache, verbose=0).cache(accuracy)
    done = Parallel(options.jobs)(delayed(cached)(*job) for job in jobs)
    rows = [(data.name, *rest, *result) for (data, *rest), result in zip(jobs, done, strict=True)]
    return pd.DataFrame(rows, columns=["set", "base", "method", "seed", "accuracy", "picks"])


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Return mean accuracies, and the paired gain over the baseline with its margin."""
    table = results.pivot_table("accuracy", "method", "set", sort=False)
    by_seed = results.pivot_table("accuracy", "method", "seed", sort=False)
    gains, n_seeds = by_seed - by_seed.loc[BASELINE], by_seed.shape[1]
    margin = stats.t.ppf(0.975, n_seeds - 1) * gains.sem(axis=1)
    return table.assign(mean=by_seed.mean(axis=1), gain=gains.mean(axis=1), margin=margin)


def gains_by_set(results: pd.DataFrame) -> pd.DataFrame:
    """Return each set's paired gain over the baseline, with its margin."""
    cells = {
        name: summarise(part).apply(lambda row: f"{row.gain:+.3f} +- {row.margin:.3f}", axis=1)
        for name, part in results.groupby("set", sort=False)
    }
    return pd.DataFrame(cells)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.3f}'.format)}", flush=True)


def simulated_set(size: int, error: float, seed: int) -> DataSet:
    """Four classes, 600 training cases, and 12 raters whose errors span the mean +- 0.15."""
    X, y = make_classification(
        3600, 30, n_informative=10, n_classes=4, n_clusters_per_class=1, flip_y=0, random_state=seed
    )
    rates = np.linspace(error - 0.15, error + 0.15, 12)
    ratings = simulate_ratings(y[:600], error_rates=rates, ratings_per_case=size, random_state=seed)
    return DataSet(f"{size} x {error}", ratings, y[:600], X[:600], X[600:], y[600:])


def simulate(options) -> None:
    jobs = [
        (simulated_set(*setting, seed), "logistic", method, seed)
        for setting in SETTINGS
        for seed in range(options.seeds)
        for method in (*OURS, GOLD)
    ]
    table = summarise(run(jobs, options))
    show("Simulated raters (ratings a case x mean error), logistic regression", table)
    if options.plots:
        from benchmarks._charts import plot_simulation

        columns = pd.MultiIndex.from_tuples(SETTINGS, names=["ratings", "error"])
        means = table.iloc[:, : len(SETTINGS)].set_axis(columns, axis=1)
        plot_simulation(means, options.plots / "simulation.png")


def label_accuracy(sets: list[DataSet]) -> None:
    table = {}
    for data in sets:
        known = pd.notna(data.gold)
        with warnings.catch_warnings(action="ignore"):
            table[data.name] = {
                name: np.mean((label(data.ratings) == data.gold)[known])
                for name, label in LABELLERS.items()
                if not is_absent(name)
            }
            table[data.name]["majority, as estimate_fineness expects"] = estimate_fineness(
                data.ratings
            ).expected_accuracy
    frame = pd.DataFrame(table).T
    frame.loc["mean"] = frame.mean()
    show("Label accuracy from the ratings alone", frame)


def on_real_sets(options) -> None:
    sets = read_gold_sets(options.data, options.sets)
    for name in {**LABELLERS, **METHODS, **STANDALONE}:
        if is_absent(name):
            print(f"absent: {name} (install the bench extra)")
    label_accuracy(sets)
    gains = {}
    for base in options.bases if any(data.X is not None for data in sets) else []:
        # None of the sets is known to be ordinal, which the median needs.
        methods = [*METHODS, *(STANDALONE if base == "logistic" else ()), GOLD]
        jobs = [
            (data, base, method, seed)
            for method in methods
            for data in sets
            for seed in range(options.seeds)
            if data.X is not None and method != "median" and not is_absent(method)
        ]
        results = run(jobs, options)
        gains[base] = summarise(results)
        show(f"Accuracy with the base model '{base}'", gains[base])
        show("Gain over majority vote with random ties", gains_by_set(results))
        picks = results[results["method"] == SEARCH].explode("picks")
        show("What the search picked", picks.groupby(["picks", "set"]).size().unstack(fill_value=0))
    if options.plots and gains:
        from benchmarks._charts import plot_gains

        plot_gains(gains, options.plots / "real.png")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="a folder of real sets")
    parser.add_argument("--sets", nargs="+", help="only these sets")
    parser.add_argument("--bases", nargs="+", choices=BASES, default=list(BASES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--plots", type=Path, help="a folder to write the plot to")
    parser.add_argument(
        "--cache", type=Path, help="a folder of finished fits; empty it after any change"
    )
    options = parser.parse_args(arguments)
    if options.plots:
        options.plots.mkdir(parents=True, exist_ok=True)
    (on_real_sets if options.data else simulate)(options)


if __name__ == "__main__":
    main()
