"""A metadata column, read in the ways that families choose among."""

from functools import cached_property

import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.text import cells

FEW_WHOLE_NUMBERS = 10


class TargetColumn:
    """`text` and `numbers` have a value or a gap for each sample. `other` is the text that is no number.

    `events` is the second column of a time to an event.
    """

    def __init__(self, cells_given: pd.Series, events: pd.Series | None = None) -> None:
        self.events = events
        self.given, self.name = cells_given, str(cells_given.name)
        self.is_categorical = isinstance(cells_given.dtype, pd.CategoricalDtype)
        self.text = cells.as_text(cells_given)
        if self.text.isna().all():
            raise GenoscaleError(f"No sample in use has a value in the column {self.name!r}.")
        self.numbers = cells.as_numbers(self.text)
        self.other = cells.not_numbers(self.text, self.numbers)
        self.is_numeric = self.other.empty and self.numbers.notna().any()

    @cached_property
    def labels(self) -> pd.Series:
        """Each sample's label, with one spelling for 1 and 1.0."""
        if not self.is_numeric:
            return self.text
        keys = cells.without_empty_decimals(self.text.where(self.numbers.notna()))
        spellings = self.text.groupby([keys, self.text]).size().sort_values(ascending=False, kind="stable")
        return keys.map(dict(spellings.index[::-1]))

    @cached_property
    def distinct(self) -> list[str]:
        if not self.is_numeric:
            return sorted(self.text.dropna().unique())
        return [
            label for _, label in sorted(set(zip(self.numbers.dropna(), self.labels.dropna(), strict=True)))
        ]

    def refuse_stray_text(self, numbers_wanted: bool) -> None:
        """Text among numbers is a mistake, unless it is so common that all the values are labels."""
        if censored := [value for value in self.other.unique() if cells.is_censored(value)]:
            raise GenoscaleError(
                f"{self.name!r} holds censored values: {examples(censored, 6)}. If they are MICs, use --family "
                "mic. Otherwise replace them with numbers, or leave their samples out with --where."
            )
        mostly_numbers = self.numbers.count() > len(self.other) and self.numbers.nunique() > 1
        if len(self.other) and (numbers_wanted or mostly_numbers):
            raise GenoscaleError(
                f"{self.name!r} holds text where numbers are expected: {examples(self.other.unique(), 6)} (first in "
                f"the sample {self.other.index[0]!r}). Empty those cells, or treat every value as a class with "
                "--family multinomial."
            )

    def holds_labels(self) -> bool:
        """Whether the values are classes and not amounts. Where they could be either, the user must say."""
        if self.is_categorical:
            return True
        if self.numbers.notna().any():
            self.refuse_stray_text(numbers_wanted=False)
        if len(self.distinct) <= 2 or not self.is_numeric:
            return True
        numbers = self.numbers.dropna()
        whole, codes = (numbers % 1 == 0).all(), numbers.nunique() < len(self.distinct)
        if len(self.distinct) <= FEW_WHOLE_NUMBERS and (whole or codes):
            raise GenoscaleError(
                f"{self.name!r} holds a few numbers ({', '.join(self.distinct)}), which could be classes or amounts. "
                "Say which with --family multinomial or --family gaussian."
            )
        return False
