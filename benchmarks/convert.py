"""Time `genoscale convert` as a whole command, beside the programs that only unpack or parse its input."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs

N_SAMPLES = 2874
# A fresh process launches the command, as Linux counts a parent's memory at the fork in its child's peak.
_LAUNCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
_PARSERS = {
    "pandas": "import pandas; pandas.read_csv({!r}, sep='\\t', index_col=0)",
    "Polars": "import polars; polars.read_csv({!r}, separator='\\t')",
    "PyArrow": "from pyarrow import csv; csv.read_csv({!r}, parse_options=csv.ParseOptions(delimiter='\\t'))",
    "PyArrow, 64 MB blocks": (
        "from pyarrow import csv; csv.read_csv({!r}, csv.ReadOptions(block_size=2**26), "
        "csv.ParseOptions(delimiter='\\t'))"
    ),
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} | {self.cpu_seconds:.2f} | {self.mebibytes:,.0f}"


def run(*command: object) -> Cost:
    output = subprocess.check_output([sys.executable, "-c", _LAUNCH, *map(str, command)], text=True)
    seconds, cpu_seconds, peak = map(float, output.split())
    return Cost(seconds, cpu_seconds, peak / 2 ** (20 if sys.platform == "darwin" else 10))


def convert(path: Path, appended_to: Path | None = None, repeats: int = 3) -> Cost:
    command, costs = [sys.executable, "-c", "from genoscale.cli import main; main()", "convert"], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as folder:
            if appended_to:
                run(*command, appended_to, Path(folder, "store"))
            costs.append(run(*command, path, Path(folder, "store"), *["--append"] * bool(appended_to)))
    return min(costs)


def row(work: str, cost: Cost, remark: str = "") -> Cost:
    print(f"| {work} | {cost} | {remark} |", flush=True)
    return cost


def gigabytes(path: Path) -> str:
    return (
        f"{sum(file.stat().st_size for file in ([path] if path.is_file() else path.iterdir())) / 1e9:.2f} GB"
    )


def gzipped_text(scale: int) -> None:
    small, large = (inputs.fsm_lite(N_SAMPLES, n // scale, gzipped=True) for n in (12_000, 120_000))
    with subprocess.Popen(["gzip", "-dc", large], stdout=subprocess.PIPE) as unpacking:
        size = int(subprocess.check_output(["wc", "-c"], stdin=unpacking.stdout))
    peer = row(f"`gzip -dc`, {size / 1e9:.2f} GB of fsm-lite text", run("gzip", "-dc", large))
    cost = convert(large)
    row("convert, the same file", cost, f"{peer.seconds / cost.seconds:.2f}x as fast (target 1x)")
    tenth = convert(small)
    row("convert, a tenth of the features", tenth, growth(tenth, cost))


def growth(tenth: Cost, whole: Cost) -> str:
    time_ratio, memory_ratio = whole.seconds / tenth.seconds, whole.mebibytes / tenth.mebibytes
    return f"ten times as many take {time_ratio:.1f}x the time and {memory_ratio:.2f}x the memory"


def wide_table(scale: int) -> None:
    path = inputs.table(N_SAMPLES, 180_000 // scale)
    peers = [
        row(
            f"{name}, parsing a table of {gigabytes(path)}", run(sys.executable, "-c", code.format(str(path)))
        )
        for name, code in _PARSERS.items()
    ]
    cost = convert(path)
    row("convert, the same file", cost, f"{min(peers).seconds / cost.seconds:.2f}x the fastest (target 4x)")
    tenth = convert(inputs.table(N_SAMPLES, 18_000 // scale))
    row("convert, a tenth of the features", tenth, growth(tenth, cost))


def several_inputs(scale: int) -> None:
    folder = inputs.dumps(500, 1_000_000 // scale)
    work = f"convert, 500 dumps of {1_000_000 // scale:,} k-mers in all, {gigabytes(folder)}"
    row(work, convert(folder, repeats=1), "target: under 2 GiB")
    for n in (300_000 // scale, 3_000_000 // scale):
        cost = convert(inputs.table(50, n, 1, shuffled=True), inputs.table(50, n), repeats=1)
        row(f"append 50 samples to 50, {n:,} features in another order", cost)


def main(quick: bool = False) -> None:
    print("| Work | Seconds | CPU seconds | Peak MiB | |\n|---|--:|--:|--:|---|")
    row("convert, 10 x 10: start-up", convert(inputs.table(10, 10)))
    for part in (gzipped_text, wide_table, several_inputs):
        part(50 if quick else 1)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
