"""The whole pipeline on a simulated population whose causes are known."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from xopen import xopen

from genoscale import __version__
from genoscale.api.convert import convert
from genoscale.api.fit import fit
from genoscale.api.result import Result
from genoscale.output.claim import claim, folder_product
from genoscale.output.files import write_json
from genoscale.simulate import Population, write_fsm_lite

log = logging.getLogger("genoscale")
_DEMO = folder_product("demo.json", lambda folder: r"demo\.json|kmers\.txt\.gz|metadata\.csv")


def run_demo(folder: Path, overwrite: bool = False, seed: int = 0) -> tuple[Result, pd.DataFrame]:
    """Returns the result, and a table of the planted k-mers beside the selected ones."""
    population = Population(n_samples=600, n_features=20_000, seed=seed)
    planted = [population.block(position, position + 1)[0][0] for position in population.cause_positions]
    text, metadata, store = folder / "kmers.txt.gz", folder / "metadata.csv", folder / "kmers.zarr"
    with claim(folder, _DEMO, overwrite) as output:
        log.info(f"Simulating {population.n_samples} genomes by {population.n_features:,} k-mers into {text}")
        with output.drafting() as draft:
            write_json({"genoscale": __version__, "planted": planted}, draft / _DEMO.marker)
            with xopen(draft / text.name, "wb", compresslevel=1, threads=0) as file:
                write_fsm_lite(file, population.samples, population.blocks())
            _metadata(population).to_csv(draft / metadata.name, index=False)
        log.info(f"Converting it to {store}")
        convert(text, store, overwrite=overwrite)
        log.info("Fitting resistance, with whole lineages held out in turn and the last two years as a test")
        result = fit(store, "resistance", metadata=metadata, groups="lineage", test="year >= 2018")
        result.save(folder / "run", overwrite=overwrite)
    return result, _compare(planted, result)


def _metadata(population: Population) -> pd.DataFrame:
    columns = {
        "sample": population.samples,
        "resistance": np.where(population.resistance(), "R", "S"),
        "lineage": [f"L{lineage}" for lineage in population.lineages(30)],
        "year": np.random.default_rng(population.seed).integers(2010, 2020, population.n_samples),
    }
    return pd.DataFrame(columns)


def _compare(planted: list[str], result: Result) -> pd.DataFrame:
    selected = result.features.set_index("feature")
    stands_for = dict(zip(result.equivalents["equivalent"], result.equivalents["feature"], strict=True))
    found = [stands_for.get(name, name) for name in planted]
    names = [*found, *(name for name in selected.index if name not in found)]
    table = selected.reindex(names)[["coefficient", "stability"]].reset_index(drop=True)
    table.insert(0, "planted", planted + ["-"] * (len(names) - len(planted)))
    table.insert(1, "found", [name if name in selected.index else "-" for name in names])
    return table
