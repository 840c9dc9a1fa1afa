"""What the training samples shared, by which a sample of another kind is told. No label has a part in it."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from genoscale.transforms import Transform

FEWEST_MARKERS = 10
_DEVIATIONS = 5
_LEAST_DEPTH = 5  # of k-mers; reads of 150 bases reach it at about 9x
_ERRORS = 0.15  # of the depth: a rarer k-mer is a sequencing error


@dataclass(frozen=True)
class Searched:
    """For each sample that was searched as a whole: about how many k-mers it has, and whether it is FASTQ."""

    sizes: np.ndarray
    are_reads: np.ndarray


@dataclass(frozen=True)
class Check:
    """For each sample: why it gets no call, whether its absences are in doubt, and the depth of its reads or 0."""

    problems: np.ndarray
    gapped: np.ndarray
    depths: np.ndarray

    @classmethod
    def passed(cls, n_samples: int) -> "Check":
        return cls(np.full(n_samples, "", object), np.zeros(n_samples, bool), np.zeros(n_samples))

    def refuse(self, samples: np.ndarray, text: str, *values: np.ndarray) -> None:
        """A sample keeps its first problem."""
        for i in np.flatnonzero(samples & (self.problems == "")):
            self.problems[i] = text.format(*(one[i] for one in values))

    def copies(self, counts: np.ndarray) -> np.ndarray:
        """Counts in reads as an assembly would have them. A second copy must stand clear of the noise."""
        if not (reads := self.depths > 0).any():
            return counts
        own, depths, counts = counts[:, reads], self.depths[reads], counts.astype(np.float32)
        copies = np.maximum(1, np.rint((own - 2 * np.sqrt(depths)) / depths))
        counts[:, reads] = np.where(own < np.maximum(2, _ERRORS * depths), 0, copies)
        return counts


@dataclass(frozen=True)
class Sketch(ABC):
    """A sample must have the `least_share` of the `markers`."""

    name: ClassVar[str]
    markers: tuple[str, ...]
    least_share: float

    @abstractmethod
    def check(self, counts: np.ndarray, values: np.ndarray, genomes: Searched | None) -> Check:
        """From the markers' counts and transformed values, which are NaN where they were not measured."""

    def covers(self, counts: np.ndarray) -> np.ndarray:
        """The samples in which enough markers were measured."""
        return (counts == counts).sum(axis=0) >= max(FEWEST_MARKERS, len(self.markers) / 10)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}


@dataclass(frozen=True)
class Core(Sketch):
    """Sequences that nearly every genome has. Where they are in a genome's order, a long gap is a lost contig."""

    name = "core"
    whole_share: float
    longest_gap: int
    most_copies: float
    most_kmers: float | None

    @classmethod
    def learn(cls, markers: list[str], counts: np.ndarray, sizes: np.ndarray | None) -> "Core":
        shares = _shares(counts)
        usual = shares >= np.median(shares) / 2 if np.median(shares) > 0.95 else shares >= 0
        low, copies = np.quantile(shares[usual], 0.01), _depths(counts[:, usual])
        gap = max(2 * np.quantile(_gaps(counts[:, usual])[0], 0.99), 0.01 * len(markers), 5)
        assembled = np.median(copies) < 1.5
        size = (
            min(np.quantile(sizes, 0.99), 1.25 * np.median(sizes))
            if sizes is not None and assembled
            else None
        )
        return cls(
            tuple(markers),
            round(max(0.7 * low, 0.02), 3),
            round(0.8 * low, 3),
            int(gap),
            round(1.25 * (np.quantile(copies, 0.99) if assembled else 1), 3),
            size and round(1.25 * size),
        )

    def check(self, counts: np.ndarray, values: np.ndarray, genomes: Searched | None) -> Check:
        check, shares, covered = Check.passed(counts.shape[1]), _shares(counts), self.covers(counts)
        lacking, text = covered & (shares < self.least_share), "{:.0%} of the core k-mers"
        if genomes:
            depths, (longest, lost) = _depths(counts), _gaps(counts, self.longest_gap)
            reads = covered & (genomes.are_reads | (depths > self.most_copies))
            check.refuse(covered & (shares < 0.05), f"Another species, or no genome: it has {text}.", shares)
            shallow = reads & (depths < _LEAST_DEPTH)
            times = f"each core k-mer occurs about {{:.1f}} times, and reads need {_LEAST_DEPTH}."
            check.refuse(shallow & genomes.are_reads, f"Too few reads: {times}", depths)
            check.refuse(shallow, f"A mixed assembly, or too few reads: {times}", depths)
            large = ~reads & (genomes.sizes > (self.most_kmers or np.inf))
            check.refuse(
                large, "A mixed assembly: with {:,.0f} k-mers it is far larger than usual.", genomes.sizes
            )
            lacking |= covered & (lost > 0.15 * len(self.markers))
            check.gapped[:], check.depths[:] = covered & (longest > self.longest_gap), depths * reads
        check.refuse(lacking, f"Incomplete, or another species: it has only {text}.", shares)
        check.gapped[covered & (shares < self.whole_share)] = True
        return check


@dataclass(frozen=True)
class Usual(Sketch):
    """A table's commonest features, and the ranges in which a sample's mean and spread of them may lie."""

    name = "usual"
    means: tuple[float, float]
    spreads: tuple[float, float] | None

    @classmethod
    def learn(cls, markers: list[str], counts: np.ndarray, transform: Transform) -> "Usual":
        values = transform(counts)
        means, spreads = (
            np.quantile(one, [0.01, 0.5, 0.99]) for one in (values.mean(axis=0), values.std(axis=0))
        )
        slack = max(min(spreads[1], abs(means[1]) / 4), np.ptp(means) / 2, transform.common_scale)
        shares = _shares(counts)
        # Of a few markers, a sample lacks many by chance.
        unlucky = shares.mean() - _DEVIATIONS * np.sqrt(shares.mean() * (1 - shares.mean()) / len(markers))
        return cls(
            tuple(markers),
            round(np.clip(unlucky, 0, (0.7 if transform.inherited else 0.3) * np.quantile(shares, 0.01)), 3),
            (float(means[0] - slack), float(means[2] + slack)),
            None if transform.inherited else (float(spreads[0] / 2), float(2 * spreads[2])),
        )

    def check(self, counts: np.ndarray, values: np.ndarray, genomes: Searched | None) -> Check:
        check, covered, shares = Check.passed(counts.shape[1]), self.covers(counts), _shares(counts)
        check.refuse(
            covered & (shares <= self.least_share),
            "It has only {:.0%} of the features that were usual in training: it is nearly empty, or of another kind.",
            shares,
        )
        # Features differ in size, so only most of them together have the usual mean and spread.
        covered &= (counts == counts).mean(axis=0) >= 0.8
        measured = np.ma.masked_invalid(values)
        for name, own, bounds in (
            ("mean", measured.mean(axis=0), self.means),
            ("spread", measured.std(axis=0), self.spreads),
        ):
            if bounds:
                own = own.filled(np.nan)
                check.refuse(
                    covered & ((own < bounds[0]) | (own > bounds[1])),
                    f"Another scale: the {name} of its values is {{:.3g}}, outside {bounds[0]:.3g} to {bounds[1]:.3g}.",
                    own,
                )
        return check


def sketch_from_json(entry: dict[str, Any]) -> Sketch:
    kind: Any = {one.name: one for one in (Core, Usual)}[entry["name"]]
    return kind(
        **{key: tuple(one) if isinstance(one, list) else one for key, one in entry.items() if key != "name"}
    )


def _shares(counts: np.ndarray) -> np.ndarray:
    return (np.abs(counts) > 0).sum(axis=0) / np.maximum(1, (counts == counts).sum(axis=0))


def _depths(counts: np.ndarray) -> np.ndarray:
    """The mean count of the markers that a sample has, without repeats."""
    found = counts > 0
    ordered, n = np.sort(np.where(found, counts, 0), axis=0), found.sum(axis=0)
    found &= counts <= 3 * ordered[len(counts) - 1 - n // 2, np.arange(len(n))]
    return np.where(found, counts, 0).sum(axis=0, dtype=float) / np.maximum(1, found.sum(axis=0))


def _gaps(counts: np.ndarray, allowed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's longest run of absent markers, and the markers in runs longer than is allowed."""
    places = np.arange(len(counts), dtype=np.int32)[:, None]
    runs = places - np.maximum.accumulate(np.where(counts == 0, -1, places), axis=0)
    return runs.max(axis=0), (runs > allowed).sum(axis=0) + allowed * (runs == allowed + 1).sum(axis=0)
