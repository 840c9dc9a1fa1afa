"""Which samples train and which test, with their labels, covariates and folds."""

import logging
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from genoscale.cohort import Cohort
from genoscale.errors import GenoscaleError, counted, examples
from genoscale.families import read_target
from genoscale.families.base import Target
from genoscale.families.column import TargetColumn
from genoscale.samples.covariates import Covariate, design
from genoscale.samples.weights import read_weights
from genoscale.settings.fitting import MAX_FOLDS, Settings
from genoscale.text import cells
from genoscale.validation.folds import assign_folds
from genoscale.validation.tasks import HeldOut, held_out_folds

log = logging.getLogger("genoscale")


@dataclass(frozen=True)
class Study:
    """Every array runs over the matrix's samples. `folds` is -1 outside the training samples.

    `by_name` sorts the samples. Work goes in that order, so that the order of the matrix's samples does not matter.
    """

    target: Target
    folds: np.ndarray
    test: np.ndarray
    unlabelled: np.ndarray
    groups: np.ndarray | None
    covariates: tuple[Covariate, ...]
    design: np.ndarray
    by_name: np.ndarray
    score_by: pd.Series | None
    weights: np.ndarray | None

    @cached_property
    def training(self) -> np.ndarray:
        return self.by_name[self.folds[self.by_name] >= 0]

    @property
    def tested(self) -> np.ndarray:
        return self.by_name[self.test[self.by_name]]

    @property
    def predicted(self) -> np.ndarray:
        """The samples that a result has predictions for."""
        return np.flatnonzero((self.folds >= 0) | self.test | self.unlabelled)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    def held_out(self, nested: bool) -> list[HeldOut]:
        """The folds that each training set leaves out: none, then each one, then each pair."""
        if nested and self.n_folds < 3:
            raise GenoscaleError(
                f"Nested cross-validation needs 3 folds or groups or more, not {self.n_folds}. "
                "Use more or, in a single fit, choose the size by a criterion, such as --select ebic."
            )
        return held_out_folds(self.n_folds, nested)


def labelled_target(cohort: Cohort, name: str, settings: Settings, chosen: np.ndarray) -> Target:
    """The target in the `chosen` samples, and among the classes that the settings keep."""
    column = cohort.column(name)
    given = TargetColumn(
        column.where(chosen) if column.dtype == "category" else column.astype(object).where(chosen),
        cohort.column(settings.event) if settings.event else None,
    )
    target = read_target(given, settings)
    if missing := int((chosen & given.labels.isna().to_numpy()).sum()):
        log.info(f"Left out: {counted(missing, 'sample has', 'samples have')} no label for {target.name!r}.")
    return target


@dataclass(frozen=True)
class Labelled:
    """Which of the matrix's samples have a label and all covariates, and what those are."""

    target: Target
    training: np.ndarray
    test: np.ndarray
    unlabelled: np.ndarray
    covariates: tuple[Covariate, ...]
    design: np.ndarray
    weights: np.ndarray | None


def labelled_samples(cohort: Cohort, name: str, settings: Settings) -> Labelled:
    if len(twice := cohort.table.index[cohort.table.index.duplicated()].unique()):
        raise GenoscaleError(
            f"The Dataset has the samples {examples(twice)} more than once, so a model would be scored on samples "
            "that it learned from. Keep one of each; to weight rare classes, use balanced=True."
        )
    target = labelled_target(cohort, name, settings, chosen := cohort.where(settings.where))
    tested = cohort.where(settings.test, "--test") if settings.test else np.zeros(len(cohort.table), bool)
    for answer in filter(None, (target.name, settings.event)):
        refuse_leak(answer, [name for _, name in cohort.labels_among({answer})])
    columns = [_covariate_column(cohort, covariate) for covariate in settings.covariates]
    if any(column.name == target.name for column in columns):
        raise GenoscaleError(f"{target.name!r} is the target, so it cannot be a covariate as well.")
    covariates = tuple(Covariate.learn(column[target.labelled & ~tested]) for column in columns)
    terms = design(covariates, cohort.table)
    complete = ~np.isnan(terms).any(axis=1)
    if lacking := int((target.labelled & ~complete).sum()):
        log.info(f"Left out: {counted(lacking, 'sample lacks', 'samples lack')} a covariate.")
    if (weights := read_weights(cohort.table, settings.weights, target.labelled)) is not None:
        complete &= ~target.labelled | (weights > 0)
    unlabelled = chosen & complete & cells.as_text(cohort.column(name)).isna().to_numpy()
    target = target.family.settle(target, complete & ~tested, settings)
    if settings.min_sensitivity is not None:
        target.family.with_threshold(0.5)  # which only two classes allow
    training, test = target.labelled & complete & ~tested, target.labelled & complete & tested
    if settings.test and not (training.any() and test.any()):
        side = "training" if test.any() else "testing"
        raise GenoscaleError(
            f"--test {settings.test!r} leaves no sample with a label of {target.name!r} for {side}."
        )
    return Labelled(target, training, test, unlabelled, covariates, terms, weights)


def plan_study(cohort: Cohort, name: str, settings: Settings) -> Study:
    samples = labelled_samples(cohort, name, settings)
    target, training, test = samples.target, samples.training, samples.test
    by_name = np.argsort(cohort.table.index.to_numpy(str), kind="stable")
    named = None if settings.groups is None else _group_names(cohort, settings.groups)
    groups = None if named is None else _groups(named, by_name, training, test)
    folds, rows = np.full(len(training), -1), by_name[training[by_name]]
    folds[rows] = _folds(cohort, target, rows, groups, settings)
    target.family.check_folds(target.name, target.values[training], folds[training])
    score_by = cells.as_text(cohort.column(settings.score_by)) if settings.score_by else named
    return Study(
        target,
        folds,
        test,
        samples.unlabelled,
        groups,
        samples.covariates,
        samples.design,
        by_name,
        score_by,
        samples.weights,
    )


def refuse_leak(target: str, features: Iterable[str]) -> None:
    if leaked := [name for name in features if cells.folded(name) == cells.folded(target)]:
        raise GenoscaleError(
            f"The matrix has a feature named {leaked[0]!r}, which is the target, so a model would read the answer. "
            f"Convert the table again without it: if it is a column, with --drop-column {shlex.quote(leaked[0])}."
        )


def _covariate_column(cohort: Cohort, name: str) -> pd.Series:
    """As in a model formula, `C(site)` makes a column of numbers categorical."""
    if name not in cohort.table and (found := re.fullmatch(r"C\((.+)\)", name)):
        return cohort.column(found[1]).astype("category")
    return cohort.column(name)


def _group_names(cohort: Cohort, name: str) -> pd.Series:
    if name.lower() != "auto" or name in cohort.table:
        return cells.as_text(cohort.column(name))
    if (levels := cohort.lineages) is None:
        raise GenoscaleError(
            "--groups auto found no lineages: no samples are clearly related. Omit it, or name a column."
        )
    log.info(f"The samples fall into {levels[0].max() + 1:,} lineages.")
    return pd.Series([f"lineage {code + 1}" for code in levels[0]], cohort.table.index, object, "lineage")


def _groups(named: pd.Series, by_name: np.ndarray, training: np.ndarray, test: np.ndarray) -> np.ndarray:
    groups, name = pd.factorize(named, sort=True)[0], named.name
    if alone := int((groups[training] < 0).sum()):
        log.info(f"{alone:,} training samples have no {name!r}; each is a group of its own.")
    groups = np.where(groups < 0, groups.max() + 1 + np.argsort(by_name), groups)
    if shared := int(np.isin(groups[test], groups[training]).sum()):
        log.info(f"{shared:,} of {test.sum():,} test samples share their {name!r} with a training sample.")
    return groups


def _folds(
    cohort: Cohort, target: Target, training: np.ndarray, groups: np.ndarray | None, settings: Settings
) -> np.ndarray:
    units = None if groups is None else np.unique(groups[training], return_inverse=True)[1]
    if isinstance(settings.folds, str):
        folds, labels = pd.factorize(cells.typed(cohort.column(settings.folds)).iloc[training], sort=True)
        if folds.min() < 0 or not 2 <= len(labels) <= MAX_FOLDS:
            raise GenoscaleError(
                f"The column {settings.folds!r} must give each training sample one of 2 to {MAX_FOLDS} folds; "
                f"it has {len(labels)} values and {(folds < 0).sum()} gaps."
            )
        if units is not None and pd.Series(folds).groupby(units).nunique().max() > 1:
            raise GenoscaleError(f"The folds in {settings.folds!r} split groups of {settings.groups!r}.")
        return folds
    n_folds = settings.folds
    if len(training) < max(n_folds, 6):
        raise GenoscaleError(
            f"{len(training)} training samples are too few for {n_folds}-fold cross-validation."
        )
    if units is not None and units.max() + 1 < n_folds:
        if (n_folds := int(units.max()) + 1) < 2:
            raise GenoscaleError(
                f"{settings.groups!r} has only one group in the training samples, so no folds."
            )
        log.warning(f"{settings.groups!r} has only {n_folds} groups, so there are {n_folds} folds.")
    strata = target.family.strata(target.values[training], n_folds)
    return assign_folds(strata, units, n_folds, settings.seed)
