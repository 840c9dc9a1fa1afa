"""The targets and settings of a sweep, side by side."""

import numpy as np

from genoscale.report import canvas as c
from genoscale.report.text import METRIC_NAMES, distinct, number, shorten
from genoscale.sweeping.record import SweepRecord

_TARGETS_SHOWN = 60
_SETTINGS_SHOWN = 60
_NONE = "Every target failed."


def targets(sweep: SweepRecord) -> c.Plot:
    """Each target's nested score, among the scores of its single settings."""
    title, metrics = _title(sweep, "Score of each target"), _metrics(sweep)
    if not metrics:
        return c.notice(title, _NONE)
    names, left = _row_names(metrics)
    figure = c.canvas(title, c.FULL, 1.3 + 0.34 * len(names))
    label = " or ".join(METRIC_NAMES[metric] for metric in dict.fromkeys(metrics.values()))
    axes = c.panel(figure, label, left=left, right=0.75, top=0.72, ticks="x")
    table, best = sweep.table, sweep.best.set_index("target")
    for row, (target, metric) in enumerate(metrics.items()):
        own, nested = table.loc[table["target"] == target, metric], best.loc[target, metric]
        bounds = sweep.runs[target].metrics["cv"]["intervals"].get(metric, [np.nan] * 2)
        (band,) = axes.plot(bounds, [row] * 2, c=c.BLUE, lw=9, alpha=0.2, solid_capstyle="butt")
        (dots,) = axes.plot(own, [row] * len(own), "|", c=c.MUTED, ms=15, mew=1)
        (dot,) = axes.plot(nested, row, "D", c=c.ORANGE, ms=7, mec="white")
        place = axes.get_yaxis_transform()
        axes.text(1.01, row, number(nested), va="center", transform=place, **c.lettering(weight=c.BOLD))
    c.name_rows(axes, names)
    interval = "95% interval" + (" of the first repeat" if sweep.cells["repeat"].any() else "")
    c.legend_above(axes, [(dot, "Nested score"), (band, interval), (dots, "One setting")])
    return figure


def settings(sweep: SweepRecord) -> c.Plot:
    """The score of every setting for every target, with each target's best setting outlined."""
    title, metrics = _title(sweep, "Score of each setting"), _metrics(sweep)
    if not metrics:
        return c.notice(title, _NONE)
    table = sweep.table[sweep.table["target"].isin(list(metrics))]
    varied = [axis for axis in sweep.axes if table[axis].nunique() > 1] or [sweep.axes[0]]
    keys = list(table[varied].itertuples(index=False, name=None))
    columns = {key: index for index, key in enumerate(list(dict.fromkeys(keys))[:_SETTINGS_SHOWN])}
    rows, values = list(metrics), np.full((len(metrics), len(columns)), np.nan)
    for key, cell in zip(keys, table.to_dict("records"), strict=True):
        if key in columns:
            values[rows.index(cell["target"]), columns[key]] = cell[metrics[cell["target"]]]
    if len(set(keys)) > len(columns):
        title += f" (the first {len(columns)} of {len(set(keys)):,} settings)"
    names, left = _row_names(metrics)
    width = min(1.6, (c.FULL - left - 0.15) / len(columns))
    parts = [[f"{axis} {shorten(one, 24)}" for axis, one in zip(varied, key, strict=True)] for key in columns]
    upright, _ = c.column_room([part for lines in parts for part in lines], width, 8.5)
    labels = [(", " if upright else "\n").join(lines) for lines in parts]
    room = 0.2 + (c.text_width(labels, 8.5) if upright else 0.15 * len(varied))
    figure = c.canvas(title, c.FULL, c.TITLE_ROOM + room + 0.34 * len(rows))
    axes = c.panel(figure, left=left, right=c.FULL - left - width * len(columns), bottom=room, ticks="")
    chance = np.array([[sweep.runs[target].rule.family.shown.chance] for target in metrics])
    shades = np.clip((values - chance) / (1 - chance), 0, 1)
    c.cells(axes, shades, cmap=c.SHADES, vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(values) if width > 0.45 and values.size <= 400 else ():
        options = c.lettering(9, c.ink_on(shades[row, column]))
        axes.text(column, row, number(value), ha="center", va="center", **options)
    for target, *key in sweep.best[["target", *varied]].itertuples(index=False, name=None):
        if target in metrics and (column := columns.get(tuple(key), -1)) >= 0:
            axes.bar(column, 0.9, 0.96, rows.index(target) - 0.45, fill=False, ec=c.ORANGE, lw=2)
    axes.set_xlim(-0.5, len(columns) - 0.5)
    c.name_rows(axes, names)
    c.name_columns(axes, labels, upright, 8.5)
    return figure


def _metrics(sweep: SweepRecord) -> dict[str, str]:
    shown = list(sweep.runs.items())[:_TARGETS_SHOWN]
    return {target: result.rule.family.shown.headlines[0] for target, result in shown}


def _title(sweep: SweepRecord, title: str) -> str:
    n = len(sweep.runs)
    return f"{title} (the first {_TARGETS_SHOWN} of {n:,} targets)" if n > _TARGETS_SHOWN else title


def _row_names(metrics: dict[str, str]) -> tuple[list[str], float]:
    names = [
        f"{name} ({METRIC_NAMES[key]})"
        for name, key in zip(distinct(metrics, 30), metrics.values(), strict=True)
    ]
    return names, c.text_width(names) + 0.2
