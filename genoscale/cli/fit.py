"""genoscale fit"""

from pathlib import Path
from typing import Annotated

import typer

from genoscale.cli import analysis_options as o
from genoscale.cli.options import Scheduler, Workers, scheduling


def fit(
    store: o.StorePath,
    target: o.Target,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="RUN_DIR", help="The folder for the results.")],
    metadata: o.Metadata = None,
    sample_column: o.SampleColumn = None,
    where: o.Where = None,
    family: o.Family = None,
    classes: o.Classes = None,
    min_class_size: o.MinClassSize = 0,
    positive: o.Positive = None,
    test: o.Test = None,
    folds: o.Folds = "5",
    groups: o.Groups = None,
    score_by: o.ScoreBy = None,
    seed: o.Seed = 0,
    top: o.Top = None,
    method: o.Method = None,
    transform: Annotated[str | None, o.TRANSFORM] = None,
    min_prevalence: o.MinPrevalence = 0.0,
    refine: o.Refine = 5,
    sparsity: o.Sparsity = None,
    select: Annotated[str | None, o.SELECT] = None,
    ridge: o.Ridge = None,
    covariates: o.Covariates = None,
    balanced: o.Balanced = False,
    model: Annotated[str | None, o.MODEL] = None,
    grid: o.Grid = None,
    overwrite: o.Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a small model of one trait, and score it by nested cross-validation."""
    keywords = o.keywords(locals())
    from genoscale.workflow.fit import fit as fit_target
    from genoscale.workflow.outputs import check_folder
    from genoscale.workflow.result import MARKER

    check_folder(out, overwrite, MARKER)
    with scheduling(workers, scheduler):
        result = fit_target(store, target, **keywords)
    result.save(out, overwrite=overwrite)
    print(f"\n{result}\n\nThe model, tables and report.html are in {out}")
