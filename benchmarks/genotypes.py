"""Convert a VCF beside bio2zarr's `vcf2zarr`, and a bed file."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.convert import run

N_SAMPLES, _AT_ONCE = 2504, 2000


def _alleles(n_variants: int):
    """Batches of both alleles of each sample, at frequencies that are mostly low."""
    rng = np.random.default_rng(0)
    for start in range(0, n_variants, _AT_ONCE):
        frequency = rng.beta(0.3, 2, (_AT_ONCE, 1, 1))
        yield start, (rng.random((_AT_ONCE, N_SAMPLES, 2), np.float32) < frequency).view(np.uint8)


def vcf(n_variants: int) -> Path:
    def write(path: Path) -> None:
        columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"] + [
            f"s{i}" for i in range(N_SAMPLES)
        ]
        with path.open("wb") as file:
            file.write(
                b'##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
            )
            file.write(b"##contig=<ID=1>\n%s\n" % "\t".join(columns).encode())
            for start, alleles in _alleles(n_variants):
                cells = np.tile(np.frombuffer(b"\t0|0", np.uint8), (*alleles.shape[:2], 1))
                cells[..., 1::2] += alleles
                for at, row in enumerate(cells, start + 1):
                    file.write(b"1\t%d\t.\tA\tG\t.\t.\t.\tGT%s\n" % (10 * at, row.tobytes()))

    return inputs.cached(f"genotypes-{n_variants}.vcf", write)


def bed(n_variants: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        (folder / "x.fam").write_text("".join(f"s{i} s{i} 0 0 0 -9\n" for i in range(N_SAMPLES)))
        (folder / "x.bim").write_text("".join(f"1 v{i} 0 {10 * i + 1} G A\n" for i in range(n_variants)))
        codes = np.vstack(
            [np.uint8([3, 2, 0])[alleles.sum(axis=2)] for _, alleles in _alleles(10 * _AT_ONCE)]
        )
        packed = (codes.reshape(len(codes), -1, 4) << np.uint8([0, 2, 4, 6])).sum(axis=2, dtype=np.uint8)
        with (folder / "x.bed").open("wb") as file:
            file.writelines([b"l\x1b\1", *[packed.tobytes()] * (n_variants // len(packed))])

    return inputs.cached(f"genotypes-{n_variants}", write) / "x.bed"


def main(quick: bool) -> None:
    print("| Work | Seconds | CPU seconds | Peak MiB | Gcell/s |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        ours = (sys.executable, "-m", "genoscale", "convert", "--overwrite")
        for make, sizes in ((bed, (20_000, 200_000, 2_000_000)), (vcf, (2_000, 10_000, 104_000))):
            for size in sizes[:1] if quick else sizes[1:]:
                cost = min(run(*ours, path := make(size), Path(folder, "store")) for _ in range(2))
                speed = size * N_SAMPLES / cost.seconds / 1e9
                print(
                    f"| {path.name}, {path.stat().st_size / 1e9:.2f} GB | {cost} | {speed:.2f} |", flush=True
                )
        if shutil.which("vcf2zarr"):
            cost = run("vcf2zarr", "convert", "-p2", "-Q", path, Path(folder, "theirs"))
            print(f"| `vcf2zarr convert`, the same | {cost} | |")
