"""Name features together with their equivalents, which are grouped into loci."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.evidence.ballot import voting
from genoscale.genes.joining import Joined, join_overlapping
from genoscale.genes.naming import COLUMNS, FOREIGN, PLACED, Queries, name_sequences
from genoscale.genes.reference import Reference, read_references
from genoscale.genes.variants import name_variants
from genoscale.kinds import LABELS, Kind, Variants
from genoscale.sequence.dna import reverse_complement
from genoscale.store.matrix import Matrix

LOCUS_COLUMNS = [
    "feature",
    "locus",
    "contig",
    "start",
    "end",
    "gene",
    "product",
    "change",
    "placement",
    "n_features",
    "sequence",
]
BY_EQUIVALENT = "by an equivalent"
_CLOSE, _ONE_LOCUS = 10_000, 1000


@dataclass(frozen=True)
class FeatureNames:
    """Rows of `COLUMNS`: in `features` for each group, in `members` for its sequences, and for the `others`."""

    features: pd.DataFrame
    others: pd.DataFrame
    members: pd.DataFrame
    loci: pd.DataFrame


def references_for(kind: Kind, paths: Sequence[str]) -> list[Reference]:
    if paths and kind == LABELS:
        raise GenoscaleError(
            "--reference places sequences and variants, but these features are only names. Omit it."
        )
    return read_references(paths, needs_sequence=not isinstance(kind, Variants))


def name_features(
    matrix: Matrix,
    references: Sequence[Reference],
    groups: Sequence[Sequence[str]],
    others: Sequence[str] = (),
) -> FeatureNames:
    """Each group is a feature and its equivalents. The earlier a name comes, the more care it gets."""
    kind, are_variants = matrix.kind, isinstance(matrix.kind, Variants)
    units = [voting(own, len(groups)) for own in groups]
    if are_variants:
        joined = [[Joined("", [i]) for i in range(len(own))] for own in units]
    else:
        units = [[one.upper() for name in own for one in kind.sequences(name)] or [""] for own in units]
        joined = [join_overlapping(own) for own in units]
    # Every group's first sequence comes before any group's second.
    numbered = [[(group, i) for i in range(len(own))] for group, own in enumerate(units)]
    order = [pair for rank in zip_longest(*numbered) for pair in rank if pair]
    sequences, row_of = [units[group][i] for group, i in order], {pair: row for row, pair in enumerate(order)}
    if are_variants:
        table, sequences = name_variants([*sequences, *others], references), [""] * len(order)
    elif kind.complete_length:
        table = name_sequences(
            Queries.in_genomes(matrix, [*sequences, *others], max(len(groups), _CLOSE)), references
        )
    else:
        wholes = {
            (group, i): one.sequence for group, own in enumerate(joined) for one in own for i in one.members
        }
        flanks = [_flanks(units[group][i], wholes[group, i]) for group, i in order]
        rest = ["".join(kind.sequences(name)[:1]).upper() for name in others]
        table = name_sequences(Queries([*sequences, *rest], flanks, [], None), references)
    members = table[: len(order)].assign(
        group=[group for group, _ in order], sequence=sequences[: len(order)]
    )
    rows = members.astype(object).where(members.notna(), None).to_dict("records")
    features, loci = [], []
    for group, own in enumerate(joined):
        features.append(_speaker([rows[row_of[pair]] for pair in numbered[group]]))
        pieces = [_locus(one.sequence, [rows[row_of[group, i]] for i in one.members]) for one in own]
        loci += [{"feature": groups[group][0], **piece} for piece in _numbered(pieces)]
    return FeatureNames(
        pd.DataFrame(features, columns=COLUMNS).astype({"position": "Int64"}),
        table[len(order) :].reset_index(drop=True),
        members,
        pd.DataFrame(loci, columns=LOCUS_COLUMNS).astype({"start": "Int64", "end": "Int64"}),
    )


def _flanks(sequence: str, whole: str) -> tuple[str, str]:
    before, _, after = (whole if sequence in whole else reverse_complement(whole)).partition(sequence or "?")
    return before[-600:], after[:600]


def _speaker(rows: list[dict]) -> dict:
    """The feature's own row, unless only its equivalents have a gene: then one of the gene with most bases."""
    if rows[0]["placement"] == PLACED or not (named := [row for row in rows if row["gene"]]):
        return rows[0]
    bases = {row["gene"]: 0 for row in named}
    for row in named:
        bases[row["gene"]] += len(row["sequence"])
    best = max(named, key=lambda row: bases[row["gene"]])
    return best if best is rows[0] or best["placement"] != PLACED else best | {"placement": BY_EQUIVALENT}


def _locus(sequence: str, rows: list[dict]) -> dict:
    placed = [row for row in rows if row["placement"] == PLACED]
    placed = sorted(
        (row for row in placed if row["contig"] == placed[0]["contig"]), key=lambda row: row["position"]
    )
    shown = placed or [row for row in rows if row["placement"] != FOREIGN][:1] or rows[:1]
    locus: dict[str, Any] = {
        key: ", ".join(dict.fromkeys(row[key] for row in shown if row[key]))
        for key in COLUMNS
        if key != "position"
    }
    if placed:
        locus["start"] = max(1, placed[0]["position"] - len(placed[0]["sequence"]) // 2)
        locus["end"] = placed[-1]["position"] + len(placed[-1]["sequence"]) // 2
    return locus | {"n_features": len(rows), "sequence": sequence}


def _numbered(pieces: list[dict]) -> list[dict]:
    """Pieces that lie close together share a locus. The feature's own is the first."""
    last = None
    for i, piece in sorted(enumerate(pieces), key=lambda pair: (pair[1]["contig"], pair[1].get("start", 0))):
        near = (
            last
            and piece["contig"]
            and last["contig"] == piece["contig"]
            and piece["start"] - last["end"] <= _ONE_LOCUS
        )
        piece["locus"], last = last["locus"] if last and near else i, piece
    numbers = {
        locus: number for number, locus in enumerate(dict.fromkeys(piece["locus"] for piece in pieces), 1)
    }
    return sorted(
        (piece | {"locus": numbers[piece["locus"]]} for piece in pieces), key=lambda piece: piece["locus"]
    )


def labels(table: pd.DataFrame) -> np.ndarray:
    """What a reader should call each feature: its change, or else its gene, or else nothing."""
    if "gene" not in table:
        return np.full(len(table), "", object)
    change, gene = (table[name].fillna("").to_numpy(object) for name in ("change", "gene"))
    return np.where([one[:2] not in ("", "g.") for one in change], change, np.where(gene != "", gene, change))


def are_foreign(table: pd.DataFrame) -> np.ndarray:
    """A mark for each feature that the reference lacks, if there was a reference."""
    return (table["placement"] == FOREIGN).to_numpy() if "placement" in table else np.zeros(len(table), bool)
