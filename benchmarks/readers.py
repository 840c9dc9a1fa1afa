"""Time each reader beside the usual Python way of loading its format, in one process, with warm caches."""

import gzip
import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io

from benchmarks import inputs
from genoscale.compute import thread_count
from genoscale.formats import dumps, fasta, registry
from genoscale.formats.source import Source
from genoscale.sequence.dna import reverse_complement
from genoscale.sequence.probes import Probes
from genoscale.settings.reading import Reading

SEQUENCES = ["".join(bases) for bases in np.random.default_rng(1).choice(list("ACGT"), (30, 31))]


def read(path: Path, **options: bool) -> None:
    with Source(path, Reading(**options), thread_count()) as source:
        format = registry.detect(source)
        if format == registry.FASTA:
            Probes(SEQUENCES).count(fasta.bases(source))
        else:
            deque(dumps.read(source) if format == registry.DUMP else registry.read(source, format), maxlen=0)


def split_lines(path: Path) -> None:
    with path.open() as file:
        for line in file:
            dict(entry.rsplit(":", 1) for entry in line.split()[2:])


def load_10x(path: Path) -> None:
    scipy.io.mmread(path)
    for name in ("features.tsv", "barcodes.tsv"):
        pd.read_csv(path.with_name(name), sep="\t", header=None)


def load_genolearn(folder: Path) -> None:
    gzip.decompress((folder / "features.txt.gz").read_bytes()).decode().split()
    for path in (folder / "array").iterdir():
        with np.load(path) as archive:
            archive["arr_0"]


def count_in_string(path: Path) -> None:
    genome = "".join(path.read_text().splitlines()[1:])
    for sequence in SEQUENCES:
        genome.count(sequence), genome.count(reverse_complement(sequence))


def one_dump(n_samples: int, n_features: int) -> Path:
    return min(inputs.dumps(n_samples, n_features).iterdir())


def best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 2 and len(times) < 30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


csv = partial(pd.read_csv, index_col=0)
# Format, input, its small and large shape, the peer's name and the peer.
CASES = [
    ("fsm-lite", inputs.fsm_lite, (50, 200), (1000, 20_000), "`str.split`", split_lines),
    ("Rtab", inputs.table, (50, 200), (2874, 18_000), "pandas", partial(csv, sep="\t")),
    ("CSV of counts", inputs.expression, (50, 200), (500, 40_000), "pandas", csv),
    ("CSV of floats", partial(inputs.expression, floats=True), (50, 200), (200, 30_000), "pandas", csv),
    ("samples as rows", partial(inputs.expression, transposed=True), (50, 200), (4000, 5000), "pandas", csv),
    ("Roary, Panaroo", inputs.roary, (50, 200), (1000, 10_000), "pandas", partial(csv, dtype=str)),
    ("kmtricks", inputs.kmtricks, (50, 200), (50, 500_000), "pandas", partial(csv, sep=" ", header=None)),
    ("KMC, Jellyfish", one_dump, (8, 2000), (8, 5_000_000), "pandas", partial(csv, sep="\t", header=None)),
    ("Matrix Market", inputs.matrix_market, (200, 500), (10_000, 20_000), "SciPy", load_10x),
    ("AnnData", inputs.h5ad, (200, 500), (30_000, 20_000), "anndata", anndata.read_h5ad),
    ("GenoLearn", inputs.genolearn, (10, 1000), (100, 1_000_000), "NumPy", load_genolearn),
    ("FASTA, 30 k-mers", inputs.assembly, (50_000,), (5_000_000,), "`str.count`", count_in_string),
]


def main(quick: bool = False) -> None:
    print("| Format | MB | genoscale, ms | Peer | Peer, ms | Speed-up |\n|---|--:|--:|---|--:|--:|")
    for name, make, small, large, peer_name, peer in CASES:
        for shape in [small] if quick else [small, large]:
            path = make(*shape)
            own = best_time(partial(read, path, samples_as_rows=name == "samples as rows"))
            other = best_time(partial(peer, path))
            size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6
            times = f"{own * 1e3:,.1f} | {peer_name} | {other * 1e3:,.1f}"
            print(f"| {name} | {size:.3g} | {times} | {other / own:.1f}x |", flush=True)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
