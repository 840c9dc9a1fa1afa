"""The ends of all runs cut an index's text into segments, whose k-mers have the same count in every sample."""

from collections.abc import Sequence

import numpy as np

from genoscale.jit import kernel
from genoscale.sequence.index import END, MARGIN
from genoscale.words import popcount


class Cuts:
    """A bit for each place of the text at which a segment starts. Runs are rows that end with their two places."""

    def __init__(self, text: np.ndarray, k: int) -> None:
        self._text, self._k = text, k
        self._bits = np.zeros(len(text) // 64 + 1, np.uint64)

    def add(self, runs: np.ndarray) -> None:
        _mark(self._bits, self._text, self._k, runs)

    def limit(self, longest: int) -> None:
        """Cut each segment of more than `longest` k-mers."""
        starts, stops = self.bounds()
        extra = (stops - starts - self._k) // longest
        steps = np.arange(extra.sum()) - np.repeat(np.cumsum(extra) - extra, extra) + 1
        places = (np.repeat(starts, extra) + steps * longest).astype(np.uint32)
        self.add(np.column_stack([places, places]))

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each segment's bases start and stop in the text."""
        words = np.flatnonzero(self._bits)
        bits = np.flatnonzero(np.unpackbits(self._bits[words].view(np.uint8), bitorder="little"))
        starts = 64 * words[bits >> 6] + (bits & 63)
        following = np.append(starts, len(self._text) - MARGIN)[1:]
        return starts, np.where(self._text[following - 1] == END, following - 1, following + self._k - 1)

    def ranks(self) -> "Ranks":
        counts = np.bitwise_count(self._bits)
        return Ranks(self._bits, np.cumsum(counts, dtype=np.int64) - counts)


class Ranks:
    """Turns places into the numbers of their segments."""

    def __init__(self, bits: np.ndarray, before: np.ndarray) -> None:
        self.bits, self.before = bits, before
        self.n_segments = int(before[-1] + np.bitwise_count(bits[-1]))

    def segments(self, runs: np.ndarray) -> np.ndarray:
        """Each run's first segment, and the one after its last."""
        return _ranked(self.bits, self.before, runs)

    def counts(self, samples: Sequence[np.ndarray]) -> np.ndarray:
        """Segments by samples, from each sample's runs."""
        for dtype in (np.uint8, np.uint16, np.uint32):
            counts, total = np.zeros((self.n_segments + 1, len(samples)), dtype), 0
            for sample, runs in enumerate(samples):
                total += _add_steps(self.segments(runs), counts, sample)
            # Steps may wrap around, but a count that does leaves the sum short.
            if _accumulate(counts) == total:
                break
        return counts[:-1]


@kernel
def _mark(bits: np.ndarray, text: np.ndarray, k: int, runs: np.ndarray) -> None:
    for run in range(len(runs)):
        for end in range(runs.shape[1] - 2, runs.shape[1]):
            place = np.int64(runs[run, end])
            bits[place >> 6] |= np.uint64(text[place + k - 1] != END) << np.uint64(place & 63)


@kernel
def _ranked(bits: np.ndarray, before: np.ndarray, runs: np.ndarray) -> np.ndarray:
    ranks = np.empty((len(runs), 2), np.int64)
    for run in range(len(runs)):
        for end in range(2):
            place = np.int64(runs[run, runs.shape[1] - 2 + end])
            below = (np.uint64(1) << np.uint64(place & 63)) - np.uint64(1)
            ranks[run, end] = before[place >> 6] + popcount(bits[place >> 6] & below)
    return ranks


@kernel
def _add_steps(segments: np.ndarray, counts: np.ndarray, sample: int) -> int:
    total = 0
    for run in range(len(segments)):
        counts[segments[run, 0], sample] += 1
        counts[segments[run, 1], sample] -= 1
        total += segments[run, 1] - segments[run, 0]
    return total


@kernel
def _accumulate(counts: np.ndarray) -> int:
    total, running = 0, np.zeros(counts.shape[1], counts.dtype)
    for segment in range(len(counts)):
        row = counts[segment]
        for sample in range(len(row)):
            running[sample] += row[sample]
            row[sample] = running[sample]
            total += int(running[sample])
    return total
