"""From a finished job to its record: the model by name, its predictions, scores and tables."""

import platform
import time
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from genoscale import __version__
from genoscale.cohort import Cohort
from genoscale.families.base import Predicted
from genoscale.predict.rule import Rule
from genoscale.results.baselines import baseline_predictions
from genoscale.results.metrics import evaluate
from genoscale.results.record import PATH_COLUMNS, FitRecord
from genoscale.samples.oddities import odd_samples
from genoscale.settings.fitting import Settings
from genoscale.settings.option import plain
from genoscale.text import cells
from genoscale.training.job import Job
from genoscale.training.study import Study, refuse_leak
from genoscale.validation.tasks import inner_losses

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "dask", "scikit-learn")


def assemble(cohort: Cohort, job: Job) -> FitRecord:
    started, study = time.perf_counter(), job.study
    name_of, shown, counts = _names(job), study.predicted, job.counts[()]
    refuse_leak(study.target.name, name_of.values())
    predictions, rows = _predictions(cohort, job), np.searchsorted(shown, study.training)
    rule = _rule(cohort, job, name_of, _predicted(study, predictions, study.training))
    features = _features(job, rule, job.inputs()[rows], counts[:, rows])
    ranks = features.index.to_numpy()
    samples = pd.DataFrame({"sample": cohort.table.index[shown]})
    pairs = [(rule.features[i], other) for i in ranks for other in rule.equivalents[i]]
    return FitRecord(
        rule=rule,
        metrics=score(cohort, study, job.settings, predictions),
        features=features.reset_index(drop=True),
        equivalents=pd.DataFrame(pairs, columns=["feature", "equivalent"]),
        predictions=predictions,
        path=_path(job),
        scores=_scores(job, name_of),
        counts=pd.concat(
            [samples, pd.DataFrame(counts[ranks].T, columns=features["feature"].tolist())], axis=1
        ),
        folds=_fold_models(job, name_of),
        run=_run(cohort, job, started),
    )


def score(cohort: Cohort, study: Study, settings: Settings, predictions: pd.DataFrame) -> dict[str, Any]:
    """The metrics of the training and test samples, from the predictions of `study.predicted`."""
    y, metrics = study.target.values, {}
    for name, samples in {"cv": study.training, "test": study.tested}.items():
        if len(samples):
            metrics[name] = evaluate(
                study.target.family,
                _predicted(study, predictions, samples),
                y[study.training],
                None if study.groups is None else study.groups[samples],
                None if study.score_by is None else study.score_by.iloc[samples],
                settings.seed,
                baseline_predictions(cohort, study) if name == "cv" else None,
            )
    return metrics


def _predicted(study: Study, predictions: pd.DataFrame, samples: np.ndarray) -> Predicted:
    table = predictions.iloc[np.searchsorted(study.predicted, samples)]
    predicted = study.target.family.predicted(table, study.target.values[samples], study.folds[samples])
    return replace(predicted, weights=None if study.weights is None else study.weights[samples])


def _names(job: Job) -> dict[int, str]:
    positions = np.unique(np.concatenate([job.pools[()], *job.members(), *map(job.selected, job.chosen)]))
    return dict(zip(positions.tolist(), job.matrix.names(positions), strict=True))


def _rule(cohort: Cohort, job: Job, name_of: dict[int, str], held_out: Predicted) -> Rule:
    selected = job.selected()
    found = cohort.labels_among({name_of[position] for position in selected})
    return Rule(
        target=job.study.target.name,
        kind=job.matrix.kind,
        transform=job.transform if job.settings.transform else job.transform.having_seen(job.highest_count),
        features=tuple(name_of[position] for position in selected),
        equivalents=tuple(tuple(name_of[position] for position in own[1:]) for own in job.members()),
        covariates=job.study.covariates,
        predictor=replace(job.chosen[()].predictor, family=job.family()),
        settings=job.settings.described(),
        namesakes=tuple(_namesakes(found, name_of[position], position) for position in selected),
        sites=job.sites,
        sketch=job.sketch,
        usual_error=job.family().usual_error(held_out),
    )


def _namesakes(found: list[tuple[int, str]], name: str, position: int) -> tuple[int, int] | None:
    places = [at for at, other in found if other == name]
    return (places.index(position), len(places)) if len(places) > 1 else None


def _features(job: Job, rule: Rule, inputs: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """The selected features, those that move predictions most first, indexed by their place in the model."""
    influence, own = (
        rule.predictor.influence(inputs, job.target.values, job.settings.seed),
        slice(len(rule.terms), None),
    )
    directions = influence.directions[own]
    sides = directions.argmax(axis=1) if directions.shape[1] > 1 else (directions[:, 0] > 0).astype(int)
    in_folds = [np.isin(job.selected(), job.selected((fold,))) for fold in range(job.study.n_folds)]
    table = {
        "feature": np.array(rule.features, object),
        **{name: values[own] for name, values in influence.columns.items()},
        "n_equivalent": np.array([len(others) for others in rule.equivalents], int),
        "stability": np.mean(in_folds, axis=0),
        "favours": np.array(rule.family.sides, object)[sides],
        "prevalence": (counts != 0).mean(axis=1),
    }
    return pd.DataFrame(table).iloc[np.argsort(-influence.sizes[own], kind="stable")]


def _predictions(cohort: Cohort, job: Job) -> pd.DataFrame:
    """Each sample is predicted by the model of its fold, or else by the final one."""
    study, shown, parts = job.study, job.study.predicted, []
    for key, chosen in job.chosen.items():
        rows = np.flatnonzero(study.folds[shown] == (key[0] if key else -1))
        parts += [
            pd.DataFrame(job.family(key).columns(chosen.predictor.predict(job.inputs(key)[rows])), rows)
        ]
    table = pd.concat([part for part in parts if len(part)]).sort_index().reset_index(drop=True)
    table.insert(0, "sample", cohort.table.index[shown].tolist())
    table.insert(1, "set", np.select([study.folds >= 0, study.test], ["cv", "test"], "unlabelled")[shown])
    table.insert(2, "fold", np.where(study.folds >= 0, study.folds + 1, None)[shown])
    for place, (name, column) in enumerate(
        study.target.family.observed_columns(study.target.values[shown]).items(), 3
    ):
        table.insert(place, name, column)
    return table


def _parameters(job: Job, variant: int) -> dict[str, Any]:
    """A variant's parameters. Those of an estimator may be called what the path's own columns are."""
    parameters = plain(job.learner.variants[variant])
    return {f"model__{name}" if name in PATH_COLUMNS else name: value for name, value in parameters.items()}


def _path(job: Job) -> pd.DataFrame:
    learner, losses = job.learner, inner_losses(job.trained)
    grid = list(np.ndindex(len(learner.variants), len(learner.sizes)))
    table = pd.DataFrame([{"size": learner.sizes[s], **_parameters(job, r)} for r, s in grid])
    means = losses / np.bincount(job.study.folds[job.study.training])[:, None, None]
    table["loss"] = losses.sum(axis=0).ravel() / len(job.study.training)
    table["loss_se"] = means.std(axis=0, ddof=1).ravel() / np.sqrt(len(losses))
    if (criterion := learner.criterion(job.trained[()].fits)) is not None:
        table["criterion"] = criterion.ravel()
    table["chosen"] = np.arange(len(grid)) == grid.index(job.choice(()))
    return table


def _scores(job: Job, name_of: dict[int, str]) -> pd.DataFrame:
    """Features that a rescan added come last, without a score."""
    pool = job.pools[()]
    scores = np.pad(job.pool_scores, (0, len(pool) - len(job.pool_scores)), constant_values=np.nan)
    return pd.DataFrame(
        {"feature": [name_of[i] for i in pool], "score": scores, "selected": np.isin(pool, job.selected())}
    )


def _fold_models(job: Job, name_of: dict[int, str]) -> pd.DataFrame:
    tables = []
    for fold in range(job.study.n_folds):
        names = np.array([name_of[position] for position in job.selected((fold,))], object)
        columns = job.chosen[fold,].predictor.coefficient_table()
        own = {name: values[len(values) - len(names) :] for name, values in columns.items()}
        tables.append(pd.DataFrame({"fold": fold + 1, "feature": names, **own}))
    return pd.concat(tables, ignore_index=True)


def _run(cohort: Cohort, job: Job, started: float) -> dict[str, Any]:
    variant, size = job.choice(())
    seconds = job.seconds | {"evaluate": time.perf_counter() - started}
    return {
        "target": job.study.target.name,
        **cohort.origin,
        "n_features": cohort.matrix.n_features,
        "n_training": len(job.study.training),
        "samples": _accounted(cohort, job),
        "odd_samples": odd_samples(cohort.table.iloc[job.study.training]),
        "n_folds": job.study.n_folds,
        "pool_size": len(job.pools[()]),
        "chosen": {"size": job.learner.sizes[size], **_parameters(job, variant)},
        "refinement": {
            "rescans": job.rescans,
            "added": len(job.pools[()]) - len(job.pool_scores),
            "converged": not job.unsettled if job.learner.refines and job.settings.refine else None,
        },
        "settings": job.settings.described(),
        "versions": versions(),
        "seconds": {stage: round(value, 3) for stage, value in seconds.items()},
    }


def _accounted(cohort: Cohort, job: Job) -> dict[str, int]:
    """What became of the matrix's samples."""
    study, chosen = job.study, cohort.where(job.settings.where)
    unused = chosen & (study.folds < 0) & ~study.test
    unlabelled = unused & cells.as_text(cohort.column(study.target.name)).isna().to_numpy()
    groups = np.arange(len(chosen)) if study.groups is None else study.groups
    return {
        "in_matrix": len(chosen),
        "outside_where": int((~chosen).sum()),
        "without_label": int(unlabelled.sum()),
        "left_out": int((unused & ~unlabelled).sum()),
        "test_in_training_groups": int(np.isin(groups[study.test], groups[study.training]).sum()),
        "test_values": len(np.unique(study.target.values[study.test], axis=0)),
    }


@cache
def versions() -> dict[str, str]:
    return {"genoscale": __version__, "python": platform.python_version()} | {
        one: version(one) for one in _LIBRARIES
    }
