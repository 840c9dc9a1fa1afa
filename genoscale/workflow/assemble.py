"""From a finished job to its result: the model by name, its predictions, scores and tables."""

import platform
import time
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from genoscale import __version__
from genoscale.compute import compute
from genoscale.samples import cells
from genoscale.transforms import transformed
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.job import Job
from genoscale.workflow.learner import Predictor
from genoscale.workflow.linear import Linear
from genoscale.workflow.metrics import Predicted, evaluate
from genoscale.workflow.model import Model
from genoscale.workflow.result import Result
from genoscale.workflow.settings import Settings, plain
from genoscale.workflow.study import Study
from genoscale.workflow.subset_learner import SubsetLearner
from genoscale.workflow.training import Finished

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "dask", "scikit-learn")


def assemble(cohort: Cohort, finished: Finished) -> Result:
    started, job, matrix = time.perf_counter(), finished.job, cohort.matrix
    study, selected = job.study, finished.positions()
    name_of = _names(cohort, finished)
    model = _model(finished, name_of)
    shown = study.predicted
    positions, order = np.unique(selected, return_inverse=True)
    counts = compute([matrix.gather(positions, shown)])[0][order].T
    values = model.apply(study.design[shown], counts)
    folds = study.folds[shown]
    for fold in range(study.n_folds):
        values[folds == fold] = finished.chosen[fold,].held_out_predictions
    features = _features(finished, model, study.design[shown][folds >= 0], counts[folds >= 0])
    ranks = features.index.to_numpy()
    samples = pd.DataFrame({"sample": cohort.table.index[shown]})
    pairs = [(model.features[i], other) for i in ranks for other in model.equivalents[i]]
    return Result(
        model=model,
        metrics=score(cohort, study, job.settings, shown, values),
        features=features.reset_index(drop=True),
        equivalents=pd.DataFrame(pairs, columns=["feature", "equivalent"]),
        predictions=_predictions(job, model, samples["sample"].tolist(), shown, values),
        path=_path(job),
        scores=_scores(job, name_of, selected),
        counts=pd.concat(
            [samples, pd.DataFrame(counts[:, ranks], columns=features["feature"].tolist())], axis=1
        ),
        folds=_fold_models(finished, model, name_of),
        run=_run(cohort, finished, model, started),
    )


def score(
    cohort: Cohort, study: Study, settings: Settings, samples: np.ndarray, values: np.ndarray
) -> dict[str, Any]:
    """The metrics of the training and test samples among `samples`, whose predictions are `values`."""
    target = study.target
    y, by = target.codes if target.classes else target.values, settings.score_by or settings.groups
    metrics = {}
    for name, inside in {"cv": study.folds[samples] >= 0, "test": study.test[samples]}.items():
        if len(rows := samples[inside]):
            metrics[name] = evaluate(
                Predicted(y[rows], values[inside], target.classes, study.folds[rows]),
                y[study.training],
                None if study.groups is None else study.groups[rows],
                None if by is None else cells.as_text(cohort.column(by)).iloc[rows],
                settings.seed,
            )
    return metrics


def _names(cohort: Cohort, finished: Finished) -> dict[int, str]:
    chosen = [finished.positions(key) for key in finished.chosen]
    positions = np.unique(np.concatenate([finished.job.pools[()], *finished.equivalents, *chosen]))
    return dict(zip(positions.tolist(), cohort.matrix.names(positions), strict=True))


def _model(finished: Finished, name_of: dict[int, str]) -> Model:
    job, selected, target = finished.job, finished.positions(), finished.job.study.target
    others = [
        alike[alike != position] for position, alike in zip(selected, finished.equivalents, strict=True)
    ]
    # A model that saw only 0 and 1 knows nothing of copy number: a repeat in a new genome is just present.
    presence = finished.only_presence_seen and job.settings.transform is None and job.transform == "log"
    return Model(
        target=target.name,
        family=target.family,
        classes=target.classes,
        transform="presence" if presence else job.transform,
        features=tuple(name_of[position] for position in selected),
        equivalents=tuple(tuple(name_of[position] for position in alike) for alike in others),
        covariates=job.study.covariates,
        predictor=finished.chosen[()].predictor,
        settings=job.settings.described(),
    )


def _coefficients(model: Model, predictor: Predictor, n_features: int) -> dict[str, np.ndarray]:
    if not isinstance(predictor, Linear):
        return {}
    names = (
        [f"coefficient_{label}" for label in model.classes]
        if model.family == "multinomial"
        else ["coefficient"]
    )
    return dict(zip(names, predictor.coefficients[len(predictor.coefficients) - n_features :].T, strict=True))


def _features(finished: Finished, model: Model, terms: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """The selected features, those that move predictions most first, indexed by their place in the model."""
    job, selected, values = finished.job, finished.positions(), transformed(counts, model.transform)
    study, predictor = job.study, model.predictor
    columns: dict[str, Any] = _coefficients(model, predictor, len(selected))
    if isinstance(predictor, Linear):
        effects = predictor.coefficients[terms.shape[1] :]
        importance = np.abs(effects).max(axis=1) * values.std(axis=0)
    else:
        y = study.target.values[study.training]
        observed = (
            y[:, None] == np.arange(len(model.classes)) if model.family == "multinomial" else y[:, None]
        )
        effects = (
            (values - values.mean(axis=0)).T
            @ observed
            / (observed.sum(axis=0) if observed.dtype == bool else 1)
        )
        importances = predictor.importances(np.hstack([terms, values]), job.settings.seed)  # type: ignore[attr-defined]
        columns["importance"] = importance = importances[terms.shape[1] :]
    favours = effects.argmax(axis=1) if effects.shape[1] > 1 else (effects[:, 0] > 0).astype(int)
    in_folds = [np.isin(selected, finished.positions((fold,))) for fold in range(study.n_folds)]
    table = {
        "feature": np.array(model.features, object),
        **columns,
        "n_equivalent": np.array([len(others) for others in model.equivalents], int),
        "stability": np.mean(in_folds, axis=0),
        "favours": np.array(model.classes or ("lower", "higher"), object)[favours],
        "prevalence": (counts != 0).mean(axis=0),
    }
    return pd.DataFrame(table).iloc[np.argsort(-importance, kind="stable")]


def _predictions(
    job: Job, model: Model, names: list[str], shown: np.ndarray, values: np.ndarray
) -> pd.DataFrame:
    study, target = job.study, job.study.target
    observed = np.array([*target.classes, None], object)[target.codes] if target.classes else target.values
    table = model.calls(names, values)
    table.insert(1, "set", np.select([study.folds >= 0, study.test], ["cv", "test"], "unlabelled")[shown])
    table.insert(2, "fold", np.where(study.folds >= 0, study.folds + 1, None)[shown])
    table.insert(3, "observed", observed[shown])
    return table


def _parameters(job: Job, variant: int) -> dict[str, Any]:
    """A variant's parameters. Those of an estimator may be called what the path's own columns are."""
    taken, parameters = (
        ("size", "loss", "loss_se", "criterion", "chosen"),
        plain(job.learner.variants[variant]),
    )
    return {f"model__{name}" if name in taken else name: value for name, value in parameters.items()}


def _path(job: Job) -> pd.DataFrame:
    learner, losses = job.learner, job.losses(())
    grid = list(np.ndindex(len(learner.variants), len(learner.sizes)))
    table = pd.DataFrame([{"size": learner.sizes[s], **_parameters(job, r)} for r, s in grid])
    means = losses / np.bincount(job.study.folds[job.study.training])[:, None, None]
    table["loss"] = losses.sum(axis=0).ravel() / len(job.study.training)
    table["loss_se"] = means.std(axis=0, ddof=1).ravel() / np.sqrt(len(losses))
    if isinstance(learner, SubsetLearner) and learner.select != "cv":
        table["criterion"] = learner.criterion(job.trained[()]).ravel()
    table["chosen"] = np.arange(len(grid)) == grid.index(job.choice(()))
    return table


def _scores(job: Job, name_of: dict[int, str], selected: np.ndarray) -> pd.DataFrame:
    """Features that a rescan added come last, without a score."""
    pool = job.pools[()]
    scores = np.pad(job.pool_scores, (0, len(pool) - len(job.pool_scores)), constant_values=np.nan)
    return pd.DataFrame(
        {"feature": [name_of[i] for i in pool], "score": scores, "selected": np.isin(pool, selected)}
    )


def _fold_models(finished: Finished, model: Model, name_of: dict[int, str]) -> pd.DataFrame:
    tables = []
    for fold in range(finished.job.study.n_folds):
        names = np.array([name_of[position] for position in finished.positions((fold,))], object)
        coefficients = _coefficients(model, finished.chosen[fold,].predictor, len(names))
        tables.append(pd.DataFrame({"fold": fold + 1, "feature": names, **coefficients}))
    return pd.concat(tables, ignore_index=True)


def _run(cohort: Cohort, finished: Finished, model: Model, started: float) -> dict[str, Any]:
    job, (variant, size) = finished.job, finished.job.choice(())
    subsets = isinstance(job.learner, SubsetLearner)
    seconds = finished.seconds | {"evaluate": time.perf_counter() - started}
    return {
        "target": model.target,
        **cohort.origin,
        "n_features": cohort.matrix.n_features,
        "n_training": len(job.study.training),
        "n_folds": job.study.n_folds,
        "pool_size": len(job.pools[()]),
        "chosen": {"size": job.learner.sizes[size], **_parameters(job, variant)},
        "refinement": {
            "rescans": job.rescans,
            "added": len(job.pools[()]) - len(job.pool_scores),
            "converged": not job.unsettled if subsets and job.settings.refine else None,
        },
        "settings": model.settings,
        "versions": versions(),
        "seconds": {stage: round(value, 3) for stage, value in seconds.items()},
    }


@cache
def versions() -> dict[str, str]:
    return {"genoscale": __version__, "python": platform.python_version()} | {
        one: version(one) for one in _LIBRARIES
    }
