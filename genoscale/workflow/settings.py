"""The settings of a fit, checked before any work starts."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from genoscale.errors import GenoscaleError

MAX_FOLDS = 20
MAX_SIZES = 1000
_CHOICES = {
    "select": ("cv", "aic", "bic", "ebic", "gic", "sic"),
    "family": (None, "binomial", "multinomial", "gaussian", "poisson"),
    "transform": (None, "log", "none", "presence"),
}


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `fit`. `docs/cli.md` describes each under its option's name."""

    # Which samples, and what is predicted
    where: str | None = None
    test: str | None = None
    family: str | None = None
    classes: tuple[str, ...] = ()
    min_class_size: int = 0
    positive: str | None = None
    # Validation
    folds: int | str = 5
    groups: str | None = None
    score_by: str | None = None
    seed: int = 0
    # Screening
    top: int = 2000
    method: Any = None
    transform: str | None = None
    min_prevalence: float = 0.0
    refine: int = 5
    # The model
    sparsity: Any = None
    select: str = "cv"
    ridge: Any = None
    covariates: tuple[str, ...] = ()
    balanced: bool = False
    model: Any = "subset"
    grid: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        tidy: dict[str, Any] = {
            "classes": tuple(map(str, several(self.classes))),
            "covariates": tuple(dict.fromkeys(several(self.covariates))),
            "positive": None if self.positive is None else str(self.positive),
            "sparsity": None if self.sparsity is None else read_sizes(self.sparsity),
            "ridge": tuple(sorted(set(map(float, several(self.ridge))))) or None,
            "folds": int(self.folds) if re.fullmatch(r"-?\d+", str(self.folds)) else self.folds,
        }
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            tidy[name] = value.lower() if isinstance(value, str) else value
            if tidy[name] not in choices:
                raise GenoscaleError(
                    f"--{name} must be one of {', '.join(filter(None, choices))}, not {value!r}."
                )
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        for name, least in {"top": 1, "refine": 0, "seed": 0, "min_class_size": 0}.items():
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                option = name.replace("_", "-")
                raise GenoscaleError(f"--{option} must be a whole number of {least} or more, not {value!r}.")
            object.__setattr__(self, name, int(value))
        if not isinstance(self.folds, str) and not 2 <= self.folds <= MAX_FOLDS:
            raise GenoscaleError(f"--folds must be from 2 to {MAX_FOLDS}, or a column, not {self.folds}.")
        if not 0 <= self.min_prevalence < 1:
            raise GenoscaleError(f"--min-prevalence is a share from 0 to below 1, not {self.min_prevalence}.")
        if not all(0 <= ridge < float("inf") for ridge in self.ridge or ()):
            raise GenoscaleError(f"--ridge must be 0 or more, not {self.ridge}.")

    @property
    def fits_subsets(self) -> bool:
        return isinstance(self.model, str) and self.model.lower() == "subset"

    def described(self) -> dict[str, Any]:
        """The settings as JSON holds them."""
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}


def several(value: Any) -> tuple:
    """None, one value or many, as a tuple. An estimator is one value, even if it can be iterated."""
    if isinstance(value, str | Mapping) or hasattr(value, "get_params") or not isinstance(value, Iterable):
        return () if value is None else (value,)
    return tuple(value)


def read_sizes(value: Any) -> tuple[int, ...]:
    """
    >>> read_sizes("0-2, 10"), read_sizes(4), read_sizes(range(1, 3))
    ((0, 1, 2, 10), (4,), (1, 2))
    """
    sizes: set[int] = set()
    for part in value.split(",") if isinstance(value, str) else several(value):
        found = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", str(part))
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        sizes.update(span[: MAX_SIZES + 1])
        if not span or len(sizes) > MAX_SIZES:
            sizes.clear()
            break
    if not sizes:
        raise GenoscaleError(
            f"--sparsity takes up to {MAX_SIZES} sizes, such as 10, 0-30 or 5,10,20, not {value!r}."
        )
    return tuple(sorted(sizes))


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, tuple | list | range):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return getattr(value, "__qualname__", None) or " ".join(repr(value).split())
