"""The result of a fit."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from genoscale.api.model import Model
from genoscale.output.claim import claim
from genoscale.results.folder import RUN, read_run, write_run
from genoscale.results.record import FitRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(FitRecord):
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
    loci : DataFrame or None
        With a reference: each feature and its equivalents as joined sequences, with their places and genes.
    run : dict
        Settings, versions, sample numbers, refinement and the time of each stage.
    """

    @property
    def model(self) -> Model:
        return Model(self.rule)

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
        with claim(folder, RUN, overwrite) as output, output.drafting() as draft:
            write_reported(self, draft)


def write_reported(record: FitRecord, folder: Path, in_sweep: bool = False) -> None:
    from genoscale.report.page import result_page, write_page

    write_run(record, folder)
    write_page(partial(result_page, in_sweep=in_sweep), record, folder)


def load_run(folder: str | os.PathLike, *, trusted: Sequence[str] = ()) -> Result:
    """The result that `Result.save` or `genoscale fit` wrote. `trusted` is as for `load_model`."""
    return Result(**vars(read_run(Path(folder).expanduser(), trusted)))
