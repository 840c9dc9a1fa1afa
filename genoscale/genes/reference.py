"""A reference: sequences laid end to end, and the genes on them."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.genes.annotation import Annotation, Gene, contig_name, named_gene, read_annotation
from genoscale.sequence.dna import NOT_A_BASE, as_codes, letters_of, reverse_complement

log = logging.getLogger("genoscale")
_USUAL_GENE, _LONGEST_GENE = 10_000, 100_000
_GENES_CHECKED = 200


@dataclass(frozen=True, eq=False)
class Reference:
    """A *place* counts through all the contigs, which begin at `starts`. Annotation alone has no `codes`.

    In a `catalogue`, such as a resistance database, each sequence is a gene.
    """

    path: Path
    contigs: list[str]
    starts: np.ndarray
    codes: np.ndarray
    genes: list[Gene]
    catalogue: bool = False

    @cached_property
    def start_of(self) -> dict[str, int]:
        return dict(zip(self.contigs, self.starts.tolist(), strict=True))

    def contigs_at(self, places: Any) -> np.ndarray:
        return np.searchsorted(self.starts, places, side="right") - 1

    @cached_property
    def _spans(self) -> np.ndarray:
        """Genes by their first place, and the place after their last."""
        spans = [
            np.add((min(one.parts)[0], max(one.parts)[1]), self.start_of[one.contig]) for one in self.genes
        ]
        return np.array(spans, np.int64).reshape(-1, 2)

    @cached_property
    def _stretches(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the gene that is there changes; and for each stretch, that gene and those before and after it."""
        parts = [
            (i, np.add(part, self.start_of[one.contig]))
            for i, one in enumerate(self.genes)
            for part in one.parts
        ]
        edges = np.unique(np.concatenate([self.starts, *(part for _, part in parts)]))
        inside = np.full(len(edges), -1)
        # A gene's own parts are painted over what only lies between parts, and the earlier kinds over the later.
        spans = [(i, span) for i, span in enumerate(self._spans) if span[1] - span[0] < 10 * _LONGEST_GENE]
        for i, part in [*spans[::-1], *parts[::-1]]:
            inside[slice(*np.searchsorted(edges, part))] = i
        numbers, contigs = np.arange(len(edges)), self.contigs_at(edges)
        before = np.maximum.accumulate(np.where(inside >= 0, numbers, 0))
        after = np.minimum.accumulate(np.where(inside >= 0, numbers, len(edges) - 1)[::-1])[::-1]
        beside = [np.where(contigs[side] == contigs, inside[side], -1) for side in (before, after)]
        return edges, np.column_stack([inside, *beside])

    def genes_at(self, places: Any) -> np.ndarray:
        """For each place: its gene, the one before and the one after, as numbers or -1."""
        edges, genes = self._stretches
        return genes[np.searchsorted(edges, places, side="right") - 1]

    def letters(self, start: int, stop: int) -> str:
        return letters_of(self.codes[max(start, 0) : stop])

    def sequence_of(self, gene: Gene) -> str:
        pieces = (self.letters(*np.add(part, self.start_of[gene.contig])) for part in gene.parts)
        return "".join(pieces if gene.forward else map(reverse_complement, pieces))


def read_references(paths: Sequence[str | os.PathLike], needs_sequence: bool = True) -> list[Reference]:
    """A file of genes alone belongs to the file of sequences that has its contigs. The order is that of the files."""
    files = [read_annotation(Path(path).expanduser()) for path in paths]
    sequences, bare = [one for one in files if one.sequences], [one for one in files if not one.sequences]
    for one in bare:
        if (partner := _partner(one, sequences)) is not None:
            sequences[partner] = _with_genes(sequences[partner], one)
        elif needs_sequence or any(not (other.genes or _is_catalogue(other)) for other in sequences):
            raise GenoscaleError(
                f"{one.path} annotates {examples(dict.fromkeys(gene.contig for gene in one.genes))}, and no "
                "--reference has such a sequence. Add the FASTA file as another --reference. If they hold "
                "several sequences, they need the same names."
            )
        else:
            sequences.append(one)
    return list(map(_laid_out, sequences))


def _partner(annotation: Annotation, files: list[Annotation]) -> int | None:
    wanted = {gene.contig for gene in annotation.genes}
    for i, one in enumerate(files):
        if not wanted.isdisjoint(contig_name(header) for header, _ in one.sequences):
            return i
    singles = [i for i, one in enumerate(files) if len(one.sequences) == len(wanted) == 1 and not one.genes]
    end = max(max(gene.parts)[1] for gene in annotation.genes)
    return min(singles, key=lambda i: abs(len(files[i].sequences[0][1]) - end), default=None)


def _with_genes(sequences: Annotation, annotation: Annotation) -> Annotation:
    genes, name = annotation.genes, contig_name(sequences.sequences[0][0])
    if len(sequences.sequences) == 1 and name not in {gene.contig for gene in genes}:
        log.info(f"{genes[0].contig!r} in {annotation.path} is taken to be {name!r} in {sequences.path}.")
        genes = [replace(gene, contig=name) for gene in genes]
    return Annotation(annotation.path, sequences.sequences, [*sequences.genes, *genes])


def _is_catalogue(file: Annotation) -> bool:
    lengths = [len(sequence) for _, sequence in file.sequences]
    return not file.genes and bool(np.median(lengths) < _USUAL_GENE) and max(lengths) < _LONGEST_GENE


def _laid_out(file: Annotation) -> Reference:
    if not file.sequences:
        ends = {
            gene.contig: max(gene.parts)[1]
            for gene in sorted(file.genes, key=lambda gene: max(gene.parts)[1])
        }
        return Reference(file.path, [*ends], 2**40 * np.arange(len(ends)), np.empty(0, np.uint8), file.genes)
    codes, starts, stops = as_codes([sequence.replace("U", "T") for _, sequence in file.sequences])
    if not len(file.genes) and np.mean(codes[: stops[-1]] == NOT_A_BASE) > 0.5:
        raise GenoscaleError(f"{file.path} is not DNA. Give the nucleotide sequences, not proteins.")
    contigs, catalogue = [contig_name(header) for header, _ in file.sequences], _is_catalogue(file)
    if len(set(contigs)) < len(contigs):
        if not catalogue:
            raise GenoscaleError(
                f"{file.path} has several sequences of the same name. Give them distinct names."
            )
        contigs = [f"{name} ({number})" for number, name in enumerate(contigs, 1)]
    genes = file.genes
    if catalogue:
        genes = [
            replace(named_gene(*record), contig=name)
            for record, name in zip(file.sequences, contigs, strict=True)
        ]
    reference = Reference(file.path, contigs, starts, codes, genes, catalogue)
    if not catalogue:
        _check_fit(reference, dict(zip(contigs, (stops - starts).tolist(), strict=True)))
    return reference


def _check_fit(reference: Reference, lengths: dict[str, int]) -> None:
    cure = "Give the annotation of this very sequence."
    for gene in reference.genes:
        if gene.contig not in lengths:
            raise GenoscaleError(
                f"{reference.path} has genes on {gene.contig!r}, which the sequences lack. {cure}"
            )
        # A gene may run over the origin of a circle.
        if max(gene.parts)[0] >= lengths[gene.contig]:
            raise GenoscaleError(
                f"{reference.path}: {gene.name} lies beyond the {lengths[gene.contig]:,} bases of {gene.contig}. {cure}"
            )
    coding = [gene for gene in reference.genes if gene.coding]
    sequences = [
        reference.sequence_of(gene)[gene.phase :] for gene in coding[:: len(coding) // _GENES_CHECKED + 1]
    ]
    # TGA codes for an amino acid in some genetic codes.
    broken = [any(own[i : i + 3] in ("TAA", "TAG") for i in range(0, len(own) - 3, 3)) for own in sequences]
    if sum(broken) > 0.25 * len(broken) + 1:
        raise GenoscaleError(
            f"{reference.path} does not fit its sequence: {np.mean(broken):.0%} of its genes have stop codons "
            f"inside. {cure}"
        )
