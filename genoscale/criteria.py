"""Information criteria. Smaller is better.

Each takes the objective's value L, the number of candidate parameters p, the number k of them in use and the
number of samples n. Any function of those four may stand in for one. L is a negative log-likelihood, except
in `LinearSIC`, where it is a sum or mean of squared errors.
"""

import math
import sys
from collections.abc import Callable

from genoscale.errors import GenoscaleError

Criterion = Callable[[float, int, int, int], float]


def AIC(objective_value: float, dimensionality: int, effective_params_num: int, train_size: int) -> float:
    """Akaike's criterion, 2L + 2k.

    >>> AIC(10.0, 100, 3, 50)
    26.0
    """
    return 2 * objective_value + 2 * effective_params_num


def BIC(objective_value: float, dimensionality: int, effective_params_num: int, train_size: int) -> float:
    """Schwarz's criterion, 2L + k ln n."""
    return 2 * objective_value + effective_params_num * math.log(train_size)


def EBIC(objective_value: float, dimensionality: int, effective_params_num: int, train_size: int) -> float:
    """The extended BIC, 2L + k (ln n + 2 ln p)."""
    return 2 * objective_value + effective_params_num * (math.log(train_size) + 2 * math.log(dimensionality))


def GIC(objective_value: float, dimensionality: int, effective_params_num: int, train_size: int) -> float:
    """The generalised criterion, 2L + k ln p ln ln n."""
    return 2 * objective_value + effective_params_num * _log_rate(dimensionality, train_size)


def LinearSIC(
    objective_value: float, dimensionality: int, effective_params_num: int, train_size: int
) -> float:
    """The criterion for squared errors, n ln L + 2k ln p ln ln n."""
    if objective_value < 0:
        raise GenoscaleError(
            f"LinearSIC needs a sum of squares, but the objective is {objective_value:g}. "
            "Use GIC for a negative log-likelihood."
        )
    misfit = train_size * math.log(max(objective_value, sys.float_info.min))
    return misfit + 2 * effective_params_num * _log_rate(dimensionality, train_size)


def _log_rate(dimensionality: int, train_size: int) -> float:
    if train_size < 3:
        raise GenoscaleError(f"GIC and LinearSIC need at least 3 samples, not {train_size}.")
    return math.log(dimensionality) * math.log(math.log(train_size))


CRITERIA: dict[str, Criterion] = {"aic": AIC, "bic": BIC, "ebic": EBIC, "gic": GIC, "sic": LinearSIC}


def as_criterion(criterion: str | Criterion) -> Criterion:
    """The function that a name stands for. A function is returned as it is."""
    if callable(criterion):
        return criterion
    if str(criterion).lower() not in CRITERIA:
        raise GenoscaleError(
            f"Unknown criterion {criterion!r}. Give a function or one of {', '.join(CRITERIA)}."
        )
    return CRITERIA[criterion.lower()]
