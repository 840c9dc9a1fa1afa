"""A saved model's scores on another cohort."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from genoscale.output.claim import claim
from genoscale.results.evaluation import EVALUATION, EvaluationRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(EvaluationRecord):
    """What `Model.evaluate` returns.

    Attributes
    ----------
    metrics : dict
        Under "test", the scores of all calls, the number of samples of each `status`, and the scores of `only_ok`.
    calls : DataFrame
        Each sample's label and call, with its status and the reason for that.
    evidence : DataFrame
        As from `Model.evidence`.
    """

    def __repr__(self) -> str:
        from genoscale.report.summary import evaluation_summary

        return evaluation_summary(self)

    def plot(self, name: str) -> "Figure":
        """One of the report's plots: "roc" or "confusion" for classes, "predicted" for numbers, or "groups"."""
        from genoscale.report.plots import plot_result

        return plot_result(self, name)

    def save(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the scores, the tables and a report."""
        with claim(folder, EVALUATION, overwrite) as output, output.drafting() as draft:
            self.write_reported(draft)

    def write_reported(self, folder: Path) -> None:
        from genoscale.report.page import evaluation_page, write_page

        self.write(folder)
        write_page(evaluation_page, self, folder)
