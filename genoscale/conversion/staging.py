"""Read each input once into a part, and reuse the parts that an interrupted run finished."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from genoscale import progress
from genoscale.compute import current_client, thread_count
from genoscale.conversion import assemblies, kmers, spool
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.parts import Part, PartWriter, Staged, Stored, all_names
from genoscale.conversion.plan import Input
from genoscale.errors import GenoscaleError
from genoscale.formats import arrays, registry
from genoscale.formats.pieces import Piece, check_sample_count, check_samples
from genoscale.formats.source import Source
from genoscale.kinds import NAMES_JUDGED, Kind, Segments, kind_from_json, kind_of
from genoscale.settings.reading import Reading
from genoscale.store.description import recorded_kind
from genoscale.store.reading import Store

log = logging.getLogger("genoscale")
STORE, ARRAY = "store", "array"


@dataclass(frozen=True)
class Staging:
    parts: list[Part]
    formats: list[str]  # of each input
    reused: int
    variables: list[tuple[list[str], dict[str, list]]]  # samples, and the metadata that their file had
    lists_present: bool  # whether the inputs are of a sort that leaves out only what it did not find


def stage(attempt: Attempt, inputs: Sequence[Input], options: Reading) -> Staging:
    """One part for each input or batch of assemblies, except that all the k-mer dumps become one."""
    reused = _read_all(attempt, [item for item in inputs if not isinstance(item.value, Store)], options)
    parts: list[Part] = []
    dumps: list[kmers.Dump] = []
    noted: set[str] = set()
    found, place, variables, lists_present = [], 0, [], set()
    for item in inputs:
        if isinstance(item.value, Store):
            parts.append(Stored(item.label, item.value))
            found.append(STORE)
            continue
        path = attempt.parts / item.key
        about = spool.description(path)
        found.append(STORE if item.is_zarr else about["format"])
        for note in (note for note in about["notes"] if note not in noted):
            log.info("%s", note)
            noted.add(note)
        if about["format"] == registry.DUMP:
            place = place if dumps else len(parts)
            dumps.append(kmers.Dump.open(path, item.label, item.sample))
        elif isinstance(item.value, assemblies.Batch):
            batch, k = assemblies.StagedBatch.open(path, item.label), item.value.k
            parts.append(replace(batch, kind=Segments(k, k)))
        else:
            part = Staged.open(path, item.label)
            kind = kind_from_json(about["kind"]) if about.get("kind") else _kind(item, part, about["format"])
            parts.append(replace(part, kind=kind))
            variables += [(part.samples, about["variables"])] if about.get("variables") else []
            lists_present.add(about.get("lists_present", False))
    if dumps:
        parts.insert(place, kmers.merge(attempt, dumps))
    if not any(part.n_features for part in parts):
        raise GenoscaleError(
            f"{parts[0].label} has no features. Check that it is the count matrix, and is complete."
        )
    return Staging(parts, found, reused, variables, lists_present == {True})


def _kind(item: Input, part: Staged, format: str) -> Kind:
    counts = item.value.get("counts") if hasattr(type(item.value), "data_vars") else item.value
    if recorded := recorded_kind(getattr(counts, "attrs", {}), part.n_features):
        in_order = isinstance(recorded, Segments) or recorded == recorded.partial() or _is_sorted(part)
        return recorded if in_order else recorded.partial()
    return kind_of(part.names(0, min(part.n_features, NAMES_JUDGED)), registry.counts_kmers(format))


def _is_sorted(part: Staged) -> bool:
    last = ""
    for names in all_names(part):
        if last > names[0] or names != sorted(names):
            return False
        last = names[-1]
    return True


def _read_all(attempt: Attempt, inputs: list[Input], options: Reading) -> int:
    keys = [item.key for item in inputs]
    if len(set(keys)) < len(keys):
        twice = next(item for i, item in enumerate(inputs) if item.key in keys[:i])
        raise GenoscaleError(f"{twice.label} is among the inputs twice. Give it once.")
    for stale in {path.name for path in attempt.parts.iterdir()} - set(keys):
        (attempt.parts / stale).unlink()
    on_cluster = current_client() is not None
    apart = on_cluster or len(inputs) > 1 or any(isinstance(item.value, assemblies.Batch) for item in inputs)
    tasks = [item for item in inputs if item.is_file and apart]
    reused = 0
    for item in inputs:
        if not tasks or not item.is_file:
            size = item.value.stat().st_size if item.is_file and item.value.is_file() else None
            with progress.bar(f"Reading {item.label}", size) as advance:
                reused += _read(attempt, (options, 2 if on_cluster else thread_count(), 1), item, advance)
    if not tasks:
        return reused
    if on_cluster:  # a worker has its own current folder
        tasks = [replace(item, value=item.value.absolute()) for item in tasks]
        options = options.absolute()
    threads, at_once = (
        max(1, thread_count() // len(tasks)),
        1 if on_cluster else min(len(tasks), thread_count()),
    )
    return reused + sum(attempt.map(_read, (options, threads, at_once), tasks, "Reading"))


def _read(
    attempt: Attempt,
    settings: tuple[Reading, int, int],
    item: Input,
    advance: Callable[[float], None] | None = None,
) -> int:
    """Stage one input. Returns its size if an earlier run had done so.

    `settings` has the options, the threads of this task, and the tasks that share its memory.
    """
    options, threads, at_once = settings
    finished, unfinished = attempt.parts / item.key, attempt.scratch / item.key
    if spool.is_whole(finished):
        return item.size
    with spool.writing(unfinished) as file:
        if isinstance(item.value, assemblies.Batch):
            assemblies.stage(attempt, item.value, options, file, at_once)
        elif isinstance(item.value, Path):
            with Source(item.value, options, threads, advance) as source:
                _read_source(attempt, source, file)
        else:
            _write(attempt, arrays.read(item.value), file, item.label).finish(format=ARRAY, notes=[])
    unfinished.replace(finished)
    return 0


def _read_source(attempt: Attempt, source: Source, file: spool.Spool) -> None:
    format = registry.detect(source)
    if format in (registry.FASTA, registry.FASTQ):
        raise GenoscaleError(
            f"{source.path} is a pipe of sequences, which has no sample name. Save it as a file."
        )
    if format == registry.DUMP:
        file.finish({"format": format, "notes": source.notes, **kmers.stage(attempt, source, file)})
    else:
        writer = _write(attempt, registry.read(source, format), file, str(source.path), source)
        writer.finish(
            format=format,
            notes=source.notes,
            variables=source.variables,
            kind=source.kind and source.kind.to_json(),
            lists_present=source.lists_present or format == "kmtricks",
        )


def _write(
    attempt: Attempt, pieces: Iterator[Piece], file: spool.Spool, label: str, source: Source | None = None
) -> PartWriter:
    writer = PartWriter(file, label)
    for piece in pieces:
        attempt.check()
        writer.add(piece)
        check_sample_count(len(writer.samples), label)
    check_samples(writer.samples, label)
    if not writer.n_features and not (source and source.lists_present):
        raise GenoscaleError(f"{label} has no features. Check that it is the count matrix, and is complete.")
    return writer
