"""Read each input once into a part, and reuse the parts that an interrupted run finished."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genoscale import __version__, progress
from genoscale.compute import current_client, thread_count
from genoscale.conversion import kmers, spool
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.parts import Part, PartWriter, Staged, Stored, all_names
from genoscale.errors import GenoscaleError
from genoscale.formats import arrays, registry
from genoscale.formats.location import Location
from genoscale.formats.pieces import Piece, check_sample_count, check_samples
from genoscale.formats.source import Source, is_pipe, sample_name
from genoscale.kinds import NAMES_JUDGED, Kind, kind_of
from genoscale.settings.reading import Reading
from genoscale.store.description import recorded_kind
from genoscale.store.opening import open_zarr
from genoscale.store.reading import Store

log = logging.getLogger("genoscale")
STORE, ARRAY = "store", "array"


@dataclass(frozen=True)
class Input:
    """A path, a store or an array. Its `key` changes whenever its content may have."""

    value: Any
    label: str
    key: str
    is_file: bool = False  # and so can be read again, and by any worker
    is_zarr: bool = False

    @classmethod
    def of(cls, value: Any, options: Reading) -> "Input":
        if isinstance(value, Location):
            opened = open_zarr(value.address, options)
            key = opened.fingerprint if isinstance(opened, Store) else os.urandom(16).hex()
            return cls(opened, value.address, key, is_zarr=True)
        if not isinstance(value, Path):
            return cls(value, arrays.describe(value), os.urandom(16).hex())
        if is_pipe(value):
            return cls(value, str(value), os.urandom(16).hex())
        try:
            states = [
                (str(file.absolute()), *_state(file.stat())) for file in registry.files_read(value, options)
            ]
        except OSError as error:
            raise GenoscaleError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
        key = hashlib.blake2b(repr((__version__, options, states)).encode(), digest_size=16).hexdigest()
        return cls(value, str(value), key, is_file=True)


def _state(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass(frozen=True)
class Staging:
    parts: list[Part]
    formats: list[str]  # of each input
    reused: int


def stage(attempt: Attempt, inputs: Sequence[Input], options: Reading) -> Staging:
    """One part for each input, except that all the k-mer dumps become one."""
    reused = _read_all(attempt, [item for item in inputs if not isinstance(item.value, Store)], options)
    parts: list[Part] = []
    dumps: list[kmers.Dump] = []
    found, place = [], 0
    for item in inputs:
        if isinstance(item.value, Store):
            parts.append(Stored(item.label, item.value))
            found.append(STORE)
            continue
        path = attempt.parts / item.key
        about = spool.description(path)
        found.append(STORE if item.is_zarr else about["format"])
        for note in about["notes"]:
            log.info("%s", note)
        if about["format"] == registry.DUMP:
            place = place if dumps else len(parts)
            dumps.append(kmers.Dump.open(path, item.label, sample_name(item.value)))
        else:
            part = Staged.open(path, item.label)
            parts.append(replace(part, kind=_kind(item, part, about["format"])))
    if dumps:
        parts.insert(place, kmers.merge(attempt, dumps))
    return Staging(parts, found, reused)


def _kind(item: Input, part: Staged, format: str) -> Kind:
    counts = item.value.get("counts") if hasattr(type(item.value), "data_vars") else item.value
    if recorded := recorded_kind(getattr(counts, "attrs", {}), part.n_features):
        return recorded if recorded == recorded.partial() or _is_sorted(part) else recorded.partial()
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
    tasks = [item for item in inputs if item.is_file and (on_cluster or len(inputs) > 1)]
    reused = 0
    for item in inputs:
        if not tasks or not item.is_file:
            size = item.value.stat().st_size if item.is_file and item.value.is_file() else None
            with progress.bar(f"Reading {item.label}", size) as advance:
                reused += _read(attempt, (options, 2 if on_cluster else thread_count()), item, advance)
    if on_cluster:  # a worker has its own current folder
        tasks = [replace(item, value=item.value.absolute()) for item in tasks]
        options = replace(
            options, sample_names=options.sample_names and Path(options.sample_names).absolute()
        )
    threads = max(1, thread_count() // len(tasks)) if tasks else 1
    return reused + (sum(attempt.map(_read, (options, threads), tasks, "Reading")) if tasks else 0)


def _read(
    attempt: Attempt,
    settings: tuple[Reading, int],
    item: Input,
    advance: Callable[[float], None] | None = None,
) -> bool:
    """Stage one input. Returns whether an earlier run had done so."""
    finished, unfinished = attempt.parts / item.key, attempt.scratch / item.key
    if spool.is_whole(finished):
        return True
    with spool.writing(unfinished) as file:
        if isinstance(item.value, Path):
            with Source(item.value, *settings, advance) as source:
                _read_source(attempt, source, file)
        else:
            _write(attempt, arrays.read(item.value), file, item.label).finish(format=ARRAY, notes=[])
    unfinished.replace(finished)
    return False


def _read_source(attempt: Attempt, source: Source, file: spool.Spool) -> None:
    format = registry.detect(source)
    if format == registry.FASTA:
        raise GenoscaleError(
            f"{source.path} is a FASTA file of sequences, not of counts. Count k-mers first, with KMC, "
            "Jellyfish, fsm-lite or unitig-caller, and convert the output."
        )
    if format == registry.DUMP:
        file.finish({"format": format, "notes": source.notes, **kmers.stage(attempt, source, file)})
    else:
        _write(attempt, registry.read(source, format), file, str(source.path)).finish(
            format=format, notes=source.notes
        )


def _write(attempt: Attempt, pieces: Iterator[Piece], file: spool.Spool, label: str) -> PartWriter:
    writer = PartWriter(file, label)
    for piece in pieces:
        attempt.check()
        writer.add(piece)
        check_sample_count(len(writer.samples), label)
    check_samples(writer.samples, label)
    if not writer.n_features:
        raise GenoscaleError(f"{label} has no features. Check that it is the count matrix, and is complete.")
    return writer
