"""How features were screened, and how many were kept."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from genoscale.errors import counted
from genoscale.report import canvas as c
from genoscale.report.text import shorten, variant
from genoscale.results.record import PATH_COLUMNS, FitRecord

_VARIANTS_NAMED = 6
_BINS = 40
_METHODS = {"fisher": "Fisher score", "correlation": "Absolute correlation", "anova": "F", "chi2": "χ²"}
# Screening stores a custom scorer's minus infinity as the lowest float.
_FINITE = 1e300


def path(result: FitRecord) -> c.Plot:
    """The held-out loss, or the criterion, against the number of features."""
    table, title = result.path, "Choice of model size"
    measure = "criterion" if "criterion" in table else "loss"
    table = table.assign(value=table[measure].astype(float).replace([np.inf, -np.inf], np.nan))
    chosen = table[table["chosen"]].iloc[0]
    if table["value"].isna().all():
        return c.notice(title, f"The size was fixed at {chosen['size']:,}.")
    label = "Held-out loss per sample" if measure == "loss" else result.run["settings"]["select"].upper()
    axes = c.panel(figure := c.canvas(title), "Number of features", label, left=0.85)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    parameters = [name for name in result.path if name not in PATH_COLUMNS]
    n_sizes = table["size"].nunique()
    curves = [table.iloc[start : start + n_sizes] for start in range(0, len(table), n_sizes)]
    curves.sort(key=lambda curve: not curve["chosen"].any())
    named, entries = len(curves) <= _VARIANTS_NAMED, []
    for index, curve in enumerate(curves):
        colour = c.BLUE if not index else c.PALETTE[index + 1] if named else c.FAINT
        style: dict[str, Any] = {"lw": 1, "alpha": 0.7} if index else {"lw": 2, "zorder": 3}
        (line,) = axes.plot(
            curve["size"], curve["value"], "o-" if n_sizes < 9 else "-", c=colour, ms=4, **style
        )
        if parameters and (named or not index):
            entries.append((line, shorten(variant({name: curve[name].iloc[0] for name in parameters}))))
    if measure == "loss":
        sizes, losses, errors = (curves[0][name].astype(float) for name in ("size", "value", "loss_se"))
        axes.fill_between(sizes, losses - errors, losses + errors, color=c.BLUE, alpha=0.14, lw=0)
    axes.axvline(chosen["size"], color=c.ORANGE, lw=1, ls=":")
    (dot,) = axes.plot(chosen["size"], chosen["value"], "o", c=c.ORANGE, ms=9, mec="white", zorder=4)
    entries.insert(0, (dot, f"Chosen: {counted(chosen['size'], 'feature')}"))
    c.legend_below(axes, entries, max(1, min(3, 60 // max(len(text) for _, text in entries))))
    return figure


def scores(result: FitRecord) -> c.Plot:
    """A histogram of the pool's screening scores, with the selected features marked above it."""
    table, title = result.scores.astype({"score": float, "selected": bool}), "Screening scores"
    finite, infinite = table[table["score"].abs() < _FINITE], table[table["score"] >= _FINITE]
    if finite.empty and infinite.empty:
        return c.notice(title, "No feature has a score.")
    method = result.run["settings"]["method"] or result.rule.family.method
    label = _METHODS.get(method) or f"Score from {shorten(method)}"
    axes = c.panel(figure := c.canvas(title), label, "Features in the pool")
    counts, edges = np.histogram(finite["score"], _BINS, _span(finite["score"]))
    bars = axes.stairs(np.maximum(counts, 0.5), edges, baseline=0.5, fill=True, color=c.BLUE, alpha=0.75)
    entries: list[tuple[Any, str]] = [(bars, f"Pool ({len(finite):,})")] if len(finite) else []
    marks = finite.loc[finite["selected"], "score"].tolist()
    if len(infinite):
        beyond, width = edges[-1] + 3 * (edges[1] - edges[0]), edges[1] - edges[0]
        bar = axes.bar(beyond, len(infinite) - 0.5, 1.5 * width, 0.5, color=c.INK)
        entries.append((bar, f"Infinite score ({len(infinite):,})"))
        locator = axes.xaxis.get_major_locator()
        ticks = [
            one for one in locator.tick_values(edges[0], edges[-1]) if edges[0] <= one <= edges[-1] - width
        ]
        ticks = ticks if len(finite) else []
        axes.set_xticks([*ticks, beyond], [*(f"{tick:.4g}" for tick in ticks), "∞"])
        marks += [beyond] * int(infinite["selected"].any())
    c.logarithmic(axes, "y")
    ceiling = max(10, int(np.max(counts)), len(infinite))
    axes.set_ylim(0.5, ceiling * (2 * ceiling) ** 0.16)
    if marks:
        place = axes.get_xaxis_transform()
        (line,) = axes.plot(marks, [0.95] * len(marks), "v", c=c.ORANGE, ms=7, mew=0, transform=place)
        selected = finite["selected"].sum() + infinite["selected"].sum()
        entries.append((line, f"Selected ({selected:,})"))
    c.legend(axes, entries, "upper right", bbox_to_anchor=(0.92 if len(infinite) else 1, 0.9))
    return figure


def _span(values: pd.Series) -> tuple[float, float]:
    """A range that can be cut into bins, even if the values are equal but for rounding."""
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = 0.0 if high - low > 1e-9 * max(abs(low), abs(high)) else 0.1 * abs(high) or 0.5
    return low - margin, high + margin
