"""The top of a report in plain words: how good the model is, what it uses, and what to doubt."""

from typing import Any

from genoscale.errors import counted
from genoscale.families.base import Family
from genoscale.genes.loci import are_foreign, labels
from genoscale.report.summary import fewest
from genoscale.report.text import distinct, number, shorten
from genoscale.results.record import FitRecord

_MEANINGS = {
    "essential_agreement": "predicted {:.0%} of the MICs to within one dilution",
    "concordance": "put {:.0%} of the pairs of samples in the right order, where chance gives 50%",
    "r2": "explained {:.0%} of the variation",
}
_UNUSED = {
    "outside_where": "do not meet the condition {where}",
    "without_label": "have no label",
    "left_out": "are in a class that was left out, or lack a covariate or a weight",
}
_NAMED = 4


def how_good(family: Family, scores: dict[str, Any]) -> str:
    """What the model did, as the end of a sentence."""
    classes = {label: own for label, own in scores.get("classes", {}).items() if own["n"]}
    if 0 < len(classes) <= 3:
        shares = [f"{own['recall']:.0%} of those labelled {shorten(label)}" for label, own in classes.items()]
        return f"rightly called {_listed(shares)}"
    if classes:
        return f"rightly called {scores['accuracy']:.0%}, among {len(classes)} classes"
    key = next((key for key in _MEANINGS if key in family.shown.headlines), "r2")
    if (value := scores.get(key)) is None or value != value:
        return "could not be scored"
    error = f", and was off by {number(scores['mae'])} on average" if key == "r2" else ""
    return _MEANINGS[key].format(max(value, 0)) + error


def what_it_uses(result: FitRecord) -> str:
    table = result.features
    unnamed = table["feature"].mask(are_foreign(table), "DNA that the reference lacks")
    names = [label or name for label, name in zip(labels(table), unnamed, strict=True)]
    names = distinct(list(dict.fromkeys(names)), 32)
    inputs = counted(len(table), "feature") if len(table) else "no feature"
    if covariates := [shorten(one.name) for one in result.rule.covariates]:
        inputs += f" beside {_listed(covariates)}"
    if not names or result.metrics["cv"].get("better_than_chance") is False:
        return f"It uses {inputs}."
    link = ", led by" if names[_NAMED:] else ", which stand for" if len(names) < len(table) else ":"
    return f"It uses {inputs}{link} {_listed(names[:_NAMED])}."


def doubts(result: FitRecord) -> list[str]:
    """Limits that hold even where nothing is amiss."""
    run, scores, lines = result.run, result.metrics["cv"], []
    settings, samples = run["settings"], run.get("samples", {})
    where = shorten(settings.get("where"), 120)
    if unused := [
        f"{samples[key]:,} {text.format(where=where)}" for key, text in _UNUSED.items() if samples.get(key)
    ]:
        lines.append(f"Of the {samples['in_matrix']:,} samples in the matrix, {_listed(unused)}.")
    if few := fewest(scores):
        lines.append(f"With only {few}, the scores are rough. Go by their intervals.")
    if not settings.get("groups") and not isinstance(settings["folds"], str):
        lines.append(
            "Related samples were not kept together (--groups), so new lineages or sites may score lower."
        )
    if unstable := int((result.features["stability"] < 0.5).sum()):
        lines.append(f"Other samples may give other features: most folds did not choose {unstable} of these.")
    return lines + ["A feature that predicts need not be a cause."] * bool(len(result.features))


def _listed(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
