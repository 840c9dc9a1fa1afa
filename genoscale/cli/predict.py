"""genoscale predict"""

from pathlib import Path
from typing import Annotated

import typer

from genoscale.cli import analysis_options as o
from genoscale.cli import convert as reading
from genoscale.cli.options import Scheduler, Workers, scheduling


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json, or its run folder.")],
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="A store, any readable matrix, or FASTA assemblies."),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The table of calls.")],
    missing: Annotated[
        str,
        typer.Option(
            help="For a feature that the input lacks: error, or count it as zero.", metavar="error|zero"
        ),
    ] = "error",
    metadata: o.Metadata = None,
    sample_column: o.SampleColumn = None,
    trust: Annotated[
        list[str] | None,
        typer.Option(metavar="TYPE", help="Allow a type that is not known to be safe in a saved estimator."),
    ] = None,
    format: reading.Format = None,
    samples_as_rows: reading.SamplesAsRows = False,
    drop_columns: reading.DropColumns = None,
    sample_names: reading.SampleNames = None,
    skip_lines: reading.SkipLines = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    layer: reading.Layer = None,
    overwrite: o.Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict the trait of new samples. A model with covariates also needs --metadata."""
    keywords = o.keywords(locals(), "model", "inputs", "trust")
    from genoscale.workflow.model import load_model
    from genoscale.workflow.outputs import check_file, staged, write_table

    check_file(out, overwrite, "sample\tprediction")
    loaded = load_model(model, trusted=trust or ())
    with scheduling(workers, scheduler):
        calls = loaded.predict(inputs, **keywords)
    with staged(out) as draft:
        write_table(calls, draft)
    tally = ", ".join(f"{label}: {(calls['prediction'] == label).sum():,}" for label in loaded.classes)
    print(
        f"Predictions of {loaded.target} for {len(calls):,} samples{f' ({tally})' * bool(tally)} are in {out}"
    )
