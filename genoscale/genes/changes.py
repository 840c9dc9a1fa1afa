"""Name a substitution as geneticists do: `gyrA S91F`, `fabG1 c.-15C>T`."""

from functools import cache

from genoscale.genes.annotation import Gene
from genoscale.genes.reference import Reference
from genoscale.sequence.dna import reverse_complement

_PROMOTER = 300


@cache
def _code() -> dict[str, str]:
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    table = unambiguous_dna_by_id[11]  # bacteria; the same as the standard code but for its starts
    return table.forward_table | dict.fromkeys(table.stop_codons, "*")


def name_change(reference: Reference, place: int, around: str) -> tuple[Gene | None, str]:
    """`around` has the new base in its middle, with two on each side, as the reference's strand reads them."""
    inside, *beside = (reference.genes[i] if i >= 0 else None for i in reference.genes_at(place))
    old, contig = reference.letters(place, place + 1), int(reference.contigs_at(place))
    at = place - int(reference.starts[contig])
    upstream = [(offset, one) for one in beside if one and -_PROMOTER <= (offset := _offset(one, at)) < 0]
    offset, gene = (
        (_offset(inside, at), inside)
        if inside
        else max(upstream, key=lambda pair: pair[0], default=(0, None))
    )
    if gene is None or (inside and offset < 0):
        return None, f"g.{at + 1}{old}>{around[2]}"
    if not gene.forward:
        old, around = reverse_complement(old), reverse_complement(around)
    if gene.coding and offset >= gene.phase:
        number, within = divmod(offset - gene.phase, 3)
        codon = reference.sequence_of(gene)[offset - within :][:3]
        changed = "".join(
            new if new != "N" else base for base, new in zip(codon, around[2 - within :], strict=False)
        )
        before, after = _code().get(codon), _code().get(changed)
        if before and after and before != after:
            return gene, f"{gene.name} {before}{number + 1}{after}"
    return gene, f"{gene.name} {'c' if gene.coding else 'n'}.{offset + (offset >= 0)}{old}>{around[2]}"


def _offset(gene: Gene, at: int) -> int:
    """Bases from the gene's first, as it is read. Below 0 before it; and far below anywhere else outside its parts."""
    done = 0
    for start, stop in gene.parts:
        offset = at - start if gene.forward else stop - 1 - at
        if offset < stop - start and (offset >= 0 or not done):
            return done + offset
        done += stop - start
    return -(2**62)
