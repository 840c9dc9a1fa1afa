"""An index that holds each distinct k-mer once, and spells new sequences as runs of the k-mers that it has.

Its `text` is stretches of overlapping k-mers, and a k-mer's *place* is where it starts there. A hash table leads from
a k-mer, on either strand, to its place. Related genomes follow the text for hundreds of bases, so one look-up and a
comparison of bases settle a whole run of k-mers.
"""

from collections.abc import Callable

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.hashing import GOLDEN
from genoscale.jit import inner_kernel, kernel
from genoscale.words import load_word, lowest_bit, prefetch, swap_bytes

END = 8  # follows each stretch, and equals no code of a sequence on either strand
MARGIN = 8  # lets a whole word be read at any base
SAMPLING = 4096  # one k-mer in this many is in the sketch
MAX_TEXT = 2**32 - 2**20
BYTES_PER_KMER = 12
_USUAL_LOAD, _HIGHEST_LOAD = 0.6, 0.9
_BASE = int(GOLDEN)
_INVERSE, _MIXER = np.uint64(pow(_BASE, -1, 2**64)), np.uint64(0xD6E8FEB86659FD93)
_SKETCHED = np.uint64(2**64 // SAMPLING)
_COMPLEMENT = np.uint64(0x0303030303030303)
_AHEAD = 32
# The numbers in an index's state.
_SIZE, _KMERS, _SKETCH, _PIECE, _AT, _RUNS = range(6)
_RUNS_AT_ONCE = 2**18


class KmerIndex:
    """`check_room` hears of the k-mers that the index is about to make room for, and may refuse."""

    def __init__(self, k: int, expected: int, check_room: Callable[[int], None] = lambda n: None) -> None:
        self.k, self._check_room = k, check_room
        self._powers = np.array([pow(_BASE, i, 2**64) for i in range(k + 1)], np.uint64)
        self._allocate(expected, 4 * expected)

    @property
    def n_kmers(self) -> int:
        return int(self._state[_KMERS])

    @property
    def text(self) -> np.ndarray:
        return self._text[: self._state[_SIZE] + MARGIN]

    @property
    def sketch(self) -> np.ndarray:
        """The hashes of about one k-mer in `SAMPLING`. Every index picks the same ones."""
        return self._sketch[: self._state[_SKETCH]]

    def add(self, codes: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The runs that spell some pieces of `codes`, which must end with a margin.

        Each is a row of the piece's number, the first place, and the place after the last.
        """
        codes, starts, stops = (
            np.require(one, requirements="W") for one in (codes, starts, stops)
        )  # compiled once
        found, state = [np.empty((0, 3), np.uint32)], self._state
        state[_PIECE] = state[_AT] = 0
        while state[_PIECE] < len(starts):
            runs, state[_RUNS] = np.empty((_RUNS_AT_ONCE, 3), np.uint32), 0
            arrays = self._text, self._slots, self._sketch, self._powers, state
            needed = _spell(codes, starts, stops, *arrays, runs)
            found.append(runs[: state[_RUNS]].copy())
            if needed:
                piece, at = state[[_PIECE, _AT]]
                self._grow(needed)
                state = self._state
                state[[_PIECE, _AT]] = piece, at
        return np.concatenate(found)

    def _allocate(self, n_kmers: int, n_bases: int) -> None:
        self._check_room(n_kmers)
        self._slots = np.zeros(min(MAX_TEXT, int(n_kmers / _USUAL_LOAD) + 64), np.uint32)
        # Memory that is never written costs nothing.
        self._text = np.empty(min(MAX_TEXT, 2 ** (n_bases + 1024).bit_length() - 1), np.uint8)
        self._sketch = np.empty(64 + 2 * len(self._slots) // SAMPLING, np.uint64)
        self._text[: 2 * MARGIN], self._state = END, np.array([MARGIN, 0, 0, 0, 0, 0])

    def _grow(self, needed: int) -> None:
        """A larger index that is given the old text puts each k-mer in the same place."""
        old, n_kmers = self.text, self.n_kmers
        if len(old) + needed + 1024 > MAX_TEXT or n_kmers + needed > _HIGHEST_LOAD * MAX_TEXT:
            raise GenoscaleError(
                f"The genomes have more than {n_kmers:,} distinct k-mers, which is the limit of one store. "
                "Convert one species at a time."
            )
        ends = np.flatnonzero(old[:-MARGIN] == END)[MARGIN - 1 :]
        del self._slots
        self._allocate(max(2 * n_kmers, n_kmers + needed), 2 * (len(old) + needed))
        self.add(old, ends[:-1] + 1, ends[1:])


@kernel(forceinline=True, _nrt=False)
def _key(forward: np.uint64, backward: np.uint64) -> np.uint64:
    key = min(forward, backward)
    return (key ^ (key >> np.uint64(32))) * _MIXER


@kernel(forceinline=True, _nrt=False)
def _home(key: np.uint64, slots: np.ndarray) -> np.int64:
    # The sketch takes the smallest keys, so the top bits are left to it.
    return np.int64(
        (((key >> np.uint64(20)) & np.uint64(2**32 - 1)) * np.uint64(len(slots))) >> np.uint64(32)
    )


@kernel(forceinline=True, _nrt=False)
def _shared(text: np.ndarray, place: int, codes: np.ndarray, at: int, limit: int) -> int:
    """How many bases agree from there on."""
    n = 0
    while n < limit:
        difference = load_word(text, place + n) ^ load_word(codes, at + n)
        if difference:
            return min(limit, n + (lowest_bit(difference) >> 3))
        n += 8
    return limit


@kernel(forceinline=True, _nrt=False)
def _shared_backward(text: np.ndarray, end: int, codes: np.ndarray, at: int, limit: int) -> int:
    """The same for the text's other strand, which is read from before `end`."""
    n = 0
    while n < limit:
        difference = swap_bytes(load_word(text, end - n - 8)) ^ _COMPLEMENT ^ load_word(codes, at + n)
        if difference:
            return min(limit, n + (lowest_bit(difference) >> 3))
        n += 8
    return limit


@kernel
def _spell(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, text: np.ndarray, slots: np.ndarray,
    sketch: np.ndarray, powers: np.ndarray, state: np.ndarray, runs: np.ndarray,
) -> int:  # fmt: skip
    """Go on until the pieces end or `runs` is full. Returns 0, or the number of k-mers that need room first.

    A slot holds a place, and as many bits of its k-mer's key as that leaves free.
    """
    k, keys = len(powers) - 1, np.empty(_AHEAD, np.uint64)
    size, n_kmers, n_sketched, piece, at, n_runs = state[0], state[1], state[2], state[3], state[4], state[5]
    place_bits = 1
    while len(text) >> place_bits:
        place_bits += 1
    place_mask, needed = (1 << place_bits) - 1, 0
    while piece < len(starts) and n_runs + 2 <= len(runs):
        at, stop = max(at, starts[piece]), stops[piece]
        if at + k > stop:
            piece, at = piece + 1, 0
            continue
        forward, backward, highest = _hashes(codes, at, powers)
        if highest > 3:
            at += k
            while codes[at - 1] <= 3:
                at -= 1
            continue
        if (
            n_kmers > _USUAL_LOAD * len(slots)
            or n_kmers + stop - at > _HIGHEST_LOAD * len(slots)
            or size + stop - at + 2 * MARGIN > len(text)
        ):
            needed = stop - at
            break
        keys[0], n_keys, n_new, first, length = _key(forward, backward), 1, 0, np.int64(0), 0
        while n_keys and not length:
            for i in range(n_keys):
                slot = _home(keys[i], slots)
                tag = (np.int64(keys[i] >> np.uint64(8)) << place_bits) & (2**32 - 1)
                while slots[slot]:
                    if (np.int64(slots[slot]) & ~place_mask) == tag:
                        place = np.int64(slots[slot]) & place_mask
                        n = _shared(text, place, codes, at, stop - at)
                        if n >= k:
                            first, length = place, n - k + 1
                            break
                        n = _shared_backward(text, place + k, codes, at, stop - at)
                        if n >= k:
                            first, length = place + k - n, n - k + 1
                            break
                    slot = slot + 1 if slot + 1 < len(slots) else np.int64(0)
                if length:
                    break
                for base in range(k - 1 if n_new else 0, k):
                    text[size + n_new + base] = codes[at + base]
                text[size + n_new + k], slots[slot] = END, tag | (size + n_new)
                if keys[i] < _SKETCHED and n_sketched < len(sketch):
                    sketch[n_sketched] = keys[i]
                    n_sketched += 1
                n_new, at = n_new + 1, at + 1
            # After one new k-mer more will follow, so their slots are fetched together.
            n_keys = 0
            while (
                not length and n_keys < _AHEAD and at + n_keys + k <= stop and codes[at + n_keys + k - 1] <= 3
            ):
                lost, gained = np.uint64(codes[at + n_keys - 1]), np.uint64(codes[at + n_keys + k - 1])
                forward = forward * powers[1] + gained - lost * powers[k]
                backward = (backward - (lost ^ np.uint64(3))) * _INVERSE + (gained ^ np.uint64(3)) * powers[
                    k - 1
                ]
                keys[n_keys] = _key(forward, backward)
                prefetch(slots, _home(keys[n_keys], slots))
                n_keys += 1
        if n_new:
            runs[n_runs, 0], runs[n_runs, 1], runs[n_runs, 2] = piece, size, size + n_new
            n_runs, n_kmers, size = n_runs + 1, n_kmers + n_new, size + n_new + k
        if length:
            runs[n_runs, 0], runs[n_runs, 1], runs[n_runs, 2] = piece, first, first + length
            n_runs, at = n_runs + 1, at + length
    state[0], state[1], state[2], state[3], state[4], state[5] = size, n_kmers, n_sketched, piece, at, n_runs
    return needed


@inner_kernel
def _hashes(codes: np.ndarray, at: int, powers: np.ndarray) -> tuple[np.uint64, np.uint64, int]:
    """The polynomial hash of a k-mer on each strand, and its highest code."""
    k, forward, backward, highest = len(powers) - 1, np.uint64(0), np.uint64(0), 0
    kmer = codes[at : at + k]
    for i in range(k):
        forward += np.uint64(kmer[i]) * powers[np.uint64(k - 1 - i)]
        backward += np.uint64(kmer[i] ^ 3) * powers[i]
        highest |= kmer[i]
    return forward, backward, highest
