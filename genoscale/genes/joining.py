"""Join overlapping sequences."""

from collections import defaultdict
from typing import NamedTuple

from genoscale.sequence.dna import reverse_complement

_OVERLAP, _LEAST_OVERLAP = 20, 12


class Joined(NamedTuple):
    sequence: str
    members: list[int]


def join_overlapping(sequences: list[str]) -> list[Joined]:
    """Each sequence is in one of the joined ones, on either strand. The first of those has the first sequence.

    >>> join_overlapping(["GATTACAGGCATCGA", "GTCGATGCCTGTAAT", "CCCCCCCCCCCCCAC"])[0]
    Joined(sequence='GATTACAGGCATCGAC', members=[0, 1])
    """
    overlap = max(_LEAST_OVERLAP, min(_OVERLAP, min(map(len, sequences), default=0) - 1))
    starting, used, joined = defaultdict(list), set(), []
    for i, sequence in enumerate(sequences):
        for strand in (sequence, reverse_complement(sequence)):
            starting[strand[:overlap]].append((i, strand))
    for first, whole in enumerate(sequences):
        if first in used:
            continue
        members = [first]
        used.add(first)
        for _ in range(2):
            at = 0
            while at + overlap <= len(whole):
                for i, strand in starting.get(whole[at : at + overlap], ()):
                    if i not in used and strand.startswith(shared := whole[at : at + len(strand)]):
                        whole += strand[len(shared) :]
                        members.append(i)
                        used.add(i)
                at += 1
            whole = reverse_complement(whole)
        joined.append(Joined(whole, members))
    return joined
