"""genoscale sweep"""

from pathlib import Path
from typing import Annotated

import typer

from genoscale.cli import analysis_options as o
from genoscale.cli.options import Scheduler, Workers, scheduling
from genoscale.errors import GenoscaleError


def sweep(
    store: o.StorePath,
    target: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="A column to predict. Repeat for each.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="SWEEP_DIR", help="The folder for the results.")
    ],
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
    repeats: Annotated[
        int, typer.Option(help="How many different splits into folds.", rich_help_panel="Validation")
    ] = 1,
    top: Annotated[list[int] | None, o.TOP] = None,
    method: o.Method = None,
    transform: Annotated[list[str] | None, o.TRANSFORM] = None,
    min_prevalence: o.MinPrevalence = 0.0,
    refine: o.Refine = 5,
    sparsity: o.Sparsity = None,
    select: Annotated[list[str] | None, o.SELECT] = None,
    ridge: o.Ridge = None,
    covariates: o.Covariates = None,
    balanced: o.Balanced = False,
    model: Annotated[list[str] | None, o.MODEL] = None,
    grid: o.Grid = None,
    overwrite: o.Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit many traits under many settings. Repeat --top, --transform, --select and --model to try each value.

    Run the same command again to continue an interrupted sweep.
    """
    keywords = o.keywords(locals())
    from genoscale.workflow.sweep import sweep as sweep_targets

    with scheduling(workers, scheduler):
        outcome = sweep_targets(store, target, out=out, overwrite=overwrite, **keywords)
    print(f"\n{outcome}\n\nThe tables, report.html and a run folder for each target are in {out}")
    if outcome.failures:
        raise GenoscaleError(
            "\n".join(f"{name} failed: {reason}" for name, reason in outcome.failures.items())
        )
