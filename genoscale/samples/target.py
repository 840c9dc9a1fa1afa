"""A metadata column as the trait to predict, and the family that models it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.samples import cells

log = logging.getLogger("genoscale")
FEW_WHOLE_NUMBERS = 10
_POSITIVE = ("+", "r", "resistant", "pos", "positive", "case", "yes", "true")
_NEGATIVE = ("-", "s", "susceptible", "sensitive", "neg", "negative", "control", "healthy", "no", "false")


@dataclass(frozen=True)
class Target:
    """`values` are numbers, or indices into `classes`; NaN marks a sample without a label.

    Of two classes, the second is the positive one.
    """

    name: str
    family: str
    values: np.ndarray
    classes: tuple[str, ...] = ()

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def codes(self) -> np.ndarray:
        return np.nan_to_num(self.values, nan=-1).astype(np.int64)

    def among(self, classes: Sequence[str]) -> "Target":
        """Only these classes, in this order. Samples of others lose their label."""
        if len(classes) < 2:
            raise GenoscaleError(
                f"{self.name!r} needs two classes or more, but the samples in use have {examples(classes) or 'none'}."
            )
        codes = np.array(
            [classes.index(label) if label in classes else np.nan for label in (*self.classes, None)]
        )
        family = "binomial" if len(classes) == 2 else "multinomial"
        return replace(self, family=family, values=codes[self.codes], classes=tuple(classes))

    def spelled(self, label: str) -> str:
        """The class that a user means by `label`."""
        given = cells.as_text(pd.Series([label], dtype=object)).iloc[0] or ""
        for known in self.classes:
            if cells.folded(given) in (cells.folded(known), known.removesuffix(".0")):
                return known
        raise GenoscaleError(
            f"{self.name!r} has no class {label!r}. It has {examples(self.classes, 12) or 'numbers'}."
        )


def read_target(column: pd.Series, family: str | None = None) -> Target:
    """Two values are binomial, text is multinomial and other numbers are Gaussian, unless `family` says."""
    name, text = str(column.name), cells.as_text(column)
    if text.isna().all():
        raise GenoscaleError(f"No sample in use has a value in the column {name!r}.")
    numbers = cells.as_numbers(text)
    other = cells.not_numbers(text, numbers)
    numeric = other.empty and numbers.notna().any()
    if family in ("gaussian", "poisson") or (family is None and numbers.notna().any()):
        _refuse_text_among_numbers(name, other, numbers, family)
    firsts = ~column.duplicated() & text.notna()
    spellings = zip(map(cells.spelling, column[firsts]), text[firsts], strict=True)
    changed = [f"{given} as {label}" for given, label in spellings if given != label]
    if changed and not numeric:
        log.info(f"In {name!r}, labels that differ only in case are one class: {examples(changed)}.")
    if numeric:
        keys = cells.without_empty_decimals(text.where(numbers.notna()))
        text = keys.map(text.groupby(keys).agg(lambda same: same.mode().iloc[0]))
        classes = [label for _, label in sorted(set(zip(numbers.dropna(), text.dropna(), strict=True)))]
    else:
        classes = sorted(text.dropna().unique())
    family = family or _guess_family(name, classes, numbers.dropna() if numeric else None)
    if family in ("gaussian", "poisson"):
        if len(classes) < 2:
            raise GenoscaleError(
                f"{name!r} is {classes[0]} in every sample in use, so there is nothing to predict."
            )
        if family == "poisson" and (numbers < 0).any():
            raise GenoscaleError(f"The Poisson family needs counts, but {name!r} holds {numbers.min():g}.")
        return Target(name, family, numbers.to_numpy())
    codes = text.map({label: code for code, label in enumerate(classes)}).to_numpy(float)
    return Target(name, family, codes, tuple(classes))


def positive_last(classes: Sequence[str], positive: str | None) -> list[str]:
    """Two classes with the positive one second: the one named, or the one that reads as a finding."""
    if positive is not None and (len(classes) != 2 or positive not in classes):
        raise GenoscaleError(
            f"--positive {positive} needs to be one of two classes, but there are {examples(classes)}."
        )
    if positive is not None:
        return sorted(classes, key=lambda label: label == positive)
    if len(classes) == 2:
        return sorted(
            classes, key=lambda label: (label.casefold() in _POSITIVE) - (label.casefold() in _NEGATIVE)
        )
    return list(classes)


def _refuse_text_among_numbers(name: str, other: pd.Series, numbers: pd.Series, family: str | None) -> None:
    censored = [value for value in other.unique() if cells.is_censored(value)]
    if censored:
        raise GenoscaleError(
            f"{name!r} holds censored values: {examples(censored, 6)}. Replace them with numbers, leave their "
            "samples out with --where, or treat every value as a class with --family multinomial."
        )
    if len(other) and (family or (numbers.count() > len(other) and numbers.nunique() > 1)):
        raise GenoscaleError(
            f"{name!r} holds text where numbers are expected: {examples(other.unique(), 6)} (first in the sample "
            f"{other.index[0]!r}). Empty those cells, or treat every value as a class with --family multinomial."
        )


def _guess_family(name: str, classes: list[str], numbers: pd.Series | None) -> str:
    if len(classes) <= 2:
        return "binomial"
    if numbers is None:
        return "multinomial"
    whole, codes = (numbers % 1 == 0).all(), numbers.nunique() < len(classes)
    if len(classes) <= FEW_WHOLE_NUMBERS and (whole or codes):
        raise GenoscaleError(
            f"{name!r} holds a few numbers ({', '.join(classes)}), which could be classes or amounts. "
            "Say which with --family multinomial or --family gaussian."
        )
    return "gaussian"
