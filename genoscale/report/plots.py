"""The plots of a result or a sweep, by name."""

from collections.abc import Callable, Collection

from genoscale.association.record import AssociationRecord
from genoscale.errors import GenoscaleError
from genoscale.report import association_plots, feature_plots, prediction_plots, selection_plots, sweep_plots
from genoscale.report.canvas import Plot
from genoscale.results.record import FitRecord, ScoredRecord
from genoscale.sweeping.record import SweepRecord

_OF_ONE_SET = ("roc", "confusion", "predicted", "dilutions", "survival")
_OF_ASSOCIATION = {"manhattan": association_plots.manhattan, "qq": association_plots.qq}
_OF_SWEEP = {"targets": sweep_plots.targets, "settings": sweep_plots.settings}


def available(result: ScoredRecord) -> dict[str, Callable[..., Plot]]:
    plots: dict[str, Callable[..., Plot]] = (
        {
            "path": selection_plots.path,
            "scores": selection_plots.scores,
            "coefficients": feature_plots.coefficients,
            "heatmap": feature_plots.heatmap,
        }
        if isinstance(result, FitRecord)
        else {}
    )
    plots |= {name: getattr(prediction_plots, name) for name in result.rule.family.shown.plots}
    if "groups" in next(iter(result.metrics.values())):
        plots["groups"] = prediction_plots.groups
    return plots


def plot_result(result: ScoredRecord, name: str, on: str | None = None) -> Plot:
    plots = available(result)
    if name == "groups" and name not in plots:
        raise GenoscaleError("This result has no groups to plot. Fit with `groups` or `score_by`.")
    _check(name, plots)
    if on is None:
        return plots[name](result)
    if name not in _OF_ONE_SET:
        raise GenoscaleError(f"Only the plots {', '.join(_OF_ONE_SET)} take `on`; {name} does not.")
    if on not in result.metrics:
        raise GenoscaleError(f"For this result, `on` must be {' or '.join(result.metrics)}, not {on!r}.")
    return plots[name](result, on)


def plot_sweep(sweep: SweepRecord, name: str) -> Plot:
    _check(name, _OF_SWEEP)
    return _OF_SWEEP[name](sweep)


def plot_association(result: AssociationRecord, name: str) -> Plot:
    _check(name, _OF_ASSOCIATION)
    return _OF_ASSOCIATION[name](result)


def _check(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise GenoscaleError(f"There is no plot {name!r} of this result. Choose from {', '.join(names)}.")
