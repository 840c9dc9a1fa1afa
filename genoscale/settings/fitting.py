"""The options of a fit, checked before any work starts."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from types import ModuleType
from typing import Any, Literal, get_args

from genoscale.errors import GenoscaleError
from genoscale.settings.option import Options, option, several

MAX_FOLDS = 20
MAX_SIZES = 1000
LEAST_TESTED = 0.01  # the prevalence from which `associate` tests a feature
# Each is a module of `genoscale.families`. The first that suits a target's values is its default.
FamilyName = Literal["cox", "mic", "binomial", "multinomial", "ordinal", "gaussian", "poisson"]
TransformName = Literal["presence", "log", "dosage", "relative", "clr", "none"]
Selection = Literal["cv", "aic", "bic", "ebic", "gic", "sic"]
Paths = str | os.PathLike | Iterable[str | os.PathLike]
_CHOICES = {"select": Selection, "family": FamilyName, "transform": TransformName}
# The options of which a sweep takes several values.
AXES = ("top", "transform", "select", "model")
# The options that `associate` shares with `fit`.
OF_ASSOCIATE = ("where", "family", "classes", "positive", "event", "covariates", "transform", "reference")
_SAMPLES, _VALIDATION, _SCREENING, _MODEL = "Samples", "Validation", "Screening", "Model"


def _listed(choices: Any) -> str:
    return ", ".join(get_args(choices))


@dataclass(frozen=True)
class Settings(Options):
    where: str | None = option(None, _SAMPLES, "Use only the samples that match a query.", metavar="EXPR")
    family: FamilyName | None = option(
        None, _SAMPLES, f"One of {_listed(FamilyName)}.", default="by the target's values", typed=str
    )
    classes: tuple[str, ...] = option(
        (), _SAMPLES, "Keep only this class; for ordinal, lowest first.", metavar="LABEL", typed=list[str]
    )
    min_class_size: int = option(0, _SAMPLES, "Drop classes with fewer training samples.")
    positive: str | None = option(
        None, _SAMPLES, "Which of two classes is the positive one.", metavar="LABEL"
    )

    event: str | None = option(
        None, _SAMPLES, "Whether each time ends in the event (1) or is censored (0).", metavar="COLUMN"
    )
    breakpoints: str | None = option(
        None, _SAMPLES, "MICs up to the first are S, and from the second on R.", metavar="S,R"
    )
    weights: str | None = option(None, _SAMPLES, "How much each sample counts.", metavar="COLUMN")

    test: str | None = option(None, _VALIDATION, "Hold out the samples that match a query.", metavar="EXPR")
    folds: int | str = option(
        5, _VALIDATION, "The number of folds, or a column that assigns them.", metavar="N|COLUMN", typed=str
    )
    groups: str | None = option(
        None,
        _VALIDATION,
        "Keep each group, such as a lineage, in one fold; auto infers lineages.",
        metavar="COLUMN|auto",
    )
    score_by: str | None = option(
        None, _VALIDATION, "Report scores for each value.", metavar="COLUMN", default="--groups"
    )
    seed: int = option(0, _VALIDATION, "Seeds the folds, the intervals and random forests.")

    top: int = option(2000, _SCREENING, "How many features screening keeps.", metavar="K")
    method: Any = option(
        None,
        _SCREENING,
        "fisher, correlation, anova, chi2 or a .py file.",
        default="by the family",
        typed=str,
    )
    transform: TransformName | None = option(
        None, _SCREENING, f"One of {_listed(TransformName)}.", default="by the data", typed=str
    )
    min_prevalence: float = option(
        0.0, _SCREENING, "Skip features present in a smaller share of training samples."
    )
    refine: int = option(
        5, _SCREENING, "The most rescans of the whole store for features that the pool missed."
    )

    sparsity: tuple[int, ...] | None = option(
        None, _MODEL, "The numbers of features to try, such as 10 or 5,10,20.", default="0-30", typed=str
    )
    select: Selection = option("cv", _MODEL, f"How the size is chosen: {_listed(Selection)}.", typed=str)
    ridge: tuple[float, ...] | None = option(
        None, _MODEL, "A ridge to try.", default="several", typed=list[float]
    )
    covariates: tuple[str, ...] = option(
        (),
        _MODEL,
        "A column that is always in the model; C(NAME) for numbered categories.",
        metavar="COLUMN",
        typed=list[str],
    )
    balanced: bool = option(False, _MODEL, "Weight the classes equally.")
    min_sensitivity: float | None = option(
        None, _MODEL, "Call the positive class at a threshold that finds this share of it.", metavar="SHARE"
    )
    model: Any = option("subset", _MODEL, "subset, random-forest, logistic or ridge.", typed=str)
    objective: Any = option(
        None, _MODEL, "A file that defines loss(params, data), to minimise.", metavar="FILE.py", typed=str
    )
    grid: Mapping[str, Any] | None = option(
        None, _MODEL, "Values to try for a scikit-learn parameter.", metavar="NAME=A,B", typed=list[str]
    )

    reference: tuple[str, ...] = option(
        (),
        "Naming",
        "A genome's FASTA, GFF3 or GenBank file, or a FASTA of named genes.",
        metavar="FILE",
        typed=list[str],
    )

    def __post_init__(self) -> None:
        self._tidy(
            classes=tuple(map(str, several(self.classes))),
            **{
                name: one.__file__
                for name in ("method", "objective")
                if isinstance(one := getattr(self, name), ModuleType)
            },
            breakpoints=",".join(map(str, several(self.breakpoints))) or None,
            reference=tuple(map(os.fspath, several(self.reference))),
            covariates=tuple(dict.fromkeys(several(self.covariates))),
            positive=None if self.positive is None else str(self.positive),
            sparsity=None if self.sparsity is None else read_sizes(self.sparsity),
            ridge=tuple(sorted(set(map(float, several(self.ridge))))) or None,
            folds=int(self.folds) if re.fullmatch(r"-?\d+", str(self.folds)) else self.folds,
        )
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not getattr(Settings, name):
                if str(value).lower() not in get_args(choices):
                    raise GenoscaleError(f"--{name} must be one of {_listed(choices)}, not {value!r}.")
                self._tidy(**{name: str(value).lower()})
        for name, least in {"top": 1, "refine": 0, "seed": 0, "min_class_size": 0}.items():
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                flag = name.replace("_", "-")
                raise GenoscaleError(f"--{flag} must be a whole number of {least} or more, not {value!r}.")
            self._tidy(**{name: int(value)})
        if not isinstance(self.folds, str) and not 2 <= self.folds <= MAX_FOLDS:
            raise GenoscaleError(f"--folds must be from 2 to {MAX_FOLDS}, or a column, not {self.folds}.")
        if not 0 <= self.min_prevalence < 1:
            raise GenoscaleError(f"--min-prevalence is a share from 0 to below 1, not {self.min_prevalence}.")
        if self.min_sensitivity is not None and not 0 < self.min_sensitivity <= 1:
            raise GenoscaleError(f"--min-sensitivity is a share, such as 0.97, not {self.min_sensitivity}.")
        if not all(0 <= ridge < float("inf") for ridge in self.ridge or ()):
            raise GenoscaleError(f"--ridge must be 0 or more, not {self.ridge}.")

    @property
    def columns(self) -> set[str]:
        """The names that may be columns of the metadata."""
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", f"{self.where or ''} {self.test or ''}")
        queried = (quoted or word for quoted, word in re.findall(r"`([^`]*)`|([^\W\d]\w*)", unquoted))
        covariates = (re.sub(r"^C\((.+)\)$", r"\1", name) for name in self.covariates)
        named = self.event, self.weights, self.folds, self.groups, self.score_by, *covariates, *queried
        return {name for name in named if isinstance(name, str)}

    @property
    def fits_subsets(self) -> bool:
        return isinstance(self.model, str) and self.model.lower() == "subset"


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
