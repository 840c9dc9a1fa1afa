"""Metadata columns that are always in the model."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.samples.metadata import column_name
from genoscale.text import cells
from genoscale.text.numbers import TRUTH

log = logging.getLogger("genoscale")
MAX_LEVELS = 200


@dataclass(frozen=True)
class Covariate:
    """A numeric column, or a categorical one with a term for each of its `levels` after the first."""

    name: str
    levels: tuple[str, ...] | None = None

    @classmethod
    def learn(cls, column: pd.Series) -> "Covariate":
        name, values = str(column.name), cells.typed(column)
        if pd.api.types.is_numeric_dtype(values) and not isinstance(column.dtype, pd.CategoricalDtype):
            return cls(name)
        text = cells.as_text(column)
        numbers = cells.as_numbers(text)
        other = cells.not_numbers(text, numbers)
        if 0 < len(other) < numbers.count() and not isinstance(column.dtype, pd.CategoricalDtype):
            raise GenoscaleError(
                f"The covariate {name!r} mixes numbers with {examples(other.unique())}. Mend or empty those cells."
            )
        counts = text.value_counts()
        if len(counts) > MAX_LEVELS:
            raise GenoscaleError(
                f"The covariate {name!r} has {len(counts):,} levels; the limit is {MAX_LEVELS}."
            )
        return cls(name, tuple(sorted(counts.index, key=lambda level: (-counts[level], level))))

    @property
    def terms(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={level}" for level in self.levels[1:]]

    def unseen(self, table: pd.DataFrame) -> pd.Series:
        """Each sample's level if training never saw it, and otherwise a gap."""
        text = cells.as_text(table[column_name(table, self.name)])
        known = text.map(cells.folded, na_action="ignore").isin([*map(cells.folded, self.levels or ())])
        return text.where(~known & (self.levels is not None))

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        """Samples by terms; NaN for a gap. A level that training never saw counts as the commonest one."""
        text = cells.as_text(table[column_name(table, self.name)])
        if self.levels is None:
            truths = text.map(cells.folded, na_action="ignore").map(TRUTH)
            return cells.as_numbers(text).fillna(truths).to_numpy(float)[:, None]
        folded = text.map(cells.folded, na_action="ignore").to_numpy(object)
        terms = (
            folded[:, None] == np.array([cells.folded(level) for level in self.levels[1:]], object)
        ).astype(float)
        if unseen := sorted(set(self.unseen(table).dropna())):
            log.warning(
                f"Training never saw {examples(unseen)} in {self.name!r}, so that counts as {self.levels[0]!r}."
            )
        terms[text.isna().to_numpy()] = np.nan
        return terms


def design(covariates: tuple[Covariate, ...], table: pd.DataFrame) -> np.ndarray:
    """The terms of all covariates side by side."""
    return np.hstack([np.empty((len(table), 0)), *(covariate.encode(table) for covariate in covariates)])
