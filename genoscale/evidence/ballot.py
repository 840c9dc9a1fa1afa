"""All that is looked for in a sample: each feature's words, their one-base variants, and the sketch's markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from genoscale.kinds import Kind
from genoscale.sequence.probes import Probes

T = TypeVar("T")
# So many of a feature's equivalents vote, evenly spaced among them. Models of many features have fewer each.
_VOTERS, _FEWEST_VOTERS, _ALL_VOTERS = 2048, 16, 2**16
# One new base can take away much of a feature with up to so many times k words, so its variants are sought too.
_SHORT, _LEAST_K, _MOST_FEATURES = 4, 15, 100


def voting(members: Sequence[T], n_features: int) -> list[T]:
    """Those of a feature and its equivalents that vote."""
    count = min(len(members), _VOTERS, max(_FEWEST_VOTERS, _ALL_VOTERS // n_features))
    return [members[i * len(members) // count] for i in range(count)]


@dataclass(frozen=True)
class Observed:
    """`counts` is rows by samples, with NaN where nothing was measured. Each word of a ballot has a row, or -1.

    Only where the `whole` of each genome was searched does a word without a row surely not occur.
    """

    rows: np.ndarray
    counts: np.ndarray
    whole: bool = True

    def __getitem__(self, words: np.ndarray | slice) -> np.ndarray:
        rows = self.rows[words]
        found = np.zeros((len(rows), self.counts.shape[1]), self.counts.dtype)
        found[rows >= 0] = self.counts[rows[rows >= 0]]
        return found


class Ballot:
    """Its `units` are sequences or labels, in sections: each feature's voters, their variants, and the markers.

    A label is one word. `owners` has the name that each voter came from, which may list several sequences.
    """

    def __init__(self, kind: Kind, features: Sequence[Sequence[str]], markers: Sequence[str] = ()) -> None:
        self.kind, self.n_features = kind, len(features)
        voters = [
            [(name, unit) for name in names for unit in kind.sequences(name) or [name]] for names in features
        ]
        self.owners = [name for own in voters for name, _ in own]
        sections = [[unit for _, unit in own] for own in voters]
        k = kind.complete_length or 0
        seeks_variants = k >= _LEAST_K and len(features) <= _MOST_FEATURES
        variants = [
            _variants(own, k)
            if seeks_variants and sum(len(unit) - k + 1 for unit in own) <= _SHORT * k
            else []
            for own in sections
        ]
        sections += [*([window for _, window in own] for own in variants), list(markers)]
        self._parents = [np.array([first for first, _ in own], int) for own in variants]
        self.units = [unit for own in sections for unit in own]
        self._sections = [slice(*pair) for pair in pairwise(np.cumsum([0, *map(len, sections)]).tolist())]
        self.is_dna = np.ones(len(self.units), bool)
        for section in (slice(len(self.owners)), self.markers):
            self.is_dna[section] = [bool(kind.sequences(unit)) for unit in self.units[section]]
        sizes = np.array([*map(len, self.units)], int)
        self.lengths = np.where(self.is_dna, np.array([*map(kind.word_length, self.units)], int), sizes)
        self.starts = np.append(0, np.cumsum(sizes - self.lengths + 1))

    @property
    def n_words(self) -> int:
        return int(self.starts[-1])

    def voters(self, feature: int) -> slice:
        return self._sections[feature]

    def variants(self, feature: int) -> slice:
        """The three changes of each base come together."""
        return self._sections[self.n_features + feature]

    @property
    def markers(self) -> slice:
        return self._sections[-1]

    def words(self, units: slice) -> slice:
        return slice(self.starts[units.start], self.starts[units.stop])

    def per_word(self, values: np.ndarray) -> np.ndarray:
        """From a value for each unit."""
        return np.repeat(values, np.diff(self.starts), axis=0)

    def variant_words(self, feature: int, observed: Observed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For those that some sample has: its variant and its voter's word, within the feature, and its counts."""
        units = self.variants(feature)
        words = np.flatnonzero(observed.rows[self.words(units)] >= 0) + self.starts[units.start]
        own = np.searchsorted(self.starts, words, side="right") - 1
        return (
            own - units.start,
            self._parents[feature][own - units.start] + words - self.starts[own],
            observed[words],
        )

    def spelled_words(self) -> list[str]:
        """A label is spelled as nothing."""
        units = zip(self.units, self.lengths.tolist(), self.is_dna.tolist(), strict=True)
        return [unit[i : i + n] * is_dna for unit, n, is_dna in units for i in range(len(unit) - n + 1)]

    @cached_property
    def dna_words(self) -> np.ndarray:
        return np.flatnonzero(self.per_word(self.is_dna))

    @cached_property
    def probes(self) -> Probes:
        """Of the `dna_words`."""
        return Probes([self.units[i] for i in np.flatnonzero(self.is_dna)], self.lengths[self.is_dna])


def _variants(units: list[str], k: int) -> list[tuple[int, str]]:
    """Each change of one base, as the first word that it changes and the sequence of all such words."""
    found, first = [], 0
    for unit in units:
        for at, base in enumerate(unit):
            before, after = unit[max(0, at - k + 1) : at], unit[at + 1 : at + k]
            found += [
                (first + at - len(before), before + other + after)
                for other in "ACGT".replace(base.upper(), "")
            ]
        first += len(unit) - k + 1
    return found
