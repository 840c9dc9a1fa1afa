"""Time whole commands beside those of the previous release, which is taken from the git history."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import stores
from benchmarks.convert import Cost, run
from benchmarks.inputs import FOLDER, cached

VERSION, COMMIT = "0.1.0", "810916f"
HERE = Path(__file__).parents[1]


def python(source: Path, *settings: str) -> list[str]:
    return ["env", f"PYTHONPATH={source}", *settings, sys.executable, "-P"]


def previous() -> Path:
    def extract(folder: Path) -> None:
        folder.mkdir()
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=HERE)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)

    return cached(f"genoscale-{VERSION}", extract)


def previous_store(n_samples: int, n_features: int) -> Path:
    """The same counts, as that release stores them."""
    code = f"from benchmarks.stores import kmers; print(kmers({n_samples}, {n_features}))"
    command = [*python(previous(), f"GENOSCALE_BENCHMARK_DIR={FOLDER / VERSION}"), "-c", code]
    return Path(subprocess.check_output(command, text=True).splitlines()[-1])


def cost(source: Path, *arguments: object, compiled: bool = True) -> Cost:
    """Of a command whose last argument would be its output."""
    with tempfile.TemporaryDirectory() as folder:
        settings = [] if compiled else [f"NUMBA_CACHE_DIR={folder}"]
        return run(*python(source, *settings), "-m", "genoscale", *arguments, Path(folder, "output"))


def both(name: str, target: str, shape: tuple[int, int]) -> tuple[Cost, Cost]:
    options = ["--metadata", stores.metadata(shape[0]), "--target", target, "-o"]
    return (
        cost(previous(), name, previous_store(*shape), *options),
        cost(HERE, name, stores.kmers(*shape), *options),
    )


def row(work: str, pairs: list[tuple[Cost, Cost]]) -> None:
    old, new = (min(costs) for costs in zip(*pairs, strict=True))
    print(
        f"| {work} | {old.seconds:.2f} s, {old.mebibytes:,.0f} MiB | {new.seconds:.2f} s, {new.mebibytes:,.0f} MiB "
        f"| {old.seconds / new.seconds:.2f}x |",
        flush=True,
    )


def main(quick: bool = False) -> None:
    n_samples, n_features = stores.CASE_STUDY[0], stores.CASE_STUDY[1] // (100 if quick else 1)
    print(f"| Work | {VERSION} | Now | Speed-up |\n|---|---|---|---|")
    row("`screen`, 137 x 3,001", [both("screen", "resistance", (137, 3001)) for _ in range(8)])
    for target in ("resistance", "origin8"):
        both("fit", target, (n_samples, n_features // 10))  # compiles
        pairs = [both("fit", target, (n_samples, n_features)) for _ in range(2)]
        row(f"`fit --target {target}`, {n_samples:,} x {n_features:,}", pairs)
    for compiled, work in ((False, "The first `demo`"), (True, "A later `demo`")):
        row(
            work,
            [
                (cost(previous(), "demo", compiled=compiled), cost(HERE, "demo", compiled=compiled))
                for _ in range(2)
            ],
        )


if __name__ == "__main__":
    main()
