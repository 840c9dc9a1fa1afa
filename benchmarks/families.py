"""MICs, survival and ordered classes: their accuracy on public data, and their speed beside abess."""

import logging
import time
import warnings
from collections.abc import Callable
from multiprocessing import get_context

import numpy as np
import pandas as pd

import genoscale as gs
from benchmarks import stores
from benchmarks.tasks import DATA, TASKS

PATIENCE = 120


def seconds(work: Callable[[], object], repeats: int = 2) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def public_data() -> None:
    ds = gs.open(TASKS["pneumococcus, pen"].store(), DATA / "pneumococcus/metadata.tsv")
    print("| Trait | Nested score | Features | Seconds |\n|---|---|---|---|")
    fits = {f"{drug} MIC": (ds, f"{drug}_mic", {}) for drug in ("pen", "ery", "sxt", "cro")}
    for name in ("DLBCL", "chop"):
        table = pd.read_csv(DATA / "survival" / f"{name}.csv.gz", index_col=0)
        counts = table.filter(like="num_").rename_axis(index="sample", columns="feature").stack().to_xarray()
        own = counts.to_dataset(name="counts").assign_coords(
            time=("sample", table.time), event=("sample", table.event)
        )
        fits[name] = own, "time", {"event": "event"}
    for name, (data, target, options) in fits.items():
        results = [gs.fit(data, target, seed=seed, **options) for seed in range(8 if options else 3)]
        score = np.mean([one.metrics["cv"][one.rule.family.shown.headlines[0]] for one in results])
        cost = min(sum(one.run["seconds"].values()) for one in results)
        print(
            f"| {name} | {score:.3f} | {np.mean([len(one.features) for one in results]):.0f} | {cost:.1f} |",
            flush=True,
        )


def beside_abess(n: int, p: int) -> None:
    import abess

    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    signal, sizes = X[:, :10] @ rng.choice([-0.5, 0.5], 10), range(1, 31)
    times = np.column_stack([rng.exponential(np.exp(-signal)), rng.random(n) < 0.7])
    grades = np.digitize(signal + rng.logistic(size=n), [-1.5, 0, 1.5])
    pairs = {
        "Cox": (gs.SparseRegressor(sizes, family="cox", select="ebic"), abess.CoxPHSurvivalAnalysis, times),
        "Ordinal": (
            gs.SparseClassifier(sizes, family="ordinal", select="ebic"),
            abess.OrdinalRegression,
            grades,
        ),
    }
    print(
        f"\n| Sizes 1 to 30 of {n:,} x {p:,} | Seconds | abess, with its start | Causes found |\n|---|---|---|---|"
    )
    for name, (ours, peer, y) in pairs.items():
        own = min(seconds(lambda: ours.fit(X, y), 1) for _ in range(3))  # noqa: B023
        (
            process := get_context("spawn").Process(
                target=peer(support_size=sizes, ic_type="ebic").fit, args=(X, y)
            )
        ).start()
        other = seconds(lambda: process.join(PATIENCE), 1)
        over, _ = "over " * process.is_alive(), process.kill()
        print(
            f"| {name} | {own:.2f} | {over}{other:.1f} | {np.count_nonzero(np.ravel(ours.coef_)[:10])} of 10 |",
            flush=True,
        )


def beside_gaussian(n_features: int) -> None:
    ds, rng = gs.open(stores.kmers(2874, n_features), stores.metadata(2874)), np.random.default_rng(0)
    signal = ds.mic.values
    columns = {
        "dilution": [f"{'<=' * (one < -1)}{2.0 ** max(one, -1):g}" for one in np.ceil(signal).tolist()],
        "grade": np.array([*"SIR"])[np.digitize(signal, np.quantile(signal, [0.5, 0.75]))],
        "time": rng.exponential(np.exp(-signal)),
        "event": rng.random(len(signal)) < 0.7,
    }
    ds = ds.assign_coords({name: ("sample", values) for name, values in columns.items()})
    fits = {"mic": {}, "dilution": {}, "grade": {"family": "ordinal"}, "time": {"event": "event"}}
    costs = [seconds(lambda: gs.fit(ds, target, **options)) for target, options in fits.items()]  # noqa: B023
    print(
        f"\nWhole fits of 2,874 x {n_features:,}: Gaussian, MIC, ordinal and Cox take {np.round(costs, 1)} s."
    )


def main(quick: bool = False) -> None:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    beside_abess(*((200, 500) if quick else (2000, 10_000)))
    beside_gaussian(20_000 if quick else 1_210_312)
    if DATA.is_dir() and not quick:
        print()
        public_data()
