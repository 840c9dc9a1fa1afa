"""`genoscale convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from genoscale.cli.options import Scheduler, Workers, scheduling


def _reading(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading", show_default=False, **settings)


# Shared with `predict`, which reads the same inputs.
Format = Annotated[
    str | None,
    _reading(
        metavar="NAME",
        help="fsm-lite, table, roary, kmtricks, dump, mtx, hdf5, genolearn or fasta. "
        "Told from the content if omitted.",
    ),
]
SamplesAsRows = Annotated[
    bool, _reading("--samples-as-rows", help="The table's rows are samples, not features.")
]
DropColumns = Annotated[
    list[str] | None,
    _reading("--drop-column", metavar="NAME", help="Ignore a column, by name or number. Repeatable."),
]
SampleNames = Annotated[
    Path | None,
    _reading(metavar="FILE", help="The samples of a table without a header, or kmtricks' file of files."),
]
SkipLines = Annotated[int | None, _reading(metavar="N", min=0, help="The number of lines above the header.")]
Separator = Annotated[str | None, _reading(metavar="CHAR", help="tab, space, ',', ';' or '|'.")]
Decimal = Annotated[str | None, _reading(metavar="CHAR", help="The decimal mark, '.' or ','.")]
Encoding = Annotated[str | None, _reading(metavar="NAME", help="The text encoding, if not UTF-8.")]
Layer = Annotated[
    str | None, _reading(metavar="NAME", help="The AnnData layer to read instead of X, or 'raw'.")
]


def convert(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Matrices, k-mer dumps or folders; - for a pipe.")
    ],
    store: Annotated[str, typer.Argument(metavar="STORE", help="The store to write, such as counts.zarr.")],
    append: Annotated[bool, typer.Option("--append", help="Add the inputs' samples to the store.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the store.")] = False,
    format: Format = None,
    samples_as_rows: SamplesAsRows = False,
    drop_columns: DropColumns = None,
    sample_names: SampleNames = None,
    skip_lines: SkipLines = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    layer: Layer = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Convert count matrices or k-mer dumps into a store."""
    from genoscale import conversion

    with scheduling(workers, scheduler):
        summary = conversion.convert(
            inputs,
            store,
            format=format,
            append=append,
            overwrite=overwrite,
            samples_as_rows=samples_as_rows,
            drop_columns=drop_columns,
            sample_names=sample_names,
            skip_lines=skip_lines,
            separator=separator,
            decimal=decimal,
            encoding=encoding,
            layer=layer,
        )
    typer.echo(summary)
