"""genoscale demo"""

from pathlib import Path
from typing import Annotated

import typer

from genoscale.cli import analysis_options as o
from genoscale.cli.options import Scheduler, Workers, scheduling


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the files go.")] = Path(
        "genoscale-demo"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Seeds the simulation.")] = 0,
    overwrite: o.Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate genomes with planted causes of resistance, and find them again."""
    from genoscale.workflow.demo import run_demo

    with scheduling(workers, scheduler):
        result, comparison = run_demo(folder, overwrite, seed)
    print(f"\n{result}\n\nWhat was planted, beside what was found:\n")
    print(comparison.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
    print(f"\nOpen {folder / 'run' / 'report.html'}")
