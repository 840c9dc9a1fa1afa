"""How much each sample counts."""

import logging

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, counted
from genoscale.samples.metadata import column_name
from genoscale.text import cells

log = logging.getLogger("genoscale")


def read_weights(table: pd.DataFrame, name: str | None, labelled: np.ndarray) -> np.ndarray | None:
    """A gap is 0, which leaves a sample out."""
    if name is None:
        return None
    text = cells.as_text(table[column_name(table, name)]).where(labelled)
    numbers = cells.as_numbers(text)
    if len(bad := pd.concat([cells.not_numbers(text, numbers), text[(numbers < 0) | np.isinf(numbers)]])):
        raise GenoscaleError(
            f"{name!r} is {bad.iloc[0]!r} in the sample {bad.index[0]!r}. A weight is a number of 0 or more."
        )
    if not (weights := numbers.fillna(0).to_numpy()).any():
        raise GenoscaleError(f"No labelled sample has a weight above 0 in {name!r}.")
    if lacking := int((labelled & (weights == 0)).sum()):
        log.info(f"Left out: {counted(lacking, 'sample has', 'samples have')} no weight above 0.")
    return weights
