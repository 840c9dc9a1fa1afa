"""genoscale info"""

from typing import Annotated

import typer

from genoscale.cli import analysis_options as o
from genoscale.cli.options import Scheduler, Workers, scheduling
from genoscale.errors import GenoscaleError, examples


def info(
    store: o.StorePath,
    metadata: o.Metadata = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Count this column's classes.", rich_help_panel="Samples"),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Count them in each group.", rich_help_panel="Samples"),
    ] = None,
    sample_column: o.SampleColumn = None,
    where: o.Where = None,
    family: o.Family = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check every chunk against its checksum.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Describe a store, and how its samples match the metadata."""
    from genoscale.store.matrix import StoreMatrix
    from genoscale.workflow import describe
    from genoscale.workflow.cohort import Cohort
    from genoscale.workflow.settings import Settings

    if target is None and (groups or where):
        raise GenoscaleError("--groups and --where describe a target. Name one with --target.")
    cohort = Cohort.of(store, metadata, sample_column)
    assert isinstance(cohort.matrix, StoreMatrix)
    if verify:
        with scheduling(workers, scheduler):
            print(describe.verify(cohort.matrix))
    print(describe.describe_store(cohort.matrix))
    if target is not None:
        print(
            f"\n{describe.describe_target(cohort, target, Settings(where=where, family=family, groups=groups))}"
        )
    elif metadata is not None:
        print(f"\nThe metadata's columns: {examples(cohort.table.columns, 100)}")
