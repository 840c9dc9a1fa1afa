"""Run the usual commands once, so that the image holds their compiled kernels and Matplotlib's font list."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from genoscale.simulate import Population

SMALL = "--metadata metadata.csv --top 50"
FIT = f"{SMALL} --sparsity 0-4 --folds 3"


def run(folder: str, command: str) -> None:
    subprocess.run(["genoscale", *command.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)


with tempfile.TemporaryDirectory() as folder:
    run(folder, "demo .")
    population = Population(n_samples=600, n_features=1000)
    names, counts = population.block(0, population.n_features)
    pd.DataFrame(counts.clip(max=1), names, population.samples).to_csv(Path(folder, "genes.tsv"), sep="\t")
    run(folder, "convert genes.tsv genes.zarr")
    # Kernels are compiled for each family, and for counts apart from presence.
    for store in ("kmers", "genes"):
        run(folder, f"screen {store}.zarr {SMALL} --target resistance -o {store}-scores.tsv")
        for family in ("binomial", "multinomial", "ordinal", "gaussian", "poisson"):
            target = "resistance" if family == "binomial" else "year"
            run(folder, f"fit {store}.zarr {FIT} --target {target} --family {family} -o {store}-{family}")
    run(folder, "associate kmers.zarr --metadata metadata.csv --target resistance -o associations")
    for number, given in enumerate(("kmers.txt.gz", "assemblies")):
        run(folder, f"predict run/model.json {given} -o calls-{number}.tsv")
