"""Stage assemblies in batches. A task matches each genome of its batch against those before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from genoscale.compute import memory_room
from genoscale.conversion import spool
from genoscale.conversion.attempt import Attempt
from genoscale.conversion.parts import PartWriter, Staged
from genoscale.errors import GenoscaleError
from genoscale.formats import fasta
from genoscale.formats.inputs import SampleFiles
from genoscale.formats.pieces import Piece
from genoscale.sequence.cuts import Cuts
from genoscale.sequence.index import BYTES_PER_KMER, MARGIN, KmerIndex
from genoscale.settings.reading import Reading

DEFAULT_K = 31
# Batches do not depend on the number of workers, so neither does the store.
_BATCHES, _FEWEST, _MOST = 8, 8, 128
_PANGENOME = 3  # times one genome: where a batch's index starts


@dataclass(frozen=True)
class Batch:
    genomes: tuple[SampleFiles, ...]
    k: int

    def absolute(self) -> "Batch":
        return Batch(tuple(genome.absolute() for genome in self.genomes), self.k)


def in_batches(n_genomes: int) -> list[slice]:
    size = min(max(math.ceil(n_genomes / _BATCHES), _FEWEST), _MOST)
    return [slice(start, start + size) for start in range(0, n_genomes, size)]


def stage(attempt: Attempt, batch: Batch, options: Reading, file: spool.Spool, at_once: int) -> None:
    """Write the batch's segments, as their text and their counts. `at_once` batches share the memory."""
    index, runs = None, []
    for genome in batch.genomes:
        attempt.check()
        codes = fasta.whole(genome.sources(options))
        try:
            index = index or KmerIndex(batch.k, _PANGENOME * len(codes), partial(check_room, at_once=at_once))
            runs.append(index.add(codes, np.array([0]), np.array([len(codes) - MARGIN]))[:, 1:].copy())
        except MemoryError:
            raise too_large(
                max(_PANGENOME * len(codes), 2 * index.n_kmers if index else 0), at_once
            ) from None
        if not len(runs[-1]):
            raise GenoscaleError(
                f"{genome} has no {batch.k} known bases in a row, and so no k-mer. Leave it out, or lower -k."
            )
    assert index is not None
    text, sketch = index.text, index.sketch
    del index
    cuts = Cuts(text, batch.k)
    for own in runs:
        cuts.add(own)
    counts, writer = cuts.ranks().counts(runs), PartWriter(file, str(batch.genomes[0]))
    writer.add(Piece(samples=[genome.sample for genome in batch.genomes], counts=counts))
    writer.finish(
        format="fasta",
        notes=[],
        n_features=len(counts),
        segments=file.add([spool.pack(array) for array in (text, *cuts.bounds())]),
        sketch=sketch.tobytes(),
    )


@dataclass(frozen=True)
class StagedBatch(Staged):
    """Its features have no names, but places in a text."""

    def segments(self) -> Sequence[np.ndarray]:
        """The text, and where each segment starts and stops in it."""
        with Path(self.path).open("rb") as file:
            return list(map(spool.unpack, spool.load(file, spool.description(self.path)["segments"])))

    @property
    def sketch(self) -> np.ndarray:
        return np.frombuffer(spool.description(self.path)["sketch"], np.uint64)


def check_room(n_kmers: int, at_once: int = 1) -> None:
    """Refuse an index that memory could not hold."""
    needed = BYTES_PER_KMER * n_kmers * at_once
    if (room := memory_room(needed)) < needed:
        raise too_large(n_kmers, at_once, room)


def too_large(n_kmers: int, at_once: int, room: int | None = None) -> GenoscaleError:
    each = f"{BYTES_PER_KMER * n_kmers / 2**30:,.1f} GiB" + f" for each of {at_once} tasks" * (at_once > 1)
    return GenoscaleError(
        f"An index of about {n_kmers:,} distinct k-mers needs {each}, and there is "
        + ("not that much room" if room is None else f"room for {room / 2**30:,.1f} GiB")
        + f". Use {'fewer --workers, ' * (at_once > 1)}more memory, or one species at a time. "
        "K-mer dumps convert in bounded memory."
    )
