"""A result in a few readable lines."""

from typing import Any

import pandas as pd

from genoscale.errors import counted
from genoscale.families.base import Family
from genoscale.genes.loci import are_foreign, labels
from genoscale.genes.naming import COLUMNS
from genoscale.report.tables import rivals
from genoscale.report.text import METRIC_NAMES, distinct, shorten
from genoscale.results.evaluation import EvaluationRecord
from genoscale.results.record import FitRecord

_RIVALS = {
    "lineage": "lineage alone ({}), so its features may only mark lineages. To hold lineages out, use --groups auto.",
    "covariates": "the covariates alone ({}), so its features add nothing that can be shown.",
}
_FEW_GROUPS = "Its score rests on too few lineages or other groups to rule out luck, however high it is."
HOW_TO_NAME = "add a database of genes as another --reference, or give the sequences in loci.tsv to BLAST"
_FEATURES_SHOWN, _FEW_SAMPLES = 10, 30


def summary(result: FitRecord) -> str:
    rule, run = result.rule, result.run
    classes = ", ".join(
        f"{label}: {own['n']:,}" for label, own in result.metrics["cv"].get("classes", {}).items()
    )
    choice = "".join(f", {name} {value}" for name, value in run["chosen"].items() if name != "size")
    lines = [
        f"{rule.target} ({rule.family.name}): {run['n_training']:,} training samples"
        + (f" ({classes})" if classes else ""),
        *cautions(result),
        f"The values are {rule.transform.described}.",
        f"Selected {len(rule.features):,} of {rule.kind.counted(run['n_features'])} "
        f"by {run['settings']['select']}{choice}.",
        *remarks(result),
        f"Nested cross-validation ({run['n_folds']} folds): {headline(rule.family, result.metrics['cv'])}",
        *error_rates(rule.family, result.metrics["cv"]),
    ]
    if others := rivals(result.metrics["cv"]):
        lead = rule.family.shown.headlines[0]
        figures = ", ".join(f"{name} alone {own[lead]:.3f}" for name, own in others.items())
        lines.append(f"{_printed(lead)} in the same folds: {figures}")
    if test := result.metrics.get("test"):
        lines.append(f"Test ({counted(test['n'], 'sample')}): {headline(rule.family, test)}")
        lines += error_rates(rule.family, test)
    if result.metrics["cv"].get("better_than_chance") is False:
        return "\n".join([lines.pop(1), *lines])
    if len(result.features):
        shown = result.features.head(_FEATURES_SHOWN).filter(regex="^(?!coefficient_)")
        shown = named_first(shown)
        lines += ["", shown.to_string(index=False, float_format="{:.3g}".format)]
    if len(result.features) > _FEATURES_SHOWN:
        lines.append(f"and {len(result.features) - _FEATURES_SHOWN:,} more")
    return "\n".join(lines)


def named_first(table: pd.DataFrame) -> pd.DataFrame:
    """A table of features as a terminal shows it. With a reference, it leads with their genes."""
    shown = table.drop(columns=COLUMNS, errors="ignore")
    shown["feature"] = distinct(table["feature"], 25 if "gene" in table else 48)
    if "gene" in table:
        named = zip(labels(table), table["placement"], strict=True)
        shown.insert(0, "gene", [shorten(label, 30) or f"({placement})" for label, placement in named])
    return shown


def cautions(result: FitRecord) -> list[str]:
    """Why the score, or the features, may not mean what they seem to."""
    scores, rule, lines = result.metrics["cv"], result.rule, []
    if scores.get("better_than_chance") is False:
        features = " Its features are not findings." if rule.features else ""
        if scores.get("rests_on_few_groups"):
            features = f" {_FEW_GROUPS}{features}"
        lines.append(
            f"No better than chance: held-out samples do not show that this model predicts {rule.target}.{features}"
        )
    lead = rule.family.shown.headlines[0]
    for name, own in scores.get("baselines", {}).items():
        matched, figure = not own["model_is_better"], f"{METRIC_NAMES[lead]} {own[lead]:.2f}"
        if name == "depth" and own["better_than_chance"]:
            verdict = ", and the model does no better" if matched and scores["better_than_chance"] else ""
            lines.append(
                f"Sequencing depth differs with {rule.target}: depth alone gives {figure}{verdict}. "
                "Check for a batch effect."
            )
        elif own["better_than_chance"] and scores["better_than_chance"] and matched:
            lines.append(f"The model does no better than {_RIVALS[name].format(figure)}")
    samples, test = result.run.get("samples", {}), result.metrics.get("test")
    if test and (shared := samples.get("test_in_training_groups")):
        lines.append(
            f"{shared:,} of the {test['n']:,} test samples share their {result.run['settings']['groups']} with a "
            "training sample, so the test score may flatter the model."
        )
    if samples.get("test_values") == 1:
        lines.append(
            f"The test samples all have the same {rule.target}, so they cannot show that the model tells any apart."
        )
    return [*lines, *result.run.get("odd_samples", ())]


def remarks(result: FitRecord) -> list[str]:
    """How the model came about, where that is not as usual."""
    run, lines = result.run, []
    sizes, refinement = result.path["size"], run["refinement"]
    real = result.metrics["cv"].get("better_than_chance", True)
    if not run["pool_size"]:
        lines.append("The model is empty: every feature is constant, or rarer than --min-prevalence.")
    elif not result.rule.features and sizes.max():
        rival = "the covariates alone" if result.rule.covariates else "chance"
        lines.append(f"The model is empty: no feature predicts this target clearly better than {rival}.")
    elif sizes.nunique() > 1 and run["chosen"]["size"] == sizes.max() < run["pool_size"] and real:
        lines.append(
            "The signal is spread over many features, so the model has the largest size tried; see --sparsity."
        )
    if (threshold := result.rule.family.to_json().get("threshold")) is not None:
        lines.append(
            f"To reach a sensitivity of {run['settings']['min_sensitivity']:g}, the model calls "
            f"{result.rule.family.classes[1]} from a probability of {threshold:.3g} on."
        )
    if repeats := run.get("repeats"):
        lines.append(
            f"These scores are of the first of {repeats['n']} splits into folds. The sweep's table gives their mean, "
            f"{METRIC_NAMES[result.rule.family.shown.headlines[0]]} {repeats['mean']:.3f}."
        )
    if refinement["rescans"]:
        outcome = "converged" if refinement["converged"] else "had not converged (raise --refine)"
        rescans = counted(refinement["rescans"], "rescan")
        lines.append(
            f"Refinement {outcome} after {rescans} for what screening missed, with "
            f"{counted(refinement['added'], 'feature')} added to the pool."
        )
    if real and (foreign := are_foreign(result.features).sum()):
        lines.append(f"The reference lacks {foreign:,} of the features. To name them, {HOW_TO_NAME}.")
    return lines


def evaluation_summary(result: EvaluationRecord) -> str:
    family, scores = result.rule.family, result.metrics["test"]
    lines = [
        f"{result.rule.target} ({family.name}): {statuses(scores)}",
        *evaluation_cautions(scores),
        f"All {scores['n']:,} calls: {headline(family, scores)}",
        *error_rates(family, scores),
    ]
    if sure := scores.get("only_ok"):
        lines += [f"The {sure['n']:,} that are ok: {headline(family, sure)}", *error_rates(family, sure)]
    return "\n".join(lines)


def evaluation_cautions(scores: dict[str, Any]) -> list[str]:
    if scores["better_than_chance"]:
        return []
    line = "No better than chance in these samples."
    if scores.get("rests_on_few_groups"):
        line += f" {_FEW_GROUPS}"
    elif few := fewest(scores):
        line += f" With only {few}, they may be too few to tell."
    return [line]


def fewest(scores: dict[str, Any]) -> str:
    """The smallest class, or all the samples, if they are too few for a firm score."""
    sizes = [(own["n"], f" labelled {shorten(label)}") for label, own in scores.get("classes", {}).items()]
    n, which = min(sizes, default=(scores["n"], ""))
    return f"{counted(n, 'sample')}{which}" if n < _FEW_SAMPLES else ""


def statuses(scores: dict[str, Any]) -> str:
    counts = scores["status"]
    return (
        f"{sum(counts.values()):,} labelled samples, of which {counts['ok']:,} are ok, "
        f"{counts['uncertain']:,} uncertain and {counts['no_call']:,} have no call"
    )


def error_rates(family: Family, scores: dict[str, Any]) -> list[str]:
    pairs = (family.error_rates[start : start + 2] for start in range(0, len(family.error_rates), 2))
    lines = [line for keys in pairs if (line := headline(family, scores, keys))]
    positive = f", with {shorten(family.classes[-1])} as positive" if family.classes else ""
    return [f"  {line}{positive * line.startswith('sensitivity')}" for line in lines]


def headline(family: Family, scores: dict[str, Any], keys: tuple[str, ...] = ()) -> str:
    parts = []
    for key in keys or family.shown.headlines:
        label = _printed(key)
        label = label if label.isupper() else label.lower()
        if (value := scores.get(key)) is not None and value == value:
            bounds = scores["intervals"].get(key)
            parts.append(
                f"{label} {value:.3f}" + (f" ({bounds[0]:.3f} to {bounds[1]:.3f})" if bounds else "")
            )
    return ", ".join(parts)


def _printed(metric: str) -> str:
    return METRIC_NAMES[metric].replace("²", "2")
