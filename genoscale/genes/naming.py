"""Give sequences their contig, position, gene, product and change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from genoscale.evidence.stored import locate, observe
from genoscale.genes import substitutions
from genoscale.genes.changes import name_change
from genoscale.genes.placing import place
from genoscale.genes.reference import Reference
from genoscale.genes.substitutions import Substitution
from genoscale.genes.surroundings import surroundings
from genoscale.sequence.dna import reverse_complement
from genoscale.sequence.probes import Probes
from genoscale.store.matrix import Matrix

COLUMNS = ["contig", "position", "gene", "product", "change", "placement"]
PLACED, SEVERAL, FOREIGN, UNPLACED = "placed", "several places", "not in the reference", "not placed"
# For so many of the first sequences, the samples are asked which base matters; and for so many, the reference.
_ASK_SAMPLES, _ASK_REFERENCE, _LEAST_K = 500, 10_000, 15


@dataclass(frozen=True)
class Queries:
    """Sequences, with the bases on each side of the first few, and the substitution of those that the samples show."""

    sequences: list[str]
    flanks: list[tuple[str, str]]
    changes: list[Substitution | None]
    k: int | None

    @classmethod
    def in_genomes(cls, matrix: Matrix, sequences: list[str], n_close: int) -> "Queries":
        """For a matrix that has all its samples' k-mers. The first `n_close` sequences get their surroundings."""
        k, close = matrix.kind.complete_length or 0, sequences[:n_close]
        if k < _LEAST_K or not close:
            return cls(sequences, [], [], k)
        tried = [substitutions.candidates(one, k) for one in close[:_ASK_SAMPLES]]
        words = [*(one[:k] for one in close), *(word for own in tried for _, word in own)]
        observed = observe(matrix, locate(matrix, Probes(words)), matrix.columns)
        present, firsts = observed[: len(close)] > 0, len(close) + np.cumsum([0, *map(len, tried)])
        changes = [
            substitutions.from_samples(
                [change for change, _ in own], first + np.arange(len(own)), observed, carriers
            )
            for own, first, carriers in zip(tried, firsts, present, strict=False)
        ]
        return cls(sequences, surroundings(matrix, close, present), changes, k)

    def context(self, i: int) -> tuple[str, int]:
        """A sequence between its flanks, and where it starts there."""
        before, after = self.flanks[i] if i < len(self.flanks) else ("", "")
        return f"{before}{self.sequences[i]}{after}", len(before)


def name_sequences(queries: Queries, references: Sequence[Reference]) -> pd.DataFrame:
    """A row of `COLUMNS` for each sequence, from the first reference in which it has one place."""
    table = blank(len(queries.sequences))
    for reference in references:
        rows = np.flatnonzero(table["placement"] != PLACED)
        pairs = [queries.context(i) for i in rows[rows < len(queries.flanks)]]
        pairs += [(queries.sequences[i], 0) for i in rows[len(pairs) :].tolist()]
        middles = np.array([len(queries.sequences[i]) // 2 for i in rows.tolist()], int)
        points = middles + np.array([start for _, start in pairs], int)
        found = place(reference.codes, [context for context, _ in pairs], points)
        once, places = found.counts == 1, found.places[:, 0].copy()
        named = {}
        for j in np.flatnonzero(once & found.aligned & (rows < _ASK_REFERENCE)):
            if change := _substitution(queries, reference, rows[j], places[j], found.forward[j]):
                places[j], named[rows[j]] = change
        fill(table, rows[once], reference, places[once], named)
        several = (found.counts > 1) & (table["gene"][rows] == "")
        _fill_several(table, rows[several], reference, found.places[several])
    if (
        queries.flanks and queries.k
    ):  # without its surroundings, an allele that the reference lacks may only seem foreign
        table["placement"][len(queries.flanks) :][table["placement"][len(queries.flanks) :] == FOREIGN] = (
            UNPLACED
        )
    return as_frame(table)


def blank(n_rows: int) -> dict[str, np.ndarray]:
    table = {name: np.full(n_rows, "", object) for name in COLUMNS}
    return table | {"position": np.zeros(n_rows, np.int64), "placement": np.full(n_rows, FOREIGN, object)}


def as_frame(table: dict[str, np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame(
        table | {"position": pd.arrays.IntegerArray(table["position"], table["position"] == 0)}
    )


def fill(
    table: dict[str, np.ndarray],
    rows: np.ndarray,
    reference: Reference,
    places: np.ndarray,
    changes: dict[int, tuple[str, bool]],
) -> None:
    """`changes` has, for some rows, the bases around a substitution, and whether the feature is its absence."""
    contigs = reference.contigs_at(places)
    table["contig"][rows] = np.array(reference.contigs, object)[contigs]
    table["position"][rows], table["placement"][rows] = places - reference.starts[contigs] + 1, PLACED
    table["gene"][rows], table["product"][rows] = _genes(reference, places)
    for row, at in zip(rows.tolist(), places.tolist(), strict=True) if changes else ():
        if row in changes:
            gene, name = name_change(reference, at, changes[row][0])
            table["change"][row] = f"{name} absent" if changes[row][1] else name
            if gene:
                table["gene"][row], table["product"][row] = gene.name, gene.product


def _genes(reference: Reference, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The name and product of the gene at each place; between genes, the names of those on each side."""
    names, products = (
        np.array([*(getattr(one, key) for one in reference.genes), ""], object) for key in ("name", "product")
    )
    inside, before, after = reference.genes_at(places).T
    genes, described = names[inside], products[inside]
    between = (inside < 0) & (np.maximum(before, after) >= 0)
    sides = [np.where(side[between] < 0, "(end)", names[side[between]]) for side in (before, after)]
    genes[between], described[between] = sides[0] + "/" + sides[1], "between " + sides[0] + " and " + sides[1]
    return genes, described


def _fill_several(
    table: dict[str, np.ndarray], rows: np.ndarray, reference: Reference, places: np.ndarray
) -> None:
    """The alleles of a gene in a catalogue, or its copies in a genome, still have a name in common."""
    genes = _genes(reference, np.maximum(places, 0).ravel())[0].reshape(places.shape)
    for row, own, found in zip(rows.tolist(), genes, places >= 0, strict=True):
        names = sorted(set(own[found]) - {""})
        stem = stems.pop() if len(stems := {re.sub(r"[-_][^-_]*$", "", one) for one in names}) == 1 else ""
        table["gene"][row] = names[0] if len(names) == 1 else stem * reference.catalogue
        table["product"][row] = f"fits {', '.join(names)}{' or others' * int(found.all())}" * bool(names)
        table["placement"][row] = SEVERAL


def _substitution(
    queries: Queries, reference: Reference, i: int, middle: int, forward: bool
) -> tuple[int, tuple[str, bool]] | None:
    """Its place, and its entry in the `changes` of `fill`."""
    sequence, (context, start) = queries.sequences[i], queries.context(i)
    first = middle - (len(sequence) // 2 if forward else len(sequence) - 1 - len(sequence) // 2)
    there = reference.letters(first, first + len(sequence))
    there = there if forward else reverse_complement(there)
    change = (
        queries.changes[i]
        if i < len(queries.changes)
        else substitutions.from_reference(sequence, there, queries.k)
    )
    if (
        change is None
        or len(there) != len(sequence)
        or sum(map(str.__eq__, sequence, there)) < 0.8 * len(there)
    ):
        return None
    around, absent = f"NN{context}NN"[start + change.at :][:5], sequence[change.at] == there[change.at]
    if absent:
        around = f"{around[:2]}{change.other}{around[3:]}"
    at = first + (change.at if forward else len(sequence) - 1 - change.at)
    return at, (around if forward else reverse_complement(around), absent)
