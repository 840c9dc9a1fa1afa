"""Count given sequences in a FASTA assembly, on both strands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genoscale.errors import examples
from genoscale.jit import kernel
from genoscale.readers.dna import BASE_CODES, NOT_A_BASE, reverse_complement
from genoscale.readers.source import Source
from genoscale.readers.text import NEWLINE

# A pattern is found by a rolling hash of its last few bases, its anchor, and then compared in full.
# Each anchor length in use costs one pass over the genome, however many lengths the patterns have.
_ANCHORS = np.array([1, 4, 8, 12, 20, 32])
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ARROW, _COMMENT = b">;"
_SKIP, _FOREIGN = NOT_A_BASE + 1, NOT_A_BASE + 2
_CODES = np.where(BASE_CODES == NOT_A_BASE, _FOREIGN, BASE_CODES).astype(np.uint8)
_CODES[list(b"NRYSWKMBDHVXnryswkmbdhvx-.*?")] = NOT_A_BASE
_CODES[list(b"Uu")] = BASE_CODES[ord("T")]
_CODES[list(b" \t\n")] = _SKIP


@dataclass(frozen=True)
class Patterns:
    """Both strands of each wanted sequence, as base codes. A palindrome has only one."""

    bases: np.ndarray
    starts: np.ndarray
    owners: np.ndarray
    n_sequences: int

    @classmethod
    def of(cls, sequences: Sequence[str]) -> "Patterns":
        strands = [sorted({sequence.upper(), reverse_complement(sequence.upper())}) for sequence in sequences]
        spelled = [strand for pair in strands for strand in pair]
        bases = BASE_CODES[np.frombuffer("".join(spelled).encode(), np.uint8)]
        owners = np.repeat(np.arange(len(sequences)), [len(pair) for pair in strands])
        return cls(bases, np.cumsum([0, *map(len, spelled)]), owners, len(sequences))


def recognise(source: Source) -> bool:
    return next((line for line in source.records.values() if line[0] != ";"), "").startswith(">")


def count(source: Source, patterns: Patterns) -> np.ndarray:
    """How often each sequence occurs, overlaps included, and never across records or unknown bases."""
    if not recognise(source):
        raise source.error(min(source.records), "a FASTA file starts with '>'. Check --format.")
    lengths = np.diff(patterns.starts)
    anchors = _ANCHORS[np.searchsorted(_ANCHORS, lengths, side="right") - 1]
    tables = [
        (anchor, *_index(patterns.bases, patterns.starts, np.flatnonzero(anchors == anchor), anchor))
        for anchor in np.unique(anchors)
    ]
    hits, tail, n_bases = np.zeros(len(lengths), np.int64), np.empty(0, np.uint8), 0
    for chunk in source.text.chunks(min(source.records)):
        genome = np.concatenate([tail, np.empty(chunk.size, np.uint8)])
        size, stop, n_records = _encode(chunk.data, chunk.size, genome, len(tail))
        if stop < chunk.size:
            letter = chunk.text(stop, chunk.line_end(stop))[0]
            problem = f"{examples([letter])} is not a base. Give an assembly of DNA, not proteins or reads."
            raise source.error(chunk.line_number(stop), problem)
        for table in tables:
            _search(genome[:size], len(tail), patterns.bases, patterns.starts, *table, hits)
        n_bases += size - len(tail) - n_records
        tail = genome[max(0, size - lengths.max(initial=0)) : size]
    if not n_bases:
        raise source.error(min(source.records), "the assembly has no sequence. Check the step that made it.")
    return np.bincount(patterns.owners, hits, patterns.n_sequences).astype(np.int64)


@kernel
def _encode(data: np.ndarray, size: int, genome: np.ndarray, n: int) -> tuple[int, int, int]:
    """Append base codes to `genome[:n]`. Returns its length, where reading stopped, and the records begun."""
    at = n_records = 0
    while at < size:
        code = _CODES[data[at]]
        if code <= NOT_A_BASE:
            genome[n] = code
            n += 1
        elif data[at] == _ARROW or data[at] == _COMMENT:
            if data[at] == _ARROW:
                genome[n] = NOT_A_BASE
                n, n_records = n + 1, n_records + 1
            while data[at] != NEWLINE:
                at += 1
        elif code == _FOREIGN:
            break
        at += 1
    return n, at, n_records


@kernel(forceinline=True)
def _slot(key: np.uint64, heads: np.ndarray) -> np.uint64:
    return ((key * _MULTIPLIER) >> np.uint64(36)) & np.uint64(len(heads) - 1)


@kernel
def _index(
    bases: np.ndarray, starts: np.ndarray, members: np.ndarray, anchor: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A chained hash table of anchors: each slot's first pattern, and each pattern's successor and key."""
    size = 1024
    while size < 16 * len(members):
        size *= 2
    heads, chain, keys = (
        np.empty(size, np.int32),
        np.empty(len(starts), np.int32),
        np.empty(len(starts), np.uint64),
    )
    heads[:] = -1
    for pattern in members:
        key = np.uint64(0)
        for i in range(starts[pattern + 1] - anchor, starts[pattern + 1]):
            key = (key << np.uint64(2)) | np.uint64(bases[i])
        slot = _slot(key, heads)
        keys[pattern], chain[pattern] = key, heads[slot]
        heads[slot] = pattern
    return heads, chain, keys


@kernel
def _search(
    genome: np.ndarray, fresh: int, bases: np.ndarray, starts: np.ndarray,
    anchor: int, heads: np.ndarray, chain: np.ndarray, keys: np.ndarray, hits: np.ndarray,
) -> None:  # fmt: skip
    """Count the matches that end at `fresh` or later; earlier ones belong to the chunk before."""
    key, mask, run = np.uint64(0), ~np.uint64(0) >> np.uint64(64 - 2 * anchor), 0
    for end in range(len(genome)):
        run = 0 if genome[end] == NOT_A_BASE else run + 1
        key = ((key << np.uint64(2)) | np.uint64(genome[end] & 3)) & mask
        pattern = heads[_slot(key, heads)]
        while pattern >= 0:
            length, last = starts[pattern + 1] - starts[pattern], starts[pattern + 1] - 1
            if keys[pattern] == key and length <= run and end >= fresh:
                matched = anchor
                while matched < length and genome[end - matched] == bases[last - matched]:
                    matched += 1
                hits[pattern] += matched == length
            pattern = chain[pattern]
