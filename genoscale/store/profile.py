"""What a matrix's values are like, in each sample and overall. No label has a part in it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from genoscale.jit import kernel

PER_SAMPLE = ("total", "present", "least")


@dataclass(frozen=True)
class Profile:
    """Each sample's `total`, its number of features `present`, and its `least` value above zero (or inf).

    `fractions` counts the cells that are not whole numbers.
    """

    total: np.ndarray
    present: np.ndarray
    least: np.ndarray
    low: float = np.inf
    high: float = -np.inf
    fractions: int = 0

    @classmethod
    def empty(cls, n_samples: int) -> "Profile":
        return cls(np.zeros(n_samples), np.zeros(n_samples), np.full(n_samples, np.inf))

    @classmethod
    def of(cls, counts: np.ndarray) -> "Profile":
        """Of features by samples."""
        if not counts.size:
            return cls.empty(counts.shape[1])
        counts = np.ascontiguousarray(counts, np.uint8 if counts.dtype == bool else None)
        high, low = counts.max(), 0 if counts.dtype.kind == "u" else counts.min()
        # Narrow sums fill the vector lanes.
        total = np.zeros(
            counts.shape[1], np.uint32 if counts.dtype == np.uint8 and len(counts) < 2**24 else np.float64
        )
        present, least = np.zeros(counts.shape[1], np.uint32), np.full(counts.shape[1], high)
        _add_up(counts, total, present, least)
        fractions = np.count_nonzero(counts != np.rint(counts)) if counts.dtype.kind == "f" else 0
        least = np.where((present > 0) & (least > 0), least, np.inf).astype(float)
        return cls(total.astype(float), present.astype(float), least, float(low), float(high), int(fractions))

    @classmethod
    def joined(cls, profiles: Iterable["Profile"]) -> "Profile":
        """Of runs of features, one after another."""
        return reduce(cls._add, profiles)

    def spread(self, columns: np.ndarray, width: int) -> "Profile":
        """With these samples put into some `columns` of a wider matrix."""
        least = np.full(width, np.inf)
        np.minimum.at(least, columns, self.least)
        total, present = (np.bincount(columns, values, width) for values in (self.total, self.present))
        return replace(self, total=total, present=present, least=least)

    def __getitem__(self, columns: np.ndarray) -> "Profile":
        return replace(
            self, total=self.total[columns], present=self.present[columns], least=self.least[columns]
        )

    @property
    def depths(self) -> np.ndarray:
        """Each sample's number of reads, in any unit: its smallest value is taken for one read."""
        return self.total / self.least

    def _add(self, other: "Profile") -> "Profile":
        return Profile(
            self.total + other.total,
            self.present + other.present,
            np.minimum(self.least, other.least),
            min(self.low, other.low),
            max(self.high, other.high),
            self.fractions + other.fractions,
        )


@kernel
def _add_up(counts: np.ndarray, total: np.ndarray, present: np.ndarray, least: np.ndarray) -> None:
    for feature in range(len(counts)):
        row = counts[feature]
        for sample in range(len(row)):
            value = row[sample]
            total[sample] += value
            present[sample] += np.uint32(value != 0)
            least[sample] = value if (value > 0) & (value < least[sample]) else least[sample]
