"""Metadata of the samples as typed Zarr arrays, one for each column."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from genoscale.text.cells import are_codes, spelling, typed

_RESERVED = ("counts", "derived", "feature", "feature_name", "sample", "zarr.json")


def encode(table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, dict[str, Any]]]:
    """Each column's array name, values and attributes. In text, a gap is empty."""
    taken = set(_RESERVED)
    for label, column in table.items():
        name = re.sub(r"[^\w.-]|^[._]", "-", str(label))[:60] or "-"
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        attributes: dict[str, Any] = {} if name == label else {"column": str(label)}
        if isinstance(column.dtype, pd.CategoricalDtype):
            attributes |= {
                "categories": list(map(str, column.cat.categories)),
                "ordered": bool(column.cat.ordered),
            }
            values = np.array([*attributes["categories"], ""], "T")[column.cat.codes]
        elif column.dtype.kind in "biuf" and column.notna().all():
            values = np.array(
                column.tolist(), {"b": bool, "f": float, "i": np.int64, "u": np.uint64}[column.dtype.kind]
            )
        elif column.dtype.kind in "iuf":
            values = column.to_numpy(float, na_value=np.nan)
        else:
            values = np.array(["" if pd.isna(value) else str(value) for value in column], "T")
        yield name, values, attributes


def decode(name: object, values: Any, attributes: Mapping[Any, Any]) -> tuple[str, Any]:
    """A column's name and values, from any array or coordinate along the samples."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Categorical(values)
    elif values.dtype.kind in "OSTU":
        values = np.array([_text(value) for value in np.asarray(values).tolist()], object)
        if "categories" in attributes:
            # An edit may have brought labels that the attribute lacks.
            known = dict.fromkeys([*attributes["categories"], *filter(pd.notna, values)])
            values = pd.Categorical(values, list(known), bool(attributes.get("ordered")))
    return str(attributes.get("column", name)), values


def _text(value: Any) -> Any:
    value = value.decode() if isinstance(value, bytes) else value
    return None if isinstance(value, str) and not value else value


def from_cells(samples: list[str], columns: Mapping[str, list]) -> pd.DataFrame:
    """Metadata that a reader found among the counts."""
    return pd.DataFrame(columns, samples).apply(lambda column: column if are_codes(column) else typed(column))


def joined(given: Iterable[pd.DataFrame | None], samples: list[str]) -> pd.DataFrame:
    """Several inputs' metadata as one table. A column that is categorical in one of them stays so."""
    if not (tables := [one for one in given if one is not None and one.shape[1]]):
        return pd.DataFrame(index=samples)
    table = pd.concat([one.astype(object).set_axis(one.index.astype(str)) for one in tables])
    table = table[~table.index.duplicated()].reindex(samples).infer_objects()
    for one in tables:
        for name, column in one.select_dtypes("category").items():
            labels = table[name].astype(object).map(spelling, na_action="ignore")
            known = dict.fromkeys([*map(spelling, column.cat.categories), *labels.dropna()])
            table[name] = pd.Categorical(labels, list(known), column.cat.ordered)
    return table
