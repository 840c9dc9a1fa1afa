"""HTML: the report of a run or a sweep, and the short forms that a notebook shows."""

import logging
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from genoscale import __version__
from genoscale.association.record import AssociationRecord
from genoscale.errors import counted
from genoscale.predict.rule import Rule
from genoscale.report import associations, tables, text, verdict
from genoscale.report.repeat import Recipe
from genoscale.report.summary import cautions, evaluation_cautions, remarks, statuses
from genoscale.results.evaluation import EvaluationRecord
from genoscale.results.record import FitRecord, ScoredRecord
from genoscale.sweeping.record import SweepRecord

if TYPE_CHECKING:
    from genoscale.report.canvas import Plot

FILE = "report.html"
log = logging.getLogger("genoscale")


@dataclass(frozen=True)
class Picture:
    """A plot as an image of its own, which a reader can save, and in which nothing can run."""

    source: str
    title: str
    wide: bool

    @classmethod
    def of(cls, plot: "Plot") -> "Picture":
        data = b64encode(plot.encoded("svg", dpi=200, metadata={"Date": None})).decode()
        return cls(f"data:image/svg+xml;base64,{data}", plot.texts[0].get_text(), plot.get_figwidth() > 8)


def result_page(result: FitRecord, in_sweep: bool = False) -> str:
    recipe = Recipe("fit", result.rule.target, result.run, result.run["settings"])
    return _render(
        "result.html", result=result, picture=partial(_picture, result), recipe=recipe, in_sweep=in_sweep
    )


def evaluation_page(result: EvaluationRecord) -> str:
    return _render("evaluation.html", result=result, picture=partial(_picture, result))


def _picture(result: ScoredRecord, name: str, on: str | None = None) -> Picture:
    from genoscale.report.plots import plot_result

    return Picture.of(plot_result(result, name, on))


def association_page(result: AssociationRecord) -> str:
    from genoscale.report.plots import plot_association

    recipe = Recipe("associate", result.run["target"], result.run, result.run["settings"])
    pictures = {name: Picture.of(plot_association(result, name)) for name in ("manhattan", "qq")}
    return _render("association.html", result=result, pictures=pictures, recipe=recipe, shown=associations)


def sweep_page(sweep: SweepRecord) -> str:
    from genoscale.report.plots import plot_sweep

    recipe = Recipe("sweep", [*sweep.runs, *sweep.failures], sweep.origin, sweep.settings)
    return _render(
        "sweep.html", sweep=sweep, picture=lambda name: Picture.of(plot_sweep(sweep, name)), recipe=recipe
    )


def write_page(make_page: Callable[[Any], str], outcome: object, folder: Path) -> None:
    try:
        page = make_page(outcome)
    except Exception as error:  # a plot that cannot be drawn must not cost the model, which took far longer
        log.warning(f"{FILE} could not be made, so it is left out. {type(error).__name__}: {error}")
        return
    (folder / FILE).write_text(page, encoding="utf-8", errors="replace")


def result_html(result: FitRecord) -> str:
    return _render("notebook.html", result=result)


def sweep_html(sweep: SweepRecord) -> str:
    return _render("notebook.html", sweep=sweep)


def model_html(rule: Rule) -> str:
    return _render("notebook.html", rule=rule)


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("genoscale.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        one.__name__: one for one in (text.number, text.shorten, counted, text.spans, text.distinct)
    }
    environment.tests["a"] = isinstance
    environment.globals |= {
        "tables": tables,
        "verdict": verdict,
        "remarks": remarks,
        "cautions": cautions,
        "evaluation_cautions": evaluation_cautions,
        "statuses": statuses,
        "metric_names": text.METRIC_NAMES,
        "set_names": text.SET_NAMES,
        "version": __version__,
    }
    return environment
