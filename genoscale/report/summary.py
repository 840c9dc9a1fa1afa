"""A result in a few readable lines."""

from typing import Any

from genoscale.families.base import Family
from genoscale.report.text import METRIC_NAMES
from genoscale.results.record import FitRecord

_FEATURES_SHOWN = 10


def summary(result: FitRecord) -> str:
    rule, run = result.rule, result.run
    classes = ", ".join(
        f"{label}: {own['n']:,}" for label, own in result.metrics["cv"].get("classes", {}).items()
    )
    choice = "".join(f", {name} {value}" for name, value in run["chosen"].items() if name != "size")
    lines = [
        f"{rule.target} ({rule.family.name}): {run['n_training']:,} training samples"
        + (f" ({classes})" if classes else ""),
        f"Selected {len(rule.features):,} of {run['n_features']:,} features "
        f"by {run['settings']['select']}{choice}.",
        *remarks(result),
        f"Nested cross-validation ({run['n_folds']} folds): {headline(rule.family, result.metrics['cv'])}",
    ]
    if test := result.metrics.get("test"):
        lines.append(f"Test ({test['n']:,} samples): {headline(rule.family, test)}")
    if len(result.features):
        shown = result.features.head(_FEATURES_SHOWN).filter(regex="^(?!coefficient_)")
        shown["feature"] = [name if len(name) <= 40 else f"{name[:37]}..." for name in shown["feature"]]
        lines += ["", shown.to_string(index=False, float_format="{:.3g}".format)]
    if len(result.features) > _FEATURES_SHOWN:
        lines.append(f"and {len(result.features) - _FEATURES_SHOWN:,} more")
    return "\n".join(lines)


def remarks(result: FitRecord) -> list[str]:
    """What a reader must know about the model before trusting it."""
    run, lines = result.run, []
    sizes, refinement = result.path["size"], run["refinement"]
    if not run["pool_size"]:
        lines.append("The model is empty: every feature is constant, or rarer than --min-prevalence.")
    elif not result.rule.features and sizes.max():
        rival = "the covariates alone" if result.rule.covariates else "chance"
        lines.append(f"The model is empty: no feature predicts this target clearly better than {rival}.")
    elif sizes.nunique() > 1 and run["chosen"]["size"] == sizes.max() < run["pool_size"]:
        lines.append("The model has the largest size tried; a wider --sparsity may predict better.")
    if refinement["rescans"]:
        outcome = "converged" if refinement["converged"] else "had not converged (raise --refine)"
        rescans = f"{refinement['rescans']} rescan{'s' * (refinement['rescans'] > 1)}"
        lines.append(
            f"Refinement {outcome} after {rescans}, with {refinement['added']:,} features added to the pool."
        )
    return lines


def headline(family: Family, scores: dict[str, Any]) -> str:
    parts = []
    for key in family.shown.headlines:
        label = METRIC_NAMES[key].replace("²", "2")
        label = label if label.isupper() else label.lower()
        if (value := scores.get(key)) is not None and value == value:
            bounds = scores["intervals"].get(key)
            parts.append(
                f"{label} {value:.3f}" + (f" ({bounds[0]:.3f} to {bounds[1]:.3f})" if bounds else "")
            )
    return ", ".join(parts)
