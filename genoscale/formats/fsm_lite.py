"""The text of fsm-lite, unitig-caller and unitig-counter: `SEQUENCE | sample:count sample:count`."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.formats import entries
from genoscale.formats.pieces import PIECE_BYTES, Piece, check_sample_count
from genoscale.formats.source import Source
from genoscale.sequence.dna import is_dna, reverse_complement
from genoscale.text.numbers import MAX_COUNT
from genoscale.text.stream import PADDING, Chunk, words
from genoscale.text.threads import in_order

_START = re.compile(r"\|[ \t]+\S+:\d+(\s|$)|\s\|\s*$")
_WITH_GAPS = re.compile(r"[ACGTN]{9,}")
_MULTIPLIER = 0x9E3779B97F4A7C15


def recognise(source: Source) -> bool:
    return any("|" in line and _START.search(line, 0, 2**20) for line in source.records.values())


@dataclass(frozen=True)
class _Rows:
    """The rows up to `position` in a chunk, and why the parser stopped there."""

    features: list[str]
    counts: np.ndarray
    status: int
    position: int
    fault: int


class _Samples:
    """A hash table from a sample's name to its column, which the parser fills up to `capacity`."""

    def __init__(self, names: Sequence[str] = (), longest: int = 0) -> None:
        encoded = [name.encode() for name in names]
        spelled = b"".join(encoded)
        self.count, self.capacity = len(names), len(names) * 5 // 4 + 256
        self.spelling = np.zeros(2 * len(spelled) + longest + 2**14 + PADDING, np.uint8)
        self.spelling[: len(spelled)] = np.frombuffer(spelled, np.uint8)
        self.starts = np.zeros(self.capacity + 1, np.int64)
        self.starts[1 : len(names) + 1] = np.cumsum([len(name) for name in encoded])
        self.slots = np.full(8 << self.capacity.bit_length(), -1, np.int32)
        self.multiplier = np.uint64(_MULTIPLIER)
        entries.index(words(self.spelling), self.starts, len(names), self.slots, self.multiplier)

    def closed(self) -> "_Samples":
        """A copy that takes no new names, and so can serve several threads."""
        copy = deepcopy(self)
        copy.capacity = copy.count
        return copy

    def names(self, start: int) -> list[str]:
        bounds, spelled = self.starts[start : self.count + 1].tolist(), self.spelling.data
        return [str(spelled[first:last], "utf-8") for first, last in pairwise(bounds)]

    def parse(self, chunk: Chunk, position: int, n_lines: int, dtype: type) -> _Rows:
        height = max(1, min(n_lines, PIECE_BYTES // max(1, self.capacity * np.dtype(dtype).itemsize)))
        counts: np.ndarray = np.zeros((height, self.capacity), dtype)
        names = np.empty(chunk.size, np.uint8)
        status, position, fault, n_rows, self.count, used = entries.parse(
            chunk.data, words(chunk.data), position, chunk.size,
            self.spelling, words(self.spelling), self.starts, self.slots, self.multiplier,
            self.count, counts, min(np.iinfo(dtype).max, MAX_COUNT), names,
        )  # fmt: skip
        features = str(names[:used].data, "utf-8").split("\n")[:-1]
        return _Rows(features, counts[:n_rows, : self.count], status, position, fault)


def read(source: Source) -> Iterator[Piece]:
    samples: list[str] = []
    table, row, unknown = _Samples(), 0, 0
    known = table.closed()

    def begin(chunk: Chunk) -> tuple[Chunk, _Rows]:
        """Threads read as far as the samples are known. New ones are numbered below, in the file's order."""
        return chunk, known.parse(chunk, 0, chunk.n_lines, np.uint8)

    for chunk, rows in in_order(begin, source.text.chunks(min(source.records)), source.threads):
        dtype: type = np.uint8
        first_row, has_room = row, True
        while True:
            samples += (new := table.names(len(samples)))
            check_sample_count(len(samples), source.path)
            features, counts = _as_counted(rows.features, rows.counts)
            yield Piece(features, new, counts, row - unknown)
            row, unknown = row + len(rows.features), unknown + len(rows.features) - len(features)
            if rows.position == chunk.size:
                break
            if rows.status == entries.TABLE_FULL and not has_room:
                table = _Samples(samples, chunk.line_end(rows.fault) - rows.fault)
            elif rows.status == entries.TOO_LARGE and dtype is np.uint8:
                dtype = np.uint64
            elif rows.status not in (entries.DONE, entries.TABLE_FULL):
                raise _fault(source, chunk, rows.status, rows.position, rows.fault)
            rows, has_room = (
                table.parse(chunk, rows.position, chunk.n_lines - (row - first_row), dtype),
                False,
            )
        if known.count < table.count:
            known = table.closed()
    if unknown:
        source.notes.append(
            f"{source.path}: left out {unknown:,} sequences with N, which are gaps in the assemblies."
        )


def _as_counted(names: list[str], counts: np.ndarray) -> tuple[list[str], np.ndarray]:
    """As `predict` counts in a genome. fsm-lite takes N for a base, and counts a palindrome on both strands."""
    if "N" in "".join(names):
        kept = [i for i, name in enumerate(names) if "N" not in name or not _WITH_GAPS.fullmatch(name)]
        names, counts = [names[i] for i in kept], counts[kept]
    for row in np.flatnonzero(np.bitwise_or.reduce(counts, axis=1) & 1 == 0).tolist():
        if is_dna(names[row]) and names[row] == reverse_complement(names[row]):
            counts[row] >>= 1
    return names, counts


def _fault(source: Source, chunk: Chunk, status: int, start: int, fault: int) -> GenoscaleError:
    rest = chunk.text(fault, chunk.line_end(fault))
    entry = examples(rest.split(maxsplit=1)[:1])
    problem = {
        entries.NO_BAR: f"expected 'SEQUENCE | sample:count ...' but found {examples([rest])}. Mend it.",
        entries.BAD_ENTRY: f"{entry} is not a sample's name, a colon and a whole number. Mend the entry.",
        entries.TOO_LARGE: f"the count in {entry} is above {MAX_COUNT:,}, the limit. Mend the entry.",
        entries.TWICE: f"the sample in {entry} is on the line twice. Give each sample its own name.",
    }[status]
    column = len(chunk.text(start, fault)) + 1
    return GenoscaleError(f"{source.path}, line {chunk.line_number(start)}, column {column}: {problem}")
