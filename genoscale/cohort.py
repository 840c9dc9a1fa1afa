"""A matrix together with the metadata of its samples."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.formats import arrays
from genoscale.formats.remote import without_secrets
from genoscale.kinds import LABELS, Segments
from genoscale.samples.metadata import NoOverlapError, column_name, join
from genoscale.samples.oddities import GENOME_SIZE
from genoscale.samples.query import matching
from genoscale.scan.lineages import infer_lineages
from genoscale.settings.fitting import Settings
from genoscale.settings.reading import Joining, Naming, Reading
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
    origin: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Any,
        metadata: Any = None,
        sample_column: str | None = None,
        naming: Naming | None = None,
        settings: Settings | None = None,
        targets: Iterable[str] = (),
    ) -> "Cohort":
        """From a Zarr's path or URL, or data in memory. Metadata replaces the columns that it shares with either.

        Those columns of a DataFrame that the `settings` and `targets` name are metadata, and not features.
        """
        is_path, settings = isinstance(data, str | os.PathLike), settings or Settings()
        opened = open_zarr(data, naming) if is_path else arrays.named(data)
        if naming and not is_path and arrays.kind(data) == "xarray":
            opened = arrays.as_asked(data, Reading(**vars(naming)))
        if isinstance(opened, Store):
            matrix: Matrix = StoreMatrix(opened)
            own = variables_of(opened)
        elif arrays.kind(opened) == "xarray":
            from genoscale.store.dataset import to_matrix

            matrix, own = to_matrix(opened), variables_of(opened)
        else:
            matrix, own = _in_memory(opened, {*targets, *settings.columns})
        try:
            table = with_metadata(own, matrix.samples, metadata, sample_column, settings.where)
        except NoOverlapError as error:
            if found := matrix.find(frozenset(error.names)):
                raise GenoscaleError(
                    f"The matrix is transposed: the metadata's samples, such as {found[0][1]!r}, are its features. "
                    "Convert it again with --samples-as-rows, or without if you gave that."
                ) from None
            raise
        if not is_path and "sample" not in table:  # so that a query can name the samples
            table = table.assign(sample=matrix.samples)
        given = {"store": data, "metadata": metadata, "sample_column": sample_column}
        origin = {name: _as_paths(one) for name, one in given.items()}
        origin |= {name: one for name, one in vars(naming or Naming()).items() if one is not None}
        origin.pop("storage_options", None)  # it may hold credentials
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


def _as_paths(given: Any) -> Any:
    """None for what is only in memory."""
    if isinstance(given, list | tuple):
        paths = list(map(_as_paths, given))
        return None if None in paths else paths[0] if len(paths) == 1 else paths
    return without_secrets(os.fspath(given)) if isinstance(given, str | os.PathLike) else None


def labelled_cohort(data: Any, target: Any, keywords: Mapping[str, Any]) -> tuple[Cohort, str]:
    """From a public function's keywords. The target is a column's name, or a label for each sample."""
    options = Joining.among(keywords), Naming.among(keywords), Settings.among(keywords)
    name = target if isinstance(target, str) else str(getattr(target, "name", None) or "y")
    cohort = Cohort.of(data, options[0].metadata, options[0].sample_column, *options[1:], [name])
    if isinstance(target, str):
        return cohort, name
    samples = cohort.table.index
    if (
        isinstance(target, pd.Series)
        and target.index.is_unique
        and samples.isin(target.index.astype(str)).any()
    ):
        target = target.set_axis(target.index.astype(str)).reindex(samples)
    if np.shape(target) != (len(samples),):
        raise GenoscaleError(
            f"There are {len(samples):,} samples, but the labels have the shape {np.shape(target)}."
        )
    labels = target.array if isinstance(target, pd.Series) else np.asarray(target)
    return replace(cohort, table=cohort.table.assign(**{name: labels})), name


def _in_memory(data: Any, described: set[str]) -> tuple[Matrix, pd.DataFrame | None]:
    from genoscale.store.array_matrix import ArrayMatrix

    if isinstance(data, pd.DataFrame):
        folded = set(map(cells.folded, described))
        counts, own = arrays.split_frame(
            data, [name for name in map(str, data.columns) if cells.folded(name) in folded]
        )
        X, samples, names = counts.to_numpy(), counts.index, counts.columns
        X = counts.astype(float).to_numpy() if X.dtype == object else X
    elif arrays.kind(data) in ("AnnData", "array") and data.X is not None:
        X, samples, names, own = data.X[:], data.obs_names, data.var_names, data.obs
    else:
        raise GenoscaleError(
            f"Cannot fit a {type(data).__name__}. Give a store, a Dataset, an AnnData with X, or a DataFrame, array "
            "or sparse matrix whose rows are samples."
        )
    if not len(names):
        raise GenoscaleError("The data have no columns of numbers to be the features.")
    return ArrayMatrix(
        X.T.tocsr() if hasattr(X, "tocsr") else X.T, arrays.texts(samples), np.asarray(names)
    ), own


def with_metadata(
    own: pd.DataFrame | None,
    samples: list[str],
    metadata: Any,
    sample_column: str | None,
    where: str | None = None,
) -> pd.DataFrame:
    own = pd.DataFrame(index=samples) if own is None else own
    if metadata is None:
        return own
    joined = join(metadata, samples, sample_column, where)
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
