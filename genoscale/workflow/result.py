"""The result of a fit, and its run folder."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from genoscale.workflow.model import Model, load_model, sequences
from genoscale.workflow.outputs import check_folder, staged, write_json, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKER = "run.json"
_TABLES = ("features", "equivalents", "predictions", "path", "scores", "counts", "folds")
_SOMETIMES = ("features.fasta", "model.skops", "report.html")


@dataclass(frozen=True, repr=False)
class Result:
    """What `fit` returns. `save` writes each table as a file of the same name.

    Attributes
    ----------
    model : Model
    metrics : dict
        Nested cross-validated scores under "cv", and those of the test samples under "test".
    features : DataFrame
        The selected features, with coefficients or importances, and how stable each is across folds.
    equivalents : DataFrame
        For each `feature`, every `equivalent` that has its pattern in the training samples.
    predictions : DataFrame
        Out-of-fold predictions (`set` is "cv"), and the final model's for "test" and "unlabelled" samples.
    path : DataFrame
        The held-out loss, or the criterion, of each size and ridge.
    scores : DataFrame
        The screening scores of the final pool, best first.
    counts : DataFrame
        The counts of the selected features in each sample of `predictions`.
    folds : DataFrame
        The model of each outer fold: its features, with their coefficients.
    run : dict
        Settings, versions, sample numbers, refinement and the time of each stage.
    """

    model: Model
    metrics: dict[str, Any]
    features: pd.DataFrame
    equivalents: pd.DataFrame
    predictions: pd.DataFrame
    path: pd.DataFrame
    scores: pd.DataFrame
    counts: pd.DataFrame
    folds: pd.DataFrame
    run: dict[str, Any]

    def __repr__(self) -> str:
        from genoscale.report.summary import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from genoscale.report.page import result_html

        return result_html(self)

    def plot(self, name: str, on: str | None = None) -> "Figure":
        """One of the report's plots, as a Matplotlib figure.

        Parameters
        ----------
        name : str
            "path", "scores", "coefficients", "heatmap" or "groups"; "roc" or "confusion" for classes;
            "predicted" for numbers.
        on : "cv" or "test", optional
            Which samples the last three show.
        """
        from genoscale.report.plots import plot_result

        return plot_result(self, name, on)

    def save(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder, with its report."""
        from genoscale.report.page import result_page, write_page

        check_folder(Path(folder), overwrite, MARKER)
        with staged(Path(folder), stale=_SOMETIMES) as draft:
            draft.mkdir()
            self.model.save(draft / "model.json")
            write_json(self.metrics, draft / "metrics.json")
            write_json(self.run, draft / MARKER)
            for name in _TABLES:
                write_table(getattr(self, name), draft / f"{name}.tsv")
            if fasta := self.fasta():
                (draft / "features.fasta").write_text(fasta)
            write_page(result_page, self, draft)

    @staticmethod
    def remove(folder: Path) -> None:
        """Delete the files that `save` wrote, and the folder if that empties it."""
        for name in (
            *_SOMETIMES,
            *(f"{table}.tsv" for table in _TABLES),
            "model.json",
            "metrics.json",
            MARKER,
        ):
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()

    def fasta(self) -> str:
        """The selected features that are DNA, numbered as in `features`, each followed by its equivalents."""
        others, records = dict(zip(self.model.features, self.model.equivalents, strict=True)), []
        for number, name in enumerate(self.features["feature"], 1):
            dna = [sequence for one in (name, *others[name]) for sequence in sequences(one)]
            records += [
                f">feature_{number}{f'_equivalent_{i}' * bool(i)}\n{one}\n" for i, one in enumerate(dna)
            ]
        return "".join(records)

    def checkpoint(self, folder: Path) -> None:
        """Save everything exactly, for `restore`."""
        content = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "model"}
        content |= {name: content[name].to_dict("split", index=False) for name in _TABLES}
        with staged(folder) as draft:
            draft.mkdir()
            self.model.save(draft / "model.json")
            (draft / "result.json").write_text(json.dumps(content))

    @classmethod
    def restore(cls, folder: Path, trusted: list[str]) -> "Result":
        content = json.loads((folder / "result.json").read_text())
        tables = {name: pd.DataFrame(**content[name]) for name in _TABLES}
        return cls(load_model(folder, trusted=trusted), **(content | tables))
