"""A random chromosome with genes, from which simulated genomes descend."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genoscale.sequence.dna import BASE_CODES

_SPACING, _CODONS = 1000, 280
_STOPS = (0b110000, 0b110010, 0b111000)  # TAA, TAG, TGA
_REPEAT, _REPEAT_EVERY = 100, 25  # bases, and genes


class Orf(NamedTuple):
    name: str
    start: int
    forward: bool

    def place(self, offset: int) -> int:
        """Where the base is that lies `offset` after the first of the start codon."""
        return self.start + (offset if self.forward else 3 * _CODONS - 1 - offset)


@dataclass(frozen=True)
class Ancestor:
    codes: np.ndarray
    genes: list[Orf]

    @classmethod
    def random(cls, length: int, rng: np.random.Generator) -> "Ancestor":
        codes, repeat = (rng.integers(4, size=size, dtype=np.uint8) for size in (length, _REPEAT))
        starts = range(_SPACING - 3 * _CODONS - 20, length - _SPACING, _SPACING)
        genes = [Orf(f"gene{i + 1}", start, bool(rng.random() < 0.5)) for i, start in enumerate(starts)]
        for gene in genes:
            own = random_gene(rng)
            codes[gene.start : gene.start + len(own)] = own if gene.forward else 3 - own[::-1]
        for gene in genes[1::_REPEAT_EVERY]:
            codes[gene.start - 130 :][:_REPEAT] = repeat
        return cls(codes, genes)

    def write(self, gene: Orf, offset: int, letters: str, codes: np.ndarray) -> None:
        """Put bases into a copy of the chromosome, as the gene reads them."""
        for i, code in enumerate(BASE_CODES[list(letters.encode())]):
            codes[gene.place(offset + i)] = code if gene.forward else 3 - code

    def gff(self, contig: str) -> str:
        rows = [
            f"{contig}\t.\tCDS\t{gene.start + 1}\t{gene.start + 3 * _CODONS}\t.\t{'+' if gene.forward else '-'}\t0\t"
            f"ID={gene.name};gene={gene.name};product=simulated protein\n"
            for gene in self.genes
        ]
        return "".join(["##gff-version 3\n", *rows])


def random_gene(rng: np.random.Generator) -> np.ndarray:
    codons = rng.choice(np.setdiff1d(np.arange(64), _STOPS), _CODONS)
    codons[[0, -1]] = 0b001110, _STOPS[0]
    return ((codons[:, None] >> [4, 2, 0]) & 3).astype(np.uint8).ravel()
