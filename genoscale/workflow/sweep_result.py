"""The outcome of a sweep: its table, and each target's best setting with a nested score."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from genoscale import __version__
from genoscale.workflow.assemble import score
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.outputs import check_folder, staged, write_json, write_table
from genoscale.workflow.result import MARKER as RUN_MARKER
from genoscale.workflow.result import Result
from genoscale.workflow.settings import Settings
from genoscale.workflow.study import Study

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

AXES = ("top", "transform", "select", "model")
MARKER = "sweep.json"
_METRICS = ("auc", "balanced_accuracy", "mcc", "log_loss", "r2", "mae")


@dataclass(frozen=True)
class Cell:
    target: str
    repeat: int
    study: Study
    settings: Settings
    result: Result

    @property
    def setting(self) -> dict[str, Any]:
        described = self.settings.described()
        return {axis: described[axis] or "auto" for axis in AXES}


@dataclass(frozen=True, repr=False)
class Sweep:
    """What `sweep` returns.

    Attributes
    ----------
    cells : DataFrame
        One row for each target, setting and repeat, with its cross-validated metrics.
    best : DataFrame
        One row for each target: its best setting, and the scores of choosing a setting inside each fold.
    runs : dict of str to Result
        Each target's fit under its best setting, with those nested scores, from the first repeat.
    failures : dict of str to str
        Why each target that failed did.
    origin, settings : dict
        Where the data came from, and the keywords that repeat the sweep.
    """

    cells: pd.DataFrame
    best: pd.DataFrame
    runs: dict[str, Result]
    failures: dict[str, str]
    origin: dict[str, str | None]
    settings: dict[str, Any]
    axes: ClassVar[tuple[str, ...]] = AXES

    @property
    def table(self) -> pd.DataFrame:
        """One row for each target and setting: means over the repeats, and their standard deviations."""
        return _over_repeats(self.cells, ["target", *AXES])

    @property
    def dataset(self) -> "xr.Dataset":
        """Each metric over the dimensions target, top, transform, select, model and repeat."""
        return self.cells.set_index(["target", *AXES, "repeat"]).to_xarray()

    def __repr__(self) -> str:
        lines = [f"{len(self.cells)} fits. The best setting for each target, with nested scores:", ""]
        lines.append(self.best.to_string(index=False, float_format="{:.3f}".format, na_rep=""))
        return "\n".join(lines + [f"{target} failed: {reason}" for target, reason in self.failures.items()])

    def _repr_html_(self) -> str:
        from genoscale.report.page import sweep_html

        return sweep_html(self)

    def plot(self, name: str) -> "Figure":
        """The report's plot "targets" or "settings", as a Matplotlib figure."""
        from genoscale.report.plots import plot_sweep

        return plot_sweep(self, name)

    def folders(self) -> dict[str, str]:
        """A folder name for each target that is safe, and distinct even where case does not count."""
        names: dict[str, str] = {}
        for target in self.runs:
            name = re.sub(r"[^\w-]+", "_", target)[:80] or "_"
            while name.casefold() in {"cells", *map(str.casefold, names.values())}:
                name += "_"
            names[target] = name
        return names

    def save(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the tables, the report, and a run folder for each target."""
        check_folder(folder := Path(folder), overwrite, MARKER)
        folder.mkdir(parents=True, exist_ok=True)
        write_json({"genoscale": __version__, "complete": True, "cells": []}, folder / MARKER)
        self.write(folder)

    def write(self, folder: Path) -> None:
        from genoscale.report.page import sweep_page, write_page

        for earlier in folder.glob(f"*/{RUN_MARKER}"):  # the targets of a sweep that this one replaces
            if (
                earlier.parent.name not in self.folders().values()
                and b'"settings_compared"' in earlier.read_bytes()
            ):
                Result.remove(earlier.parent)
        for target, name in self.folders().items():
            self.runs[target].save(folder / name, overwrite=True)
        with staged(folder, stale=["failures.tsv", "report.html"]) as draft:
            draft.mkdir()
            write_table(self.table, draft / "sweep.tsv")
            write_table(self.best, draft / "best.tsv")
            write_page(sweep_page, self, draft)
            if self.failures:
                write_table(
                    pd.DataFrame(self.failures.items(), columns=["target", "error"]), draft / "failures.tsv"
                )


def conclude(cohort: Cohort, cells: list[Cell], failures: dict[str, str]) -> Sweep:
    rows = [_row(cell.target, cell.setting, cell.repeat, cell.result) for cell in cells]
    best, runs = [], {}
    for target in dict.fromkeys(cell.target for cell in cells if cell.target not in failures):
        own = [cell for cell in cells if cell.target == target]
        repeats = [[cell for cell in own if cell.repeat == repeat] for repeat in range(own[-1].repeat + 1)]
        losses = [[cell.result.run["validation_losses"][0] for cell in rivals] for rivals in repeats]
        winner = int(np.sum(losses, axis=0).argmin())
        nested = [_nested(cohort, rivals, winner) for rivals in repeats]
        best += [
            _row(target, repeats[0][winner].setting, repeat, result) for repeat, result in enumerate(nested)
        ]
        runs[target] = nested[0]
    winners = _over_repeats(_frame(best), ["target", *AXES])
    return Sweep(_frame(rows), winners, runs, failures, cohort.origin, _keywords(cells))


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


def _nested(cohort: Cohort, rivals: list[Cell], winner: int) -> Result:
    """The winner's result, with each fold predicted by the setting that won without that fold's labels."""
    cell, predictions, folds = rivals[winner], rivals[winner].result.predictions.copy(), []
    for fold in range(1, cell.study.n_folds + 1):
        chosen = min(rivals, key=lambda rival: rival.result.run["validation_losses"][fold]).result
        rows = predictions["fold"] == fold
        predictions.loc[rows] = chosen.predictions.loc[rows]
        folds.append(chosen.folds[chosen.folds["fold"] == fold])
    columns = [f"p_{label}" for label in cell.study.target.classes] or ["prediction"]
    metrics = score(
        cohort, cell.study, cell.settings, cell.study.predicted, predictions[columns].to_numpy(float)
    )
    models = pd.concat([one for one in folds if len(one)] or folds[:1], ignore_index=True)
    run = cell.result.run | {"settings_compared": len(rivals)}
    return replace(cell.result, predictions=predictions, metrics=metrics, folds=models, run=run)


def _row(target: str, setting: dict[str, Any], repeat: int, result: Result) -> dict[str, Any]:
    row = {"target": target, **setting, "repeat": repeat, "n_selected": len(result.features)}
    for name, scores in result.metrics.items():
        row |= {key if name == "cv" else f"test_{key}": scores[key] for key in _METRICS if key in scores}
    return row


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["target", *AXES, "repeat"])


def _over_repeats(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    if not cells["repeat"].any():
        return cells.drop(columns="repeat")
    groups = cells.drop(columns="repeat").groupby(keys, sort=False)
    return groups.mean().join(groups.std().add_suffix("_sd")).reset_index()
