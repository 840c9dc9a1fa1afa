"""Match the features of several parts by name, with an external shuffle of 128-bit hashes.

Features are numbered through all the parts. The first to bear a name is its leader, and the others follow it.
Memory holds one bucket of hashes, and two bits for each feature.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genoscale.conversion.parts import Part, all_names
from genoscale.errors import GenoscaleError
from genoscale.hashing import GOLDEN
from genoscale.jit import kernel
from genoscale.kinds import Sequences
from genoscale.sequence.dna import MIN_SEQUENCE, to_smaller_strand

BUCKET_SIZE = 2**19
_HASHED = np.dtype([("high", "u8"), ("low", "u8"), ("number", "i8"), ("strand", "u1")])
_FOLLOWER = np.dtype([("number", "i8"), ("leader", "i8")])


@dataclass
class Matches:
    """For each part, how many of its features another part has too; and how many matched unusually."""

    shared: np.ndarray
    other_strand: int = 0
    repeated: int = 0


class _BothStrandsError(Exception):
    pass


@dataclass(frozen=True)
class _Buckets:
    stem: Path
    dtype: np.dtype

    def add(self, records: np.ndarray, buckets: np.ndarray) -> None:
        order = np.argsort(buckets, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(buckets[order])) + 1):
            if len(members):
                with open(f"{self.stem}-{buckets[members[0]]}", "ab") as file:
                    file.write(records[members].tobytes())

    def read(self, bucket: int) -> np.ndarray:
        path = Path(f"{self.stem}-{bucket}")
        return np.fromfile(path, self.dtype) if path.exists() else np.empty(0, self.dtype)


def match(parts: Sequence[Part], cohorts: np.ndarray, folder: Path) -> tuple[Matches, Iterator[np.ndarray]]:
    """Returns each feature's row among the leaders, a run of features at a time.

    Parts that share samples have the same number in `cohorts`.
    """
    starts = np.cumsum([0, *(part.n_features for part in parts)])
    hashed, n_buckets = _Buckets(folder / "hashes", _HASHED), -(-int(starts[-1]) // BUCKET_SIZE)
    number, stranded = 0, any(isinstance(part.kind, Sequences) for part in parts)
    for names in (run for part in parts for run in all_names(part)):
        records = np.empty(len(names), _HASHED)
        letters = np.frombuffer(bytearray("".join(names), "utf-32-le"), np.uint32)
        lengths = np.fromiter(map(len, names), int)
        records["strand"] = to_smaller_strand(letters, lengths, MIN_SEQUENCE) if stranded else 0
        records["high"], records["low"] = _hash(letters, lengths)
        records["number"] = np.arange(number, number := number + len(names))
        hashed.add(records, (records["low"] % np.uint64(n_buckets)).astype(np.min_scalar_type(n_buckets)))
    try:
        return _Matcher(parts, cohorts, starts, either_strand=True).run(hashed, n_buckets, folder / "either")
    except _BothStrandsError:  # then the strands were counted apart, and must stay so
        return _Matcher(parts, cohorts, starts, either_strand=False).run(hashed, n_buckets, folder / "exact")


@dataclass(frozen=True)
class _Matcher:
    parts: Sequence[Part]
    cohorts: np.ndarray
    starts: np.ndarray
    either_strand: bool

    def run(self, hashed: _Buckets, n_buckets: int, stem: Path) -> tuple[Matches, Iterator[np.ndarray]]:
        matches, followers = Matches(np.zeros(len(self.parts), np.int64)), _Buckets(stem, _FOLLOWER)
        follows = np.zeros(self.starts[-1] // 64 + 1, np.uint64)
        for bucket in range(n_buckets):
            found = self._followers(hashed.read(bucket), matches)
            np.bitwise_or.at(follows, found["number"] >> 6, _bit(found["number"]))
            followers.add(found, (found["number"] // BUCKET_SIZE).astype(np.min_scalar_type(n_buckets)))
        return matches, self._rows(followers, follows)

    def _rows(self, followers: _Buckets, follows: np.ndarray) -> Iterator[np.ndarray]:
        before = np.cumsum(np.bitwise_count(follows), dtype=np.int64) - np.bitwise_count(follows)
        for bucket, start in enumerate(range(0, self.starts[-1], BUCKET_SIZE)):
            leaders, found = (
                np.arange(start, min(start + BUCKET_SIZE, self.starts[-1])),
                followers.read(bucket),
            )
            leaders[found["number"] - start] = found["leader"]
            in_word = np.bitwise_count(follows[leaders >> 6] & (_bit(leaders) - np.uint64(1)))
            yield leaders - before[leaders >> 6] - in_word

    def _followers(self, records: np.ndarray, matches: Matches) -> np.ndarray:
        if not self.either_strand:
            records["high"] ^= records["strand"]
        records = records[np.lexsort((records["low"], records["high"]))]  # stable, so numbers rise in a group
        numbers, strands = records["number"], records["strand"]
        owners = np.searchsorted(self.starts, numbers, "right") - 1
        # A group bears one name; a run is a group's members in one part.
        new_group = _changes(records["high"]) | _changes(records["low"])
        groups, group_starts = np.cumsum(new_group) - 1, np.flatnonzero(new_group)
        run_starts = np.flatnonzero(new_group | _changes(owners))
        lengths = np.diff(run_starts, append=len(records))
        in_cohort = groups * len(self.parts) + self.cohorts[owners]
        if (strands != strands[group_starts[groups]]).any() and np.isin(
            in_cohort[strands == 0], in_cohort[strands == 1]
        ).any():
            raise _BothStrandsError
        self._check_samples(in_cohort[run_starts], owners[run_starts], numbers[run_starts])
        if len(uneven := np.flatnonzero(~new_group[run_starts] & _changes(lengths))):
            (label, name), (other, _) = (self._find(numbers[run_starts[uneven[0] - i]]) for i in (1, 0))
            raise GenoscaleError(
                f"The feature {name!r} is on {lengths[uneven[0] - 1]} rows of {label} and on "
                f"{lengths[uneven[0]]} of {other}, so its rows cannot be paired. Give them distinct names."
            )
        leaders = group_starts[groups] + np.arange(len(records)) - np.repeat(run_starts, lengths)
        follows = numbers[leaders] != numbers
        shared = follows.copy()
        shared[leaders[follows]] = True
        matches.shared += np.bincount(owners[shared], minlength=len(self.parts))
        matches.other_strand += int(np.count_nonzero(strands != strands[leaders]))
        matches.repeated += int(np.count_nonzero(follows & np.repeat(lengths > 1, lengths)))
        found = np.empty(np.count_nonzero(follows), _FOLLOWER)
        found["number"], found["leader"] = numbers[follows], numbers[leaders[follows]]
        return found

    def _check_samples(self, in_cohort: np.ndarray, owners: np.ndarray, numbers: np.ndarray) -> None:
        """Refuse two parts that give one feature for one sample."""
        order = np.argsort(in_cohort, kind="stable")
        in_cohort, owners, numbers = in_cohort[order], owners[order], numbers[order]
        for lag in range(1, len(self.parts)):
            if not len(same := np.flatnonzero(in_cohort[lag:] == in_cohort[:-lag])):
                return
            for i in same[
                np.unique(owners[same] * len(self.parts) + owners[same + lag], return_index=True)[1]
            ]:
                first, second = self.parts[owners[i]], self.parts[owners[i + lag]]
                if common := set(first.samples).intersection(second.samples):
                    raise GenoscaleError(
                        f"{first.label} and {second.label} both give the feature "
                        f"{self._find(numbers[i])[1]!r} for the sample {min(common)!r}. "
                        "Give each sample once, or rename it in one of them."
                    )

    def _find(self, number: int) -> tuple[str, str]:
        owner = int(np.searchsorted(self.starts, number, "right")) - 1
        row = int(number - self.starts[owner])
        return self.parts[owner].label, self.parts[owner].names(row, row + 1)[0]


def _changes(values: np.ndarray) -> np.ndarray:
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _bit(numbers: np.ndarray) -> np.ndarray:
    return np.uint64(1) << (numbers & 63).astype(np.uint64)


@kernel(forceinline=True)
def _mix(state: np.uint64, letter: int, multiplier: np.uint64) -> np.uint64:
    state = (state ^ np.uint64(letter)) * multiplier
    return state ^ (state >> np.uint64(29))


@kernel
def _hash(letters: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two hashes of each name."""
    highs, lows, stop = np.empty(len(lengths), np.uint64), np.empty(len(lengths), np.uint64), 0
    for name in range(len(lengths)):
        start, stop = stop, stop + lengths[name]
        high, low = np.uint64(0x243F6A8885A308D3), np.uint64(0x13198A2E03707344)
        for i in range(start, stop):
            high = _mix(high, letters[i], GOLDEN)
            low = _mix(low, letters[i], np.uint64(0xC2B2AE3D27D4EB4F))
        highs[name], lows[name] = high, low
    return highs, lows
