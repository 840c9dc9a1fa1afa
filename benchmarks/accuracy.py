"""Held-out scores of the default fit on the public tasks, beside glmnet's lasso and a random forest.

All get the same splits. The peers get every feature, counts as log2(1 + x); of a matrix wider than 50,000
features, they get the training samples' best 20,000.
"""

import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

import genoscale as gs
from benchmarks.tasks import DATA, TASKS, Task

_GLMNET = """
suppressMessages(library(glmnet)); set.seed(1)
y <- scan("y", quiet = TRUE); train <- scan("train", quiet = TRUE) == 1
x <- matrix(readBin("x", "double", file.size("x") / 8), length(y))
fit <- suppressWarnings(cv.glmnet(x[train, ], y[train], family = commandArgs(TRUE)[1], nfolds = 5))
writeBin(as.vector(predict(fit, x[!train, ], s = "lambda.min", type = "response")), "predictions")
b <- coef(fit, s = "lambda.min"); if (is.list(b)) b <- Reduce(`+`, lapply(b, abs))
cat(sum(b[-1] != 0))
"""
Outcome = tuple[np.ndarray, int]


def splits(task: Task, repeats: int) -> Iterator[xr.Dataset]:
    """With a quarter of the samples marked `held_out`."""
    ds = task.dataset()
    for seed in range(repeats):
        _, test = train_test_split(
            ds.sample.values,
            test_size=0.25,
            random_state=seed,
            stratify=None if task.numeric else ds.y.values,
        )
        yield ds.assign_coords(held_out=ds.sample.isin(test))


def ours(ds: xr.Dataset, task: Task) -> Outcome:
    result = gs.fit(ds, "y", test="held_out", family="gaussian" if task.numeric else None)
    columns = [f"p_{label}" for label in sorted(result.model.classes)] or ["prediction"]
    return result.predictions.query("set == 'test'")[columns].to_numpy(), len(result.features)


def lasso(X: np.ndarray, y: np.ndarray, train: np.ndarray, task: Task) -> Outcome:
    family = "gaussian" if task.numeric else "binomial" if y.max() == 1 else "multinomial"
    with tempfile.TemporaryDirectory() as folder:
        np.ascontiguousarray(X.T, float).tofile(Path(folder, "x"))
        np.savetxt(Path(folder, "y"), y)
        np.savetxt(Path(folder, "train"), train)
        Path(folder, "lasso.R").write_text(_GLMNET)
        used = int(subprocess.check_output(["Rscript", "lasso.R", family], cwd=folder))
        values = np.fromfile(Path(folder, "predictions")).reshape(-1, (~train).sum()).T
    return np.hstack([1 - values, values]) if family == "binomial" else values, used


def forest(X: np.ndarray, y: np.ndarray, train: np.ndarray, task: Task) -> Outcome:
    settings = {
        "n_estimators": 500 if X.size < 10**7 and not task.numeric else 100,
        "random_state": 0,
        "n_jobs": -1,
    }
    model = (
        RandomForestRegressor(max_features=1 / 3, **settings)
        if task.numeric
        else RandomForestClassifier(**settings)
    )
    model.fit(X[train], y[train])
    values = model.predict(X[~train])[:, None] if task.numeric else model.predict_proba(X[~train])
    return values, np.count_nonzero(model.feature_importances_)


def compare(name: str, task: Task, repeats: int) -> Iterator[dict]:
    for ds in splits(task, repeats):
        train = ~ds.held_out.values
        wide = ds.sizes["feature"] > 50_000
        X = (gs.screen(ds, "y", where="not held_out", top=20_000) if wide else ds).counts.values.T
        X = np.log2(1.0 + X, dtype=np.float32) if X.dtype.kind == "u" else X
        y = ds.y.values.astype(float) if task.numeric else pd.factorize(ds.y.values, sort=True)[0]
        for method, peer in {"genoscale": None, "lasso": lasso, "forest": forest}.items():
            start = time.perf_counter()
            values, used = peer(X, y, train, task) if peer else ours(ds, task)
            row = {"task": name, "method": method, "numeric": task.numeric, "used": used}
            row["seconds"], truth = time.perf_counter() - start, y[~train]
            if task.numeric:
                yield row | {"score": r2_score(truth, values[:, 0])}
            else:
                aucs = [roc_auc_score(truth == label, column) for label, column in enumerate(values.T)]
                yield row | {
                    "score": np.mean(aucs),
                    "log_loss": log_loss(truth, values / values.sum(axis=1)[:, None]),
                }


def _line(name: str, means: pd.DataFrame) -> str:
    cells = [f"{row.score:.3f}, {row.used:,.0f}" for row in means.itertuples()]
    return f"| {name} | {' | '.join(cells)} |"


def main(quick: bool = False) -> None:
    if not DATA.is_dir() or not shutil.which("Rscript"):
        print("Accuracy is skipped: it needs GENOSCALE_PUBLIC_DATA, and R with glmnet.")
        return
    warnings.simplefilter("ignore")
    print("| Task | genoscale | Lasso | Forest |\n|---|---|---|---|")
    tables = []
    for name, task in list(TASKS.items())[: 2 if quick else None]:
        repeats = 1 if quick else 3 if task.dataset().counts.size > 10**7 else 8
        rows = pd.DataFrame(compare(name, task, repeats)).drop(columns="task")
        tables.append(rows.groupby("method", sort=False).mean())
        print(_line(f"{name}{' (R²)' * task.numeric}", tables[-1]), flush=True)
    for numeric, title in ((0, "**Mean AUC**"), (1, "**Mean R²**")):
        if own := [table for table in tables if table.numeric.iloc[0] == numeric]:
            print(_line(title, means := sum(own) / len(own)))
            if not numeric:
                print(f"| Mean log loss | {' | '.join(f'{loss:.3f}' for loss in means.log_loss)} |")
                worst = min(table.score["genoscale"] - table.score["lasso"] for table in own)
    print(f"\nThe AUC furthest below the lasso's: {worst:+.3f}")


if __name__ == "__main__":
    main()
