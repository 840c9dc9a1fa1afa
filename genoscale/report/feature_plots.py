"""The selected features: their effects, and their counts in the samples."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from genoscale.genes.loci import labels
from genoscale.report import canvas as c
from genoscale.report.tables import favoured
from genoscale.report.text import distinct, number, shorten
from genoscale.results.record import FitRecord

FEATURES_SHOWN = 30
_COLUMNS_SHOWN = 1200
_NAMES = {"size": 9, "mono": True}
_EMPTY = "The model has no features."


def coefficients(result: FitRecord) -> c.Plot:
    """Each feature's coefficient or importance, beside its stability and its number of equivalents."""
    table = result.features.head(FEATURES_SHOWN)
    title = "Feature importances" if "importance" in table else "Coefficients"
    if table.empty:
        return c.notice(title, _EMPTY)
    names, left = _row_names(table)
    by_class, right = table.filter(regex="^coefficient_"), 2.45
    classes, size = distinct(result.rule.family.classes, 24), _class_size(result)
    upright, bottom = False, 0.58
    if by_class.shape[1]:
        upright, bottom = c.column_room(classes, (c.FULL - left - right) / len(classes), size)
    top = 0.68
    height = _rows_height(len(table)) + top + bottom
    figure = c.canvas(title + _of_all(result), c.FULL, height)
    if by_class.shape[1]:
        axes = c.panel(figure, left=left, right=right, top=top, bottom=bottom, ticks="")
        _by_class(axes, by_class.to_numpy(float))
        c.name_columns(axes, classes, upright, size)
    else:
        axes = c.panel(figure, _effect_label(result), left=left, right=right, top=top, ticks="x")
        _bars(axes, table, result)
    c.name_rows(axes, names, **_NAMES)
    _stability(c.panel(figure, left=c.FULL - right + 0.25, right=0, top=top, bottom=bottom, ticks=""), table)
    return figure


def _effect_label(result: FitRecord) -> str:
    rule = result.rule
    if "importance" in result.features:
        return "Importance"
    return f"Change in {shorten(rule.family.scale(rule.target), 44)} {rule.transform.unit}"


def _bars(axes: Axes, table: pd.DataFrame, result: FitRecord) -> None:
    values = table["importance" if "importance" in table else "coefficient"].to_numpy(float)
    sides = result.rule.family.sides
    colours = dict(zip(sides, c.PALETTE, strict=False)) if len(sides) <= 5 else {}
    shown = [colours.get(side, c.BLUE) for side in table["favours"]]
    axes.barh(range(len(table)), values, 0.62, color=shown, alpha=0.85)
    axes.axvline(0, color=c.MUTED, lw=0.8)
    entries: list = [
        (Patch(color=colour, alpha=0.85), f"Favours {name}")
        for name, colour in zip(distinct(favoured(result.rule, colours), 28), colours.values(), strict=True)
        if colour in shown
    ]
    if "coefficient" in result.folds:
        rows = (
            result.folds["feature"].map({name: row for row, name in enumerate(table["feature"])}).fillna(-1)
        )
        in_folds = result.folds["coefficient"][rows >= 0]
        (dots,) = axes.plot(in_folds, rows[rows >= 0], "o", ms=4, c=c.INK, mec="white", mew=0.5)
        entries.append((dots, "In one fold's model"))
    if entries:
        c.legend_above(axes, entries)


def _by_class(axes: Axes, values: np.ndarray) -> None:
    limit = np.abs(values).max() or 1.0
    c.cells(axes, values, cmap=c.SIGNED, vmin=-limit, vmax=limit)
    if values.size <= 150 and values.shape[1] <= 12:
        for (row, column), value in np.ndenumerate(values):
            colour = c.ink_on(abs(value) / limit)
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", **c.lettering(8.5, colour))
    entries = [(Patch(color=c.BLUE), number(-limit)), (Patch(color=c.ORANGE), f"+{number(limit)}")]
    c.legend_above(axes, entries)


def _stability(axes: Axes, table: pd.DataFrame) -> None:
    rows = np.arange(len(table))
    axes.set(xlim=(0, 2.6), ylim=(len(table) - 0.5, -0.5))
    for shares, colour in ((np.ones(len(rows)), c.RULE), (table["stability"], c.MUTED)):
        axes.hlines(rows, 0, shares, colour, lw=7, capstyle="butt")
    for row, (share, n_equivalent) in enumerate(zip(table["stability"], table["n_equivalent"], strict=True)):
        axes.text(1.08, row, f"{share:.0%}", va="center", **c.lettering(8.5, c.MUTED))
        axes.text(2.5, row, f"{n_equivalent:,}", ha="right", va="center", **c.lettering(9))
    for place, side, heading in ((0, "left", "Stability"), (2.5, "right", "Equivalents")):
        axes.text(place, -0.62, heading, ha=side, va="bottom", **c.lettering(9, c.MUTED))


def heatmap(result: FitRecord) -> c.Plot:
    """The selected features in the training samples, sorted by class and pattern, or by the target."""
    table, title = result.features.head(FEATURES_SHOWN), "Selected features in the training samples"
    if table.empty:
        return c.notice(title, _EMPTY)
    rule, training = result.rule, (result.predictions["set"] == "cv").to_numpy()
    counts = result.counts.iloc[:, 1 : len(table) + 1].to_numpy()[training]
    values = rule.transform.roughly(counts.T)
    values -= np.minimum(values.min(axis=1, keepdims=True), 0)
    values /= np.maximum(values.max(axis=1, keepdims=True), np.finfo(float).tiny)
    observed = result.predictions["observed"][training]
    keys = rule.family.ranks(observed)
    order = np.lexsort([-values.sum(axis=0), *(-(values[::-1] * 2).round()), keys])
    names, left = _row_names(table)
    size, width = _class_size(result), c.FULL - left - 0.15
    places, landmarks, narrowest = _landmarks(keys[order], rule.family.classes, width, size)
    upright, room = c.column_room(landmarks, narrowest, size)
    strip, top = 0.16, 0.68
    height = _rows_height(len(table)) + top + strip + room
    figure = c.canvas(title + _of_all(result), c.FULL, height)
    axes = c.panel(figure, left=left, top=top, bottom=room + strip, ticks="")
    c.cells(
        axes, _binned(values[:, order]), cmap=c.SHADES, vmin=0, vmax=1, extent=(0, 1, len(table) - 0.5, -0.5)
    )
    c.name_rows(axes, names, **_NAMES)
    axes.hlines(np.arange(len(table) - 1) + 0.5, 0, 1, "white", lw=1.5)
    ends = (
        ("Absent", "Present") if np.isin(values, (0, 1)).all() else ("Zero or lowest", "Highest in its row")
    )
    entries = [(Patch(fc=c.SHADES(float(end)), ec=c.FAINT, lw=0.5), text) for end, text in enumerate(ends)]
    c.legend_above(axes, entries)
    below = c.panel(figure, left=left, top=height - room - strip + 0.04, bottom=room, ticks="")
    if rule.family.classes:
        edges = np.append(0, np.bincount(keys, minlength=len(rule.family.classes)).cumsum()) / len(keys)
        colours = [c.PALETTE[index % len(c.PALETTE)] for index in range(len(rule.family.classes))]
        below.broken_barh(list(zip(edges, np.diff(edges), strict=False)), (0, 1), facecolors=colours)
        axes.vlines(edges[1:-1], -0.5, len(table) - 0.5, c.INK if len(edges) < 12 else "white", lw=0.8)
    else:
        c.cells(below, _binned(keys[None, order]), cmap=c.SIGNED, extent=(0, 1, 0, 1))
        below.text(-0.03, -0.5, shorten(rule.target, 16), ha="right", va="top", **c.lettering(colour=c.MUTED))
    below.set(xlim=(0, 1), ylim=(0, 1))
    c.name_columns(below, landmarks, upright, size, at=places)
    return figure


def _landmarks(
    keys: np.ndarray, classes: tuple[str, ...], width: float, size: float
) -> tuple[list[float], list[str], float]:
    """Places from 0 to 1 along the sorted samples, their labels, and the inches between the closest two."""
    if not classes:
        places = [0.02, 0.25, 0.5, 0.75, 0.98]
        return places, [f"{keys[int(place * len(keys))]:.4g}" for place in places], width / 5
    sizes = np.bincount(keys, minlength=len(classes))
    places, labels = [], []
    for label, n, centre in zip(
        distinct(classes, 24), sizes, (sizes.cumsum() - sizes / 2) / len(keys), strict=True
    ):
        if not places or (centre - places[-1]) * width > size / 72:
            places.append(centre)
            labels.append(f"{label} ({n:,})")
    return places, labels, width * min(np.diff([-places[0], *places, 2 - places[-1]]))


def _binned(values: np.ndarray) -> np.ndarray:
    """Means of neighbouring columns, where there are more columns than a page can show."""
    n = values.shape[1]
    starts = np.linspace(0, n, min(n, _COLUMNS_SHOWN), endpoint=False).round().astype(int)
    return np.add.reduceat(values, starts, axis=1) / np.diff(starts, append=n)


def _row_names(table: pd.DataFrame) -> tuple[list[str], float]:
    """Names numbered as in the tables, and the margin that they need."""
    names = distinct((label or name for label, name in zip(labels(table), table["feature"], strict=True)), 33)
    longest = max(map(len, names))
    names = [f"{rank} {name:<{longest}}" for rank, name in enumerate(names, 1)]
    return names, max(1.6, c.text_width(names[-1:] if "".join(names).isascii() else names, 9, True) + 0.2)


def _rows_height(n_rows: int) -> float:
    return n_rows * float(np.interp(n_rows, [3, 15], [0.36, 0.21]))


def _class_size(result: FitRecord) -> float:
    return c.FONT_SIZE if len(result.rule.family.classes) <= 25 else 7.5


def _of_all(result: FitRecord) -> str:
    n = len(result.features)
    return f" (the first {FEATURES_SHOWN} of {n:,})" if n > FEATURES_SHOWN else ""
