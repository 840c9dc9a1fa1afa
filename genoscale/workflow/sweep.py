"""Fit many targets under many settings, sharing scans and pools, and saving each cell as it ends."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product
from pathlib import Path
from typing import Any

from genoscale import __version__
from genoscale.errors import GenoscaleError
from genoscale.samples.metadata import Source
from genoscale.workflow.assemble import assemble
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.job import Job
from genoscale.workflow.outputs import check_folder, write_json
from genoscale.workflow.result import Result
from genoscale.workflow.settings import Settings, several
from genoscale.workflow.study import Study, plan_study
from genoscale.workflow.sweep_result import AXES, MARKER, Cell, Sweep, conclude
from genoscale.workflow.training import Training

log = logging.getLogger("genoscale")
# Studies share a pool until it holds about this much; the rest wait for another scan.
_POOL_BYTES = 2**29


@dataclass(frozen=True)
class _Planned:
    target: str
    repeat: int
    study: Study
    settings: Settings
    key: str


def sweep(
    data: Any,
    targets: Any,
    *,
    metadata: Source | None = None,
    sample_column: str | None = None,
    repeats: int = 1,
    out: str | os.PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Sweep:
    """Fit each target under every combination of `top`, `transform`, `select` and `model`.

    Those four may be lists; all other settings are those of `fit`. Each of the `repeats` has other folds.
    With `out`, results are written there as they end, and the same call continues an interrupted sweep.
    A target that fails is listed in `failures`, and the others go on.
    """
    grid, names = _grid(settings), list(dict.fromkeys(several(targets)))
    if repeats < 1 or not names:
        raise GenoscaleError("A sweep needs one target or more, and --repeats of 1 or more.")
    cohort, failures, plan = Cohort.of(data, metadata, sample_column), {}, []
    for name in names:
        try:
            plan += [cell for repeat in range(repeats) for cell in _plan(cohort, name, repeat, grid)]
        except GenoscaleError as error:
            failures[name] = str(error)
    if not plan:
        raise GenoscaleError(" ".join(dict.fromkeys(failures.values())))
    keys = [planned.key for planned in plan]
    if out is not None:
        _claim(Path(out), keys, overwrite)
    results = _run(cohort, plan, None if out is None else Path(out, "cells"), failures)
    done = [
        Cell(one.target, one.repeat, one.study, one.settings, results[one.key])
        for one in plan
        if one.key in results
    ]
    outcome = conclude(cohort, done, failures)
    if out is not None:
        outcome.write(Path(out))
        write_json({"genoscale": __version__, "complete": not failures, "cells": keys}, Path(out, MARKER))
    return outcome


def _grid(settings: dict[str, Any]) -> list[Settings]:
    """Criteria and ridges belong to the subset model, and a parameter grid to the others."""
    axes = [several(settings.get(axis)) or (getattr(Settings, axis),) for axis in AXES]
    grid = {}
    for values in product(*axes):
        one = Settings(**(settings | dict(zip(AXES, values, strict=True))))
        if len(axes[AXES.index("model")]) > 1:
            one = replace(one, grid=None) if one.fits_subsets else replace(one, select="cv", ridge=None)
        grid[json.dumps(one.described())] = one
    return list(grid.values())


def _plan(cohort: Cohort, name: str, repeat: int, grid: list[Settings]) -> list[_Planned]:
    seeded = [replace(settings, seed=settings.seed + repeat) for settings in grid]
    study = plan_study(cohort, name, seeded[0])
    for settings in seeded:
        Job.of(cohort, study, settings, nested=True)  # refuses what cannot work before anything runs
    return [_Planned(name, repeat, study, settings, _key(cohort, study, settings)) for settings in seeded]


def _key(cohort: Cohort, study: Study, settings: Settings) -> str:
    """A digest of all that a cell's result depends on. Data outside a store, and functions, are never reused."""
    method, by = settings.method, settings.score_by or settings.groups
    known = cohort.origin.get("fingerprint") and not callable(method)
    parameters = {} if isinstance(settings.model, str) else settings.model.get_params()
    facts = [
        __version__,
        cohort.origin.get("fingerprint"),
        cohort.matrix.samples,
        settings.described(),
        parameters,
    ]
    facts += [study.target.name, study.target.classes, study.covariates, by and cohort.column(by).tolist()]
    digest = hashlib.blake2b(repr(facts).encode() if known else os.urandom(16), digest_size=12)
    for values in (
        study.target.values,
        study.folds,
        study.test,
        study.unlabelled,
        study.design,
        study.groups,
    ):
        digest.update(b"" if values is None else values.tobytes())
    if isinstance(method, str | os.PathLike) and os.path.isfile(method):
        digest.update(Path(method).read_bytes())
    return digest.hexdigest()


def _claim(folder: Path, keys: list[str], overwrite: bool) -> None:
    """The same sweep, or an unfinished one, may go on in a folder; a finished other one is kept."""
    try:
        before = json.loads((folder / MARKER).read_text())
        overwrite = overwrite or not before["complete"] or before["cells"] == keys
    except (OSError, ValueError, KeyError, TypeError):
        pass
    check_folder(folder, overwrite, MARKER)
    folder.mkdir(parents=True, exist_ok=True)
    write_json({"genoscale": __version__, "complete": False, "cells": keys}, folder / MARKER)


def _run(
    cohort: Cohort, plan: list[_Planned], cells: Path | None, failures: dict[str, str]
) -> dict[str, Result]:
    results = {}
    for planned in plan:
        if cells and (cells / planned.key).is_dir():
            results[planned.key] = Result.restore(cells / planned.key, _types_in(planned.settings.model))
    if results:
        log.info(f"Continuing: {len(results)} of {len(plan)} cells are already done.")
    waves = list(_waves(cohort, [planned for planned in plan if planned.key not in results]))
    for wave in waves:
        try:
            for key, result in _results(cohort, wave):
                if cells:
                    result.checkpoint(cells / key)
                results[key] = result
        except OSError:
            raise
        except Exception as error:  # whatever stops one target must not lose the others
            left = [planned for planned in wave if planned.key not in results]
            alone = [list(own) for _, own in groupby(left, lambda planned: planned.target)]
            if len(alone) > 1:
                waves += alone
            else:
                cause = "" if isinstance(error, GenoscaleError) else f"{type(error).__name__}: "
                failures[left[0].target] = f"{cause}{error}"
    return results


def _types_in(model: Any) -> list[str]:
    """The caller's own estimator vouches for the types in a saved copy of it."""
    if isinstance(model, str):
        return []
    parts = [model, *model.get_params().values()]
    return [f"{type(part).__module__}.{type(part).__name__}" for part in parts]


def _waves(cohort: Cohort, plan: list[_Planned]) -> Iterator[list[_Planned]]:
    wave, size = list[_Planned](), 0
    for _, group in groupby(plan, lambda planned: (planned.target, planned.repeat)):
        own = list(group)
        cost = 2 * max(one.settings.top for one in own) * len(cohort.table) * cohort.matrix.dtype.itemsize
        if wave and size + cost > _POOL_BYTES:
            yield wave
            wave, size = [], 0
        wave, size = wave + own, size + cost
    if wave:
        yield wave


def _results(cohort: Cohort, wave: list[_Planned]) -> Iterator[tuple[str, Result]]:
    keys = {Job.of(cohort, planned.study, planned.settings, nested=True): planned.key for planned in wave}
    for finished in Training(cohort.matrix, list(keys)).run():
        job, result = finished.job, assemble(cohort, finished)
        losses = [job.validation_loss(held_out) for held_out in job.held_out if len(held_out) < 2]
        yield keys[job], replace(result, run=result.run | {"validation_losses": losses})
