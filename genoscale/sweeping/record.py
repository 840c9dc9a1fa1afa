"""What a sweep found: its table, and each target's best setting with a nested score."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from genoscale.cohort import Cohort
from genoscale.results.assemble import score
from genoscale.results.record import FitRecord
from genoscale.settings.fitting import AXES
from genoscale.sweeping.plan import Cell


@dataclass(frozen=True, repr=False)
class SweepRecord:
    """The data of a `genoscale.Sweep`, which describes each field."""

    cells: pd.DataFrame
    best: pd.DataFrame
    runs: Mapping[str, FitRecord]
    failures: dict[str, str]
    origin: dict[str, str | None]
    settings: dict[str, Any]
    axes: ClassVar[tuple[str, ...]] = AXES

    @property
    def table(self) -> pd.DataFrame:
        """One row for each target and setting: means over the repeats, and their standard deviations."""
        return _over_repeats(self.cells, ["target", *AXES])

    def folders(self) -> dict[str, str]:
        """A folder name for each target that is safe, and distinct even where case does not count."""
        names: dict[str, str] = {}
        for target in self.runs:
            name = re.sub(r"[^\w-]+", "_", target)[:80] or "_"
            while name.casefold() in {"cells", *map(str.casefold, names.values())}:
                name += "_"
            names[target] = name
        return names


def conclude(
    cohort: Cohort, cells: list[Cell], records: dict[str, FitRecord], failures: dict[str, str]
) -> SweepRecord:
    cells = [cell for cell in cells if cell.key in records]
    rows = [_row(cell, cell.repeat, records[cell.key]) for cell in cells]
    best, runs = [], {}
    for target in dict.fromkeys(cell.target for cell in cells if cell.target not in failures):
        own = [cell for cell in cells if cell.target == target]
        repeats = [[cell for cell in own if cell.repeat == repeat] for repeat in range(own[-1].repeat + 1)]
        losses = [[records[cell.key].run["validation_losses"][0] for cell in rivals] for rivals in repeats]
        winner = int(np.sum(losses, axis=0).argmin())
        nested = [
            _nested(cohort, rivals[winner], [records[one.key] for one in rivals], winner)
            for rivals in repeats
        ]
        best += [_row(repeats[0][winner], repeat, record) for repeat, record in enumerate(nested)]
        runs[target] = nested[0]
        if len(nested) > 1:
            mean = np.mean([one.metrics["cv"][one.rule.family.shown.headlines[0]] for one in nested])
            runs[target].run["repeats"] = {"n": len(nested), "mean": float(mean)}
    winners = _over_repeats(_frame(best), ["target", *AXES])
    return SweepRecord(_frame(rows), winners, runs, failures, cohort.origin, _keywords(cells))


def _keywords(cells: list[Cell]) -> dict[str, Any]:
    """The keywords of `sweep` that give these cells. Only the subset model's cells say which criteria."""
    first = [cell.settings for cell in cells if not cell.repeat]
    described, keywords = [settings.described() for settings in first], dict[str, Any]()
    for name in described[0] if described else ():
        values = [one[name] for one in described]
        if name == "select":
            values = [settings.select for settings in first if settings.fits_subsets] or values
        if name in AXES and len(distinct := list(dict.fromkeys(values))) > 1:
            keywords[name] = distinct
        else:
            keywords[name] = next((value for value in values if value is not None), None)
    return keywords | {"repeats": max((cell.repeat for cell in cells), default=0) + 1}


def _nested(cohort: Cohort, cell: Cell, rivals: list[FitRecord], winner: int) -> FitRecord:
    """The winner's record, with each fold predicted by the setting that won without that fold's labels."""
    record, predictions, folds = rivals[winner], rivals[winner].predictions.copy(), []
    for fold in range(1, cell.study.n_folds + 1):
        chosen = min(rivals, key=lambda rival: rival.run["validation_losses"][fold])
        rows = predictions["fold"] == fold
        predictions.loc[rows] = chosen.predictions.loc[rows]
        folds.append(chosen.folds[chosen.folds["fold"] == fold])
    metrics = score(cohort, cell.study, cell.settings, predictions)
    models = pd.concat([one for one in folds if len(one)] or folds[:1], ignore_index=True)
    run = record.run | {"settings_compared": len(rivals)}
    chosen_in = models.groupby("feature")["fold"].nunique() / cell.study.n_folds
    features = record.features.assign(stability=record.features["feature"].map(chosen_in).fillna(0.0))
    return replace(record, features=features, predictions=predictions, metrics=metrics, folds=models, run=run)


def _row(cell: Cell, repeat: int, record: FitRecord) -> dict[str, Any]:
    row = {"target": cell.target, **cell.setting, "repeat": repeat, "n_selected": len(record.features)}
    for name, scores in record.metrics.items():
        row |= {
            key if name == "cv" else f"test_{key}": scores[key] for key in record.rule.family.shown.in_sweeps
        }
    return row | {"validation_loss": record.run["validation_losses"][0] / len(cell.study.training)}


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["target", *AXES, "repeat"])


def _over_repeats(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    if not cells["repeat"].any():
        return cells.drop(columns="repeat")
    groups = cells.drop(columns="repeat").groupby(keys, sort=False)
    return groups.mean().join(groups.std().add_suffix("_sd")).reset_index()
