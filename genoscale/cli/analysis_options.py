"""The options of the commands that take a store and its metadata. Their names are those of `Settings`."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer

from genoscale.errors import GenoscaleError


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


StorePath = Annotated[str, typer.Argument(metavar="STORE", help="A store's path or URL.", show_default=False)]

Metadata = Annotated[Path | None, _option("Samples", "A CSV, TSV or xlsx file with a row for each sample.")]
Target = Annotated[str, _option("Samples", "The metadata column to predict.", metavar="COLUMN")]
SampleColumn = Annotated[
    str | None,
    _option("Samples", "The column of sample names.", metavar="COLUMN", show_default="the one that matches"),
]
Where = Annotated[str | None, _option("Samples", "Use only the samples that match a query.", metavar="EXPR")]
Family = Annotated[
    str | None,
    _option("Samples", "binomial, multinomial, gaussian or poisson.", show_default="by the target's values"),
]
Classes = Annotated[
    list[str] | None, _option("Samples", "Keep only this class. Repeat for each.", metavar="LABEL")
]
MinClassSize = Annotated[int, _option("Samples", "Drop classes with fewer training samples.")]
Positive = Annotated[
    str | None, _option("Samples", "Which of two classes is the positive one.", metavar="LABEL")
]

Test = Annotated[
    str | None, _option("Validation", "Hold out the samples that match a query.", metavar="EXPR")
]
Folds = Annotated[
    str, _option("Validation", "The number of folds, or a column that assigns them.", metavar="N|COLUMN")
]
Groups = Annotated[
    str | None, _option("Validation", "Keep each group, such as a lineage, in one fold.", metavar="COLUMN")
]
ScoreBy = Annotated[
    str | None,
    _option("Validation", "Report scores for each value.", metavar="COLUMN", show_default="--groups"),
]
Seed = Annotated[int, _option("Validation", "Seeds the folds, the intervals and random forests.")]

TOP = _option("Screening", "How many features screening keeps.", metavar="K", show_default="2000")
Top = Annotated[int | None, TOP]
TRANSFORM = _option("Screening", "log, none or presence.", show_default="log for counts")
Method = Annotated[
    str | None,
    _option(
        "Screening", "fisher, correlation, anova, chi2 or a .py file.", show_default="fisher, or correlation"
    ),
]
MinPrevalence = Annotated[
    float, _option("Screening", "Skip features present in a smaller share of training samples.")
]
Refine = Annotated[
    int, _option("Screening", "The most rescans of the whole store for features the pool missed.")
]

SELECT = _option("Model", "How the size is chosen: cv, aic, bic, ebic, gic or sic.", show_default="cv")
MODEL = _option("Model", "subset, random-forest, logistic or ridge.", show_default="subset")
Sparsity = Annotated[
    str | None,
    _option("Model", "The numbers of features to try, such as 10 or 5,10,20.", show_default="0-30"),
]
Ridge = Annotated[
    list[float] | None, _option("Model", "A ridge to try. Repeat for each.", show_default="several")
]
Covariates = Annotated[
    list[str] | None,
    _option(
        "Model",
        "A column that is always in the model; C(NAME) for numbered categories. Repeat for each.",
        metavar="COLUMN",
    ),
]
Balanced = Annotated[bool, _option("Model", "Weight the classes equally.", "--balanced")]
Grid = Annotated[
    list[str] | None, _option("Model", "Values to try for a scikit-learn parameter.", metavar="NAME=A,B")
]

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier output of this command.")]

_NOT_SETTINGS = {"store", "target", "out", "overwrite", "workers", "scheduler"}


def keywords(parameters: dict[str, Any], *others: str) -> dict[str, Any]:
    """A command's parameters as keywords of the Python function. Those not given keep their defaults there."""
    given = {
        name: value
        for name, value in parameters.items()
        if value is not None and name not in (*_NOT_SETTINGS, *others)
    }
    if "grid" in given:
        entries, given["grid"] = given["grid"], {}
        for name, values in map(_grid_entry, entries):
            given["grid"].setdefault(name, []).extend(values)
    return given


def _grid_entry(entry: str) -> tuple[str, list[Any]]:
    name, _, values = entry.partition("=")
    if not values:
        raise GenoscaleError(f"Write --grid as NAME=A,B, such as max_depth=4,None, not {entry!r}.")
    return name.strip(), [_literal(value.strip()) for value in values.split(",")]


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
