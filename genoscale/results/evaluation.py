"""Score a saved model's calls on another labelled cohort."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genoscale.cohort import with_metadata
from genoscale.errors import GenoscaleError, counted, examples
from genoscale.families.base import Target
from genoscale.families.column import TargetColumn
from genoscale.output.claim import folder_product
from genoscale.output.files import write_json, write_table
from genoscale.predict.calls import NO_CALL, OK, STATUSES, Calls
from genoscale.results.assemble import versions
from genoscale.results.metrics import evaluate
from genoscale.results.record import ScoredRecord
from genoscale.samples.metadata import column_name
from genoscale.samples.query import matching
from genoscale.samples.weights import read_weights
from genoscale.settings.fitting import Settings
from genoscale.settings.reading import Joining
from genoscale.text import cells

log = logging.getLogger("genoscale")
_MARKER = "evaluation.json"
EVALUATION = folder_product(
    _MARKER, lambda folder: r"(evaluation|metrics)\.json|(calls|evidence)\.tsv|report\.html"
)


@dataclass(frozen=True, repr=False)
class EvaluationRecord(ScoredRecord):
    """The data of a `genoscale.Evaluation`. `predictions` has the `calls` that were scored."""

    calls: pd.DataFrame
    evidence: pd.DataFrame

    def write(self, folder: Path) -> None:
        write_json(self.metrics, folder / "metrics.json")
        write_table(self.calls, folder / "calls.tsv")
        write_table(self.evidence, folder / "evidence.tsv")
        write_json(self.run, folder / _MARKER)


def score_calls(calls: Calls, target: str, joining: Joining, settings: Settings) -> EvaluationRecord:
    """Uncertain calls are scored with the rest, and samples without a call are counted."""
    family, samples = calls.rule.family, calls.table["sample"].tolist()
    table = with_metadata(calls.variables, samples, joining.metadata, joining.sample_column, settings.where)
    chosen = np.ones(len(table), bool) if settings.where is None else matching(table, settings.where)
    event = settings.event or calls.rule.settings.get("event")
    events = table[column_name(table, event)] if event else None
    y = family.labels(TargetColumn(table[column_name(table, target)].astype(object).where(chosen), events))
    labelled, status = Target(target, family, y).labelled, calls.table["status"].to_numpy()
    if (weights := read_weights(table, settings.weights, labelled)) is not None:
        labelled = weights > 0
    if not (scored := labelled & (status != NO_CALL)).any():
        reasons = examples(calls.table["reason"][labelled].unique(), 2)
        raise GenoscaleError(
            f"No labelled sample got a call. {reasons or 'The model knows none of their labels.'}"
        )
    if unlabelled := int((chosen & ~labelled).sum()):
        log.info(f"Not scored: {counted(unlabelled, 'sample has', 'samples have')} no label for {target!r}.")
    groups, by = (
        cells.as_text(table[column_name(table, name)]) if name else None
        for name in (settings.groups, settings.score_by or settings.groups)
    )
    units = (
        None if groups is None else pd.factorize(groups.fillna(pd.Series(samples, table.index)), sort=True)[0]
    )

    def scores(rows: np.ndarray, by: Any) -> dict[str, Any]:
        predicted = family.predicted(calls.table[rows], y[rows], np.zeros(rows.sum(), int))
        predicted = replace(predicted, weights=None if weights is None else weights[rows])
        own = None if units is None else units[rows]
        return evaluate(family, predicted, y[rows], own, None if by is None else by[rows], settings.seed)

    test = scores(scored, by) | {"status": {name: int(np.sum(status[labelled] == name)) for name in STATUSES}}
    if (sure := labelled & (status == OK)).any() and sure.sum() < scored.sum():
        test["only_ok"] = scores(sure, None)
    shown = calls.table[["sample"]].assign(**family.observed_columns(y)).join(calls.table.iloc[:, 1:])
    own = {
        name: getattr(settings, name) for name in ("where", "event", "weights", "groups", "score_by", "seed")
    }
    return EvaluationRecord(
        rule=calls.rule,
        metrics={"test": test},
        predictions=shown[scored].assign(set="test", fold=None),
        run={"target": target, "settings": own, "versions": versions()},
        calls=shown[chosen].reset_index(drop=True),
        evidence=calls.evidence,
    )
