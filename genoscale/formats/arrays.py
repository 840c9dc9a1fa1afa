"""Matrices that are already Python objects: a DataFrame, an xarray DataArray or Dataset, or an AnnData."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Any

import numpy as np

from genoscale.compute import compute, thread_count
from genoscale.errors import GenoscaleError, examples, suggestion
from genoscale.formats.pieces import PIECE_BYTES, Piece, check_finite, check_samples
from genoscale.formats.producers import NOT_FEATURES
from genoscale.settings.reading import Reading
from genoscale.text.numbers import NUMBER

_NAMES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Numbered:
    """An array or a sparse matrix whose rows are samples, with as much of an AnnData's interface as is read."""

    X: Any
    obs: Any = None

    @property
    def obs_names(self) -> np.ndarray:
        return np.arange(self.X.shape[0])

    @property
    def var_names(self) -> np.ndarray:
        return np.arange(self.X.shape[1])


def named(value: Any) -> Any:
    """An array's samples and features are named by their numbers."""
    if kind(value) or len(getattr(value, "shape", ())) != 2:
        return value
    return Numbered(value.tocsr() if hasattr(value, "tocsr") else np.asarray(value))


def kind(value: Any) -> str | None:
    """Told without importing the libraries. None for a path, or anything else that is no matrix."""
    marks = {"coords": "xarray", "obs_names": "AnnData", "iloc": "DataFrame"}
    found = next((name for mark, name in marks.items() if hasattr(type(value), mark)), None)
    return "array" if isinstance(value, Numbered) else found


def describe(value: Any) -> str:
    return "the array" if isinstance(value, Numbered) else f"the {type(value).__name__}"


def as_asked(value: Any, options: Reading) -> Any:
    """The object with the user's options applied."""
    if kind(value) == "DataFrame" and options.drop_columns:
        labels = texts(value.columns)
        if unknown := [name for name in options.drop_columns if name not in labels]:
            raise GenoscaleError(
                f"The DataFrame has no column {unknown[0]!r} to drop. {suggestion(unknown[0], labels)}"
            )
        return value.loc[:, ~np.isin(labels, list(options.drop_columns))]
    if kind(value) == "AnnData" and options.layer not in (None, "X"):
        if options.layer == "raw" and value.raw is not None:
            return type(value)(value.raw.X, value.obs, value.raw.var)
        if options.layer not in value.layers:
            raise GenoscaleError(
                f"The AnnData has no layer {options.layer!r}. It has {examples(['X', *value.layers], 9)}."
            )
        return type(value)(value.layers[options.layer], value.obs, value.var)
    if kind(value) == "xarray":
        names = {options.variable: "counts", options.sample_dim: "sample", options.feature_dim: "feature"}
        for old, new in names.items():
            if old not in (None, new):
                if old not in (known := [*value.dims, *getattr(value, "data_vars", ())]):
                    raise GenoscaleError(
                        f"The {type(value).__name__} has no {old!r}. {suggestion(old, known)}"
                    )
                value = value.drop_vars(new, errors="ignore").rename({old: new})
    return value


def read(value: Any) -> Iterator[Piece]:
    reader = {"xarray": _xarray, "AnnData": _anndata, "array": _anndata, "DataFrame": _frame}[
        kind(value) or ""
    ]
    return reader(value, f"T{describe(value)[1:]}")


def texts(values: Any) -> list[str]:
    return [name.decode() if isinstance(name, bytes) else str(name) for name in np.asarray(values).tolist()]


def split_frame(frame: Any, described: Collection[str] = ()) -> tuple[Any, Any]:
    """A DataFrame's features; and its metadata, which is the columns of words and those that are `described`."""
    labels = texts(frame.columns)
    is_metadata = np.array([dtype.kind not in "buif" for dtype in frame.dtypes], bool) | np.isin(
        labels, [*described]
    )
    for column in np.flatnonzero(is_metadata):
        cells = frame.iloc[:, column].dropna().astype(str)
        numbers = cells.map(lambda cell: bool(NUMBER.fullmatch(cell.strip()))).astype(bool)
        if (
            frame.dtypes.iloc[column] == np.dtype(object)
            and labels[column] not in described
            and 0.5 < numbers.mean() < 1
        ):
            raise GenoscaleError(
                f"The column {labels[column]!r} mixes numbers with {examples(cells[~numbers])}. Mend it."
            )
    is_feature = ~is_metadata & ~np.isin(labels, [*NOT_FEATURES])
    return frame if is_feature.all() else frame.loc[:, is_feature], frame.loc[:, is_metadata].rename(
        columns=str, index=str
    )


def _frame(frame: Any, where: str) -> Iterator[Piece]:
    if frame.ndim != 2:
        raise GenoscaleError(f"{where} is not a table. Give a DataFrame whose rows are samples.")
    frame = split_frame(frame)[0]
    features, samples = texts(frame.columns), texts(frame.index)
    check_samples(samples, where)
    yield Piece(features, samples)
    step = max(1, PIECE_BYTES // (8 * len(samples)))
    for start in range(0, len(features), step):
        columns = frame.iloc[:, start : start + step]
        if (counts := columns.to_numpy()).dtype == object:  # nullable or mixed dtypes
            counts = columns.astype("float64").to_numpy()
        yield check_finite(Piece(counts=counts.T, row=start), features, samples, where)


def _anndata(data: Any, where: str) -> Iterator[Piece]:
    features, samples = texts(data.var_names), texts(data.obs_names)
    check_samples(samples, where)
    if data.X is None:
        raise GenoscaleError(f"{where} has no X. Set it to the layer that holds the counts.")
    yield Piece(features, samples)
    step = max(1, PIECE_BYTES // max(1, len(features)))
    for start in range(0, len(samples), step):
        yield check_finite(
            Piece(counts=data.X[start : start + step].T, column=start), features, samples, where
        )


class _Names:
    """Feature names that are loaded a slice at a time, as a lazy coordinate may be large."""

    def __init__(self, array: Any) -> None:
        self._names = array["feature_name" if "feature_name" in array.coords else "feature"].variable

    def __getitem__(self, index: Any) -> Any:
        return texts(self._names[index]) if isinstance(index, slice) else self[index : index + 1][0]


def _xarray(value: Any, where: str) -> Iterator[Piece]:
    array = value
    if "counts" in getattr(value, "data_vars", ()):
        array = value.set_coords({"feature_name"} & set(value.variables))["counts"]
    if set(array.dims) != {"feature", "sample"} or hasattr(type(array), "data_vars"):
        raise GenoscaleError(
            f"{where} must have the dimensions 'sample' and 'feature', not {examples(array.dims)}. "
            "Rename them."
        )
    samples, features = texts(array["sample"]), _Names(array)
    check_samples(samples, where)
    yield Piece(samples=samples)
    for start in range(0, array.sizes["feature"], _NAMES_AT_ONCE):
        yield Piece(features[start : start + _NAMES_AT_ONCE])
    for piece in _pieces(array.variable.transpose("feature", "sample")):
        yield check_finite(piece, features, samples, where)  # type: ignore[arg-type]


def _pieces(variable: Any) -> Iterator[Piece]:
    if variable.chunks is None:
        step = max(1, PIECE_BYTES // (variable.shape[1] * variable.dtype.itemsize))
        for start in range(0, len(variable), step):
            yield Piece(counts=variable[start : start + step].to_numpy(), row=start)
        return
    # Following the array's own chunks computes each of them once.
    corners = list(product(*([0, *accumulate(sizes[:-1])] for sizes in variable.chunks)))
    chunks, batch = variable.data.blocks.ravel(), thread_count()
    for start in range(0, len(corners), batch):
        for counts, (row, column) in zip(
            compute(chunks[start : start + batch]), corners[start:], strict=False
        ):
            yield Piece(counts=np.asarray(counts), row=row, column=column)
