"""How well held-out samples were predicted."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import MaxNLocator

from genoscale.families.class_scores import contests
from genoscale.report import canvas as c
from genoscale.report.text import METRIC_NAMES, SET_NAMES, SHARES, distinct, number, shorten
from genoscale.results.record import ScoredRecord

_FALSE_RATES = np.linspace(0, 1, 501)
_DOTS_SHOWN = 3000
_GROUPS_NAMED = 70
_DENSITY = LinearSegmentedColormap.from_list("density", c.SHADES(np.linspace(0.2, 1, 9)))


def roc(result: ScoredRecord, on: str | None = None) -> c.Plot:
    """Two classes: a curve for each set of samples. More: each class against the rest, in one set."""
    classes = result.rule.family.classes
    sets = [on] if on else list(result.metrics)
    if len(classes) == 2:
        title = f"ROC curve of {shorten(result.rule.target, 18)} = {shorten(classes[1], 14)}"
        curves = [(name, classes[1], SET_NAMES[name], c.SET_COLOURS[name]) for name in sets]
    else:
        title = f"ROC of each class: {SET_NAMES[sets[0]].lower()}"
        curves = _class_curves(result, sets[0])
    axes = c.panel(figure := c.canvas(title), "False positive rate", "True positive rate")
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.02))
    axes.plot([0, 1], [0, 1], c=c.FAINT, lw=1, ls="--")
    entries, x = [], np.append(0, _FALSE_RATES)
    for name, label, text, colour in curves:
        rates, pairs = true_rates(result.predictions, name, label)
        if not pairs:
            continue
        rates = np.pad(rates, [(0, 0), (1, 0)])
        if len(classes) == 2 and len(rates) > 1:
            axes.plot(x, rates.T, c=colour, lw=0.7, alpha=0.3)
        mean = np.average(rates, axis=0, weights=pairs)
        (line,) = axes.plot(x, mean, c=colour, lw=2 if text else 0.8, zorder=3 if text else 2)
        if text:
            entries.append((line, f"{text}, AUC {number(result.metrics[name]['classes'][label]['auc'])}"))
    if not entries:
        return c.notice(title, "These samples are all of one class.")
    heading = "Lowest AUC" if len(classes) > len(c.PALETTE) else None
    c.legend_below(axes, entries, title=heading)
    return figure


def _class_curves(result: ScoredRecord, on: str) -> list[tuple[str, str, str, str]]:
    """Among many classes, only the hardest get a name and a colour."""
    classes, scores = result.rule.family.classes, result.metrics[on]["classes"]
    named = list(classes)
    if len(classes) > len(c.PALETTE):
        named = [classes[i] for i in np.argsort([scores[label]["auc"] for label in classes])[:5]]
    colours = dict(zip(named, c.PALETTE, strict=False))
    others = [(on, label, "", c.FAINT) for label in classes if label not in colours]
    short = dict(zip(classes, distinct(classes, 24), strict=True))
    return others + [(on, label, short[label], colour) for label, colour in colours.items()]


def true_rates(predictions: pd.DataFrame, on: str, label: str) -> tuple[np.ndarray, list[int]]:
    """True positive rates at evenly spaced false positive rates, with a row and a weight for each fold.

    Like the AUC, curves compare samples within a fold, unless no fold has both the class and others.
    """
    inside = predictions["set"].to_numpy() == on
    truth, scores = (
        predictions["observed"].to_numpy()[inside] == label,
        predictions[f"p_{label}"].to_numpy()[inside],
    )
    folds = pd.factorize(predictions["fold"].to_numpy()[inside])[0]
    mixed = contests(truth, folds)
    rates = [np.interp(_FALSE_RATES, *_roc_points(truth[rows], scores[rows])) for rows in mixed]
    return np.array(rates), [truth[rows].sum() * (~truth[rows]).sum() for rows in mixed]


def _roc_points(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates at each threshold. Importing scikit-learn for this would take a second."""
    levels = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.bincount(levels + 1, side).cumsum() / side.sum() for side in (~truth, truth))
    return false, true


def confusion(result: ScoredRecord, on: str | None = None) -> c.Plot:
    """Counts of observed against predicted classes, shaded by their share of the observed class."""
    on = on or next(iter(result.metrics))
    counts = np.array(result.metrics[on]["confusion"]["counts"])
    shares, n = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(counts)
    names, size = distinct(result.rule.family.classes, 20), 9.5 if n <= 25 else 8
    width, left = c.HALF if n <= 10 else c.FULL, min(c.text_width(names, size) + 0.5, 3)
    upright, room = c.column_room(names, (width - left - 0.15) / n, size)
    height = max(c.HEIGHT, max(2.2, n * size / 55) + room + 0.28 + c.TITLE_ROOM)
    figure = c.canvas(f"Confusion matrix: {SET_NAMES[on].lower()}", width, height)
    axes = c.panel(figure, left=left, bottom=room + 0.28, ticks="")
    c.cells(axes, shares, cmap=c.SHADES, vmin=0, vmax=1)
    c.name_rows(axes, names, size=size)
    c.name_columns(axes, names, upright, size)
    written = np.argwhere(counts >= (n > 6))
    if len(written) > 150:
        written = written[written[:, 0] == written[:, 1]]
    for row, column in written:
        share = shares[row, column]
        text = f"{counts[row, column]:,}" + (f"\n{share:.0%}" if n <= 3 and counts[row].any() else "")
        options = c.lettering(13 if n <= 3 else 10 if n <= 6 else 8 if n <= 25 else 5.5, c.ink_on(share))
        axes.text(column, row, text, ha="center", va="center", **options)
    box, options = axes.get_position(), c.lettering(colour=c.MUTED)
    figure.text((box.x0 + box.x1) / 2, 0.1 / height, "Predicted", ha="center", **options)
    figure.text(0.06 / width, (box.y0 + box.y1) / 2, "Observed", va="center", rotation=90, **options)
    return figure


def predicted(result: ScoredRecord, on: str | None = None) -> c.Plot:
    """Predicted against observed values: dots, or their density where they are many."""
    on, target = on or next(iter(result.metrics)), shorten(result.rule.target, 30)
    table = result.predictions[result.predictions["set"] == on]
    x, y = (table[name].to_numpy(float) for name in ("observed", "prediction"))
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    figure = c.canvas(f"{SET_NAMES[on]}: R² = {number(result.metrics[on]['r2'])}")
    axes = c.panel(figure, f"Observed {target}", f"Predicted {target}", left=0.85)
    if len(x) <= _DOTS_SHOWN or not (np.ptp(x) and np.ptp(y)):
        x, y = np.unique([x, y], axis=1) if len(x) > _DOTS_SHOWN else (x, y)
        alpha = float(np.interp(len(x), [100, 1500], [0.7, 0.25]))
        axes.plot(x, y, "o", c=c.SET_COLOURS[on], ms=4.5, mew=0, alpha=alpha, rasterized=len(x) > 1000)
    else:
        density, across, up = np.histogram2d(x, y, (70, 50))
        extent = (across[0], across[-1], up[0], up[-1])
        c.cells(axes, density.T[::-1], cmap=_DENSITY, norm=LogNorm(), extent=extent, zorder=1)
        axes.use_sticky_edges = False
    ends = [x.min(), x.max()] if len(x) else []
    (line,) = axes.plot(ends, ends, c=c.MUTED, lw=1, ls="--")
    axes.autoscale()
    c.legend(axes, [(line, "Perfect prediction")], "upper left")
    return figure


def dilutions(result: ScoredRecord, on: str | None = None) -> c.Plot:
    """The number of samples at each observed and predicted dilution."""
    on = on or next(iter(result.metrics))
    table = result.predictions[result.predictions["set"] == on]
    x, y = (
        np.log2(one).round().astype(int)
        for one in (result.rule.family.ranks(table["observed"]), table["prediction"].to_numpy(float))
    )
    low, high = min(x.min(), y.min()), max(x.max(), y.max())
    counts = np.zeros((high - low + 1,) * 2, int)
    np.add.at(counts, (high - y, x - low), 1)
    figure = c.canvas(
        f"{SET_NAMES[on]}: {result.metrics[on]['essential_agreement']:.0%} within a dilution", height=4.6
    )
    axes = c.panel(figure, left=0.85, bottom=0.85, ticks="")
    c.cells(axes, shades := np.log1p(counts) / np.log1p(counts.max()), cmap=c.SHADES, vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        lettering = c.lettering(min(9, 110 / len(counts)), c.ink_on(shades[row, column]))
        axes.text(column, row, counts[row, column], ha="center", va="center", **lettering)
    for shift in (-1.5, 1.5):
        axes.axline((0, len(counts) - 1 + shift), slope=-1, color=c.ORANGE, lw=0.8, ls="--")
    names = [
        f"{2.0**dilution:.2g}" if dilution < 0 else f"{2**dilution}" for dilution in range(low, high + 1)
    ]
    axes.set_xlim(-0.5, len(names) - 0.5)
    c.name_rows(axes, names[::-1], size=8.5)
    c.name_columns(axes, names, True, 8.5)
    figure.text(0.55, 0.02, "Observed MIC, mg/L", ha="center", **c.lettering(colour=c.MUTED))
    figure.text(0.01, 0.55, "Predicted MIC, mg/L", va="center", rotation=90, **c.lettering(colour=c.MUTED))
    return figure


def survival(result: ScoredRecord, on: str | None = None) -> c.Plot:
    """Kaplan and Meier's curve of each third of the samples, by the risk that their fold's model gave them."""
    on = on or next(iter(result.metrics))
    table = result.predictions[result.predictions["set"] == on]
    ranks = table.groupby(table["fold"].astype(str))["prediction"].transform(
        lambda own: (own.rank() - 0.5) / len(own)
    )
    figure = c.canvas(f"Survival by predicted risk: {SET_NAMES[on].lower()}")
    axes, entries = c.panel(figure, shorten(result.rule.target, 40), "Share without the event", top=0.68), []
    for third, own in table.groupby((3 * ranks).astype(int)):
        times = own.groupby("observed")["event"].agg(["sum", "size"])
        left = (1 - times["sum"] / times["size"][::-1].cumsum()).cumprod()
        (line,) = axes.step(
            [0, *left.index], [1, *left], where="post", c=(c.BLUE, c.MUTED, c.ORANGE)[third], lw=1.8
        )
        entries.append((line, f"{('Low', 'Middle', 'High')[third]} ({len(own):,})"))
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    c.legend_above(axes, entries, handlelength=1.5)
    return figure


def groups(result: ScoredRecord) -> c.Plot:
    """Accuracy, or the mean absolute error, in each group: unlike AUC and R², defined for every group."""
    settings, metric = result.run["settings"], result.rule.family.shown.by_group
    by = shorten(settings["score_by"] or settings["groups"], 30)
    tables = {name: group_scores(result, name) for name in result.metrics}
    tables = {name: table for name, table in tables.items() if len(table)}
    title = f"{METRIC_NAMES[metric]} by {by}"
    if not tables:
        return c.notice(title, "No sample is in a group.")
    sizes = pd.concat(table["n"] for table in tables.values()).groupby(level=0).sum()
    order = sizes.sort_values(ascending=False, kind="stable").index
    if named := len(order) <= _GROUPS_NAMED:
        names = distinct(order, 24)
        upright, room = c.column_room(names, (c.FULL - 0.9) / len(order), 9)
        figure = c.canvas(title, c.FULL, 2.9 + room)
        axes = c.panel(figure, y=METRIC_NAMES[metric], bottom=room, top=0.68, ticks="y")
        axes.set_xlim(-0.6, len(order) - 0.4)
        c.name_columns(axes, names, upright, 9)
    else:
        figure = c.canvas(f"{title} ({len(order):,} groups)", c.FULL, 3.5)
        axes = c.panel(figure, "Samples in the group", METRIC_NAMES[metric], top=0.68)
        if sizes.max() >= 20 * sizes.min():
            c.logarithmic(axes, "x")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    entries: list[tuple[Any, str]] = []
    for index, (name, table) in enumerate(tables.items()):
        x = order.get_indexer(table.index) + 0.24 * (index - (len(tables) - 1) / 2) if named else table["n"]
        area = 14 + 200 * table["n"] / sizes.max() if named else 22
        colour = c.SET_COLOURS[name]
        axes.scatter(x, table[metric], area, colour, alpha=0.75 if named else 0.45, lw=0)
        overall = result.metrics[name][metric]
        entries.append(
            (axes.axhline(overall, color=colour, lw=1.2, ls="--"), f"{SET_NAMES[name]}: {number(overall)}")
        )
    axes.set_ylim((-0.05, 1.08) if metric in SHARES else (0, axes.get_ylim()[1] * 1.05))
    c.legend_above(axes, entries, handlelength=2)
    return figure


def group_scores(result: ScoredRecord, on: str) -> pd.DataFrame:
    return pd.DataFrame.from_dict(result.metrics[on].get("groups", {}), orient="index")
