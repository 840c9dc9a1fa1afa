"""Feature names that are DNA sequences."""

import re

import numpy as np

# Shorter words, such as the genes cat and tag or a codon, spell DNA by chance or have no other strand.
MIN_SEQUENCE = 9
NOT_A_BASE = 4
BASE_CODES = np.full(256, NOT_A_BASE, np.uint8)
BASE_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2

_DNA = re.compile(f"[ACGT]+|[ACGTacgt]{{{MIN_SEQUENCE},}}")
_COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")


def is_dna(name: str) -> bool:
    """Whether a name is a sequence of A, C, G and T.

    >>> is_dna("GATTACA"), is_dna("gyrA"), is_dna("cat")
    (True, False, False)
    """
    return _DNA.fullmatch(name) is not None


def reverse_complement(name: str) -> str:
    """The same sequence on the other strand.

    >>> reverse_complement("GATTACA")
    'TGTAATC'
    """
    return name.translate(_COMPLEMENT)[::-1]
