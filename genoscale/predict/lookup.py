"""Fetch a few named features from any inputs, in one pass and without a store."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genoscale.cohort import Cohort
from genoscale.compute import compute, share, task, thread_count
from genoscale.errors import GenoscaleError
from genoscale.formats import arrays, dumps, registry
from genoscale.formats.inputs import SampleFiles
from genoscale.formats.location import Location
from genoscale.formats.pieces import Piece, check_samples, repeated_entry
from genoscale.formats.source import Source, is_pipe, sample_name
from genoscale.kinds import Kind
from genoscale.predict.survey import Survey
from genoscale.sequence.kmers import Kmers
from genoscale.settings.reading import Reading
from genoscale.store.profile import Profile
from genoscale.store.variables import from_cells, joined


@dataclass(frozen=True)
class Found:
    """What the inputs say about the wanted names.

    `counts` has a read-only float64 array over `samples` for each name that an input lists, with NaN where a
    sample's own input says nothing about it. `ambiguous` names are listed twice with different values.
    A name in `measured` was looked for in every sample: if it is not in `counts`, it is zero everywhere.
    `namesakes` has all the rows of a name that the only input repeats.
    """

    samples: list[str]
    counts: dict[str, np.ndarray]
    ambiguous: set[str]
    measured: set[str]
    variables: pd.DataFrame
    profile: Profile | None
    n_listed: int
    namesakes: dict[str, np.ndarray]


@dataclass
class _Wanted:
    names: list[str]
    kind: Kind
    survey: Survey | None

    @cached_property
    def ids(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each name's number of bases, or 0 if it is not DNA."""
        return np.array(
            [len(name) if self.kind.sequences(name) == [name] else 0 for name in self.names], np.int64
        )

    @cached_property
    def kmers(self) -> dumps.Sought:
        return dumps.Sought(self._sequences)

    def _sequences(self) -> list[str]:
        return [name if length else "" for name, length in zip(self.names, self.lengths, strict=True)]


@dataclass(frozen=True)
class _Listing:
    """The rows of one input. An id occurs twice if its name does."""

    label: str
    samples: list[str]
    ids: np.ndarray
    counts: np.ndarray
    exhaustive: int | None = None  # the length of the sequences whose absence is measured
    variables: pd.DataFrame | None = None
    profile: Profile | None = None
    n_listed: int = 0
    lists_present: bool = False  # whether any name that it lacks is a zero

    def measures(self, lengths: np.ndarray) -> np.ndarray:
        return (lengths == (self.exhaustive or -1)) | self.lists_present


def lookup(
    items: list[Any], names: Iterable[str], kind: Kind, options: Reading, survey: Survey | None = None
) -> Found:
    """Stream the expanded inputs and keep only the counts of `names`. Several files are read as Dask tasks."""
    wanted = _Wanted(list(dict.fromkeys(names)), kind, survey)
    shared, options = share(wanted, "wanted"), options.absolute()
    files = [
        i
        for i, item in enumerate(items)
        if len(items) > 1
        and (isinstance(item, SampleFiles) or (isinstance(item, Path) and not is_pipe(item)))
    ]
    tasks = [task(_read, "look-up")(items[i].absolute(), options, shared, 1) for i in files]
    done = dict(zip(files, compute(tasks, "Reading"), strict=True))
    listings = [done.get(i) or _read(item, options, wanted, thread_count()) for i, item in enumerate(items)]
    return _combine(listings, wanted)


def opened(item: Any, options: Reading) -> Any:
    """A Zarr or a Dataset as a `Cohort`, and any other input as it is."""
    if isinstance(item, Location):
        return Cohort.of(item.address, naming=options)
    return Cohort.of(item) if arrays.kind(item) == "xarray" else item


def _read(item: Any, options: Reading, wanted: _Wanted, threads: int) -> _Listing:
    if isinstance(item := opened(item, options), Cohort):
        return _from_cohort(item.origin["store"] or "the Dataset", item, wanted)
    if isinstance(item, pd.DataFrame):  # its other columns may hold anything, such as covariates
        is_feature = item.columns.astype(str).isin(wanted.names)
        if wanted.survey:
            numbers = [dtype.kind in "biuf" for dtype in item.dtypes] & item.notna().all().to_numpy()
            is_feature |= numbers & ~item.columns.astype(str).isin(wanted.survey.not_features)
        listing = _from_pieces(arrays.describe(item), arrays.read(item.loc[:, is_feature]), wanted)
        return replace(listing, variables=item.loc[:, ~is_feature].rename(columns=str))
    if not isinstance(item, Path | SampleFiles | Source):
        return replace(_from_pieces(arrays.describe(item), arrays.read(item), wanted), variables=item.obs)
    path = item.paths[0] if isinstance(item, SampleFiles) else item
    with path if isinstance(path, Source) else Source(path, options, threads) as source:
        format = registry.detect(source)
        if format in (registry.FASTA, registry.FASTQ):
            raise GenoscaleError(
                f"{source.path} holds {'reads' if format == registry.FASTQ else 'an assembly'}, but "
                + (
                    "the model learned from abundances. Give counts like its training data."
                    if wanted.lengths.any()
                    else "the model's features are not DNA sequences. Give a matrix like its training data."
                )
            )
        if format == registry.DUMP:
            return _from_dump(source, getattr(item, "sample", None) or sample_name(source.path), wanted)
        listing = _from_pieces(str(source.path), registry.read(source, format), wanted)
        return replace(
            listing,
            lists_present=source.lists_present,
            variables=from_cells(listing.samples, source.variables),
        )


def _from_cohort(label: str, cohort: Cohort, wanted: _Wanted) -> _Listing:
    matrix = cohort.matrix
    check_samples(matrix.samples, label)
    listed = matrix.find(frozenset(wanted.names))
    ids = np.array([wanted.ids[name] for _, name in listed], np.int32)
    (counts,) = compute(
        [matrix.gather(np.array([at for at, _ in listed]), matrix.columns)], "Reading features"
    )
    # A complete set of k-mers lists each on one strand, and has thereby measured the other too.
    if (k := matrix.kind.complete_length) is not None:
        others = np.array(
            [wanted.ids.get(wanted.kind.spellings(name)[-1], -1) for _, name in listed], np.int32
        )
        turned = (others >= 0) & ~np.isin(others, ids)
        ids, counts = np.append(ids, others[turned]), np.vstack([counts, counts[turned]])
    profile = wanted.survey.of_matrix(matrix) if wanted.survey else None
    return _Listing(label, matrix.samples, ids, counts, k, cohort.table, profile, matrix.n_features)


def _from_dump(source: Source, sample: str, wanted: _Wanted) -> _Listing:
    profile, n_listed = Profile.empty(1), 0

    def surveyed(kmers: Kmers) -> Kmers:
        nonlocal profile, n_listed
        n_listed += len(kmers.keys)
        if wanted.survey:
            profile = wanted.survey.add(profile, Piece(counts=(kmers.tallies >> 1)[:, None]), [sample])
        return kmers

    ids, counts, k = wanted.kmers.count(map(surveyed, dumps.read(source)), source.path)
    ids, counts = ids[counts > 0], counts[counts > 0, None].astype(np.min_scalar_type(counts.max(initial=0)))
    return _Listing(str(source.path), [sample], ids.astype(np.int32), counts, k, None, profile, n_listed)


def _from_pieces(label: str, pieces: Iterator[Piece], wanted: _Wanted) -> _Listing:
    samples: list[str] = []
    ids: list[int] = []
    profile = Profile.empty(0)
    kept, rows, n_features = [], np.empty(0, np.int64), 0
    for piece in pieces:
        samples += piece.samples
        if not wanted.ids.keys().isdisjoint(piece.features):
            hits = [row for row, name in enumerate(piece.features) if name in wanted.ids]
            ids += [wanted.ids[piece.features[row]] for row in hits]
            rows = np.concatenate([rows, n_features + np.array(hits)])
        n_features += len(piece.features)
        if piece.counts is not None:
            profile = wanted.survey.add(profile, piece, samples) if wanted.survey else profile
            first, last = np.searchsorted(rows, [piece.row, piece.row + piece.counts.shape[0]])
            if last > first:
                kept.append((first, piece.column, _take(piece.counts, rows[first:last] - piece.row)))
    check_samples(samples, label)
    counts = np.zeros(
        (len(ids), len(samples)), np.result_type(np.uint8, *{piece.dtype for *_, piece in kept})
    )
    for first, column, piece in kept:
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
    return _Listing(label, samples, np.array(ids, np.int32), counts, None, None, profile, n_features)


def _take(counts: Any, rows: np.ndarray) -> Any:
    if isinstance(counts, np.ndarray):
        return counts[rows]
    entries, place = counts.tocoo(), np.full(counts.shape[0], -1, np.int32)
    place[rows] = np.arange(len(rows))
    kept = (place[entries.row] >= 0) & (entries.data != 0)
    coordinates = (place[entries.row[kept]], entries.col[kept])
    return type(entries)((entries.data[kept], coordinates), (len(rows), counts.shape[1]))


def _combine(listings: list[_Listing], wanted: _Wanted) -> Found:
    columns = {name: i for i, name in enumerate(dict.fromkeys(s for r in listings for s in r.samples))}
    listed, measured = np.zeros(len(wanted.names), bool), np.ones(len(wanted.names), bool)
    for listing in listings:
        measured &= listing.measures(wanted.lengths)
    for listing in listings:
        listed[listing.ids] = True
        listed |= listing.measures(wanted.lengths) & ~measured
    ids, rows = np.flatnonzero(listed), np.cumsum(listed) - 1
    counts = np.zeros((len(ids), len(columns)), np.result_type(*{r.counts.dtype for r in listings}))
    known = np.zeros(counts.shape, bool)
    ambiguous = np.zeros(len(ids), bool)
    _check_own_samples(listings)
    for listing in listings:
        own = np.array([columns[sample] for sample in listing.samples])
        cells = np.ix_(rows[listing.ids], own)
        if (twice := known[cells]).any():
            row, column = np.argwhere(twice)[0]
            raise GenoscaleError(
                f"{listing.label} gives feature {wanted.names[listing.ids[row]]!r} for sample "
                f"{listing.samples[column]!r}, and so does an earlier input. Give each sample only once."
            )
        counts[cells], known[cells] = listing.counts, True
        ambiguous[rows[listing.ids[(counts[cells] != listing.counts).any(axis=1)]]] = True
        known[np.ix_(listing.measures(wanted.lengths[ids]), own)] = True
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
    profiles = [
        one.profile.spread(
            np.array([columns[name] for name in one.samples[: len(one.profile.total)]], int), len(columns)
        )
        for one in listings
        if one.profile
    ]
    only = listings[0]
    namesakes = {name: only.counts[only.ids == wanted.ids[name]] for name in doubtful if len(listings) == 1}
    return Found(
        list(columns),
        found,
        doubtful,
        complete,
        joined((one.variables for one in listings), list(columns)),
        Profile.joined(profiles) if profiles else None,
        sum(one.n_listed for one in listings),
        namesakes,
    )


def _check_own_samples(listings: list[_Listing]) -> None:
    """A dump is all there is to say about its sample."""
    owners: dict[str, _Listing] = {}
    for listing in listings:
        for sample in listing.samples:
            first = owners.setdefault(sample, listing)
            if first is not listing and (first.exhaustive is not None or listing.exhaustive is not None):
                raise GenoscaleError(
                    f"{first.label} and {listing.label} are both the sample {sample!r}. Rename or omit one."
                )
