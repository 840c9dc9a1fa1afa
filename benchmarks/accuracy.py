"""Held-out scores of the default fit on public data, beside lasso, abess and a random forest.

All get the same repeated splits. The peers get log2(1 + x) of the top 2,000 features of the training samples.
"""

import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

import genoscale as gs

DATA = Path(os.environ.get("GENOSCALE_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
_CIP, _AZM = (f"gonorrhoea/{drug}_sr_gwas_filtered_unitigs.Rtab.gz" for drug in ("cip", "azm"))
_RAVEL = "microbiome/ravel_refseq_otutable.txt.gz"
TASKS = {
    "cip": (_CIP, "gonorrhoea/metadata.csv", "cip_sr"),
    "azm": (_AZM, "gonorrhoea/metadata.csv", "azm_sr"),
    "cirrhosis": (
        "microbiome/qin2014_otutable.txt.gz",
        "microbiome/qin2014_task-healthy-cirrhosis.txt",
        "Var",
    ),
    "Nugent class": (_RAVEL, "microbiome/ravel_task-nugent-category.txt", "Var"),
    "body site": ("formats/biom/feature-table.tsv", "formats/biom/sample-metadata.tsv", "body-site"),
    "log2 cip MIC": (_CIP, "gonorrhoea/metadata.csv", "log2_cip_mic"),
    "log2 azm MIC": (_AZM, "gonorrhoea/metadata.csv", "log2_azm_mic"),
    "pH": (_RAVEL, "microbiome/ravel_task-ph.txt", "Var"),
}


def splits(task: str, folder: Path, repeats: int):
    """Datasets with the trait as `y` and a quarter of the labelled samples marked `held_out`."""
    matrix, metadata, column = TASKS[task]
    if not (store := folder / f"{Path(matrix).name}.zarr").exists():
        gs.convert(DATA / matrix, store)
    ds = gs.open(store, DATA / metadata)
    labels = ds[column].to_series().dropna()
    has_classes = labels.nunique() <= 4
    for seed in range(repeats):
        _, test = train_test_split(
            labels, test_size=0.25, random_state=seed, stratify=labels if has_classes else None
        )
        yield ds.assign_coords(y=ds[column], held_out=ds.sample.isin(test.index)), has_classes


def ours(ds, has_classes: bool, **settings) -> tuple[float, int]:
    result = gs.fit(ds, "y", test="held_out", **settings)
    return result.metrics["test"]["auc" if has_classes else "r2"], len(result.features)


def peer(name: str, ds, has_classes: bool) -> tuple[float, int]:
    pool = gs.screen(ds, "y", where="not held_out")
    pool = pool.isel(sample=pool.y.notnull().values)
    X, test = np.log2(1.0 + pool.counts.values.T), pool.held_out.values
    y = pd.factorize(pool.y.values, sort=True)[0] if has_classes else pool.y.values
    model = _model(name, has_classes, has_classes and y.max() > 1, int((~test).sum())).fit(X[~test], y[~test])
    weights = np.atleast_2d(getattr(model, "coef_", getattr(model, "feature_importances_", None)))
    used = np.count_nonzero((weights if weights.shape[0] == X.shape[1] else weights.T).any(axis=1))
    if not has_classes:
        return r2_score(y[test], model.predict(X[test])), used
    if name == "abess":  # its own probabilities overflow to NaN on separable data
        linear = X[test] @ model.coef_ + model.intercept_
        p = log_softmax(linear, axis=1) if linear.ndim == 2 else np.column_stack([-linear, linear])
    else:
        p = model.predict_proba(X[test])
    return np.mean([roc_auc_score(y[test] == label, p[:, label]) for label in range(y.max() + 1)]), used


def _model(name: str, has_classes: bool, multinomial: bool, n_samples: int):
    if name == "random forest":
        return (
            RandomForestClassifier(random_state=0)
            if has_classes
            else RandomForestRegressor(max_features=1 / 3, random_state=0)
        )
    if name == "abess":
        import abess

        kind = (
            abess.MultinomialRegression
            if multinomial
            else abess.LogisticRegression
            if has_classes
            else abess.LinearRegression
        )
        return kind(support_size=range(min(31, n_samples // 2)), cv=5)
    if not has_classes:
        return LassoCV(cv=5, alphas=30, tol=1e-3, precompute=n_samples > 1000)
    solver = "saga" if multinomial else "liblinear"
    return LogisticRegressionCV(
        Cs=np.logspace(-2, 1, 10), cv=5, l1_ratios=[1], solver=solver, scoring="neg_log_loss", tol=1e-3,
        max_iter=500, intercept_scaling=10, random_state=0,
    )  # fmt: skip


def main(quick: bool = False) -> None:
    if not DATA.is_dir():
        print("Accuracy is skipped: set GENOSCALE_PUBLIC_DATA to the folder of public data sets.")
        return
    warnings.simplefilter("ignore")
    methods = ["genoscale", "lasso", "abess", "random forest"]
    print(f"| Task | {' | '.join(methods)} |\n|{'---|' * 5}")
    means = {}
    with tempfile.TemporaryDirectory() as folder:
        for task in TASKS:
            rows = []
            for ds, has_classes in splits(task, Path(folder), 1 if quick else 5):
                for method in methods:
                    start = time.process_time()
                    found = ours(ds, has_classes) if method == "genoscale" else peer(method, ds, has_classes)
                    rows.append((method, *found, time.process_time() - start))
            table = (
                pd.DataFrame(rows, columns=["method", "score", "used", "seconds"])
                .groupby("method", sort=False)
                .mean()
            )
            cells = [f"{row.score:.3f}, {row.used:.0f}, {row.seconds:.1f} s" for row in table.itertuples()]
            print(f"| {task} ({'AUC' if has_classes else 'R2'}) | {' | '.join(cells)} |", flush=True)
            if has_classes:
                means[task] = table
    mean = sum(means.values()) / len(means)
    print(
        f"| Mean of the AUC tasks | {' | '.join(f'{row.score:.3f}, {row.used:.0f}' for row in mean.itertuples())} |"
    )


if __name__ == "__main__":
    main()
