"""Place variants on a reference by their coordinates."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.genes.naming import PLACED, as_frame, blank, fill
from genoscale.genes.reference import Reference
from genoscale.kinds import Variant, plain_contig

log = logging.getLogger("genoscale")
_NAMED = 50_000  # of the first variants get their change


def name_variants(names: Sequence[str], references: Sequence[Reference]) -> pd.DataFrame:
    variants, table = list(map(Variant.of, names)), blank(len(names))
    contigs = {one.contig for one in variants if one.position}
    for reference in references:
        starts = {plain_contig(name): start for name, start in reference.start_of.items()}
        if len(contigs) == len(starts) == 1 and (own := plain_contig(*contigs)) not in starts:
            log.info(f"{examples(contigs)} is taken to be {reference.contigs[0]!r} in {reference.path}.")
            starts = {own: 0}
        start_of = {name: starts[plain_contig(name)] for name in contigs if plain_contig(name) in starts}
        rows = [
            i
            for i, one in enumerate(variants)
            if one.contig in start_of and one.position and table["placement"][i] != PLACED
        ]
        places = np.array([start_of[variants[i].contig] + variants[i].position - 1 for i in rows], np.int64)
        changes = _changes(
            reference, {i: (variants[i], at) for i, at in zip(rows[:_NAMED], places.tolist(), strict=False)}
        )
        fill(table, np.array(rows, int), reference, places, changes)
    if names and not (table["placement"] == PLACED).any():
        raise GenoscaleError(
            f"No --reference has the variants' sequences, {examples(sorted(contigs))}. Give theirs."
        )
    for i, one in enumerate(variants[:_NAMED]):
        if table["placement"][i] == PLACED and (growth := len(one.alt) - len(one.ref)) and one.alt.isalpha():
            where = table["gene"][i] if "/" not in table["gene"][i] else f"g.{one.position}"
            table["change"][i] = (
                f"{where} {abs(growth)}-base {'insertion' if growth > 0 else 'deletion'}".strip()
            )
    return as_frame(table)


def _changes(reference: Reference, variants: dict[int, tuple[Variant, int]]) -> dict[int, tuple[str, bool]]:
    """As `fill` takes them. PLINK may count the reference's allele, whose feature is then the change's absence."""
    snps = {
        i: (one, reference.letters(at, at + 1))
        for i, (one, at) in variants.items()
        if len(one.ref) == len(one.alt) == 1
    }
    fitting = {i: (one, base) for i, (one, base) in snps.items() if base in (one.ref, one.alt)}
    if len(reference.codes) and len(fitting) < 0.75 * len(snps) - 1:
        raise GenoscaleError(
            f"{reference.path} is not the variants' reference: {1 - len(fitting) / len(snps):.0%} of them have "
            "neither of its bases."
        )
    if len(reference.codes) and (odd := sum(base != one.ref for one, base in snps.values())):
        log.info(
            f"At {odd:,} of {len(snps):,} SNPs, {reference.path} has another base than the variant's REF. Where it "
            "has the ALT, the change is named from the reference, and the variant is that change being absent."
        )
    return {
        i: (f"NN{one.alt if base == one.ref else one.ref}NN", base != one.ref)
        for i, (one, base) in fitting.items()
    }
