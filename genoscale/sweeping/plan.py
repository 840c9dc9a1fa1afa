"""The cells of a sweep: each target, under each setting, with each split into folds."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from genoscale import __version__
from genoscale.cohort import Cohort
from genoscale.settings.fitting import AXES, Settings
from genoscale.settings.option import several
from genoscale.training.job import Job
from genoscale.training.study import Study, plan_study


@dataclass(frozen=True)
class Cell:
    target: str
    repeat: int
    study: Study
    settings: Settings
    key: str

    @property
    def setting(self) -> dict[str, Any]:
        described = self.settings.described()
        return {axis: described[axis] or "auto" for axis in AXES}


def grid_of(settings: dict[str, Any]) -> list[Settings]:
    """Criteria and ridges belong to the subset model, and a parameter grid to the others."""
    axes = [several(settings.get(axis)) or (getattr(Settings, axis),) for axis in AXES]
    grid = {}
    for values in product(*axes):
        one = Settings(**(settings | dict(zip(AXES, values, strict=True))))
        if len(axes[AXES.index("model")]) > 1:
            one = replace(one, grid=None) if one.fits_subsets else replace(one, select="cv", ridge=None)
        grid[json.dumps(one.described())] = one
    return list(grid.values())


def plan(cohort: Cohort, name: str, repeat: int, grid: list[Settings]) -> list[Cell]:
    seeded = [replace(settings, seed=settings.seed + repeat) for settings in grid]
    study = plan_study(cohort, name, seeded[0])
    for settings in seeded:
        Job.of(cohort, study, settings, nested=True)  # refuses what cannot work before anything runs
    return [Cell(name, repeat, study, settings, _key(cohort, study, settings)) for settings in seeded]


def _key(cohort: Cohort, study: Study, settings: Settings) -> str:
    """A digest of all that a cell's result depends on. Data outside a store, and functions, are never reused."""
    code = settings.method, settings.objective
    known = cohort.matrix.fingerprint and not any(map(callable, code))
    parameters = {} if isinstance(settings.model, str) else settings.model.get_params()
    facts = [
        __version__,
        cohort.matrix.fingerprint,
        cohort.matrix.samples,
        settings.described(),
        parameters,
    ]
    facts += [
        study.target.name,
        study.target.family,
        study.covariates,
        study.score_by is not None and study.score_by.tolist(),
    ]
    digest = hashlib.blake2b(repr(facts).encode() if known else os.urandom(16), digest_size=12)
    for values in (
        cohort.matrix.columns,
        study.target.values,
        study.folds,
        study.test,
        study.unlabelled,
        study.design,
        study.groups,
        study.weights,
    ):
        digest.update(b"" if values is None else values.tobytes())
    for path in code:
        if isinstance(path, str | os.PathLike) and os.path.isfile(path):
            digest.update(Path(path).read_bytes())
    return digest.hexdigest()
