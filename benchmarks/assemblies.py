"""From assemblies to a store and a report, beside KMC counting the same files."""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.convert import run
from benchmarks.tasks import DATA, pneumococci
from genoscale.api.demo import cause_of
from genoscale.simulate.genomes import Genomes, write_fasta

GENOSCALE = (sys.executable, "-m", "genoscale")
_READ = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xopen import xopen
list(ThreadPoolExecutor(2).map(lambda path: len(xopen(path, "rb", threads=0).read()), Path(sys.argv[1]).iterdir()))
"""


def simulated(genomes: Genomes) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        genomes.write(0, folder)
        list(ThreadPoolExecutor(2).map(lambda i: genomes.write(i, folder), range(genomes.n_samples)))

    return inputs.cached(f"genomes-{genomes.n_samples}-{genomes.length}", write)


def _gzipped(source: Path, folder: Path) -> None:
    folder.mkdir()
    pack = lambda path: (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 4))  # noqa: E731
    list(ThreadPoolExecutor(2).map(pack, source.iterdir()))


def _unrelated(count: int, length: int, folder: Path) -> None:
    folder.mkdir()
    for seed in range(count):
        write_fasta(
            folder / f"s{seed}.fa", [np.random.default_rng(seed).integers(4, size=length, dtype=np.uint8)]
        )


def beside_kmc(name: str, folder: Path, work: Path) -> None:
    (work / "list").write_text("".join(f"{path}\n" for path in sorted(folder.iterdir())))
    ours = min(run(*GENOSCALE, "convert", folder, work / "store", "--overwrite") for _ in range(3))
    kmc = run("kmc", "-t2", "-m4", "-k31", "-ci1", "-fm", "-hp", f"@{work}/list", work / "kmc", work)
    reading = run(sys.executable, "-c", _READ, folder)
    print(
        f"| {name} | {ours} | {kmc.seconds:.1f} | {ours.seconds / kmc.seconds:.2f} | {reading.seconds:.2f} |"
    )


def beside_dumps(folder: Path, work: Path) -> None:
    ours, start = run(*GENOSCALE, "convert", folder, work / "unrelated"), time.perf_counter()
    (dumps := work / "dumps").mkdir()
    for path in folder.iterdir():
        count = ["kmc", "-t2", "-m2", "-k31", "-ci1", "-fm", path, work / "kmc", work]
        for command in (count, ["kmc_dump", work / "kmc", dumps / f"{path.stem}.txt"]):
            subprocess.run(command, check=True, capture_output=True)
    run(*GENOSCALE, "convert", dumps, work / "from-dumps")
    seconds = time.perf_counter() - start
    print(
        f"\nUnrelated genomes: {ours.seconds:.1f} s and {ours.mebibytes:,.0f} MiB; by dumps {seconds:.1f} s."
    )


def to_a_report(genomes: Genomes, work: Path) -> None:
    labels = {"sample": genomes.samples, "y": genomes.resistance(), "lineage": genomes.lineages(60)}
    pd.DataFrame(labels).to_csv(work / "labels.csv", index=False)
    converting = run(*GENOSCALE, "convert", simulated(genomes), store := work / "simulated")
    options = "--metadata", work / "labels.csv", "--target", "y", "--groups", "lineage", "-o", work / "run"
    fitting = run(*GENOSCALE, "fit", store, *options)
    model = json.loads((work / "run" / "model.json").read_text())
    print(
        f"\n{genomes.n_samples:,} genomes of {genomes.length:,} bases ({model['feature_kind']}): convert "
        f"{converting.seconds:.0f} s and {converting.mebibytes:,.0f} MiB, fit {fitting.seconds:.0f} s and "
        f"{fitting.mebibytes:,.0f} MiB. Found {[cause_of(one['name'], genomes.alleles) for one in model['features']]}."
    )


def main(quick: bool = False) -> None:
    count, length = (4, 50_000) if quick else (20, 2_000_000)
    inputs.FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as name:
        work = Path(name)
        print(
            "| Input | Seconds | CPU seconds | MiB | KMC's seconds | Ratio | Only reading |\n"
            + "|---" * 7
            + "|"
        )
        if quick or not DATA.is_dir():
            beside_kmc("Simulated", simulated(Genomes(200, 50_000)), work)
        else:
            beside_kmc("Pneumococcus", plain := pneumococci(), work)
            beside_kmc(
                "The same, gzipped", inputs.cached("pneumococci-gz", lambda path: _gzipped(plain, path)), work
            )
        beside_dumps(inputs.cached(f"unrelated-{count}", lambda path: _unrelated(count, length, path)), work)
        to_a_report(Genomes(200, 50_000) if quick else Genomes(2874, 5_000_000), work)
