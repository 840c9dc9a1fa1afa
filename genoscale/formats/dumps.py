"""One sample's k-mers from KMC or Jellyfish: `KMER count` lines, or FASTA with the count as the header."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from genoscale.errors import examples
from genoscale.formats.source import Source
from genoscale.hashing import empty_slots, number
from genoscale.jit import kernel
from genoscale.sequence.dna import BASE_CODES, NOT_A_BASE
from genoscale.sequence.kmers import Kmers, Tally
from genoscale.settings.reading import MAX_K
from genoscale.text.numbers import MAX_COUNT
from genoscale.text.stream import NEWLINE

_LINE = re.compile(rf"\s*([ACGTacgt]{{1,{MAX_K}}})[ \t,;]+\d+\s*")
_COUNT, _KMER = re.compile(r">(\d+)\s*"), re.compile(rf"([ACGTacgt]{{1,{MAX_K}}})\s*")
_SPACE, _COMMA, _SEMICOLON, _ARROW, _ZERO = b" ,;>0"


def recognise(source: Source) -> bool:
    lines = list(source.records.values())
    if not lines[0].startswith(">"):
        first = _LINE.fullmatch(lines[0])
        return bool(first) and 2 * _lengths(_LINE, lines) >= len(lines)
    headers = [_COUNT.fullmatch(line) for line in lines[::2]]
    if not all(headers) or _lengths(_KMER, lines[1::2]) != max(1, len(lines) // 2):
        return False
    numbered = all(int(b[1]) == int(a[1]) + 1 for a, b in pairwise(filter(None, headers)))
    # An assembler numbers its contigs 1, 2, 3, ..., as only a few short k-mers' counts would run by chance.
    return not numbered or (len(headers) < 4 and len(lines[1]) <= 32)


def _lengths(pattern: re.Pattern[str], lines: list[str]) -> int:
    """How many lines hold a k-mer as long as the first."""
    lengths = [len(found[1]) for line in lines if (found := pattern.fullmatch(line))]
    return lengths.count(lengths[0]) if lengths else 0


def read(source: Source) -> Iterator[Kmers]:
    first, lines = min(source.records), list(source.records.values())
    as_fasta = lines[0].startswith(">")
    found = _KMER.fullmatch("".join(lines[1:2])) if as_fasta else _LINE.fullmatch(lines[0])
    if not found:
        raise source.error(first, f"expected a k-mer of at most {MAX_K} bases and its count. Check --format.")
    if padded := [number for number, text in source.records.items() if re.search(r"\s0[01]+\s*$", text)]:
        raise source.error(
            padded[0],
            "the number starts with 0, so it is a string of presences, as AgRenSeq writes, and no count. "
            "Write it as a table, with a column for each sample.",
        )
    k, pending, line = len(found[1]), -1, first
    for chunk in source.text.chunks(first):
        keys = np.empty((min(chunk.n_lines, chunk.size // k + 1), -(-k // 32)), np.uint64)
        tallies = np.empty(len(keys), np.uint64)
        stop, n, pending = _parse(chunk.data, chunk.size, k, as_fasta, pending, keys, tallies)
        if stop < chunk.size:
            raise source.error(
                chunk.line_number(stop),
                f"expected {k} bases and a whole count up to {MAX_COUNT:,}, but found "
                f"{examples([chunk.text(stop, chunk.line_end(stop))])}. Dump the k-mers again.",
            )
        line = chunk.first_line + chunk.n_lines - 1
        yield Kmers(k, keys[:n], tallies[:n])
    if pending >= 0:
        raise source.error(line, "the file ends after a count, without its k-mer. Dump the k-mers again.")


class Sought:
    """Sequences to look for in dumps. A dump measures those that are as long as its k-mers."""

    def __init__(self, sequences: Callable[[], Sequence[str]]) -> None:
        self._sequences, self._tables = sequences, dict[int, tuple[np.ndarray, ...]]()

    def count(self, pieces: Iterator[Kmers], where: object) -> tuple[np.ndarray, np.ndarray, int]:
        """Which sequences were measured, their counts, and k."""
        first = next(pieces)
        ids, rows, slots, known = self._table(first.k)
        tally = Tally(slots, known)
        for kmers in chain([first], pieces):
            tally.add(kmers, where)
        return ids, tally.counts[rows], first.k

    def _table(self, k: int) -> tuple[np.ndarray, ...]:
        if k not in self._tables:
            kmers = {i: one for i, one in enumerate(self._sequences()) if len(one) == k}
            data = np.frombuffer(
                bytearray("".join(f"{one} 1\n" for one in kmers.values()), "ascii"), np.uint8
            )
            keys, known = np.empty((2, len(kmers), -(-k // 32)), np.uint64)
            _parse(data, len(data), k, False, -1, keys, np.empty(len(kmers), np.uint64))
            slots, rows = empty_slots(4 * len(kmers)), np.empty(len(kmers), np.int32)
            self._tables[k] = (
                np.array([*kmers], int),
                rows,
                slots,
                known[: number(keys, 0, slots, known, rows)],
            )
        return self._tables[k]


@kernel(forceinline=True)
def _count(data: np.ndarray, at: int) -> tuple[int, int]:
    """A whole number, or -1, and the position after it."""
    first, count = at, 0
    while _ZERO <= data[at] <= _ZERO + 9 and count <= MAX_COUNT:
        count = count * 10 + data[at] - _ZERO
        at += 1
    return count if at > first and count <= MAX_COUNT else -1, at


@kernel
def _parse(
    data: np.ndarray, size: int, k: int, as_fasta: bool, count: int, keys: np.ndarray, tallies: np.ndarray
) -> tuple[int, int, int]:
    """Returns the start of the first line not read, the number of k-mers, and a count still unused."""
    start = n = 0
    other = np.empty(keys.shape[1], np.uint64)
    while start < size:
        at = start
        while data[at] <= _SPACE and data[at] != NEWLINE:
            at += 1
        if data[at] == NEWLINE:
            start = at + 1
            continue
        if as_fasta and count < 0:
            if data[at] != _ARROW:
                break
            count, at = _count(data, at + 1)
            if count < 0:
                break
        else:
            if at + k >= size:
                break
            invalid, order = 0, 0
            for word in range(len(other)):
                forward = reverse = np.uint64(0)
                bases = min(32, k - 32 * word)
                for i in range(32 * word, 32 * word + bases):
                    code = BASE_CODES[data[np.uint64(at + i)]]
                    invalid |= code
                    forward = (forward << np.uint64(2)) | np.uint64(code)
                    reverse = (reverse << np.uint64(2)) | np.uint64(
                        BASE_CODES[data[np.uint64(at + k - 1 - i)]]
                    )
                unused = np.uint64(64 - 2 * bases)
                keys[n, word], other[word] = forward << unused, ~reverse << unused
                if not order:
                    order = int(keys[n, word] > other[word]) - int(keys[n, word] < other[word])
            if invalid & NOT_A_BASE:
                break
            at += k
            if not as_fasta:
                kmer_end = at
                while data[at] != NEWLINE and (
                    data[at] <= _SPACE or data[at] == _COMMA or data[at] == _SEMICOLON
                ):
                    at += 1
                if at == kmer_end:
                    break
                count, at = _count(data, at)
                if count < 0:
                    break
            for word in range(len(other)):
                keys[n, word] = other[word] if order > 0 else keys[n, word]
            tallies[n] = 2 * count + (order > 0)
            n, count = n + 1, -1
        while data[at] <= _SPACE and data[at] != NEWLINE:
            at += 1
        if data[at] != NEWLINE:
            break
        start = at + 1
    return start, n, count
