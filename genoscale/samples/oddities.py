"""Genomes that do not belong with the others, from the two variables that a store of assemblies has."""

from typing import TYPE_CHECKING

import numpy as np

from genoscale.errors import examples

if TYPE_CHECKING:
    import pandas as pd

GENOME_SIZE, CORE_SHARE = "assembly_kmers", "core_share"
# Against the median. Strains of one species differ in size by less than this.
_SIZE_RATIO, _CORE_RATIO = 1.33, 0.7
_NAMED = 10


def odd_samples(table: "pd.DataFrame") -> list[str]:
    """A line for each kind of oddity, with the samples and the query that leaves them out."""
    if GENOME_SIZE not in table or CORE_SHARE not in table or len(table) < 3:
        return []
    sizes, shares = table[GENOME_SIZE].to_numpy(float), table[CORE_SHARE].to_numpy(float)
    size, share = np.median(sizes), np.median(shares)
    if not share:
        return ["The genomes share no core of k-mers, so they are not of one species."]
    small, large, least = round(size / _SIZE_RATIO), round(size * _SIZE_RATIO), round(share * _CORE_RATIO, 2)
    oddities = [
        (
            shares < least,
            "lack much of the core, as another species or part of a genome would",
            f"{CORE_SHARE} >= {least}",
        ),
        (sizes < small, f"are far smaller than the usual {size:,.0f} k-mers", f"{GENOME_SIZE} >= {small}"),
        (
            sizes > large,
            f"are far larger than the usual {size:,.0f} k-mers, as a mixture would be",
            f"{GENOME_SIZE} <= {large}",
        ),
    ]
    return [
        f"Some genomes {problem}: {examples(table.index[odd], _NAMED)}. To leave them out, use --where '{query}'."
        for odd, problem, query in oddities
        if odd.any()
    ]
