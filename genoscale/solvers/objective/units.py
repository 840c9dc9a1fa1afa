"""A unit for each parameter in which the objective's curvature is about 1, so that scaling cannot mislead."""

import math

import numpy as np

from genoscale.solvers.objective.oracle import Oracle

# Up to this many parameters, every one is measured on its own.
FEW = 128
_PROBES, _ROUNDS = 10, 12


def find_units(oracle: Oracle, start: np.ndarray, value: float, inward: np.ndarray) -> np.ndarray:
    """`value` is the objective at `start`; `inward` is the sign of a step that the bounds allow."""
    if oracle.both is None or len(start) <= FEW:
        return np.array([_measure(oracle, start, value, j, inward[j]) for j in range(len(start))])
    return _equilibrate(oracle, start, abs(value) or 1.0)


def _measure(oracle: Oracle, start: np.ndarray, value: float, j: int, sign: float) -> float:
    """From a second difference, whose step is adjusted until it is well above rounding but still local."""

    def bend(step: float) -> float:
        move = np.zeros(len(start))
        move[j] = sign * step
        return abs(oracle.value(start + 2 * move) - 2 * oracle.value(start + move) + value)

    # A loss with corners shows no steady curvature up close, so it is measured across many of them.
    for share, local in ((1e-6, True), (3e-2, False)):
        wanted, step = share * (abs(value) or 1.0), 1e-3
        for _ in range(8):
            found = bend(step)
            if wanted / 4 < found < wanted * 4:
                if not local or abs(bend(step / 2) * 4 / found - 1) < 0.05:
                    return step / math.sqrt(found)
                break
            step *= (
                math.sqrt(wanted / np.clip(found, 1e-6 * wanted, 1e8 * wanted)) if found < np.inf else 1e-4
            )
    return 1.0


def _equilibrate(oracle: Oracle, start: np.ndarray, magnitude: float) -> np.ndarray:
    """Scale until the Hessian's rows have like norms, as judged by its products with random signs."""
    assert oracle.both is not None
    rng, units, gradient = np.random.default_rng(0), np.ones(len(start)), oracle.both(start)[1]
    step = 1e-5 * math.sqrt(magnitude / len(start))
    for _ in range(_ROUNDS):
        signs = rng.choice([-1.0, 1.0], (_PROBES, len(start)))
        images = np.array([oracle.both(start + step * units * each)[1] - gradient for each in signs])
        images = np.nan_to_num(images * units / step, posinf=0, neginf=0)
        norms = np.sqrt((images**2).mean(axis=0))
        if not (seen := norms > 0).any():
            break
        logs = np.log(norms[seen])
        logs -= np.median(logs)
        # Differences that the probes' own noise explains are left alone.
        uneven = logs.var() > 1.5 / _PROBES
        correction = np.ones(len(start))
        correction[seen] = np.exp(-logs / 2 * (uneven | (np.abs(logs) > 2)))
        curvature = abs((images * signs * correction**2).mean()) or 1.0
        units *= correction / math.sqrt(curvature)
        if (correction == 1).all() and 1e-6 < curvature < 1e6:
            break
    return units
