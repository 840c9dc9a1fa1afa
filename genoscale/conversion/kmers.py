"""Merge unsorted per-sample k-mer dumps into one part, with one open file for each task.

Each dump is staged in runs that are ordered by the k-mer's first bases. A task then takes a range of those
prefixes from every sample, so that it holds only that range's distinct k-mers.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from genoscale.conversion import spool
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.parts import NAMES_AT_ONCE, PartWriter, Stack, Staged
from genoscale.errors import GenoscaleError
from genoscale.formats import dumps
from genoscale.formats.pieces import SLAB_BYTES, Piece, check_sample_count
from genoscale.formats.source import Source
from genoscale.hashing import empty_slots, number
from genoscale.jit import kernel
from genoscale.kinds import Sequences
from genoscale.sequence.kmers import Kmers, Tally, check_same_k, decode

log = logging.getLogger("genoscale")
PREFIX_BITS = 10
RUN_WORDS = 2**21
TASK_WORDS = 2**22


def stage(attempt: Attempt, source: Source, file: spool.Spool) -> dict[str, Any]:
    """Write the runs of one dump, and return their description."""
    runs, held, flipped = [], [], False
    for kmers in dumps.read(source):
        attempt.check()
        held.append(kmers)
        flipped |= bool((kmers.tallies & 1).any())
        if sum(piece.keys.size for piece in held) >= RUN_WORDS:
            runs.append(_write_run(held, file))
            held = []
    if held:
        runs.append(_write_run(held, file))
    return {"k": kmers.k, "runs": runs, "flipped": flipped}


def _write_run(held: list[Kmers], file: spool.Spool) -> tuple[int, int, str, bytes]:
    keys, tallies, bounds = _by_prefix(
        np.concatenate([piece.keys for piece in held]), np.concatenate([piece.tallies for piece in held])
    )
    tallies = tallies.astype(np.min_scalar_type(tallies.max(initial=0)))
    return file.write(keys.tobytes()), file.write(tallies.tobytes()), tallies.dtype.str, bounds.tobytes()


@kernel
def _by_prefix(keys: np.ndarray, tallies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort. Also returns where each prefix starts."""
    shift, bounds = np.uint64(64 - PREFIX_BITS), np.zeros(2**PREFIX_BITS + 1, np.int32)
    for i in range(len(keys)):
        bounds[keys[i, 0] >> shift] += 1
    for prefix in range(1, len(bounds)):
        bounds[prefix] += bounds[prefix - 1]
    sorted_keys, sorted_tallies = np.empty_like(keys), np.empty_like(tallies)
    for i in range(len(keys)):
        bounds[keys[i, 0] >> shift] -= 1
        place = bounds[keys[i, 0] >> shift]
        sorted_tallies[place] = tallies[i]
        for word in range(keys.shape[1]):
            sorted_keys[place, word] = keys[i, word]
    return sorted_keys, sorted_tallies, bounds


@dataclass(frozen=True)
class Dump:
    path: Path
    label: str
    sample: str
    k: int
    flipped: bool
    runs: list[tuple[int, int, np.dtype, np.ndarray]]

    @classmethod
    def open(cls, path: Path, label: str, sample: str) -> "Dump":
        about = spool.description(path)
        runs = [
            (a, b, np.dtype(dtype), np.frombuffer(bounds, np.int32)) for a, b, dtype, bounds in about["runs"]
        ]
        return cls(path, label, sample, about["k"], about["flipped"], runs)

    def read(self, prefixes: tuple[int, int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The keys and tallies in a range of prefixes, from each run."""
        with self.path.open("rb", buffering=0) as file:
            for keys_at, tallies_at, dtype, bounds in self.runs:
                start, stop = int(bounds[prefixes[0]]), int(bounds[prefixes[1]])
                keys, tallies = (
                    np.empty((stop - start, -(-self.k // 32)), np.uint64),
                    np.empty(stop - start, dtype),
                )
                for array, offset in ((keys, keys_at), (tallies, tallies_at)):
                    if len(array):
                        file.seek(offset + start * array.strides[0])
                        if file.readinto(array.data) != array.nbytes:
                            raise OSError(f"{self.path} was cut short")
                yield keys, tallies


def merge(attempt: Attempt, staged: list[Dump]) -> Stack:
    k = check_same_k({dump.label: dump.k for dump in staged})
    _check_samples(staged)
    if flipped := [dump.label for dump in staged if dump.flipped]:
        log.info(
            "%d of %d dumps are not canonical, such as %s. Each k-mer's two strands were added up.",
            *(len(flipped), len(staged), flipped[0]),
        )
    before = sum(bounds.astype(np.int64) for dump in staged for *_, bounds in dump.runs)
    cuts = np.flatnonzero(np.diff(before[:-1] * -(-k // 32) // TASK_WORDS)) + 1  # type: ignore[index]
    ranges = list(pairwise([0, *cuts.tolist(), 2**PREFIX_BITS]))
    label = staged[0].label if len(staged) == 1 else f"the dumps ({staged[0].label}, ...)"
    return Stack(
        label,
        [dump.sample for dump in staged],
        attempt.map(_merge, staged, ranges, "Merging"),
        Sequences(k, k),
    )


def _check_samples(staged: list[Dump]) -> None:
    check_sample_count(len(staged), "The input")
    owners: dict[str, Dump] = {}
    for dump in staged:
        if (first := owners.setdefault(dump.sample, dump)) is not dump:
            raise GenoscaleError(
                f"{first.label} and {dump.label} are both the sample {dump.sample!r}. Rename or omit one."
            )


def _table(keys: np.ndarray, capacity: int) -> tuple[np.ndarray, np.ndarray]:
    slots, known = empty_slots(capacity), np.empty((capacity, keys.shape[1]), np.uint64)
    number(keys, 0, slots, known, np.empty(len(keys), np.int32))
    return slots, known


def _distinct(staged: list[Dump], prefixes: tuple[int, int]) -> np.ndarray:
    (slots, known), n = _table(np.empty((0, -(-staged[0].k // 32)), np.uint64), 0), 0
    for dump in staged:
        for keys, _ in dump.read(prefixes):
            if n + len(keys) > len(known):
                slots, known = _table(known[:n], 2 * n + len(keys))
            n = number(keys, n, slots, known, np.empty(len(keys), np.int32))
    return known[np.lexsort(known[:n].T[::-1])]


def _merge(attempt: Attempt, staged: list[Dump], prefixes: tuple[int, int]) -> Staged:
    distinct, k = _distinct(staged, prefixes), staged[0].k
    slots, known = _table(distinct, len(distinct))
    # The two strands' counts add up to no more than the larger tally.
    dtype = np.result_type(*{dtype for dump in staged for _, _, dtype, _ in dump.runs})
    width = max(1, SLAB_BYTES // max(1, len(known) * dtype.itemsize))
    path = attempt.scratch / f"kmers-{prefixes[0]}"
    with spool.writing(path) as file:
        writer = PartWriter(file, staged[0].label)
        for start in range(0, len(known), NAMES_AT_ONCE):
            writer.add(Piece(decode(known[start : start + NAMES_AT_ONCE], k)))
        for column in range(0, len(staged), width):
            attempt.check()
            slab = np.empty((len(staged[column : column + width]), len(known)), dtype)
            for row, dump in zip(slab, staged[column:], strict=False):
                tally = Tally(slots, known)
                for keys, tallies in dump.read(prefixes):
                    tally.add(Kmers(k, keys, tallies.astype(np.uint64)), dump.label)
                row[:] = tally.counts
            writer.add(Piece(counts=slab.T, column=column))
        writer.finish()
    return Staged.open(path, staged[0].label)
