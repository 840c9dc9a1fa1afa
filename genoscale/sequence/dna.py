"""DNA as text."""

import re
from collections.abc import Sequence

import numpy as np

from genoscale.jit import kernel

# Shorter words, such as the genes cat and tag or a codon, spell DNA by chance or have no other strand.
MIN_SEQUENCE = 9
NOT_A_BASE = 4
BASE_CODES = np.full(256, NOT_A_BASE, np.uint8)
BASE_CODES[list(b"ACGTacgt")] = [0, 1, 2, 3] * 2
_PAIRED = np.frombuffer(b"TGCA", np.uint8)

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


@kernel
def to_smaller_strand(letters: np.ndarray, lengths: np.ndarray, shortest: int) -> np.ndarray:
    """Turn each name that is DNA in capitals to its canonical strand, in place. Returns which were turned."""
    turned, stop = np.zeros(len(lengths), np.uint8), 0
    for name in range(len(lengths)):
        start, stop = stop, stop + lengths[name]
        is_sequence, order = stop - start >= shortest, 0
        for i in range(start, stop):
            is_sequence &= BASE_CODES[min(letters[i], 96)] != NOT_A_BASE
        for i in range(stop - start if is_sequence else 0):
            order = -3 + int(BASE_CODES[letters[start + i]]) + int(BASE_CODES[letters[stop - 1 - i]])
            if order:
                break
        turned[name] = order > 0
        for i in range((stop - start + 1) // 2 if order > 0 else 0):
            first, last = BASE_CODES[letters[start + i]], BASE_CODES[letters[stop - 1 - i]]
            letters[start + i], letters[stop - 1 - i] = _PAIRED[last], _PAIRED[first]
    return turned


def as_codes(sequences: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Base codes with gaps between the sequences and a margin after them, and where each starts and stops."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    stops = np.cumsum(lengths + 1) - 1
    letters = ("\n".join(sequences) + "\n" * 8).encode("ascii", "replace").translate(BASE_CODES.tobytes())
    return np.frombuffer(bytearray(letters), np.uint8), stops - lengths, stops


def letters_of(codes: np.ndarray) -> str:
    return codes.tobytes().translate(b"ACGT".ljust(256, b"N")).decode()


def spelled(codes: np.ndarray, bounds: np.ndarray) -> list[str]:
    """The sequences between the two columns of `bounds`."""
    low, high = int(bounds.min(initial=len(codes))), int(bounds.max(initial=0))
    letters = letters_of(codes[low:high])
    return [letters[start:stop] for start, stop in (bounds - low).tolist()]
