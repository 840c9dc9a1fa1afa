"""How often the default fit misleads: on shuffled labels, on unequal depth, in other units, and in its intervals."""

from itertools import cycle, islice

import numpy as np
import xarray as xr
from sklearn.metrics import r2_score, roc_auc_score

import genoscale as gs
from benchmarks.tasks import DATA, TASKS

_TABLES = ["Crohn's, ileum", "obesity", "diabetes", "cirrhosis", "Nugent class"]


def _with(ds: xr.Dataset, counts: np.ndarray, y: np.ndarray) -> xr.Dataset:
    return ds.assign(counts=(("feature", "sample"), counts)).assign_coords(y=("sample", y))


def shuffled(runs: int) -> None:
    data = [TASKS[name].dataset().compute() for name in (*_TABLES, "colon", "body site", "pH", "infant age")]
    data.append(TASKS["azithromycin"].dataset().isel(sample=slice(None, None, 10)).compute())
    verdicts = [
        gs.fit(
            ds.assign_coords(y=("sample", np.random.default_rng(seed).permutation(ds.y.values))), "y"
        ).metrics["cv"]["better_than_chance"]
        for seed, ds in enumerate(islice(cycle(data), runs))
    ]
    print(
        f"| Shuffled labels called better than chance | {sum(verdicts)} of {runs} | At most 7% |", flush=True
    )


def unequal_depth(runs: int) -> None:
    real, aucs, told = [TASKS[name].dataset().compute() for name in _TABLES], {}, {}
    for seed, ds in enumerate(islice(cycle(real), runs)):
        rng, counts = np.random.default_rng(seed), ds.counts.values.astype(np.int64)
        y, shares = rng.permutation(counts.shape[1]) % 2, counts.sum(axis=1) / counts.sum()
        tables = {
            "real tables with one class thinned by half": np.where(y, counts, rng.binomial(counts, 0.5)),
            "one community read to 5,000 or 10,000": rng.poisson(shares[:, None] * 5000 * (1 + y)),
        }
        for name, table in tables.items():
            result = gs.fit(_with(ds, table, y), "y")
            aucs.setdefault(name, []).append(result.metrics["cv"]["auc"])
            told.setdefault(name, []).append("depth differs" in repr(result))
    for name, own in aucs.items():
        print(
            f"| Mean AUC, {name} | {np.mean(own):.3f}; depth is named in {sum(told[name])} of {runs} | At most 0.58 |",
            flush=True,
        )


def units() -> None:
    spread, gap = 0.0, 0.0
    for ds in (TASKS[name].dataset().compute() for name in _TABLES):
        counts, y = ds.counts.values, ds.y.values
        forms = [
            _with(ds, values, y)
            for values in (counts, counts / counts.sum(axis=0), 100.0 * counts / counts.sum(axis=0))
        ]
        results = [gs.fit(form, "y") for form in forms]
        spread = max(spread, np.ptp([one.metrics["cv"]["auc"] for one in results]))
        column = f"p_{results[0].model.classes[1]}"
        gap = max(gap, np.ptp([results[0].model.predict(form)[column] for form in forms], axis=0).max())
    print(
        f"| Widest AUC difference between counts, proportions and percentages | {spread:.3f} | At most 0.02 |"
    )
    print(
        f"| Widest difference in a probability that one model gives those three | {gap:.0e} | |", flush=True
    )


def coverage(runs: int) -> None:
    """The truth is the final model's score on 4,000 new samples. Effects run from none to strong."""
    covered = {"auc": [], "r2": []}
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        n_causes, strength = [(1, 0), (2, 1), (2, 2.5), (20, 1), (20, 2.5), (3, 6)][seed % 6]
        X = (rng.random((500, 4100)) < rng.uniform(0.1, 0.5, (500, 1))).astype(np.uint8)
        signal = X[:n_causes].sum(axis=0)
        number = strength * (signal - signal.mean()) / signal.std() + rng.logistic(size=4100)
        for name, y in {"auc": (number > 0) * 1, "r2": number}.items():
            ds = xr.Dataset({"counts": (("feature", "sample"), X)}, {"y": ("sample", y)})
            result = gs.fit(ds.isel(sample=slice(100)), "y")
            calls = result.model.predict(ds.isel(sample=slice(100, None)))
            calls = calls.assign(y=y[100:]).query("status != 'no_call'")
            truth = (
                roc_auc_score(calls.y, calls.p_1) if name == "auc" else r2_score(calls.y, calls.prediction)
            )
            low, high = result.metrics["cv"]["intervals"][name]
            covered[name].append((low <= truth <= high, high - low))
    for name, own in covered.items():
        hits, width = sum(hit for hit, _ in own), np.mean([width for _, width in own])
        title = {"auc": "AUC", "r2": "R²"}[name]
        print(
            f"| 95% intervals of {title} that cover the truth, with 100 samples | "
            f"{hits} of {runs}; mean width {width:.2f} | At least 90% |"
        )


def main(quick: bool = False) -> None:
    print("| Check | Measured | Target |\n|---|---|---|")
    if DATA.is_dir():
        shuffled(10 if quick else 200)
        unequal_depth(2 if quick else 40)
        units()
    coverage(6 if quick else 180)


if __name__ == "__main__":
    main()
