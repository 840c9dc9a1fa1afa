"""Write a store."""

import os
from typing import Any, Literal

from genoscale.conversion import pipeline
from genoscale.conversion.pipeline import Summary
from genoscale.settings.option import suggests_keywords
from genoscale.settings.reading import Reading


@suggests_keywords(Reading)
def convert(
    inputs: Any,
    store: str | os.PathLike[str],
    *,
    append: bool = False,
    overwrite: bool = False,
    missing: Literal["error", "zero"] = "error",
    **reader_options: Any,
) -> Summary:
    """Convert assemblies or count matrices into a store, on the current Dask scheduler.

    Parameters
    ----------
    inputs
        A file, a folder, a list file or any Zarr, a DataFrame or array whose rows are samples, a DataArray
        over `sample` and `feature`, an AnnData, or a list of these. Several are aligned by sample and feature name.
    store
        The folder to write. It appears, or changes, only once the result is complete.
    append
        Add the inputs' samples to an existing store.
    overwrite
        Replace an existing store.
    missing
        Whether a sequence or variant that only some inputs list is an error, or is absent from the others.
    **reader_options
        The other options of `genoscale convert`, such as `k`, `format`, `samples_as_rows` or `sample_dim`.
    """
    return pipeline.convert(inputs, store, Reading(**reader_options), append, overwrite, missing)
