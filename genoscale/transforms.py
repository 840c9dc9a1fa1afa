"""How counts enter a model."""

from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError


def transformed(counts: np.ndarray, transform: str, dtype: Any = np.float64) -> np.ndarray:
    """Counts as log2(1 + x), as 0 or 1, or as they are.

    >>> transformed(np.array([0, 1, 255], np.uint8), "log")
    array([0., 1., 8.])
    """
    if transform == "presence":
        return (counts != 0).astype(dtype)
    values = counts.astype(dtype)
    if transform == "none":
        return values
    if counts.dtype.kind != "u" and (values < 0).any():
        raise GenoscaleError(
            f"The log transform needs values of 0 or more, not {values.min():g}. Use `none`."
        )
    values += 1
    return np.log2(values, out=values)
