"""An association study in a few lines, and its tables for a page."""

from typing import Any

import pandas as pd

from genoscale.association.record import AssociationRecord
from genoscale.errors import counted
from genoscale.genes.loci import are_foreign, labels
from genoscale.genes.naming import PLACED
from genoscale.report.summary import HOW_TO_NAME, named_first
from genoscale.report.tables import Feature, Prose, Table
from genoscale.report.text import p_value

_SHOWN, INFLATED = 10, 1.2


def association_summary(result: AssociationRecord) -> str:
    metrics, run = result.metrics, result.run
    classes = ", ".join(f"{label}: {count:,}" for label, count in metrics["classes"].items())
    lines = [
        f"{run['target']}: {metrics['n_samples']:,} samples{f' ({classes})' * bool(classes)}",
        *association_cautions(result),
        f"Tested {counted(metrics['n_patterns'], 'pattern')} among {run['features']}.",
        f"Heritability {metrics['heritability']:.2f}, genomic inflation {metrics['inflation']:.2f}.",
        f"{metrics['n_significant']:,} are significant, with p below {metrics['threshold']:.2g}.",
        *how_to_name(result),
    ]
    if result.genes is not None and len(result.genes):
        shown = strongest(result).head(_SHOWN)[["gene", "n_significant", "p", "change", "product"]]
        shown = shown.assign(product=shown["product"].str[:40])
    else:
        best = result.associations.head(min(_SHOWN, metrics["n_significant"]))
        shown = named_first(best).filter(["gene", "feature", "beta", "se", "p", "prevalence", "n_equivalent"])
    return "\n".join(
        [*lines, *["", shown.to_string(index=False, float_format="{:.3g}".format)] * bool(len(shown))]
    )


def strongest(result: AssociationRecord) -> pd.DataFrame:
    """The genes, and a row for the significant patterns that have none: an acquired gene is often the best hit."""
    assert result.genes is not None
    unnamed = _unnamed(result)
    rows = unnamed.drop_duplicates("placement").assign(
        gene=lambda best: "(" + best["placement"] + ")",
        n_significant=lambda best: best["placement"].map(unnamed["placement"].value_counts()),
    )
    tables = [result.genes, *[rows[result.genes.columns]] * bool(len(rows))]
    return pd.concat(tables).sort_values("minus_log10_p", ascending=False, kind="stable")


def how_to_name(result: AssociationRecord) -> list[str]:
    if result.genes is None or not (count := are_foreign(_unnamed(result)).sum()):
        return []
    best = ", the strongest among them" if are_foreign(result.associations.head(1))[0] else ""
    return [f"The reference lacks {count:,} of the significant patterns{best}. To name them, {HOW_TO_NAME}."]


def _unnamed(result: AssociationRecord) -> pd.DataFrame:
    significant = result.associations.head(result.metrics["n_significant"])
    return significant[(significant["gene"] == "") & (significant["placement"] != PLACED)]


def association_cautions(result: AssociationRecord) -> list[str]:
    inflated = (
        "The p-values are inflated: the kinship leaves structure or a batch effect unexplained, or very many "
        "features follow the trait. Check the QQ plot, and consider covariates."
    )
    return [*[inflated] * (result.metrics["inflation"] > INFLATED), *result.run["odd_samples"]]


def hits(table: pd.DataFrame, limit: int) -> Table:
    """Of patterns, or of genes."""
    shown, names = table.head(limit), labels(table.head(limit))
    columns: dict[str, Any] = {}
    if "gene" in table:
        columns["Gene"] = [
            name or f"({row.get('placement')})"
            for name, row in zip(names, shown.to_dict("records"), strict=True)
        ]
        columns["Product"] = map(Prose, shown["product"])
    columns |= {"p": map(p_value, shown["minus_log10_p"]), "Effect": shown["beta"]}
    headings = {
        "n_significant": "Significant patterns",
        "prevalence": "Prevalence",
        "n_equivalent": "Equivalents",
    }
    columns |= {heading: shown[name].tolist() for name, heading in headings.items() if name in table}
    columns["Feature"] = (Feature.of(name, ()) for name in shown["feature"])
    return Table([*columns], [list(row) for row in zip(*columns.values(), strict=True)], len(table))
