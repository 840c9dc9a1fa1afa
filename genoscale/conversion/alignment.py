"""Lay several parts out in one matrix: samples and features by name, each in order of first appearance.

Complete sets of k-mers stay sorted instead. Either way, appending gives what converting at once gives.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from genoscale import progress
from genoscale.conversion import spool
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.matching import Matches, match
from genoscale.conversion.parts import Filling, Named, Part, PartWriter, Staged, all_names, widest
from genoscale.errors import GenoscaleError, examples
from genoscale.formats.pieces import SLAB_BYTES, Piece
from genoscale.kinds import LABELS, Kind, common_kind
from genoscale.sequence.kmers import check_same_k
from genoscale.store.layout import Layout

log = logging.getLogger("genoscale")
_ROWS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Placed:
    """A part whose features are consecutive rows of the matrix, from `row` on."""

    part: Part
    row: int
    columns: slice | np.ndarray

    def fill(self, out: np.ndarray, start: int) -> None:
        if not -len(out) < start - self.row < self.part.n_features:
            return
        if isinstance(self.columns, slice):
            self.part.fill(out[:, self.columns], start - self.row)
        else:
            own = np.zeros((len(out), len(self.columns)), out.dtype)
            self.part.fill(own, start - self.row)
            out[:, self.columns] += own


@dataclass(frozen=True)
class Alignment:
    layout: Layout
    samples: list[str]
    named: Named
    placed: list[Placed]
    kind: Kind

    def block(self, index: int) -> tuple[list[str], np.ndarray]:
        start, stop = self.layout.span(index)
        counts = np.zeros((stop - start, self.layout.n_samples), self.layout.dtype)
        for placed in self.placed:
            placed.fill(counts, start)
        return self.named.names(start, stop), counts


def align(attempt: Attempt, parts: Sequence[Part], gaps_are_zeros: bool) -> Alignment:
    if len(parts) == 1:
        (part,) = parts
        layout = Layout.plan(part.n_features, len(part.samples), part.dtype)
        return Alignment(layout, part.samples, part, [Placed(part, 0, slice(None))], part.kind)
    samples, columns, cohorts = align_samples(parts)
    kinds = [part.kind for part in parts]
    lengths = {part.label: length for part in parts if (length := part.kind.complete_length)}
    k = check_same_k(lengths) if all(part.label in lengths for part in parts) else None
    with progress.bar("Matching names", None), spool.writing(attempt.scratch / "names") as file:
        writer = PartWriter(file, "the names")
        merging = k and len(set(cohorts)) == len(parts)
        matches = (
            _merge_sorted(attempt, parts, writer) if merging else _match(attempt, parts, cohorts, writer)
        )
        writer.finish()
    _report(
        parts, cohorts, matches, writer.n_features, len(samples), exhaustive=bool(merging) or gaps_are_zeros
    )
    layout = Layout.plan(writer.n_features, len(samples), widest(parts))
    moved = attempt.map(_move, layout, list(enumerate(parts)), "Aligning")
    placed = [Placed(part, row, own) for (part, row), own in zip(moved, columns, strict=True)]
    return Alignment(
        layout,
        samples,
        Staged.open(attempt.scratch / "names", "the names"),
        placed,
        common_kind(kinds) if merging else common_kind(kinds).partial(),
    )


def align_samples(
    parts: Sequence[Part], disjoint: bool = False
) -> tuple[list[str], list[slice | np.ndarray], np.ndarray]:
    """All samples, each part's columns among them, and a number that parts with common samples share."""
    places: dict[str, int] = {}
    owners: list[int] = []
    columns: list[slice | np.ndarray] = []
    cohorts = np.arange(len(parts))
    for index, part in enumerate(parts):
        own = [places.setdefault(sample, len(places)) for sample in part.samples]
        if disjoint and min(own) < len(owners):
            raise GenoscaleError(
                f"{parts[owners[min(own)]].label} and {part.label} both have the sample "
                f"{list(places)[min(own)]!r}. Rename or omit one."
            )
        owners += [index] * (len(places) - len(owners))
        cohorts[np.isin(cohorts, cohorts[list({owners[column] for column in own})])] = index
        columns.append(slice(own[0], own[-1] + 1) if (np.diff(own) == 1).all() else np.array(own))
    return list(places), columns, cohorts


def _rows_file(attempt: Attempt, index: int) -> Path:
    """The matrix's row for each feature of a part."""
    return attempt.scratch / f"rows-{index}"


def _record(attempt: Attempt, index: int, rows: np.ndarray) -> None:
    with _rows_file(attempt, index).open("ab") as file:
        file.write(rows.astype(np.int64).tobytes())


def _match(attempt: Attempt, parts: Sequence[Part], cohorts: np.ndarray, writer: PartWriter) -> Matches:
    matches, runs = match(parts, cohorts, attempt.scratch)
    waiting = np.empty(0, np.int64)
    for index, part in enumerate(parts):
        first_new = writer.n_features
        for names in all_names(part):
            while len(waiting) < len(names):
                waiting = np.concatenate([waiting, next(runs)])
            rows, waiting = waiting[: len(names)], waiting[len(names) :]
            _record(attempt, index, rows)
            writer.add(Piece([names[i] for i in np.flatnonzero(rows >= first_new).tolist()]))
    return matches


def _merge_sorted(attempt: Attempt, parts: Sequence[Part], writer: PartWriter) -> Matches:
    matches = Matches(np.zeros(len(parts), np.int64))
    streams = [all_names(part) for part in parts]
    heads = [np.empty(0, "S1") for _ in parts]
    while True:
        heads = [
            head if len(head) else np.array(next(more, []), "S")
            for head, more in zip(heads, streams, strict=True)
        ]
        if not any(map(len, heads)):
            return matches
        bound = min(head[-1] for head in heads if len(head))
        taken = [head[: np.searchsorted(head, bound, "right")] for head in heads]
        names, times = np.unique(np.concatenate(taken), return_counts=True)
        for index, own in enumerate(taken):
            rows = np.searchsorted(names, own)
            matches.shared[index] += np.count_nonzero(times[rows] > 1)
            _record(attempt, index, writer.n_features + rows)
            heads[index] = heads[index][len(own) :]
        writer.add(Piece(names.astype(str).tolist()))


def _report(
    parts: Sequence[Part],
    cohorts: np.ndarray,
    matches: Matches,
    n_features: int,
    n_samples: int,
    exhaustive: bool,
) -> None:
    if len(set(cohorts)) > 1:
        for cohort in np.unique(cohorts)[::-1]:
            if not matches.shared[cohorts == cohort].any() and not (exhaustive and len(parts) > 2):
                alone, other = (parts[int(np.argmax((cohorts == cohort) == own))] for own in (True, False))
                own, others = (examples(part.names(0, min(3, part.n_features))) for part in (alone, other))
                raise GenoscaleError(
                    f"{alone.label} has no feature in common with {other.label}: it has {own}, against "
                    f"{others}. Make both with the same program and settings."
                )
        differing = [(part, n) for part, n in zip(parts, matches.shared, strict=True) if n < part.n_features]
        for part, shared in differing[:5]:
            log.info(
                "%s", f"{part.label}: {shared:,} of {part.n_features:,} features are in another input too."
            )
    if matches.other_strand:
        log.info("%s", f"{matches.other_strand:,} sequences were matched as reverse complements.")
    if matches.repeated:
        log.warning(
            "%s", f"{matches.repeated:,} rows with repeated names were paired in the order of their rows."
        )
    listed = sum(part.n_features * len(part.samples) for part in parts) / (n_features * n_samples)
    if listed < 1 and not exhaustive:
        lacking = [
            part.kind for part in parts if part.n_features < n_features and not part.kind.complete_length
        ]
        if any(kind != LABELS and not getattr(kind, "against_reference", False) for kind in lacking):
            raise GenoscaleError(
                f"Not every input lists every feature: {100 * (1 - listed):.3g}% of the cells are in none. fsm-lite, "
                "unitig callers and genotyping arrays leave out features that samples have, so zeros there would "
                "make a batch effect. Run them on all the samples together, or convert the assemblies. If what "
                "these inputs lack is truly absent, pass --missing zero."
            )
        log.warning(
            "%s",
            f"Not every input lists every feature: {100 * (1 - listed):.3g}% of the cells are in no input, "
            "and were set to 0. If each input was filtered on its own, such zeros are not true absences.",
        )


def _read_rows(attempt: Attempt, index: int, step: int) -> Iterator[np.ndarray]:
    with _rows_file(attempt, index).open("rb") as file:
        while len(rows := np.fromfile(file, np.int64, step)):
            yield rows


def _move(attempt: Attempt, layout: Layout, numbered: tuple[int, Part]) -> tuple[Part, int]:
    """A part with consecutive rows, and its first row: the part itself, or else a shuffled copy."""
    index, part = numbered
    if not part.n_features:
        return part, 0
    first = int(np.fromfile(_rows_file(attempt, index), np.int64, 1)[0])
    runs = enumerate(_read_rows(attempt, index, _ROWS_AT_ONCE))
    if all((rows == first + i * _ROWS_AT_ONCE + np.arange(len(rows))).all() for i, rows in runs):
        return part, first
    return moved(attempt, layout, index, part, partial(_read_rows, attempt, index)), 0


def moved(
    attempt: Attempt,
    layout: Layout,
    index: int,
    part: Filling,
    rows_by: Callable[[int], Iterable[np.ndarray]],
) -> Staged:
    """A copy of a part with its features in the matrix's rows, which `rows_by` gives in steps of some length."""
    step = min(_ROWS_AT_ONCE, max(1, SLAB_BYTES // (len(part.samples) * part.dtype.itemsize)))
    with spool.writing(path := attempt.scratch / f"moved-{index}") as file:
        writer = PartWriter(file, part.label)
        for i, rows in enumerate(rows_by(step)):
            attempt.check()
            counts = np.zeros((len(rows), len(part.samples)), part.dtype)
            part.fill(counts, i * step)
            order = np.argsort(rows)
            for members in np.split(order, np.flatnonzero(np.diff(rows[order] // layout.chunk_features)) + 1):
                writer.add_rows(rows[members], counts.take(members, axis=0))
        writer.finish(n_features=layout.n_features)
    return Staged.open(path, part.label)
