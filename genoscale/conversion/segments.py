"""Lay out batches of assemblies, and stores or dumps of the same k, as one matrix of segments.

Every part's features go through one index, as genomes do in a batch. Their ends cut its text into the segments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genoscale.conversion.alignment import Alignment, Placed, align_samples, moved
from genoscale.conversion.assemblies import StagedBatch, check_room, too_large
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.parts import Part, all_names, widest
from genoscale.conversion.plan import check_complete
from genoscale.kinds import Segments
from genoscale.sequence.cuts import Cuts, Ranks
from genoscale.sequence.dna import as_codes, spelled
from genoscale.sequence.index import SAMPLING, KmerIndex
from genoscale.sequence.kmers import check_same_k
from genoscale.store.layout import Layout

LONGEST = 1000  # k-mers in a segment, so that a name stays small


def need_merging(parts: Sequence[Part]) -> bool:
    return any(
        isinstance(part, StagedBatch) or (len(parts) > 1 and isinstance(part.kind, Segments) and part.kind.k)
        for part in parts
    )


def align_segments(attempt: Attempt, parts: Sequence[Part]) -> Alignment:
    for part in parts:
        check_complete(part.label, part.kind, None)
    k = check_same_k({part.label: part.kind.complete_length or 0 for part in parts})
    samples, columns, _ = align_samples(parts, disjoint=True)
    (n_segments,) = attempt.map(_merge, k, [parts], "Merging")
    layout = Layout.plan(n_segments, len(samples), widest(parts))
    placed = attempt.map(_move, layout, list(enumerate(parts)), "Aligning")
    return Alignment(
        layout,
        samples,
        _Spelled(attempt.scratch),
        [Placed(part, row, own) for (part, row), own in zip(placed, columns, strict=True)],
        Segments(k, k),
    )


def _segments(part: Part) -> Iterator[Sequence[np.ndarray]]:
    if isinstance(part, StagedBatch):
        yield part.segments()
    else:
        yield from map(as_codes, all_names(part))


def _expected(parts: Sequence[Part]) -> int:
    """The distinct k-mers of all the parts, taking a store's to be mostly among the others."""
    sketches = [part.sketch for part in parts if isinstance(part, StagedBatch)]
    sketched = SAMPLING * len(np.unique(np.concatenate([np.empty(0, np.uint64), *sketches])))
    return max(sketched, *(getattr(part.kind, "n_kmers", 0) or part.n_features for part in parts))


def _merge(attempt: Attempt, k: int, parts: Sequence[Part]) -> int:
    expected = int(1.1 * _expected(parts))
    try:
        index = KmerIndex(k, expected, check_room)
        for number, part in enumerate(parts):
            with (attempt.scratch / f"runs-{number}").open("wb") as file:
                done = 0
                for codes, starts, stops in _segments(part):
                    attempt.check()
                    runs = index.add(codes, starts, stops)
                    runs[:, 0] += done
                    done += len(starts)
                    runs.tofile(file)
    except MemoryError:
        raise too_large(expected, 1) from None
    cuts = Cuts(text := index.text, k)
    del index
    for number in range(len(parts)):
        cuts.add(_runs(attempt, number))
    cuts.limit(LONGEST)
    ranks = cuts.ranks()
    arrays = {
        "text": text,
        "bounds": np.column_stack(cuts.bounds()),
        "bits": ranks.bits,
        "before": ranks.before,
    }
    for name, array in arrays.items():
        np.save(attempt.scratch / name, array)
    return ranks.n_segments


def _runs(attempt: Attempt, number: int) -> np.ndarray:
    return np.fromfile(attempt.scratch / f"runs-{number}", np.uint32).reshape(-1, 3)


def _move(attempt: Attempt, layout: Layout, numbered: tuple[int, Part]) -> tuple[Part, int]:
    number, part = numbered
    runs = _runs(attempt, number)
    spans = Ranks(*(np.load(attempt.scratch / f"{name}.npy") for name in ("bits", "before"))).segments(runs)
    lengths = spans[:, 1] - spans[:, 0]
    rows = np.repeat(spans[:, 1] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    repeated = _Repeated(part, np.repeat(runs[:, 0], lengths))
    return moved(
        attempt, layout, number, repeated, lambda step: np.split(rows, range(step, len(rows), step))
    ), 0


@dataclass(frozen=True)
class _Repeated:
    """A part's features, each as often as it has segments in the matrix."""

    part: Part
    features: np.ndarray

    @property
    def label(self) -> str:
        return self.part.label

    @property
    def samples(self) -> list[str]:
        return self.part.samples

    @property
    def dtype(self) -> np.dtype:
        return self.part.dtype

    def fill(self, out: np.ndarray, start: int) -> None:
        features = self.features[start : start + len(out)].astype(np.int64)
        own = np.zeros((features[-1] + 1 - features[0], out.shape[1]), out.dtype)
        self.part.fill(own, int(features[0]))
        own.take(features - features[0], axis=0, out=out, mode="clip")


@dataclass(frozen=True)
class _Spelled:
    folder: Path

    def names(self, start: int, stop: int) -> list[str]:
        text, bounds = (np.load(self.folder / f"{name}.npy", mmap_mode="r") for name in ("text", "bounds"))
        return spelled(np.asarray(text), np.asarray(bounds[start:stop]))
