"""Join metadata to a matrix's samples by name."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, counted, examples, suggestion
from genoscale.samples.antibiograms import by_drug
from genoscale.samples.names import respelled
from genoscale.samples.table import Row, read_tables
from genoscale.text import cells

log = logging.getLogger("genoscale")
Metadata: TypeAlias = str | os.PathLike | pd.DataFrame | Sequence[str | os.PathLike | pd.DataFrame]
_INDEX = "(index)"
_UNNAMED = re.compile(r"\d+|\(index\)|Unnamed: \d+|X|index|row", re.IGNORECASE)
_NAMES_SAMPLES = re.compile(r"sample|isolate|strain|genome|accession|name|(?:^|[\W_])id$", re.IGNORECASE)


def join(
    sources: Metadata, samples: Sequence[str], sample_column: str | None = None, where: str | None = None
) -> pd.DataFrame:
    """The metadata with one row for each of `samples`, in their order. Cells from a file stay text.

    Of a sample's several rows, those are kept that match `where`.
    """
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    table, *others = (_join_one(one, samples, sample_column, where, len(listed) > 1) for one in listed)
    for other in others:
        for name in other:
            if name in table:
                own, new = cells.typed(table[name]), cells.typed(other[name])
                both = own.notna() & new.notna()
                if len(differing := table.index[both][own[both].map(_key) != new[both].map(_key)]):
                    raise GenoscaleError(
                        f"The metadata files differ in {name!r} for {examples(differing)}. Mend or rename one."
                    )
            table[name] = (
                table[name].astype(object).where(own.notna(), other[name]) if name in table else other[name]
            )
    return table


def _key(value: object) -> str:
    return cells.folded(cells.spelling(value))


def _join_one(
    source: Any, samples: Sequence[str], sample_column: str | None, where: str | None, of_several: bool
) -> pd.DataFrame:
    known = set(samples)
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() == ".h5ad":
        from genoscale.formats.obs import read_obs

        origin, frame = (
            ("the metadata", source) if isinstance(source, pd.DataFrame) else (str(source), read_obs(source))
        )
        transposed = len(known.intersection(map(str, frame.columns))) > max(1, len(frame.columns) / 2)
        table = _from_frame(
            frame.T.infer_objects() if transposed and known.isdisjoint(frame.index.astype(str)) else frame
        )
        for name, spellings in _respellings(
            {name: _names(table[name]).tolist() for name in table}, known, origin
        ).items():
            table[name] = _names(table[name]).replace(spellings)
    else:
        origin, sheets = str(source), [_upright(rows, known, str(source)) for rows in read_tables(source)]
        rows = max(sheets, key=lambda rows: sum(not known.isdisjoint(row) for _, row in rows))
        table = _from_rows(rows, known, origin, sample_column)
    named = sample_column and not (
        of_several and sample_column.casefold() not in map(str.casefold, table.columns)
    )
    key = column_name(table, sample_column or "") if named else _sample_column(table, known, origin)
    names = _names(table[key])
    if not names.isin(known).any():
        raise _no_overlap(origin, names, samples)
    table = table.assign(**{key: names})[names != ""].drop(
        columns=[_INDEX] * (key != _INDEX), errors="ignore"
    )
    table = (
        _without_repeats(table, key, known, origin, where)
        .set_index(key, drop=key == _INDEX)
        .rename_axis(None)
    )
    if extra := [name for name in table.index if name not in known]:
        log.info(f"In {origin} but not in the matrix: {counted(len(extra), 'sample')}, {examples(extra)}.")
    if absent := [name for name in samples if name not in table.index]:
        log.info(f"In the matrix but not in {origin}: {counted(len(absent), 'sample')}, {examples(absent)}.")
    return table[table.index.isin(known)].reindex(samples)


def column_name(table: pd.DataFrame, name: str) -> str:
    """The column that a user means by `name`: the same, or the only one that differs just in case."""
    if name in table.columns:
        return name
    alike = [column for column in table.columns if column.casefold() == str(name).strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    if copies := [column for column in table.columns if column.startswith(f"{name} (column ")]:
        raise GenoscaleError(f"The metadata has several columns named {name!r}. Choose {examples(copies)}.")
    if table.columns.empty:
        raise GenoscaleError(f"There is no metadata to take {name!r} from. Give a metadata file.")
    raise GenoscaleError(f"The metadata has no column {name!r}. {suggestion(name, list(table), 'It has')}")


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    table = frame.set_axis(_distinct(map(str, frame.columns)), axis=1).reset_index(drop=True)
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return table
    name = str(frame.index.name) if frame.index.name not in (None, *table.columns) else _INDEX
    return pd.concat([pd.Series(list(frame.index), name=name), table], axis=1)


def _from_rows(rows: list[Row], known: set[str], origin: str, sample_column: str | None) -> pd.DataFrame:
    """Find the header among titles and comments, or number the columns if there is none."""
    first = next((i for i, (_, row) in enumerate(rows) if not known.isdisjoint(row)), None)
    if first is None:
        raise _no_overlap(origin, [row[0] for _, row in rows[1:] or rows], sorted(known))
    directives = {row[0].lower(): row for _, row in rows if row[0].lower().startswith("#q2:")}
    rows = [(line, row) for line, row in rows if row[0].lower() not in directives]
    first = next(i for i, (_, row) in enumerate(rows) if not known.isdisjoint(row))
    width = max(_filled(row) for _, row in rows[first : first + 100])
    # A title fills fewer cells than the rows below it; R writes a header that is one cell short.
    wide = [
        i for i, (_, row) in enumerate(rows[: first + 1]) if _filled(row) >= max(min(2, width), width - 1)
    ]
    start = wide[0] if wide else max(range(first + 1), key=lambda i: _filled(rows[i][1]))
    for i in wide:  # of several comment lines, the last is the header
        if rows[start][1][0].startswith("#") and i < first and _filled(rows[start][1]) < _filled(rows[i][1]):
            start = i
    header, body = rows[start][1], rows[start + 1 :]
    if start == first or (_is_data(header, [row for _, row in body]) and sample_column not in header):
        header, body = [""] * width, rows[start:]
    elif len(header) == width - 1 and all(len(row) >= width for _, row in body[:100]):
        header = ["", *header]
    width = max(width, _filled(header))
    if len(header) < width and header[0]:
        width = len(header)
    for line, row in body:
        if _filled(row) > width and not row[0].startswith("#"):
            raise GenoscaleError(
                f"{origin}, line {line}: {_filled(row)} cells, but the header has {width}. "
                "Put quotes around cells that hold the separator."
            )
    table = [(row + [""] * width)[:width] for row in [header, *(row for _, row in body)]]
    return _directed(pd.DataFrame(table[1:], columns=_distinct(table[0]), dtype=object), directives)


def _directed(table: pd.DataFrame, directives: dict[str, list[str]]) -> pd.DataFrame:
    """Follow QIIME 2's row `#q2:types`."""
    for name, kind in zip(table, directives.get("#q2:types", ()), strict=False):
        if kind.lower() == "categorical":
            table[name] = cells.as_text(table[name]).astype("category")
    return table


def _filled(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _is_data(header: list[str], body: list[list[str]]) -> bool:
    """Whether a first row that names no sample of the matrix is, all the same, a sample's row."""
    columns = pd.DataFrame(dict(enumerate(zip_longest(header, *body, fillvalue=""))), dtype=object)
    like_data = []
    for _, column in columns.items():
        values = cells.typed(column)
        numeric = pd.api.types.is_numeric_dtype(values)
        like_data.append(numeric or values.iloc[0] is None or values.iloc[0] in set(values.iloc[1:]))
    return len(like_data) > 1 and sum(like_data) >= len(like_data) - 1 and all(header[:1]) and any(header[1:])


def _distinct(names: Iterable[str]) -> list[str]:
    """Unnamed columns are named by number, and repeated names by both."""
    given = list(names)
    repeated = set(pd.Index(given)[pd.Index(given).duplicated()])
    return [
        str(i) if not name else f"{name} (column {i})" if name in repeated else name
        for i, name in enumerate(given, 1)
    ]


def _names(column: pd.Series) -> pd.Series:
    """Sample names as text. A gap turns a DataFrame's whole numbers into floats, which are read back."""
    return column.astype(object).map(
        lambda name: "" if pd.isna(name) else cells.spelling(name, keep_spaces=True)
    )


def _sample_column(table: pd.DataFrame, known: set[str], origin: str) -> str:
    """The column that matches most samples, unless another could as well be the one that is meant."""
    names = {column: _names(table[column]) for column in table.columns}
    matches = {column: len(known.intersection(values)) for column, values in names.items()}
    if not any(matches.values()):
        raise _no_overlap(origin, next(iter(names.values()), []), sorted(known))
    best = max(matches, key=lambda column: (matches[column], bool(_NAMES_SAMPLES.search(column))))
    # Where samples are numbered, row numbers match them better than their own incomplete column does.
    numbered = all(map(str.isdigit, known.intersection(names[best])))
    row_numbers = numbered and bool(_UNNAMED.fullmatch(best))
    for rival, values in names.items():
        values = values.str.removesuffix(".0") if numbered else values
        found, filled = len(known.intersection(values)), values[values != ""]
        disagrees = (values.isin(known) & (values != names[best])).any()
        if not disagrees or filled.nunique() < 0.9 * len(filled):
            continue
        labelled = [bool(_NAMES_SAMPLES.search(column)) for column in (best, rival)]
        close = 2 * found > matches[best] and not (numbered and labelled == [True, False])
        if close or (numbered and labelled == [False, True]) or (row_numbers and 10 * found > matches[best]):
            raise GenoscaleError(
                f"In {origin}, the columns {best!r} and {rival!r} both match the matrix's samples. "
                "Choose one with --sample-column."
            )
    if numbered:
        log.info(f"The matrix's samples are numbers; they are matched with the column {best!r} of {origin}.")
    return best


def _upright(rows: list[Row], known: set[str], origin: str) -> list[Row]:
    """With a row for each sample, under the matrix's name for it."""
    columns = list(zip_longest(*(row for _, row in rows), fillvalue=""))
    in_a_row = max((len(known.intersection(row)) for _, row in rows[:50]), default=0)
    if in_a_row > 2 * max((len(known.intersection(column)) for column in columns), default=0):
        first = max(range(min(50, len(rows))), key=lambda i: len(known.intersection(rows[i][1])))
        kept = [rows[first][1], *(row for i, (_, row) in enumerate(rows) if i != first and _filled(row) > 1)]
        return [(i, list(row)) for i, row in enumerate(zip_longest(*kept, fillvalue=""), 1)]
    for column, spellings in _respellings(dict(enumerate(columns)), known, origin).items():
        for _, row in rows:
            row[column : column + 1] = [spellings.get(cell, cell) for cell in row[column : column + 1]]
    return rows


def _respellings(
    columns: Mapping[Any, Sequence[str]], known: set[str], origin: str
) -> dict[Any, dict[str, str]]:
    """For the columns that then match the most samples, their names as the matrix spells them."""
    exact = {key: len(known.intersection(cells)) for key, cells in columns.items()}
    if (most := max(exact.values(), default=0)) == len(known):
        return {}
    tried = [
        key
        for key, cells in columns.items()
        if (exact[key] == most if most else 20 * len(set(cells)) > len(cells))
    ]
    found = {key: respelled(columns[key], known) for key in tried}
    best = max(map(len, found.values()), default=0)
    if not best or (not most and best < min(len(known), len(next(iter(columns.values())))) / 10):
        return {}
    found = {key: own for key, own in found.items() if len(own) == best}
    theirs, ours = next(iter(next(iter(found.values())).items()))
    log.info(
        f"{best:,} names in {origin} are matched with the matrix's in another spelling, "
        f"such as {theirs!r} with {ours!r}."
    )
    return found


def _without_repeats(
    table: pd.DataFrame, key: str, known: set[str], origin: str, where: str | None
) -> pd.DataFrame:
    repeated = table[table[key].duplicated(keep=False) & table[key].isin(known)]
    values = repeated.drop(columns=key).apply(cells.typed).assign(**{key: repeated[key]}).drop_duplicates()
    if not len(conflicts := np.unique(values[key][values[key].duplicated()])):
        return table.drop_duplicates(key)
    if where:
        from genoscale.samples.query import matching

        # The query may be about other columns, or may not settle it.
        with suppress(GenoscaleError):
            chosen = table[matching(table, where) | ~table[key].isin(conflicts)]
            if (
                chosen[key].isin(conflicts).any()
                and not chosen[key].isin(conflicts)[chosen[key].duplicated()].any()
            ):
                return chosen.drop_duplicates(key)
    if (wide := by_drug(table, key)) is not None:
        return wide
    raise GenoscaleError(
        f"{origin} has rows with different values for one sample: {examples(conflicts)}. Keep one row for each, "
        "or choose among them with --where."
    )


class NoOverlapError(GenoscaleError):
    names: Sequence[str] = ()


def _no_overlap(origin: str, theirs: Iterable[str], ours: Iterable[str]) -> GenoscaleError:
    theirs = list(theirs)
    error = NoOverlapError(
        f"No sample of {origin} is in the matrix. The metadata has {examples(theirs) or 'no rows'}; the matrix has "
        f"{examples(ours)}. Make the names the same, or choose another column with --sample-column."
    )
    error.names = theirs
    return error
