"""Seeded input files for the benchmarks of conversion and reading. A file that is already there is reused."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from xopen import xopen

from genoscale.simulate import Population, write_fsm_lite

FOLDER = Path(os.environ.get("GENOSCALE_BENCHMARK_DIR", Path(tempfile.gettempdir(), "genoscale-benchmarks")))


def cached(name: str, write: Callable[[Path], object]) -> Path:
    path = FOLDER / "inputs" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
            write(Path(drafts, name))
            Path(drafts, name).rename(path)
    return path


def fsm_lite(n_samples: int, n_features: int, gzipped: bool = False) -> Path:
    def write(path: Path) -> None:
        population = Population(n_samples, n_features)
        with xopen(path, "wb", compresslevel=6, threads=0) as file:
            write_fsm_lite(file, population.samples, population.blocks())

    return cached(f"kmers-{n_samples}x{n_features}.txt{'.gz' * gzipped}", write)


def _digit_lines(names: list[str], counts: np.ndarray, separator: str) -> Iterator[bytes]:
    cells = np.full((*counts.shape, 2), ord(separator), np.uint8)
    cells[..., 1] = counts + ord("0")
    return (b"%s%s\n" % (name.encode(), row.tobytes()) for name, row in zip(names, cells, strict=True))


def table(n_samples: int, n_features: int, seed: int = 0, shuffled: bool = False) -> Path:
    """K-mer counts as an Rtab. Another seed names the samples differently, for appending."""

    def write(path: Path) -> None:
        population = Population(n_samples, n_features)
        with path.open("wb") as file:
            file.write(
                "\t".join(["kmer", *(f"{name}_{seed}" for name in population.samples)]).encode() + b"\n"
            )
            lines = (line for block in population.blocks() for line in _digit_lines(*block, "\t"))
            file.writelines(
                np.random.default_rng(seed).permutation(np.fromiter(lines, object)) if shuffled else lines
            )

    return cached(f"kmers-{n_samples}x{n_features}-{seed}{'-shuffled' * shuffled}.Rtab", write)


def kmtricks(n_samples: int, n_features: int) -> Path:
    def write(folder: Path) -> None:
        population = Population(n_samples, n_features)
        (folder / "matrices").mkdir(parents=True)
        (folder / "kmtricks.fof").write_text("".join(f"{name} : {name}.fa\n" for name in population.samples))
        with (folder / "matrices/matrix_0.count.txt").open("wb") as file:
            file.writelines(line for block in population.blocks() for line in _digit_lines(*block, " "))

    return cached(f"kmtricks-{n_samples}x{n_features}", write) / "matrices/matrix_0.count.txt"


def expression(n_samples: int, n_features: int, floats: bool = False, transposed: bool = False) -> Path:
    """Dense RNA-seq-like counts, or their logarithms with all 17 digits."""

    def write(path: Path) -> None:
        rng = np.random.default_rng(0)
        counts = rng.poisson(
            rng.lognormal(4, 2, (n_features, 1)) * rng.gamma(4, 0.25, (n_features, n_samples))
        )
        frame = (
            pd.DataFrame(np.log1p(counts) if floats else counts).add_prefix("s").add_prefix("gene", axis=0)
        )
        (frame.T if transposed else frame).to_csv(path)

    return cached(f"rna-{n_samples}x{n_features}{'-floats' * floats}{'-transposed' * transposed}.csv", write)


def roary(n_samples: int, n_features: int) -> Path:
    def write(path: Path) -> None:
        population = Population(n_samples, n_features)
        with path.open("w") as file:
            print("Gene,Non-unique Gene name,Annotation", *population.samples, sep=",", file=file)
            for gene, row in enumerate(population.block(0, n_features)[1].tolist()):
                tags = (f"S{sample:07}_{gene:05}" * bool(count) for sample, count in enumerate(row))
                print(f"group_{gene},,hypothetical protein", *tags, sep=",", file=file)

    return cached(f"roary-{n_samples}x{n_features}.csv", write)


def dumps(n_samples: int, n_features: int) -> Path:
    """One file for each sample, of its own k-mers in shuffled order and on either strand."""

    def write(folder: Path) -> None:
        population, rng = Population(n_samples, n_features), np.random.default_rng(0)
        names, counts = population.block(0, n_features)
        lines = np.array([f"{name}\t0\n" for name in names], "S").view(np.uint8).reshape(n_features, -1)
        folder.mkdir()
        for sample, column in zip(population.samples, counts.T, strict=True):
            rows = rng.permutation(np.flatnonzero(column))
            own = lines[rows]
            own[:, -2] += column[rows]
            own.tofile(folder / f"{sample}.txt")

    return cached(f"dumps-{n_samples}x{n_features}", write)


def genolearn(n_samples: int, n_features: int) -> Path:
    def write(folder: Path) -> None:
        population = Population(n_samples, n_features)
        names, counts = population.block(0, n_features)
        (folder / "array").mkdir(parents=True)
        with xopen(folder / "features.txt.gz", "w") as file:
            file.write(" ".join(names))
        for sample, column in zip(population.samples, counts.T, strict=True):
            np.savez_compressed(folder / f"array/{sample}.npz", column.astype(np.uint16))

    return cached(f"genolearn-{n_samples}x{n_features}", write)


def _cells(n_samples: int, n_features: int) -> sp.csr_matrix:
    rng = np.random.default_rng(0)
    return sp.random(n_samples, n_features, 0.05, "csr", np.int32, rng, lambda size: rng.geometric(0.4, size))


def matrix_market(n_samples: int, n_features: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        scipy.io.mmwrite(folder / "matrix.mtx", _cells(n_samples, n_features).tocoo().T)
        (folder / "features.tsv").write_text("".join(f"gene{i}\tG{i}\n" for i in range(n_features)))
        (folder / "barcodes.tsv").write_text("".join(f"cell{i}\n" for i in range(n_samples)))

    return cached(f"10x-{n_samples}x{n_features}", write) / "matrix.mtx"


def h5ad(n_samples: int, n_features: int) -> Path:
    import anndata

    def write(path: Path) -> None:
        anndata.AnnData(_cells(n_samples, n_features).astype(np.float32)).write_h5ad(path)

    return cached(f"cells-{n_samples}x{n_features}.h5ad", write)


def assembly(n_bases: int) -> Path:
    def write(path: Path) -> None:
        lines = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (n_bases // 60, 61))
        lines[:, -1] = ord("\n")
        path.write_bytes(b">contig\n" + lines.tobytes())

    return cached(f"assembly-{n_bases}.fa", write)
