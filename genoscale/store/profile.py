"""What a matrix's values are like, in each sample and overall. No label has a part in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from genoscale.jit import kernel
from genoscale.store.layout import smallest_dtype

PER_SAMPLE = ("total", "present", "least")


@dataclass(frozen=True)
class Profile:
    """Each sample's `total`, its number of features `present`, and its `least` value above zero (or inf)."""

    total: np.ndarray
    present: np.ndarray
    least: np.ndarray
    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, counts: np.ndarray) -> "Profile":
        """Of a block, features by samples."""
        high, low = counts.max(), 0 if counts.dtype.kind == "u" else counts.min()
        # Narrow sums fill the vector lanes.
        total = np.zeros(counts.shape[1], np.uint32 if counts.dtype == np.uint8 else np.float64)
        present, least = np.zeros(counts.shape[1], np.uint32), np.full(counts.shape[1], high)
        _add_up(counts, total, present, least)
        whole = counts.dtype.kind != "f" or smallest_dtype(counts).kind != "f"
        positive = (present > 0) & (least > 0)
        return cls(
            total.astype(float),
            present.astype(float),
            np.where(positive, least, np.inf),
            float(low),
            float(high),
            whole,
        )

    @classmethod
    def joined(cls, profiles: Iterable["Profile"]) -> "Profile":
        """Of runs of features, one after another."""
        return reduce(cls._add, profiles)

    def _add(self, other: "Profile") -> "Profile":
        return Profile(
            self.total + other.total,
            self.present + other.present,
            np.minimum(self.least, other.least),
            min(self.low, other.low),
            max(self.high, other.high),
            self.whole and other.whole,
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
