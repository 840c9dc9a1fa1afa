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
from genoscale.conversion.parts import Part, PartWriter, Staged, Stored
from genoscale.conversion.run import Run
from genoscale.errors import GenoscaleError
from genoscale.readers import arrays, formats
from genoscale.readers.blocks import Block, check_sample_count, check_samples
from genoscale.readers.source import Options, Source, is_pipe, sample_name
from genoscale.store.read import Store

log = logging.getLogger("genoscale")
STORE, ARRAY = "store", "array"


@dataclass(frozen=True)
class Input:
    """A path or an array. Its `key` changes whenever its content may have."""

    value: Any
    label: str
    key: str
    is_file: bool = False  # and so can be read again, and by any worker

    @classmethod
    def of(cls, value: Any, options: Options) -> "Input":
        if not isinstance(value, Path):
            return cls(value, arrays.describe(value), os.urandom(16).hex())
        if is_pipe(value):
            return cls(value, str(value), os.urandom(16).hex())
        files = [value / "zarr.json"] if _is_store(value) else formats.files_read(value, options)
        try:
            states = [(str(file.absolute()), *_state(file.stat())) for file in files]
        except OSError as error:
            raise GenoscaleError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
        key = hashlib.blake2b(repr((__version__, options, states)).encode(), digest_size=16).hexdigest()
        return cls(value, str(value), key, is_file=True)


def _state(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_store(value: Any) -> bool:
    return isinstance(value, Path) and (value / "zarr.json").exists()


@dataclass(frozen=True)
class Staging:
    parts: list[Part]
    formats: list[str]  # of each input
    reused: int


def stage(run: Run, inputs: Sequence[Input], options: Options) -> Staging:
    """One part for each input, except that all the k-mer dumps become one."""
    reused = _read_all(run, [item for item in inputs if not _is_store(item.value)], options)
    parts: list[Part] = []
    dumps: list[kmers.Dump] = []
    found, place = [], 0
    for item in inputs:
        if _is_store(item.value):
            parts.append(Stored(item.label, Store.open(item.value)))
            found.append(STORE)
            continue
        path = run.parts / item.key
        about = spool.description(path)
        found.append(about["format"])
        for note in about["notes"]:
            log.info("%s", note)
        if about["format"] == formats.DUMP:
            place = place if dumps else len(parts)
            dumps.append(kmers.Dump.open(path, item.label, sample_name(item.value)))
        else:
            parts.append(Staged.open(path, item.label))
    if dumps:
        parts.insert(place, kmers.merge(run, dumps))
    return Staging(parts, found, reused)


def _read_all(run: Run, inputs: list[Input], options: Options) -> int:
    keys = [item.key for item in inputs]
    if len(set(keys)) < len(keys):
        twice = next(item for i, item in enumerate(inputs) if item.key in keys[:i])
        raise GenoscaleError(f"{twice.label} is among the inputs twice. Give it once.")
    for stale in {path.name for path in run.parts.iterdir()} - set(keys):
        (run.parts / stale).unlink()
    on_cluster = current_client() is not None
    tasks = [item for item in inputs if item.is_file and (on_cluster or len(inputs) > 1)]
    reused = 0
    for item in inputs:
        if not tasks or not item.is_file:
            size = item.value.stat().st_size if item.is_file and item.value.is_file() else None
            with progress.bar(f"Reading {item.label}", size) as advance:
                reused += _read(run, (options, 2 if on_cluster else thread_count()), item, advance)
    if on_cluster:  # a worker has its own current folder
        tasks = [replace(item, value=item.value.absolute()) for item in tasks]
        options = replace(
            options, sample_names=options.sample_names and Path(options.sample_names).absolute()
        )
    threads = max(1, thread_count() // len(tasks)) if tasks else 1
    return reused + (sum(run.map(_read, (options, threads), tasks, "Reading")) if tasks else 0)


def _read(
    run: Run, settings: tuple[Options, int], item: Input, advance: Callable[[float], None] | None = None
) -> bool:
    """Stage one input. Returns whether an earlier run had done so."""
    finished, unfinished = run.parts / item.key, run.scratch / item.key
    if spool.is_whole(finished):
        return True
    with spool.writing(unfinished) as file:
        if isinstance(item.value, Path):
            with Source(item.value, *settings, advance) as source:
                _read_source(run, source, file)
        else:
            _write(run, arrays.read(item.value), file, item.label).finish(format=ARRAY, notes=[])
    unfinished.replace(finished)
    return False


def _read_source(run: Run, source: Source, file: spool.Spool) -> None:
    format = formats.detect(source)
    if format == formats.FASTA:
        raise GenoscaleError(
            f"{source.path} is a FASTA file of sequences, not of counts. Count k-mers first, with KMC, "
            "Jellyfish, fsm-lite or unitig-caller, and convert the output."
        )
    if format == formats.DUMP:
        file.finish({"format": format, "notes": source.notes, **kmers.stage(run, source, file)})
    else:
        _write(run, formats.read(source, format), file, str(source.path)).finish(
            format=format, notes=source.notes
        )


def _write(run: Run, blocks: Iterator[Block], file: spool.Spool, label: str) -> PartWriter:
    writer = PartWriter(file, label)
    for block in blocks:
        run.check()
        writer.add(block)
        check_sample_count(len(writer.samples), label)
    check_samples(writer.samples, label)
    if not writer.n_features:
        raise GenoscaleError(f"{label} has no features. Check that it is the count matrix, and is complete.")
    return writer
