"""The per-sample table of an AnnData file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from genoscale.errors import GenoscaleError
from genoscale.formats.hdf5 import opened

if TYPE_CHECKING:
    import pandas as pd


def has_obs(path: Path) -> bool:
    with opened(path) as file:
        return "obs" in file


def read_obs(path: str | os.PathLike[str]) -> "pd.DataFrame":
    """The `obs` of an .h5ad file, indexed by sample. The matrix is not read."""
    with opened(Path(path)) as file:
        from anndata.io import read_elem

        if "obs" not in file:
            raise GenoscaleError(f"{path} has no obs table. Give the metadata as CSV, TSV or xlsx.")
        return read_elem(file["obs"])
