"""The one base, if there is one, that tells a feature's carriers from the other samples."""

from typing import NamedTuple

import numpy as np

from genoscale.evidence.ballot import Observed

_USUAL_K = 31


class Substitution(NamedTuple):
    """Where it is in the feature, and the base that the other samples have."""

    at: int
    other: str


def candidates(sequence: str, k: int) -> list[tuple[Substitution, str]]:
    """Each change of a base that all of a feature's k-mers have, and a k-mer that shows it."""
    found = []
    for at in range(max(0, len(sequence) - k), min(k, len(sequence))):
        start = min(max(0, at - k // 2), len(sequence) - k)
        for other in "ACGT".replace(sequence[at], ""):
            found.append(
                (Substitution(at, other), f"{sequence[start:at]}{other}{sequence[at + 1 : start + k]}")
            )
    return found


def from_samples(
    changes: list[Substitution], words: np.ndarray, observed: Observed, present: np.ndarray
) -> Substitution | None:
    """The change that most of the other samples have, and few carriers."""
    if not len(seen := np.flatnonzero(observed.rows[words] >= 0)) or present.all() or not present.any():
        return None
    found = observed[words[seen]] > 0
    shares = found[:, ~present].mean(axis=1) * (found[:, present].mean(axis=1) <= 0.1)
    return changes[seen[shares.argmax()]] if shares.max() >= 0.5 else None


def from_reference(sequence: str, there: str, k: int | None) -> Substitution | None:
    """Without samples to ask: the feature's only difference from the reference, if all its k-mers have it."""
    k = k or _USUAL_K
    if len(sequence) >= 2 * k or len(there) != len(sequence):
        return None
    differing = [at for at, (own, other) in enumerate(zip(sequence, there, strict=True)) if own != other]
    return (
        Substitution(differing[0], there[differing[0]])
        if len(differing) == 1 and len(sequence) - k <= differing[0] < k
        else None
    )
