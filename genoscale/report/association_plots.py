"""The p-values of an association study. Dots that would cover each other are drawn once."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from genoscale.association.record import AssociationRecord
from genoscale.report import canvas as c
from genoscale.report.text import shorten

_LABELS, _CONTIGS_NAMED = 8, 25
_HEIGHT = "\N{MINUS SIGN}log10 p"


def qq(result: AssociationRecord) -> c.Plot:
    observed = result.associations["minus_log10_p"].to_numpy()
    expected = -np.log10((np.arange(len(observed)) + 0.5) / len(observed))
    figure = c.canvas(f"QQ plot: inflation {result.metrics['inflation']:.2f}")
    axes = c.panel(figure, f"{_HEIGHT} that chance would give", _HEIGHT)
    axes.plot([0, expected[0]], [0, expected[0]], c=c.MUTED, lw=1, ls="--")
    _dots(axes, expected, observed, c.BLUE)
    return figure


def manhattan(result: AssociationRecord) -> c.Plot:
    table, figure = result.associations, c.canvas("Manhattan plot", c.FULL)
    heights, threshold = table["minus_log10_p"].to_numpy(), -np.log10(result.metrics["threshold"])
    if "contig" not in table or table["position"].isna().all():
        axes = c.panel(figure, "Features, in the order of the store", _HEIGHT)
        _dots(axes, table["order"].to_numpy(), heights, c.BLUE)
    else:
        placed = table[table["position"].notna()]
        ends = placed.groupby("contig")["position"].max().astype(float)
        ends = ends.iloc[np.lexsort([ends.index, ends.index.str.len()])]
        starts, span = ends.cumsum() - ends, ends.sum()
        x = (table["contig"].map(starts) + table["position"]).to_numpy(float, na_value=np.nan)
        several, lost = len(ends) > 1, np.isnan(x)
        axes = c.panel(
            figure,
            "" if several else f"Position in {shorten(ends.index[0])}",
            _HEIGHT,
            ticks="y" if several else "xy",
        )
        odd = table["contig"].map(pd.Series(np.arange(len(ends)) % 2, ends.index)).to_numpy() == 1
        x[lost] = span * (1.02 + 0.04 * table["order"][lost] / max(1, table["order"].max()))
        for rows, colour in ((~lost & ~odd, c.BLUE), (odd, c.PALETTE[6]), (lost, c.FAINT)):
            _dots(axes, x[rows], heights[rows], colour, span)
        if lost.any():
            axes.text(
                1.04 * span,
                1,
                "Not placed",
                transform=axes.get_xaxis_transform(),
                ha="center",
                **c.lettering(8.5, c.MUTED),
            )
        if several:
            wide = ends[ends > span / 60][:_CONTIGS_NAMED]
            c.name_columns(
                axes, [shorten(name, 12) for name in wide.index], False, 8, starts[wide.index] + wide / 2
            )
        labelled = list[int]()
        for row in np.flatnonzero(~lost & (heights > threshold) & (table["gene"] != "")):
            apart = (
                abs(x[row] - x[other]) > span / 14 or heights[other] - heights[row] > heights[0] / 8
                for other in labelled
            )
            if all(apart) and table["gene"][row] not in set(table["gene"][labelled]):
                axes.annotate(
                    shorten(table["gene"][row], 16),
                    (x[row], heights[row]),
                    (5, 1),
                    textcoords="offset points",
                    **c.lettering(9),
                )
                labelled.append(int(row))
            if len(labelled) == _LABELS:
                break
    axes.axhline(threshold, color=c.ORANGE, lw=1, ls="--")
    return figure


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str, span: float | None = None) -> None:
    if len(x):
        across, up = (
            np.rint(one * (cells / (size or 1)))
            for one, cells, size in ((x, 900, span or x.max()), (y, 300, y.max()))
        )
        rows = np.unique(across * 1000 + up, return_index=True)[1]
        axes.plot(x[rows], y[rows], "o", c=colour, ms=3.2, mew=0, rasterized=len(rows) > 500)
