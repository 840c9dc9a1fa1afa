"""Fit many targets under many settings."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from genoscale.api.result import Result, write_reported
from genoscale.cohort import Cohort
from genoscale.errors import GenoscaleError
from genoscale.genes.loci import references_for
from genoscale.output import folders
from genoscale.output.claim import Output, claim
from genoscale.output.files import write_table
from genoscale.results.folder import FILES
from genoscale.results.placed import with_genes
from genoscale.samples.metadata import Metadata
from genoscale.settings.fitting import AXES, Settings
from genoscale.settings.option import several, suggests_keywords
from genoscale.settings.reading import Naming
from genoscale.sweeping.folder import CELLS, SWEEP, Claimant
from genoscale.sweeping.plan import grid_of, plan
from genoscale.sweeping.record import SweepRecord, conclude
from genoscale.sweeping.running import run_cells

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Sweep(SweepRecord):
    """What `sweep` returns.

    Attributes
    ----------
    cells : DataFrame
        One row for each target, setting and repeat, with its cross-validated metrics.
    best : DataFrame
        One row for each target: its best setting, and the scores of choosing a setting inside each fold.
    runs : dict of str to Result
        Each target's fit under its best setting, with those nested scores, from the first repeat.
    failures : dict of str to str
        Why each target that failed did.
    origin, settings : dict
        Where the data came from, and the keywords that repeat the sweep.
    """

    runs: Mapping[str, Result]

    @property
    def dataset(self) -> "xr.Dataset":
        """Each metric over the dimensions target, top, transform, select, model and repeat."""
        return self.cells.set_index(["target", *AXES, "repeat"]).to_xarray()

    def __repr__(self) -> str:
        lines = [f"{len(self.cells)} fits. The best setting for each target, with nested scores:", ""]
        lines.append(self.best.to_string(index=False, float_format="{:.3f}".format, na_rep=""))
        return "\n".join(lines + [f"{target} failed: {reason}" for target, reason in self.failures.items()])

    def _repr_html_(self) -> str:
        from genoscale.report.page import sweep_html

        return sweep_html(self)

    def plot(self, name: str) -> "Figure":
        """The report's plot "targets" or "settings", as a Matplotlib figure."""
        from genoscale.report.plots import plot_sweep

        return plot_sweep(self, name)

    def save(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the tables, the report, and a run folder for each target."""
        with claim(folder, SWEEP, overwrite) as output:
            _publish(self, output, Claimant("", []))


@suggests_keywords(Settings, Naming)
def sweep(
    data: Any,
    targets: str | Iterable[str],
    *,
    metadata: Metadata | None = None,
    sample_column: str | None = None,
    repeats: int = 1,
    out: str | os.PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Sweep:
    """Fit each target under every combination of `top`, `transform`, `select` and `model`.

    Those four may be lists; all other settings are those of `fit`. Each of the `repeats` has other folds.
    With `out`, results are written there as they end, and the same call continues an interrupted sweep.
    A target that fails is listed in `failures`, and the others go on.
    """
    naming, names = Naming.among(settings), list(dict.fromkeys(several(targets)))
    grid = grid_of({name: value for name, value in settings.items() if name in Settings.names()})
    if repeats < 1 or not names:
        raise GenoscaleError("A sweep needs one target or more, and --repeats of 1 or more.")
    with nullcontext() if out is None else claim(out, SWEEP, overwrite=None) as output:
        cohort, failures, cells = Cohort.of(data, metadata, sample_column, naming, grid[0], names), {}, []
        references = references_for(cohort.matrix.kind, grid[0].reference)
        for name in names:
            try:
                cells += [cell for repeat in range(repeats) for cell in plan(cohort, name, repeat, grid)]
            except GenoscaleError as error:
                failures[name] = str(error)
        if not cells:
            raise GenoscaleError(" ".join(dict.fromkeys(failures.values())))
        request = repr((sorted(names), repeats, sorted(repr(one.described()) for one in grid)))
        claimant = Claimant(
            hashlib.blake2b(request.encode(), digest_size=12).hexdigest(), [cell.key for cell in cells]
        )
        if output:
            _begin(output, claimant, overwrite)
        records = run_cells(cohort, cells, output.path / CELLS if output else None, failures)
        found = vars(conclude(cohort, cells, records, failures))
        found["runs"] = {
            name: Result(**vars(with_genes(record, cohort.matrix, references)))
            for name, record in found["runs"].items()
        }
        outcome = Sweep(**found)
        if output:
            _publish(outcome, output, claimant)
    return outcome


def _begin(output: Output, claimant: Claimant, overwrite: bool) -> None:
    """An earlier sweep's tables and runs stay as they are until this one is complete."""
    output.check(overwrite or claimant.continues(output))
    output.overwrite = True
    if not output.is_taken:
        with output.drafting() as draft:
            claimant.write(draft, complete=False)


def _publish(outcome: Sweep, output: Output, claimant: Claimant) -> None:
    from genoscale.report.page import sweep_page, write_page

    with output.drafting() as draft:
        for target, name in outcome.folders().items():
            (draft / name).mkdir()
            write_reported(outcome.runs[target], draft / name, in_sweep=True)
        write_table(outcome.table, draft / "sweep.tsv")
        write_table(outcome.best, draft / "best.tsv")
        write_page(sweep_page, outcome, draft)
        if outcome.failures:
            write_table(
                pd.DataFrame(outcome.failures.items(), columns=["target", "error"]), draft / "failures.tsv"
            )
        cells = [path for key in claimant.cells for path in (output.path / CELLS / key).glob("*")]
        if names := [
            path.relative_to(output.path).as_posix() for path in cells if re.fullmatch(FILES, path.name)
        ]:
            folders.carry(names, output.path, draft)
        claimant.write(draft, complete=not outcome.failures)
