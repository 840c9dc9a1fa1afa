"""The whole pipeline on a simulated population whose causes are known."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from xopen import xopen

from genoscale import __version__
from genoscale.conversion import convert
from genoscale.simulate import Population, write_fsm_lite
from genoscale.workflow.fit import fit
from genoscale.workflow.outputs import check_folder, write_json
from genoscale.workflow.result import Result

log = logging.getLogger("genoscale")
MARKER = "demo.json"


def run_demo(folder: Path, overwrite: bool = False, seed: int = 0) -> tuple[Result, pd.DataFrame]:
    """Returns the result, and a table of the planted k-mers beside the selected ones."""
    check_folder(folder, overwrite, MARKER)
    folder.mkdir(parents=True, exist_ok=True)
    population = Population(n_samples=600, n_features=20_000, seed=seed)
    planted = [population.block(position, position + 1)[0][0] for position in population.cause_positions]
    write_json({"genoscale": __version__, "planted": planted}, folder / MARKER)
    text, metadata, store = folder / "kmers.txt.gz", folder / "metadata.csv", folder / "kmers.zarr"
    log.info(f"Simulating {population.n_samples} genomes by {population.n_features:,} k-mers into {text}")
    with xopen(text, "wb", compresslevel=1, threads=0) as file:
        write_fsm_lite(file, population.samples, population.blocks())
    columns = {
        "sample": population.samples,
        "resistance": np.where(population.resistance(), "R", "S"),
        "lineage": [f"L{lineage}" for lineage in population.lineages(30)],
        "year": np.random.default_rng(seed).integers(2010, 2020, population.n_samples),
    }
    pd.DataFrame(columns).to_csv(metadata, index=False)
    log.info(f"Converting it to {store}")
    convert(text, store, overwrite=overwrite)
    log.info("Fitting resistance, with whole lineages held out in turn and the last two years as a test")
    result = fit(store, "resistance", metadata=metadata, groups="lineage", test="year >= 2018")
    result.save(folder / "run", overwrite=overwrite)
    return result, _compare(planted, result)


def _compare(planted: list[str], result: Result) -> pd.DataFrame:
    selected = result.features.set_index("feature")
    stands_for = dict(zip(result.equivalents["equivalent"], result.equivalents["feature"], strict=True))
    found = [stands_for.get(name, name) for name in planted]
    names = [*found, *(name for name in selected.index if name not in found)]
    table = selected.reindex(names)[["coefficient", "stability"]].reset_index(drop=True)
    table.insert(0, "planted", planted + ["-"] * (len(names) - len(planted)))
    table.insert(1, "found", [name if name in selected.index else "-" for name in names])
    return table
