"""A matrix together with the metadata of its samples."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.formats.arrays import as_asked
from genoscale.kinds import LABELS, Segments
from genoscale.samples.metadata import column_name, join
from genoscale.samples.oddities import GENOME_SIZE
from genoscale.samples.query import matching
from genoscale.scan.lineages import infer_lineages
from genoscale.settings.reading import Naming, Reading
from genoscale.store.matrix import Matrix
from genoscale.store.opening import open_zarr, variables_of
from genoscale.store.reading import Store
from genoscale.store.store_matrix import StoreMatrix
from genoscale.text import cells
from genoscale.transforms import Transform, suited_transform, transform_named

_RESERVED = ("counts", "feature", "feature_name", "sample")


@dataclass(frozen=True)
class Cohort:
    """`table` has a row for each of the matrix's samples, in order."""

    matrix: Matrix
    table: pd.DataFrame
    origin: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls, data: Any, metadata: Any = None, sample_column: str | None = None, naming: Naming | None = None
    ) -> "Cohort":
        """From a Zarr's path or URL, or a Dataset. Metadata replaces the columns that it shares with either."""
        is_path = isinstance(data, str | os.PathLike)
        opened = open_zarr(data, naming) if is_path else data
        if naming and not is_path and hasattr(data, "coords"):
            opened = as_asked(data, Reading(**vars(naming)))
        if isinstance(opened, Store):
            matrix: Matrix = StoreMatrix(opened)
        elif hasattr(opened, "coords"):
            from genoscale.store.dataset import to_matrix

            matrix = to_matrix(opened)
        else:
            raise GenoscaleError(
                f"Give a store or an xarray Dataset, not a {type(data).__name__}. Use gs.convert."
            )
        table = with_metadata(variables_of(opened), matrix.samples, metadata, sample_column)
        if not is_path and "sample" not in table:  # so that a query can name the samples
            table = table.assign(sample=matrix.samples)
        given = {"store": data, "metadata": metadata, "sample_column": sample_column}
        origin = {
            name: os.fspath(one) if isinstance(one, str | os.PathLike) else None
            for name, one in given.items()
        }
        origin |= {name: one for name, one in vars(naming or Naming()).items() if one is not None}
        if isinstance(matrix, StoreMatrix):
            origin["store"] = origin["store"] or str(matrix.store.location)
        return cls(matrix, table, origin | {"fingerprint": matrix.fingerprint})

    @cached_property
    def suited(self) -> type[Transform]:
        """The transform that suits these data, which also says what they are."""
        return suited_transform(self.matrix.profile, self.matrix.n_features, self.matrix.kind)

    def transform(self, name: str | None, samples: np.ndarray) -> Transform:
        """The one that is named or that suits, learned from some samples and bound to all the blocks' columns."""
        matrix, kind = self.matrix, transform_named(name) if name else self.suited
        return kind.learn(matrix.profile[matrix.columns[samples]], matrix.n_features).bound(
            lambda through: matrix.measure(through.compact) if through else matrix.profile
        )

    @cached_property
    def lineages(self) -> np.ndarray | None:
        return infer_lineages(self.matrix)

    @property
    def genome_sizes(self) -> np.ndarray | None:
        """Each sample's number of k-mers, where the matrix has them all."""
        if GENOME_SIZE in self.table:
            return pd.to_numeric(self.table[GENOME_SIZE], errors="coerce").to_numpy(float)
        whole = self.matrix.kind.complete_length and not isinstance(self.matrix.kind, Segments)
        return self.matrix.profile.total[self.matrix.columns] if whole else None

    def labels_among(self, names: set[str]) -> list[tuple[int, str]]:
        """The position and name of each such feature. Sequences are spared the search, which may take seconds."""
        return self.matrix.find(frozenset(names)) if names and self.matrix.kind == LABELS else []

    def column(self, name: str) -> pd.Series:
        return self.table[column_name(self.table, name)]

    def where(self, query: str | None, option: str = "--where") -> np.ndarray:
        """Which samples a query holds for; all of them without one."""
        chosen = np.ones(len(self.table), bool) if query is None else matching(self.table, query)
        if not chosen.any():
            raise GenoscaleError(f"No sample matches {option} {query!r}.")
        return chosen


def with_metadata(
    own: pd.DataFrame | None, samples: list[str], metadata: Any, sample_column: str | None
) -> pd.DataFrame:
    own = pd.DataFrame(index=samples) if own is None else own
    if metadata is None:
        return own
    joined = join(metadata, samples, sample_column)
    return joined.assign(**{name: own[name].array for name in own if name not in joined})


def coordinates(table: pd.DataFrame, taken: tuple[str, ...] = ()) -> dict[str, Any]:
    """Metadata as coordinates. A column whose name the Dataset needs for itself gains an underscore."""
    found = {"sample": ("sample", table.index.to_numpy(object))}
    for name, column in table.items():
        if name != "sample" or list(map(str, column.dropna())) != list(column.dropna().index):
            found[f"{name}_" if name in _RESERVED + taken else name] = ("sample", _coordinate(column))
    return found


def _coordinate(column: pd.Series) -> Any:
    values = cells.typed(column)
    if isinstance(column.dtype, pd.CategoricalDtype) and (values.dtype != object or column.cat.ordered):
        return column.array  # as numbers or as text, these would later be taken for amounts
    if values.dtype == object or cells.are_codes(column):
        return cells.as_text(column).to_numpy(object, na_value=np.nan)
    if (
        values.dtype.kind in "iuf"
        and values.notna().all()
        and (values % 1 == 0).all()
        and values.abs().max() < 2**53
    ):
        return values.to_numpy(np.int64)
    return values.to_numpy(float, na_value=np.nan) if values.dtype.kind in "iuf" else values.to_numpy()
