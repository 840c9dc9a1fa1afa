"""The tables of a page, as plain values that the templates lay out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import pandas as pd

from genoscale.genes.loci import labels
from genoscale.predict.rule import Rule
from genoscale.report.text import METRIC_NAMES, SET_NAMES
from genoscale.results.record import FitRecord, ScoredRecord

_EQUIVALENTS_SHOWN = 10
_HEADINGS = METRIC_NAMES | {
    "n": "Samples",
    "n_selected": "Features",
    "n_equivalent": "Equivalents",
    "validation_loss": "Validation loss",
}


@dataclass(frozen=True)
class Table:
    """`total` counts the rows left out too."""

    headings: list[str]
    rows: list[list[Any]]
    total: int

    @property
    def numeric(self) -> list[bool]:
        return [not isinstance(cell, str | Feature | Link | Prose) for cell in self.rows[0]]


@dataclass(frozen=True)
class Estimate:
    value: float
    bounds: list[float] | None = None
    sd: float | None = None


@dataclass(frozen=True)
class Feature:
    name: str
    equivalents: Sequence[str]
    n_equivalent: int

    @classmethod
    def of(cls, name: str, equivalents: Sequence[str]) -> "Feature":
        return cls(name, equivalents[:_EQUIVALENTS_SHOWN], len(equivalents))


@dataclass(frozen=True)
class Prose:
    """Text that is never shortened."""

    text: str


@dataclass(frozen=True)
class Link:
    text: str
    address: str


def _table(frame: pd.DataFrame, limit: int | None = None) -> Table:
    rows = frame.iloc[:limit].to_dict("split", index=False)["data"]
    return Table([_heading(name) for name in frame], rows, len(frame))


def _heading(name: str) -> str:
    if name.startswith("test_"):
        return f"Test {name[5:].replace('_', ' ') if len(name) > 9 else _heading(name[5:])}"
    return _HEADINGS.get(name) or name.capitalize()


def _estimates(scores: dict[str, Any]) -> dict[str, Estimate]:
    return {key: Estimate(scores[key], scores["intervals"].get(key)) for key in METRIC_NAMES if key in scores}


def overall(result: ScoredRecord) -> Table:
    """Each set's scores, above those of always giving the training samples' usual answer."""
    rows = []
    for name, scores in result.metrics.items():
        estimates = {key: one for key, one in _estimates(scores).items() if not key.endswith("_error")}
        rows.append({"": SET_NAMES[name], "n": scores["n"], **estimates})
        if sure := scores.get("only_ok"):
            own = _estimates(sure)
            rows.append(
                {
                    "": "\N{EM SPACE}Only calls that are ok",
                    "n": sure["n"],
                    **{key: own[key] for key in estimates},
                }
            )
        baseline = {key: scores["baseline"][key] for key in estimates}
        if "r2" in baseline:
            baseline["r2"] = round(baseline["r2"], 9) + 0.0  # rounding error is not worth showing
        rows.append({"": f"\N{EM SPACE}Always {result.rule.family.shown.usual}", "n": "", **baseline})
        for rival, own in rivals(scores).items():
            rows.append(
                {
                    "": f"\N{EM SPACE}{rival.capitalize()} alone",
                    "n": "",
                    **{key: own[key] for key in estimates},
                }
            )
    return _table(pd.DataFrame(rows))


def rivals(scores: dict[str, Any]) -> dict[str, Any]:
    """The baselines that had something to predict from, as lineages that are held out whole have not."""
    return {name: own for name, own in scores.get("baselines", {}).items() if not own.get("constant")}


def classes(scores: dict[str, Any]) -> Table:
    rows = [{"class": label, "n": own["n"], **_estimates(own)} for label, own in scores["classes"].items()]
    return _table(pd.DataFrame(rows))


def groups(scores: dict[str, Any], limit: int) -> Table:
    rows = [{"group": name, **own} for name, own in scores["groups"].items()]
    return _table(pd.DataFrame(sorted(rows, key=lambda row: -row["n"])).filter(regex="(?<!_error)$"), limit)


def flagged(calls: pd.DataFrame, limit: int) -> Table:
    """The samples whose calls are not ok."""
    shown = calls.loc[calls["status"] != "ok", ["sample", "observed", "prediction", "status", "reason"]]
    shown = shown.sort_values("status", kind="stable").astype(object)
    return _table(shown.where(shown.notna(), "").assign(reason=shown["reason"].map(Prose)), limit)


def features(result: FitRecord, limit: int) -> Table:
    """With many classes, a feature's coefficient is that of the class which it favours."""
    table, named, names = result.features, result.named(), labels(result.features)
    rows = []
    for rank, row in enumerate(table.head(limit).to_dict("records"), 1):
        effect = "importance" if "importance" in row else "coefficient"
        rows.append(
            {
                "#": rank,
                **_placed(row, names[rank - 1]),
                "feature": Feature.of(*named[rank - 1]),
                "favours": favoured(result.rule, [row["favours"]])[0],
                effect: row[effect] if effect in row else row[f"coefficient_{row['favours']}"],
                **{name: row[name] for name in ("stability", "prevalence", "n_equivalent")},
            }
        )
    return Table(
        [_heading(name) for name in rows[0]] if rows else [], [[*row.values()] for row in rows], len(table)
    )


def favoured(rule: Rule, sides: Iterable[str]) -> list[str]:
    """A class such as 0 or True says nothing without its column."""
    bare = all(re.fullmatch(r"[\d.+-]+|true|false|yes|no", side, re.IGNORECASE) for side in rule.family.sides)
    return [f"{rule.target} = {side}" if bare else side for side in sides]


def _placed(row: dict[str, Any], label: str) -> dict[str, Any]:
    if "gene" not in row:
        return {}
    return {"gene": label or f"({row['placement']})", "product": Prose(row["product"])}


def loci(table: pd.DataFrame, limit: int) -> Table:
    shown = table.head(limit).astype(object)
    places = [
        f"{row.contig}:{row.start:,}-{row.end:,}" if row.contig else row.placement
        for row in shown.itertuples()
    ]
    columns = {
        "feature": pd.factorize(shown["feature"])[0] + 1,
        "locus": shown["locus"],
        "gene": shown["gene"],
        "change": shown["change"],
        "place": places,
        "sequence": [Feature.of(one, ()) for one in shown["sequence"]],
    }
    return replace(_table(pd.DataFrame(columns)), total=len(table))


def terms(rule: Rule, limit: int, with_features: bool = True) -> Table:
    """The intercept, covariates and features of a linear model; only the names for any other."""
    shown = [f"{label}: {name}" if label else name for name, label in zip_longest(rule.features, rule.labels)]
    names: list[Any] = [
        *rule.terms,
        *(map(Feature.of, shown, rule.equivalents) if with_features else ()),
    ]
    if not (columns := rule.predictor.coefficient_table()):
        return Table(["Input"], [[name] for name in names[:limit]], len(names))
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    rows = [[name, *own] for name, own in zip(["Intercept", *names], values, strict=False)]
    headings = (
        [name.removeprefix("coefficient_") for name in columns] if len(columns) > 1 else ["Coefficient"]
    )
    return Table(["Term", *headings], rows[:limit], len(rows))


def of_sweep(frame: pd.DataFrame, limit: int, folders: dict[str, str] | None = None) -> Table:
    """Means and standard deviations over the repeats. With `folders`, targets link to their reports."""
    shown = frame.filter(regex="^(?!.*(_sd|mcc|log_loss)$)").copy()
    for name in shown:
        if name == "n_selected":
            shown[name] = frame[name].round().astype(int)
        elif f"{name}_sd" in frame:
            shown[name] = [
                Estimate(mean, sd=round(sd, 3))
                for mean, sd in zip(frame[name], frame[f"{name}_sd"], strict=True)
            ]
    if folders:
        shown["target"] = [Link(name, f"{folders[name]}/report.html") for name in frame["target"]]
    return _table(shown, limit)
