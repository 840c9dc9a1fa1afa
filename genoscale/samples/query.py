"""Choose samples with a pandas query on the metadata."""

import ast
import logging
import re

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.samples.metadata import column_name
from genoscale.text import cells

log = logging.getLogger("genoscale")
_QUOTED = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`([^`]*)`|([&|])"""
_BOOLEAN = {"&": " and ", "|": " or "}  # as pandas reads them, binding less tightly than comparisons
_METHODS = {"isin", "isna", "isnull", "notna", "notnull", "between", "abs", "round", "fillna", "astype"}
_TESTS = {"contains", "startswith", "endswith", "match", "fullmatch"}
_METHODS |= _TESTS | {"str", "lower", "upper", "len"}
_METHODS |= {"dt", "year", "month", "day", "mean", "median", "min", "max", "quantile"}


def matching(table: pd.DataFrame, query: str) -> np.ndarray:
    """Which samples a query such as `Year >= 2015 and Country != 'UK'` holds for."""
    columns: dict[str, pd.Series] = {}

    def alias(name: str) -> str:
        columns[key := f"_column_{len(columns)}"] = cells.typed(table[column_name(table, name)])
        return key

    try:
        tree = ast.parse(
            re.sub(
                _QUOTED, lambda found: found[1] or _BOOLEAN.get(found[3]) or alias(found[2]), query
            ).strip(),
            mode="eval",
        )
    except SyntaxError as error:
        raise GenoscaleError(
            f"Cannot read the query {query!r}. Write it like \"Year >= 2015 and `body-site` == 'gut'\"."
        ) from error
    for node in ast.walk(tree):
        # A query only reads the table: it cannot reach a method that writes a file or runs code.
        if isinstance(node, ast.Attribute) and node.attr not in _METHODS:
            raise GenoscaleError(
                f"A query cannot use .{node.attr}. It can use {', '.join(sorted(_METHODS))}."
            )
        if isinstance(node, ast.Name) and node.id not in columns and node.id not in ("str", "int", "float"):
            node.id = alias(node.id)
    for node in ast.walk(tree):
        _read_dates(node, columns)
        if isinstance(node, ast.Compare | ast.Call):
            _respell(node, columns, table)
    tree = _GapsAreFalse().visit(tree)
    try:
        chosen = pd.DataFrame(columns, table.index).eval(ast.unparse(tree), engine="python", local_dict={})
    except Exception as error:  # pandas raises many kinds
        raise GenoscaleError(f"The query {query!r} failed: {error}.{_mixed_hint(columns)}") from error
    if not isinstance(chosen, pd.Series) or pd.api.types.infer_dtype(chosen) != "boolean":
        raise GenoscaleError(
            f'The query {query!r} must be true or false for each sample, like "Year >= 2015".'
        )
    return chosen.astype("boolean").fillna(False).to_numpy(bool)


class _GapsAreFalse(ast.NodeTransformer):
    """A test of text gives a gap for a gap, which `or` and `not` cannot take."""

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        if getattr(node.func, "attr", "") in _TESTS and not any(word.arg == "na" for word in node.keywords):
            node.keywords.append(ast.keyword("na", ast.Constant(False)))
        return node


def _read_dates(node: ast.AST, columns: dict[str, pd.Series]) -> None:
    """A column is read as dates where `.dt` asks for that, or it is compared with a date, whatever its style.

    It is then spelled like that date, so a month such as '2015-06' stands for all its days.
    """
    if isinstance(node, ast.Attribute) and node.attr == "dt" and getattr(node.value, "id", None) in columns:
        name = node.value.id  # type: ignore[attr-defined]
        columns[name] = cells.as_dates(columns[name])
    if (
        not isinstance(node, ast.Compare | ast.Call)
        or getattr(getattr(node, "func", None), "attr", "") in _TESTS
    ):
        return
    parts = list(ast.walk(node))
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    if dates := [text for text in texts if re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])(-\d\d)?", text)]:
        for part in parts:
            if isinstance(part, ast.Name) and part.id in columns:
                spelled = cells.as_dates(columns[part.id]).dt.strftime(
                    "%Y-%m-%d" if len(max(dates, key=len)) > 7 else "%Y-%m"
                )
                columns[part.id] = spelled


def _respell(node: ast.Compare | ast.Call, columns: dict[str, pd.Series], table: pd.DataFrame) -> None:
    """Spell the constants that a column is tested for as the column does: 'r' as 'R', '2015' as 2015."""
    if isinstance(node, ast.Compare) and len(node.comparators) == 1:
        named, other = sorted([node.left, *node.comparators], key=lambda side: not isinstance(side, ast.Name))
        ordering = not isinstance(node.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn)
    elif (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and node.func.attr == "isin"
        and node.args
    ):
        named, other, ordering = node.func.value, node.args[0], False
    else:
        return
    if not isinstance(named, ast.Name) or named.id not in columns:
        return
    column = columns[named.id]
    constants = [one for one in getattr(other, "elts", [other]) if isinstance(one, ast.Constant)]
    quoted = constants and all(isinstance(constant.value, str) for constant in constants)
    if quoted and not ordering and column.dtype.kind == "f" and cells.are_codes(table[column.name]):
        column = columns[named.id] = cells.as_text(table[column.name])
    for constant in constants:
        text = cells.as_text(pd.Series([constant.value], dtype=object))
        if column.dtype.kind in "iuf":
            if isinstance(constant.value, str) and not np.isnan(number := cells.as_numbers(text).iloc[0]):
                constant.value = float(number)
        elif column.dtype == object and not ordering and text.iloc[0] is not None:
            spellings = {cells.folded(value): value for value in column.dropna().unique()}
            constant.value = spellings.get(cells.folded(text.iloc[0]), constant.value)
        if not ordering and not (column == constant.value).any():
            known = examples(column.dropna().unique(), 5)
            log.warning(f"No sample has {constant.value!r} in {column.name!r}, which has {known}.")


def _mixed_hint(columns: dict[str, pd.Series]) -> str:
    for column in columns.values():
        if column.dtype == object and (numbers := cells.as_numbers(column)).notna().any():
            text = cells.not_numbers(column, numbers).unique()
            return f" The column {column.name!r} is text because it holds {examples(text)}."
    return ""
