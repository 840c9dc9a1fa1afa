"""`associate` and `--reference`: beside GEMMA, on traits without a cause, and at scale."""

import json
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import genoscale as gs
from benchmarks import inputs, stores
from benchmarks.assemblies import GENOSCALE
from benchmarks.convert import run
from benchmarks.tasks import DATA, TASKS
from genoscale.association.mixed import MixedModel
from genoscale.association.patterns import Reader, Tested
from genoscale.association.testing import run_tests
from genoscale.cohort import Cohort
from genoscale.transforms import PRESENCE

TASK = TASKS["pneumococcus, pen"]
REFERENCE = [f"--reference={DATA}/pneumococcus/Spn23F.{ending}.gz" for ending in ("fa", "gff")]


def whole_commands(work: Path) -> None:
    options = TASK.store(), "--metadata", DATA / TASK.metadata, "--target", "pen", "--overwrite", "-o"
    print("| Command | Seconds | CPU seconds | MiB |\n|---|---|---|---|")
    for name, more in (("fit", []), ("fit", REFERENCE), ("associate", REFERENCE)):
        cost = min(run(*GENOSCALE, name, *options, work / name, *more) for _ in range(3))
        print(f"| `{name}{' --reference' * bool(more)}` | {cost} |", flush=True)


def beside_gemma(work: Path, step: int) -> None:
    """GEMMA gets every `step`-th pattern and the refitted ones, and its time is scaled to all."""
    ds = TASK.dataset()
    ours = gs.associate(ds, "y")
    table, seconds = ours.associations, ours.run["seconds"]["tests"]
    some = table[(table.index % step == 0) | table.p_wald.notna()]
    rows = pd.DataFrame((ds.counts[some.order.to_numpy()].values > 0).astype(int), some.index)
    rows.insert(0, "a", "A")
    rows.insert(1, "b", "T")
    rows.to_csv(work / "geno", header=False)
    np.savetxt(work / "pheno", ds.y.values == "R")
    np.savetxt(work / "kinship", ours.kinship)
    files = "-g", work / "geno", "-p", work / "pheno", "-k", work / "kinship", "-outdir", work, "-maf", 0
    for mode, name in ((3, "p_score"), (1, "p_wald")):
        cost = run("gemma", *files, "-notsnp", "-silence", "-lmm", mode, "-o", name)
        theirs = pd.read_table(work / f"{name}.assoc.txt", index_col="rs")[name]
        gap = np.abs(np.log10(theirs / some[name])).dropna()
        print(f"\n{name}: {len(gap):,} differ from GEMMA's by at most {gap.max():.1g} in log10 p.")
    scaled = cost.seconds * len(table) / len(some)
    print(
        f"\nAll tests take {seconds:.1f} s; GEMMA's Wald tests {scaled:.0f} s ({scaled / seconds:.0f}x).",
        flush=True,
    )


def false_alarms(runs: int) -> None:
    cohort, rng = Cohort.of(TASK.store()), np.random.default_rng(0)
    tested, n = Tested.find(cohort.matrix, Reader(cohort.matrix.columns, PRESENCE), 0.01), cohort.matrix.width
    kinship = gs.associate(TASK.store(), "assembly_kmers").kinship.to_numpy()
    values, vectors = np.linalg.eigh(kinship / np.diagonal(kinship).mean())

    def inherited() -> np.ndarray:
        return vectors @ (np.sqrt(np.maximum(values, 0)) * rng.normal(size=n)) + rng.normal(size=n)

    traits = {
        "A number, half of it from the kinship": inherited,
        "Its highest 30% as cases": lambda: inherited().argsort().argsort() >= 0.7 * n,
        "5% of cases, shuffled": lambda: rng.permutation(n) < 0.05 * n,
    }
    print("\n| Trait | Runs with any hit |\n|---|---|")
    for name, draw in traits.items():
        hits = 0
        for y in (draw() for _ in range(runs)):
            model = MixedModel.of(kinship, y.astype(float), np.empty((n, 0)))
            table = run_tests(tested, model, int(y.sum()) if y.dtype == bool else None)
            hits += table.p.min() < 0.05 / len(table)
        print(f"| {name} | {hits} of {runs} |", flush=True)


def at_scale(work: Path, n_features: int) -> None:
    store, metadata = stores.kmers(2874, n_features), stores.metadata(2874)
    cost = run(
        *GENOSCALE, "associate", store, "--metadata", metadata, "--target", "resistance", "-o", work / "large"
    )
    metrics, about = (
        json.loads((work / "large" / f"{name}.json").read_text()) for name in ("metrics", "association")
    )
    print(
        f"\n2,874 samples and {metrics['n_patterns']:,} patterns: {cost.seconds:.0f} s and {cost.mebibytes:,.0f} MiB "
        f"({about['seconds']}); the report has {(work / 'large/report.html').stat().st_size / 1e6:.2f} MB."
    )


def main(quick: bool = False) -> None:
    logging.disable(logging.WARNING)
    inputs.FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as name:
        if DATA.is_dir():
            whole_commands(Path(name))
            beside_gemma(Path(name), 100 if quick else 10)
            false_alarms(2 if quick else 100)
        at_scale(Path(name), 20_000 if quick else 2_100_000)
