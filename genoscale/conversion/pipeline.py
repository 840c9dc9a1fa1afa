"""The steps of a conversion, from the checks on its target to its summary."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genoscale.conversion.alignment import Alignment, align
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.census import Census
from genoscale.conversion.parts import Part
from genoscale.conversion.plan import Input, check_joining, plan
from genoscale.conversion.segments import align_segments, need_merging
from genoscale.conversion.staging import Staging, stage
from genoscale.errors import GenoscaleError, WriteError, counted, examples
from genoscale.formats import arrays, registry
from genoscale.formats.inputs import expand
from genoscale.formats.location import Location
from genoscale.formats.obs import has_obs, read_obs
from genoscale.kinds import Segments
from genoscale.output import folders
from genoscale.output.claim import Output, claim
from genoscale.samples.oddities import odd_samples
from genoscale.settings.reading import Reading, check_missing
from genoscale.store import writing
from genoscale.store.description import STORE, own_arrays
from genoscale.store.opening import variables_of

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("genoscale")


@dataclass(frozen=True)
class Summary:
    """What a conversion wrote. `reused` counts the inputs that an interrupted run had already read."""

    store: str
    n_samples: int
    n_features: int
    dtype: str
    n_bytes: int
    formats: list[str]
    reused: int
    features: str

    def __str__(self) -> str:
        return (
            f"Wrote {self.store}: {counted(self.n_samples, 'sample')} x {self.features}, {self.dtype}, "
            f"{self.n_bytes / 1e6:,.2f} MB on disk (from {', '.join(self.formats)})."
        )


def convert(
    inputs: Any, store: str | os.PathLike[str], options: Reading, append: bool, overwrite: bool, missing: str
) -> Summary:
    check_missing(missing)
    if append and overwrite:
        raise GenoscaleError("--append keeps the store's samples and --overwrite drops them. Give only one.")
    values = expand(inputs, options)
    with claim(store, STORE, overwrite=None) as output:
        old = []
        if append:
            _check_target(output, append, overwrite)
            old = [Input.of(Location.of(output.path), Reading())]
        items = plan(values, options, old)
        job = hashlib.blake2b(repr((append, [item.key for item in items])).encode()).hexdigest()
        parts, receipt = output.work / "parts", output.work / "receipt.json"
        resumed = parts.exists()
        try:
            if not (summary := _published(output, receipt, job)):
                _check_target(output, append, overwrite)
                with output.drafting() as draft:
                    attempt = Attempt(parts, draft.parent / "scratch")
                    summary = _convert(attempt, old, items, options, missing, output, draft)
                    receipt.write_text(
                        json.dumps({"job": job, "folder": draft.stat().st_ino, **asdict(summary)})
                    )
        except GenoscaleError as error:
            # Finished parts stay for a next run, unless the input is bad.
            if not resumed and not isinstance(error, WriteError):
                folders.remove(parts)
            raise
        folders.remove(parts)
        receipt.unlink(missing_ok=True)
    return summary


def _published(output: Output, receipt: Path, job: str) -> Summary | None:
    """The summary of this very job, if an earlier run was killed after publishing it."""
    with suppress(OSError, ValueError):
        content = json.loads(receipt.read_text())
        if (content.pop("job"), content.pop("folder")) == (job, output.path.stat().st_ino):
            return Summary(**content)
    return None


def _check_target(output: Output, append: bool, overwrite: bool) -> None:
    output.overwrite = append or overwrite
    output.check(output.overwrite)
    if not output.is_taken:
        if append:
            raise GenoscaleError(
                f"{output.shown} does not exist, so nothing can be appended to it. Omit --append."
            )
        return
    nodes = {path.parent.name for path in output.path.glob("*/zarr.json")}
    if added := sorted(nodes - {"derived", *own_arrays(output.path)}):
        raise GenoscaleError(
            f"{output.shown} also holds the Zarr variables {examples(added)}, which may not fit the new counts. "
            "Move them out first, or write a new store."
        )


def _convert(
    attempt: Attempt,
    old: list[Input],
    items: list[Input],
    options: Reading,
    missing: str,
    output: Output,
    draft: Path,
) -> Summary:
    check_joining([*old, *items])
    attempt.start()
    try:
        staging = stage(attempt, [*old, *items], options)
        if staging.reused:
            n_inputs = sum(item.size for item in items)
            log.info("Reused %d of %d inputs from an interrupted run.", staging.reused, n_inputs)
        if old:
            _check_new_samples(output.shown, *staging.parts)
        if need_merging(staging.parts):
            aligned = align_segments(attempt, staging.parts)
        else:
            aligned = align(attempt, staging.parts, gaps_are_zeros=staging.lists_present or missing == "zero")
        layout, variables = aligned.layout, _variables(aligned.samples, [*old, *items], staging)
        written = attempt.map(_write_shard, (aligned, draft), layout.shards, "Writing")
    finally:
        attempt.stop()
    kind, receipts = aligned.kind, [receipt for receipt, _ in written]
    if isinstance(kind, Segments) and kind.k:
        census = Census.joined([one for _, own in written for one in own])
        kind, own = census.counted(kind), census.variables(aligned.samples)
        variables = own if variables is None else variables.assign(**own)
        for line in odd_samples(own):
            log.warning("%s", line)
    notes = json.loads((output.path / "zarr.json").read_bytes()).get("attributes") if old else None
    writing.finish(draft, layout, aligned.samples, kind, receipts, variables, notes)
    size = sum((draft / name).stat().st_size for name in folders.entries(draft))
    formats = list(dict.fromkeys(staging.formats[len(old) :]))
    shape = layout.n_samples, layout.n_features
    return Summary(
        output.shown, *shape, layout.dtype.name, size, formats, staging.reused, kind.counted(shape[1])
    )


def _check_new_samples(label: str, old: Part, *parts: Part) -> None:
    known = set(old.samples)
    for part in parts:
        if twice := [sample for sample in part.samples if sample in known]:
            raise GenoscaleError(
                f"{label} already has the sample {examples(twice)} of {part.label}. Append only new samples."
            )


def _variables(samples: list[str], items: Sequence[Input], staging: Staging) -> "pd.DataFrame | None":
    """The metadata that came with the inputs, for all the samples."""
    tables = []
    for item, format in zip(items, staging.formats, strict=True):
        if item.is_zarr or arrays.kind(item.value) == "xarray":
            tables.append(variables_of(item.value))
        elif format == registry.HDF5 and has_obs(item.value):
            tables.append(read_obs(item.value))
        elif arrays.kind(item.value) == "AnnData":
            tables.append(item.value.obs)
        elif arrays.kind(item.value) == "DataFrame":
            tables.append(arrays.split_frame(item.value)[1])
    for own, columns in staging.variables:
        from genoscale.store.variables import from_cells

        tables.append(from_cells(own, columns))
    if not (found := [table for table in tables if table is not None and table.shape[1]]):
        return None
    from genoscale.store.variables import joined

    return joined(found, samples)


def _write_shard(
    attempt: Attempt, shared: tuple[Alignment, Path], blocks: range
) -> tuple[writing.Receipt, list[Census]]:
    (aligned, root), censuses = shared, list[Census]()

    def make(block: int) -> Any:
        attempt.check()
        names, counts = aligned.block(block)
        if isinstance(aligned.kind, Segments) and aligned.kind.k:
            censuses[:] = [Census.joined([*censuses, Census.of(names, counts, aligned.kind.k)])]
        return names, counts

    return writing.write_shard(root, aligned.layout, blocks, make), censuses
