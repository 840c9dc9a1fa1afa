"""Fit a sweep's cells in waves that share their passes, and save each as it ends."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from genoscale.cohort import Cohort
from genoscale.errors import GenoscaleError, WriteError
from genoscale.output.claim import claim
from genoscale.results.assemble import assemble
from genoscale.results.folder import RUN, read_run, write_run
from genoscale.results.record import FitRecord
from genoscale.sweeping.plan import Cell
from genoscale.training.job import Job
from genoscale.training.passes import Passes

log = logging.getLogger("genoscale")
# Studies share a pool until it holds about this much; the rest wait for another scan.
_POOL_BYTES = 2**29
# A cell's name is a digest that only genoscale writes, so a damaged one is still ours to replace.
_CELL = replace(RUN, is_ours=lambda folder: True)


def run_cells(
    cohort: Cohort, plan: list[Cell], saved: Path | None, failures: dict[str, str]
) -> dict[str, FitRecord]:
    """The record of each cell, by key. A target that fails is added to `failures`, and the others go on."""
    records = {}
    for cell in plan:
        with suppress(GenoscaleError):
            if saved:
                records[cell.key] = read_run(saved / cell.key, _types_in(cell.settings.model))
    if records:
        log.info(f"Continuing: {len(records)} of {len(plan)} cells are already done.")
    waves = list(_waves(cohort, [cell for cell in plan if cell.key not in records]))
    for wave in waves:
        try:
            for key, record in _fitted(cohort, wave):
                if saved:
                    save_cell(record, saved / key)
                records[key] = record
        except Exception as error:  # whatever stops one target must not lose the others
            if isinstance(error, OSError | WriteError):
                raise
            left = [cell for cell in wave if cell.key not in records]
            alone = [list(own) for _, own in groupby(left, lambda cell: cell.target)]
            if len(alone) > 1:
                waves += alone
            else:
                cause = "" if isinstance(error, GenoscaleError) else f"{type(error).__name__}: "
                failures[left[0].target] = f"{cause}{error}"
    return records


def save_cell(record: FitRecord, folder: Path) -> None:
    with claim(folder, _CELL, overwrite=True) as output, output.drafting() as draft:
        write_run(record, draft)


def _types_in(model: Any) -> list[str]:
    """The caller's own estimator vouches for the types in a saved copy of it."""
    if isinstance(model, str):
        return []
    parts = [model, *model.get_params().values()]
    return [f"{type(part).__module__}.{type(part).__name__}" for part in parts]


def _waves(cohort: Cohort, plan: list[Cell]) -> Iterator[list[Cell]]:
    wave, size = list[Cell](), 0
    for _, group in groupby(plan, lambda cell: (cell.target, cell.repeat)):
        own = list(group)
        cost = 2 * max(one.settings.top for one in own) * len(cohort.table) * cohort.matrix.dtype.itemsize
        if wave and size + cost > _POOL_BYTES:
            yield wave
            wave, size = [], 0
        wave, size = wave + own, size + cost
    if wave:
        yield wave


def _fitted(cohort: Cohort, wave: list[Cell]) -> Iterator[tuple[str, FitRecord]]:
    keys = {Job.of(cohort, cell.study, cell.settings, nested=True): cell.key for cell in wave}
    for job in Passes(cohort.matrix, list(keys)).run():
        record = assemble(cohort, job)
        losses = [float(job.validation_loss(held_out)) for held_out in job.held_out if len(held_out) < 2]
        yield keys[job], replace(record, run=record.run | {"validation_losses": losses})
