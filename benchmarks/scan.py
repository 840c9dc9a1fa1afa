"""Time Fisher scans beside xarray with flox, scikit-learn, PLINK, and decompression alone."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

import dask
import numpy as np
import xarray as xr
from sklearn.feature_selection import f_classif

import genoscale as gs
from benchmarks import stores
from benchmarks.convert import run
from benchmarks.inputs import cached
from genoscale.cohort import Cohort
from genoscale.compute import compute, task
from genoscale.scan.groupby import scan
from genoscale.scan.reductions import Best
from genoscale.scan.scorers import Correlation, Fisher
from genoscale.settings.fitting import Settings
from genoscale.store.dataset import to_matrix
from genoscale.training.job import Job
from genoscale.training.study import plan_study
from genoscale.transforms import Log


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def opened(store: Path) -> xr.Dataset:
    return gs.open(store, stores.metadata(gs.open(store).sizes["sample"]))


def row(work: str, ds: xr.Dataset, taken: float, remark: str = "") -> float:
    print(f"| {work} | {taken:.2f} | {ds.counts.size / taken / 1e9:.2f} | {remark} |", flush=True)
    return taken


def decompression(ds: xr.Dataset, presence: bool = False) -> float:
    read = task(lambda blocks: sum(map(len, blocks)), "decompress")
    return seconds(lambda: compute([read(part.blocks) for part in to_matrix(ds).stretches(presence)]))


def fisher(
    work: str, ds: xr.Dataset, target: str, presence: bool = False, remark: Callable = lambda taken: ""
) -> float:
    taken = seconds(lambda: gs.fisher_score(ds, target, presence=presence).values)
    limit = f"{taken / decompression(ds, presence):.2f}x decompression"
    return row(work, ds, taken, "; ".join(filter(None, [limit, remark(taken)])))


def groupby(store: Path, labels: xr.DataArray, presence: bool) -> None:
    import flox  # noqa: F401  (xarray falls back to a slower way without it)

    counts = xr.open_zarr(store, consolidated=False).counts.drop_vars(["feature_name", "sample"])
    values = (counts > 0) if presence else counts.astype(np.uint32)
    labels = xr.DataArray(labels.values, dims="sample", name="label")
    dask.compute(values.groupby(labels).sum(), *([] if presence else [(values**2).groupby(labels).sum()]))


def peers(scale: int) -> None:
    ds = opened(store := stores.kmers(2874, 400_000 // scale))
    for presence, name, target in [(False, "counts", 20), (True, "presence", 60)]:
        peer = seconds(lambda presence=presence: groupby(store, ds.resistance, presence), 1)
        row(f"xarray groupby with flox, {name}, 2,874 x {ds.sizes['feature']:,}", ds, peer)
        plain = xr.open_zarr(store, consolidated=False).assign_coords(resistance=ds.resistance.variable)
        same = seconds(lambda p=presence, own=plain: gs.fisher_score(own, "resistance", presence=p).values)
        row("`fisher_score`, from the same array of counts", ds, same, f"{peer / same:.0f}x")
        fisher(
            f"`fisher_score`, {name}, from the store's bits",
            ds,
            "resistance",
            presence,
            lambda t, p=peer, x=target: f"{p / t:.0f}x (target {x}x)",
        )
    part = ds.isel(feature=slice(100_000 // scale)).compute()
    X = np.ascontiguousarray(part.counts.values.T, np.float32)
    peer = row(
        "`f_classif`, a quarter of it as float32 in memory",
        part,
        seconds(lambda: f_classif(X, ds.resistance.values)),
    )
    ours = seconds(lambda: gs.fisher_score(ds, "resistance").values) * part.counts.size / ds.counts.size
    row("`fisher_score`, the same cells from the store", part, ours, f"{peer / ours:.0f}x (target 2x)")
    ours = seconds(lambda: gs.fisher_score(part, "resistance").values)
    row("`fisher_score`, the same cells in memory", part, ours, f"{peer / ours:.1f}x")


def plink_files(ds: xr.Dataset) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        cases = 1 + (ds.resistance.values == "R")
        (folder / "k.fam").write_text(
            "".join(f"{s} {s} 0 0 0 {c}\n" for s, c in zip(ds.sample.values, cases, strict=True))
        )
        with (folder / "k.bim").open("w") as file:
            file.writelines(f"1 k{i} 0 {i + 1} A C\n" for i in range(ds.sizes["feature"]))
        with (folder / "k.bed").open("wb") as file:
            file.write(b"\x6c\x1b\x01")
            for block in ds.counts.data.blocks:
                file.write(np.packbits(np.repeat(block.compute() == 0, 2, axis=1), axis=1, bitorder="little"))

    return cached(f"plink-{ds.sizes['feature']}", write) / "k"


def plink(scale: int) -> None:
    if not (program := shutil.which("plink1.9")):
        print("| PLINK is skipped: plink1.9 is not installed | | | |")
        return
    for n_features in (1_210_312 // scale, stores.CASE_STUDY[1] // scale):
        ds = opened(store := stores.kmers(2874, n_features))
        files = plink_files(ds)
        command = [program, "--bfile", files, "--assoc", "--allow-no-sex", "--out", files]
        peer = row(
            f"`plink1.9 --assoc`, whole command, {n_features:,} features",
            ds,
            min(run(*command) for _ in range(2)).seconds,
        )
        options = [
            "--metadata",
            stores.metadata(2874),
            "--target",
            "resistance",
            "-o",
            files.with_suffix(".tsv"),
        ]
        ours = min(
            run("genoscale", "screen", store, *options, "--presence", "--overwrite") for _ in range(3)
        ).seconds
        row("`genoscale screen --presence`, whole command", ds, ours, f"{peer / ours:.1f}x (target 2x)")
        fisher(
            "`fisher_score`, presence", ds, "resistance", True, lambda t, p=peer: f"{p / t:.1f}x (target 2x)"
        )


def inside_a_fit(scale: int) -> None:
    ds = opened(stores.kmers(2874, stores.CASE_STUDY[1] // scale))
    cohort, rng = Cohort.of(ds), np.random.default_rng(0)
    for target in ("resistance", "origin8"):
        job = Job.of(cohort, plan_study(cohort, target, Settings()), Settings())
        sets, family = job.splits(job.held_out), job.target.family
        k = len(family.classes)
        plain = fisher(f"A plain scan on counts, {k} classes, {ds.sizes['feature']:,} features", ds, target)
        residuals = [rng.normal(size=(len(sets.rows(i)), 1 if k == 2 else k)) for i in range(len(sets))]
        searches = {
            "The scan for 16 training sets": (
                Best(Fisher(sets, family.codes(job.target.values), k, Log()), 2000),
                2,
            ),
            "A rescan for 16 training sets": (Best(Correlation.of_residuals(sets, residuals, Log()), 100), 3),
        }
        for name, (search, limit) in searches.items():
            taken = seconds(lambda search=search: scan(cohort.matrix, [search], "Scanning"), 2)
            row(name, ds, taken, f"{taken / plain:.2f}x the plain scan (target {limit}x)")
    with dask.config.set(num_workers=1):
        fisher(
            "The plain scan on one thread",
            ds,
            "origin8",
            False,
            lambda t: f"two are {t / plain:.2f}x (target 1.7x)",
        )


def other_shapes(scale: int) -> None:
    fisher("Tall k-mers, 100,000 x 30,000", opened(stores.kmers(100_000, 30_000 // scale)), "resistance")
    fisher(
        "Wide k-mers, 2,874 x 1,210,312", wide := opened(stores.kmers(2874, 1_210_312 // scale)), "resistance"
    )
    fisher("The same, 50 classes", wide, "origin50")
    whole, shuffled = seconds(lambda: gs.fisher_score(wide, "resistance").values), wide.sortby("age")
    slices = {
        "`isel`, in another order": shuffled.isel(sample=slice(1, None)),
        "`where(drop=True)`": wide.where(wide.age > 25, drop=True),
    }
    for how, sliced in slices.items():
        fisher(
            f"The same, samples chosen with {how}",
            sliced,
            "resistance",
            False,
            lambda t: f"{t / whole:.2f}x the whole (target 1.5x)",
        )
    fisher(
        "The same, features sliced, so read from `counts`", wide.isel(feature=slice(1, None)), "resistance"
    )
    fisher("50 samples x 10,000,000 k-mers", opened(stores.kmers(50, 10**7 // scale)), "resistance")
    for dtype in ("u2", "u4", "f4"):
        ds = opened(stores.expression(2874, 100_000 // scale, dtype))
        fisher(f"Dense expression, 2,874 x 100,000, {ds.counts.dtype}", ds, "origin8")


def main(quick: bool = False) -> None:
    print("| Work | Seconds | Gcell/s | Against |\n|---|---|---|---|")
    for part in (peers, plink, inside_a_fit, other_shapes):
        part(100 if quick else 1)


if __name__ == "__main__":
    main()
