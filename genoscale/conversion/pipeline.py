"""The steps of a conversion, from the checks on its target to its summary."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genoscale.conversion.alignment import Matrix, align
from genoscale.conversion.parts import Part, Stored
from genoscale.conversion.run import Run
from genoscale.conversion.staging import Input, Staging, stage
from genoscale.conversion.workspace import locked
from genoscale.errors import GenoscaleError, examples
from genoscale.readers import formats
from genoscale.readers.obs import has_obs, read_obs
from genoscale.readers.source import Options
from genoscale.store import write
from genoscale.store.layout import SAMPLES_KEY, Layout
from genoscale.store.read import Store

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

    def __str__(self) -> str:
        return (
            f"Wrote {self.store}: {self.n_samples:,} samples x {self.n_features:,} features, {self.dtype}, "
            f"{self.n_bytes / 1e6:,.2f} MB on disk (from {', '.join(self.formats)})."
        )


def convert(
    inputs: Any,
    store: str | os.PathLike[str],
    *,
    format: str | None = None,
    append: bool = False,
    overwrite: bool = False,
    **reader_options: Any,
) -> Summary:
    """Convert count matrices into a store, in bounded memory, on the current Dask scheduler.

    Parameters
    ----------
    inputs
        A path or folder, a DataFrame whose rows are samples, a DataArray over `sample` and `feature`,
        an AnnData, or a list of these. Several inputs are aligned by sample and feature name.
    store
        The folder to write. It appears, or changes, only once the result is complete.
    format
        The inputs' format, if it is not to be told from their content.
    append
        Add the inputs' samples to an existing store.
    overwrite
        Replace an existing store.
    **reader_options
        `samples_as_rows`, `drop_columns`, `sample_names`, `skip_lines`, `separator`, `decimal`, `encoding`
        and `layer`, as on the command line.
    """
    options = Options(formats.named(format), **reader_options)
    if append and overwrite:
        raise GenoscaleError("--append keeps the store's samples and --overwrite drops them. Give only one.")
    if "://" in os.fspath(store):
        raise GenoscaleError(f"Cannot write to the URL {store}. Convert to a folder, and then copy that.")
    target = Path(store).expanduser().resolve()
    if not target.name:
        raise GenoscaleError(f"{store} cannot be a store. Name a new folder, such as counts.zarr.")
    items = [Input.of(value, options) for value in formats.expand(inputs)]
    job = hashlib.blake2b(repr((append, [item.key for item in items])).encode()).hexdigest()
    with locked(target) as workspace:
        if earlier := workspace.published(job):
            return Summary(**earlier)
        _check_target(target, store, append, overwrite)
        old = [Stored(str(store), Store.open(target))] if append else []
        with workspace.attempt() as run:
            staging = stage(run, items, options)
            if staging.reused:
                log.info("Reused %d of %d inputs from an interrupted run.", staging.reused, len(items))
            if old:
                _check_new_samples(old[0], staging.parts)
            matrix, new = align(run, [*old, *staging.parts]), run.scratch / "store"
            _write(run, matrix, new, _obs(matrix.samples, old, items, staging))
            layout, size = (
                matrix.layout,
                sum(path.stat().st_size for path in new.rglob("*") if path.is_file()),
            )
            kinds = list(dict.fromkeys(staging.formats))
            summary = Summary(
                str(store),
                layout.n_samples,
                layout.n_features,
                layout.dtype.name,
                size,
                kinds,
                staging.reused,
            )
            _check_target(target, store, append, overwrite)  # hours may have passed
            workspace.publish(new, job, asdict(summary))
    return summary


def _check_target(target: Path, given: object, append: bool, overwrite: bool) -> None:
    if not target.exists():
        if append:
            raise GenoscaleError(f"{given} does not exist, so nothing can be appended to it. Omit --append.")
        return
    if not write.is_store(target):
        raise GenoscaleError(
            f"{given} exists and is not a genoscale store, so it will not be replaced. "
            "The last argument is the store to write: name a new folder, such as counts.zarr."
        )
    if not append and not overwrite:
        raise GenoscaleError(
            f"{given} exists. Pass --overwrite to replace it, or --append to add samples to it."
        )
    own = {key.split("/")[0] for key in [*Layout.plan(1, 1, np.uint8).keys(0), SAMPLES_KEY, "zarr.json"]}
    if foreign := sorted(name for name in os.listdir(target) if name not in own and not name.startswith(".")):
        raise GenoscaleError(
            f"{given} also holds {examples(foreign)}, which would be deleted. Move that out first."
        )


def _check_new_samples(old: Part, parts: Sequence[Part]) -> None:
    known = set(old.samples)
    for part in parts:
        if twice := [sample for sample in part.samples if sample in known]:
            raise GenoscaleError(
                f"{old.label} already has the sample {examples(twice)} of {part.label}. "
                "Append only new samples."
            )


def _obs(
    samples: list[str], old: list[Stored], items: list[Input], staging: Staging
) -> "pd.DataFrame | None":
    """The metadata that came with the inputs, for all the samples."""
    tables = [part.store.obs for part in [*old, *staging.parts] if isinstance(part, Stored)]
    for item, format in zip(items, staging.formats, strict=True):
        if format == formats.HDF5 and has_obs(item.value):
            tables.append(read_obs(item.value))
        elif hasattr(type(item.value), "obs_names"):
            tables.append(item.value.obs)
    if not (found := [table.astype(object) for table in tables if table is not None and table.shape[1]]):
        return None
    import pandas as pd

    joined = pd.concat([table.set_axis(table.index.astype(str)) for table in found])
    return joined[~joined.index.duplicated()].reindex(samples)


def _write(run: Run, matrix: Matrix, root: Path, obs: "pd.DataFrame | None") -> None:
    receipts = run.map(_write_block, (matrix, root), range(matrix.layout.n_blocks), "Writing")
    attributes = {"complete_kmers": matrix.k, "canonical": True} if matrix.k else {}
    write.finish(root, matrix.layout, matrix.samples, receipts, attributes, obs)


def _write_block(run: Run, shared: tuple[Matrix, Path], index: int) -> Any:
    matrix, root = shared
    return write.write_block(root, matrix.layout, index, *matrix.block(index))
