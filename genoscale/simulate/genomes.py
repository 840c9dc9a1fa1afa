"""Whole genomes with lineages, recombination and plasmids, as assemblies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from xopen import xopen

from genoscale.sequence.dna import letters_of
from genoscale.simulate.ancestor import Ancestor, Orf, random_gene
from genoscale.simulate.tree import Tree

_VARIABLE = 0.05  # the share of the bases that mutate somewhere in the tree
_RECOMBINING, _TRACT = 0.3, 0.004  # of the branches, and of the chromosome
_PLASMIDS, _PLASMID = 12, 0.02
_CONTIG = 50_000
_QUIET = 40  # bases beside a causal mutation at which nothing else happens


class Mutation(NamedTuple):
    gene: Orf
    offset: int
    usual: str
    resistant: str
    name: str


@dataclass(frozen=True)
class Genomes(Tree):
    """Resistance comes from a changed codon, a changed promoter or an acquired gene, in the order of `causes`."""

    n_samples: int
    length: int
    seed: int = 0
    n_causes: ClassVar[int] = 3  # type: ignore[misc]

    @cached_property
    def ancestor(self) -> Ancestor:
        return self._founded[0]

    @cached_property
    def _founded(self) -> tuple[Ancestor, list[Mutation]]:
        ancestor = Ancestor.random(self.length, self._rng(5))
        first, second = (ancestor.genes[len(ancestor.genes) * i // 3] for i in (1, 2))
        mutations = [
            Mutation(first, 246, "TCG", "TTG", f"{first.name} S83L"),
            Mutation(second, -15, "C", "T", f"{second.name} c.-15C>T"),
        ]
        for one in mutations:
            ancestor.write(one.gene, one.offset, one.usual, ancestor.codes)
        return ancestor, mutations

    @cached_property
    def acquired(self) -> np.ndarray:
        return random_gene(self._rng(6))

    @cached_property
    def sites(self) -> list[int]:
        """Where the causal mutations are in the ancestor."""
        return [one.gene.place(one.offset + len(one.usual) // 2) for one in self._founded[1]]

    @cached_property
    def alleles(self) -> dict[str, list[str]]:
        """Each cause's name, and its sequence; for a mutation, the usual sequence too."""
        alleles = {}
        for one, site in zip(self._founded[1], self.sites, strict=True):
            self.ancestor.write(one.gene, one.offset, one.resistant, changed := self.ancestor.codes.copy())
            alleles[one.name] = [
                letters_of(own[site - 30 : site + 31]) for own in (changed, self.ancestor.codes)
            ]
        return alleles | {"acquired": [letters_of(self.acquired)]}

    @cached_property
    def _substitutions(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The places and new bases on the branch to each clade. Deep branches are long."""
        rng, lengths = self._rng(7), np.sqrt(np.diff(self._clades).ravel())
        counts = rng.poisson(_VARIABLE * self.length * lengths / lengths.sum())
        places = [self._not_causal(rng.integers(self.length, size=count)) for count in counts]
        return [(own, self.ancestor.codes[own] ^ rng.integers(1, 4, len(own), np.uint8)) for own in places]

    def _not_causal(self, places: np.ndarray) -> np.ndarray:
        return places[np.abs(places[:, None] - self.sites).min(axis=1) > _QUIET]

    @cached_property
    def _imports(self) -> dict[int, tuple[int, int]]:
        """For some branches, where a tract starts and the leaf that gave it."""
        rng = self._rng(8)
        branches = np.flatnonzero(rng.random(len(self._clades)) < _RECOMBINING).tolist()
        return {one: (int(rng.integers(self.length)), int(rng.integers(self.n_samples))) for one in branches}

    @cached_property
    def _plasmids(self) -> list[tuple[np.ndarray, set[int]]]:
        """Each one's sequence, and the branches on which it was gained."""
        rng = self._rng(9)
        return [
            (
                rng.integers(4, size=int(_PLASMID * self.length * rng.uniform(0.3, 1.7)), dtype=np.uint8),
                set((rng.random(6) ** 4 * len(self._clades)).astype(int).tolist()),
            )
            for _ in range(_PLASMIDS)
        ]

    def _branches(self, leaf: int) -> list[int]:
        return np.flatnonzero((self._clades[:, 0] <= leaf) & (leaf < self._clades[:, 1])).tolist()

    def molecules(self, sample: int) -> list[np.ndarray]:
        """The chromosome, and then the plasmids, as base codes."""
        codes, branches = (
            self.ancestor.codes.copy(),
            self._branches(int(np.argmax(self._leaf_samples == sample))),
        )
        for branch in branches:
            codes.put(*self._substitutions[branch])
            if branch in self._imports:
                start, donor = self._imports[branch]
                stop = start + int(_TRACT * self.length)
                codes[start:stop] = self.ancestor.codes[start:stop]
                for places, bases in (self._substitutions[one] for one in self._branches(donor)):
                    inside = (start <= places) & (places < stop)
                    codes[places[inside]] = bases[inside]
        for one, carriers in zip(self._founded[1], self.causes, strict=False):
            self.ancestor.write(one.gene, one.offset, one.resistant if carriers[sample] else one.usual, codes)
        plasmids = [own for own, gains in self._plasmids if not gains.isdisjoint(branches)]
        return [codes, *plasmids, *[self.acquired] * int(self.causes[-1, sample])]

    def contigs(self, sample: int) -> list[np.ndarray]:
        """As an assembler gives them: in pieces, in any order and on either strand."""
        rng, (chromosome, *plasmids) = self._rng(10, sample), self.molecules(sample)
        # Most breaks are at the same places in every assembly, as those at repeats are.
        usual = self._rng(11).integers(self.length, size=3 + 2 * self.length // _CONTIG)
        breaks = np.append(usual[rng.random(len(usual)) < 0.5], rng.integers(self.length))
        pieces = [*np.split(chromosome, np.unique(self._not_causal(breaks))), *plasmids]
        return [
            3 - pieces[i][::-1] if rng.random() < 0.5 else pieces[i] for i in rng.permutation(len(pieces))
        ]

    def write(self, sample: int, folder: Path, ending: str = ".fa.gz") -> Path:
        write_fasta(path := folder / f"{self.samples[sample]}{ending}", self.contigs(sample))
        return path

    def write_reference(self, path: Path) -> None:
        """The ancestor as GFF3, with its sequence."""
        path.write_text(
            f"{self.ancestor.gff('chromosome')}##FASTA\n>chromosome\n{letters_of(self.ancestor.codes)}\n"
        )


def write_fasta(path: Path, contigs: Sequence[np.ndarray]) -> None:
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        for number, codes in enumerate(contigs, 1):
            letters, whole = np.frombuffer(letters_of(codes).encode(), np.uint8), len(codes) // 80 * 80
            lines = np.pad(letters[:whole].reshape(-1, 80), [(0, 0), (0, 1)], constant_values=ord("\n"))
            file.write(b">contig_%d\n%s%s\n" % (number, lines.tobytes(), letters[whole:].tobytes()))
