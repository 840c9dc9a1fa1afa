"""Fetch a few named features from any inputs, in one pass and without a store."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from genoscale.compute import compute, share, task, thread_count
from genoscale.errors import GenoscaleError, examples
from genoscale.readers import arrays, dumps, fasta, formats
from genoscale.readers.blocks import Block, check_samples, repeated_entry
from genoscale.readers.dna import is_dna
from genoscale.readers.source import Options, Source, is_pipe, sample_name


@dataclass(frozen=True)
class Found:
    """What the inputs say about the wanted names.

    `counts` has a read-only float64 array over `samples` for each name that an input lists, with NaN where a
    sample's own input says nothing about it. `ambiguous` names are listed twice with different values.
    A name in `measured` was looked for in every sample: if it is not in `counts`, it is zero everywhere.
    """

    samples: list[str]
    counts: dict[str, np.ndarray]
    ambiguous: set[str]
    measured: set[str]


@dataclass
class _Wanted:
    names: list[str]
    _tables: dict[int, tuple] = field(default_factory=dict)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each name's number of bases, or 0 if it is not DNA."""
        return np.array([len(name) if is_dna(name) else 0 for name in self.names], np.int64)

    @cached_property
    def patterns(self) -> fasta.Patterns:
        return fasta.Patterns.of([self.names[i] for i in np.flatnonzero(self.lengths)])

    def kmers(self, k: int) -> tuple:
        """The ids of the k-mers, a hash table of their canonical keys, and each one's row in that."""
        if k not in self._tables:
            ids = np.flatnonzero(self.lengths == k)
            keys = dumps.encode([self.names[i] for i in ids], k)
            slots, known, rows = (
                dumps.empty_slots(4 * len(ids)),
                np.empty_like(keys),
                np.empty(len(ids), np.int32),
            )
            self._tables[k] = ids, slots, known[: dumps.number(keys, 0, slots, known, rows)], rows
        return self._tables[k]


@dataclass(frozen=True)
class _Reading:
    """The rows of one input. An id occurs twice if its name does."""

    label: str
    samples: list[str]
    ids: np.ndarray
    counts: np.ndarray
    exhaustive: int | None = None  # the length of the sequences whose absence is measured; 0 for any length

    def measures(self, lengths: np.ndarray) -> np.ndarray:
        if self.exhaustive is None:
            return np.zeros(len(lengths), bool)
        return lengths == self.exhaustive if self.exhaustive else lengths > 0


def lookup(inputs: Any, names: Iterable[str], *, format: str | None = None, **reader_options: Any) -> Found:
    """Stream the inputs and keep only the counts of `names`. Several files are read as Dask tasks."""
    options, items = Options(formats.named(format), **reader_options), formats.expand(inputs)
    wanted = _Wanted(list(dict.fromkeys(names)))
    shared, base = share(wanted, "wanted"), Path.cwd()
    files = [
        i for i, item in enumerate(items) if len(items) > 1 and isinstance(item, Path) and not is_pipe(item)
    ]
    if options.sample_names:
        options = replace(options, sample_names=base / options.sample_names)
    tasks = [task(_read, "look-up")(base / items[i], options, shared, 1) for i in files]
    done = dict(zip(files, compute(tasks, "Reading"), strict=True))
    readings = [done.get(i) or _read(item, options, wanted, thread_count()) for i, item in enumerate(items)]
    return _combine(readings, wanted)


def _read(item: Any, options: Options, wanted: _Wanted, threads: int) -> _Reading:
    if not isinstance(item, Path):
        return _from_blocks(arrays.describe(item), arrays.read(item), wanted)
    with Source(item, options, threads) as source:
        format = formats.detect(source)
        if format == formats.FASTA:
            return _from_assembly(source, wanted)
        if format == formats.DUMP:
            return _from_dump(source, wanted)
        return _from_blocks(str(item), formats.read(source, format), wanted)


def _one_sample(source: Source, ids: np.ndarray, counts: np.ndarray, exhaustive: int) -> _Reading:
    present = counts > 0
    counts = counts[present, None].astype(np.min_scalar_type(counts.max(initial=0)))
    return _Reading(
        str(source.path), [sample_name(source.path)], ids[present].astype(np.int32), counts, exhaustive
    )


def _from_assembly(source: Source, wanted: _Wanted) -> _Reading:
    if wanted.names and not wanted.lengths.any():
        raise GenoscaleError(
            f"{source.path} is a FASTA file, but the features ({examples(wanted.names)}) are not DNA "
            "sequences, so they cannot be looked for in it. Give a matrix like the one of the training data."
        )
    counts = fasta.count(source, wanted.patterns)
    return _one_sample(source, np.flatnonzero(wanted.lengths), counts, 0)


def _from_dump(source: Source, wanted: _Wanted) -> _Reading:
    pieces = dumps.read(source)
    first = next(pieces)
    ids, slots, known, rows = wanted.kmers(first.k)
    tally = dumps.Tally(slots, known)
    for kmers in chain([first], pieces):
        tally.add(kmers, source.path)
    return _one_sample(source, ids, tally.counts[rows], first.k)


def _from_blocks(label: str, blocks: Iterator[Block], wanted: _Wanted) -> _Reading:
    samples: list[str] = []
    ids: list[int] = []
    pieces, rows, n_features = [], np.empty(0, np.int64), 0
    for block in blocks:
        samples += block.samples
        if not wanted.ids.keys().isdisjoint(block.features):
            hits = [row for row, name in enumerate(block.features) if name in wanted.ids]
            ids += [wanted.ids[block.features[row]] for row in hits]
            rows = np.concatenate([rows, n_features + np.array(hits)])
        n_features += len(block.features)
        if block.counts is not None:
            first, last = np.searchsorted(rows, [block.row, block.row + block.counts.shape[0]])
            if last > first:
                pieces.append((first, block.column, _take(block.counts, rows[first:last] - block.row)))
    check_samples(samples, label)
    counts = np.zeros(
        (len(ids), len(samples)), np.result_type(np.uint8, *{piece.dtype for *_, piece in pieces})
    )
    for first, column, piece in pieces:
        if isinstance(piece, np.ndarray):
            counts[first : first + len(piece), column : column + piece.shape[1]] = piece
            continue
        places = (first + piece.row.astype(np.int64)) * len(samples) + column + piece.col
        ordered = np.sort(places)
        if len(
            twice := np.concatenate([ordered[1:][np.diff(ordered) == 0], places[counts.flat[places] != 0]])
        ):
            row, sample = divmod(twice[0], len(samples))
            raise repeated_entry(label, wanted.names[ids[row]], samples[sample])
        counts.flat[places] = piece.data
    return _Reading(label, samples, np.array(ids, np.int32), counts)


def _take(counts: Any, rows: np.ndarray) -> Any:
    if isinstance(counts, np.ndarray):
        return counts[rows]
    entries, place = counts.tocoo(), np.full(counts.shape[0], -1, np.int32)
    place[rows] = np.arange(len(rows))
    kept = (place[entries.row] >= 0) & (entries.data != 0)
    coordinates = (place[entries.row[kept]], entries.col[kept])
    return type(entries)((entries.data[kept], coordinates), (len(rows), counts.shape[1]))


def _combine(readings: list[_Reading], wanted: _Wanted) -> Found:
    columns = {name: i for i, name in enumerate(dict.fromkeys(s for r in readings for s in r.samples))}
    listed, measured = np.zeros(len(wanted.names), bool), np.ones(len(wanted.names), bool)
    for reading in readings:
        measured &= reading.measures(wanted.lengths)
    for reading in readings:
        listed[reading.ids] = True
        listed |= reading.measures(wanted.lengths) & ~measured
    ids, rows = np.flatnonzero(listed), np.cumsum(listed) - 1
    counts = np.zeros((len(ids), len(columns)), np.result_type(*{r.counts.dtype for r in readings}))
    known = np.zeros(counts.shape, bool)
    ambiguous = np.zeros(len(ids), bool)
    _check_own_samples(readings)
    for reading in readings:
        own = np.array([columns[sample] for sample in reading.samples])
        cells = np.ix_(rows[reading.ids], own)
        if (twice := known[cells]).any():
            row, column = np.argwhere(twice)[0]
            raise GenoscaleError(
                f"{reading.label} gives feature {wanted.names[reading.ids[row]]!r} for sample "
                f"{reading.samples[column]!r}, and so does an earlier input. Give each sample only once."
            )
        counts[cells], known[cells] = reading.counts, True
        ambiguous[rows[reading.ids[(counts[cells] != reading.counts).any(axis=1)]]] = True
        known[np.ix_(reading.measures(wanted.lengths[ids]), own)] = True
    patterns: dict[bytes, np.ndarray] = {}  # equivalent features share one array
    found = {}
    for row, i in enumerate(ids):
        if (key := counts[row].tobytes() + np.packbits(known[row]).tobytes()) not in patterns:
            patterns[key] = np.where(known[row], counts[row].astype(np.float64), np.nan)
            patterns[key].flags.writeable = False
        found[wanted.names[i]] = patterns[key]
    doubtful, complete = (
        {wanted.names[i] for i in chosen} for chosen in (ids[ambiguous], np.flatnonzero(measured))
    )
    return Found(list(columns), found, doubtful, complete)


def _check_own_samples(readings: list[_Reading]) -> None:
    """An assembly or a dump is all there is to say about its sample."""
    owners: dict[str, _Reading] = {}
    for reading in readings:
        for sample in reading.samples:
            first = owners.setdefault(sample, reading)
            if first is not reading and (first.exhaustive is not None or reading.exhaustive is not None):
                raise GenoscaleError(
                    f"{first.label} and {reading.label} are both the sample {sample!r}. Rename or omit one."
                )
