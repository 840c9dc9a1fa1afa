"""genoscale screen"""

from pathlib import Path
from typing import Annotated

import typer

from genoscale.cli import analysis_options as o
from genoscale.cli.options import Scheduler, Workers, scheduling


def screen(
    store: o.StorePath,
    target: o.Target,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The table of scores.")],
    metadata: o.Metadata = None,
    sample_column: o.SampleColumn = None,
    where: o.Where = None,
    family: o.Family = None,
    classes: o.Classes = None,
    min_class_size: o.MinClassSize = 0,
    top: o.Top = None,
    presence: Annotated[
        bool, typer.Option("--presence", help="Score presence, not counts.", rich_help_panel="Screening")
    ] = False,
    method: o.Method = None,
    min_prevalence: o.MinPrevalence = 0.0,
    overwrite: o.Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Score every feature against one trait, and list the best."""
    keywords = o.keywords(locals())
    from genoscale.workflow.cohort import Cohort
    from genoscale.workflow.outputs import check_file, staged, write_table
    from genoscale.workflow.screen import rank
    from genoscale.workflow.settings import Settings

    check_file(out, overwrite, "feature\tscore\n")
    source = keywords.pop("metadata", None), keywords.pop("sample_column", None)
    settings = Settings(transform="presence" if keywords.pop("presence") else "none", **keywords)
    with scheduling(workers, scheduler):
        cohort = Cohort.of(store, *source)
        scores = rank(cohort, target, settings)
    with staged(out) as draft:
        write_table(scores, draft)
    print(f"The best {len(scores):,} of {cohort.matrix.n_features:,} features are in {out}")
