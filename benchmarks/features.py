"""Time every feature through the command line and through Python, on a small and a large store."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import genoscale as gs
from benchmarks import inputs, stores
from benchmarks.convert import run
from benchmarks.scan import seconds
from genoscale.compute import compute, task
from genoscale.store.opening import open_zarr
from genoscale.store.store_matrix import StoreMatrix

SHAPES = [(137, 3001), (1500, 700_001)]
PLUGINS = {
    "moments": "def score(moments):\n    return moments.mean.std(axis=0)\n",
    "block": "def score(X, y):\n    return abs(X[y == 'R'].mean(axis=0) - X.mean(axis=0))\n",
    "genolearn": """import numpy as np
def init(loader): return (np.zeros(loader.m),), {}
def loop(i, x, label, value, total): total += x if label == "R" else -x
def post(i, value, total): return -abs(total)
""",
}
PLUGINS["whole-samples"] = PLUGINS["genolearn"].replace(
    'total += x if label == "R" else -x', "total += x / x.sum()"
)
SCREENS = [{}, {"presence": True}, {"method": "anova"}, {"method": "chi2"}, {"target": "mic"}]
FITS = [
    {},
    {"target": "mic"},
    {"target": "events", "family": "poisson"},
    {"target": "origin8", "min_class_size": 5},
    {"select": "ebic"},
    {"covariates": "age", "groups": "lineage", "balanced": True},
    {"model": "logistic"},
    {"model": "random-forest"},
]
Case = tuple[str, list, Callable[[], object]]


def words(options: dict) -> list[str]:
    pairs = [(f"--{name.replace('_', '-')}", value) for name, value in options.items()]
    return [str(word) for option, value in pairs for word in ([option] if value is True else [option, value])]


def analyses(store: Path, metadata: Path, folder: Path) -> Iterator[Case]:
    for name, source in PLUGINS.items():
        (folder / f"{name}.py").write_text(source)
    plugins = [{"method": folder / f"{name}.py"} for name in PLUGINS]
    for verb, variants in {"screen": SCREENS + plugins, "fit": FITS}.items():
        for variant in variants:
            options = {"target": "resistance", "metadata": metadata, **variant}
            label = " ".join([verb, *words(variant)]).replace(f"{folder}/", "")
            command = [verb, store, *words(options), "-o", folder / verb, "--overwrite"]
            yield (
                f"`{label}`",
                command,
                lambda verb=verb, options=options: getattr(gs, verb)(store, **options),
            )
    result = gs.fit(store, "resistance", metadata=metadata)
    yield "The run folder with its report", [], lambda: result.save(folder / "fit", overwrite=True)
    options = {"metadata": metadata, "select": "ebic"}
    command = [
        "sweep",
        store,
        *words(options),
        "--target",
        "drug1",
        "--target",
        "drug2",
        "--top",
        100,
        "--top",
        500,
    ]
    yield (
        "`sweep`, two targets x two pools, EBIC",
        [*command, "-o", folder / "sweep"],
        lambda: gs.sweep(store, ["drug1", "drug2"], top=[100, 500], **options),
    )
    yield "`info --verify`", ["info", store, "--verify"], StoreMatrix(open_zarr(store)).damage


def predictions(store: Path, large: bool, folder: Path) -> Iterator[Case]:
    model = gs.load_model(folder / "fit")
    sources = {
        "the store": [store],
        "a table (20 kB, 104 MB)": [inputs.table(2874, 18_000) if large else inputs.table(50, 200)],
        "fsm-lite text (66 kB, 130 MB)": [
            inputs.fsm_lite(1000, 20_000) if large else inputs.fsm_lite(50, 200)
        ],
        "8 dumps (2,000 or 5 million k-mers)": sorted(
            inputs.dumps(8, 5_000_000 if large else 2000).iterdir()
        ),
        "an assembly (50 kb, 5 Mb)": [inputs.assembly(5_000_000 if large else 50_000)],
    }
    for name, paths in sources.items():
        command = [
            "predict",
            folder / "fit",
            *paths,
            "--missing",
            "zero",
            "-o",
            folder / "calls",
            "--overwrite",
        ]
        yield f"`predict` from {name}", command, lambda paths=paths: model.predict(paths, missing="zero")


def timed(case: Case) -> tuple[str, str]:
    label, command, call = case
    if (first := seconds(call, 1)) < 5:  # a short first call may have compiled kernels
        first = min(first, seconds(call, 1))
    whole = f"{run('genoscale', *command).seconds:.1f}" if command else ""
    return label, f"{whole} | {first:.2f}"


def on_a_cluster(store: Path, metadata: Path, folder: Path) -> tuple[str, str, str]:
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster),
    ):
        options = {"target": "resistance", "metadata": metadata}
        gs.fit(store, **options, sparsity=1)
        command = [
            "fit",
            store,
            *words(options),
            "--scheduler",
            cluster.scheduler_address,
            "-o",
            folder / "cluster",
        ]
        row = timed(("`fit` on a cluster of two worker processes", command, lambda: gs.fit(store, **options)))
        overhead = seconds(
            lambda: compute([task(len, "merge")([task(abs, "nothing")(i) for i in range(2000)])]), 2
        )
    return row[0], row[1], f"{overhead / 2:.2f}"


def solvers(n_samples: int, n_features: int) -> Iterator[tuple[str, str]]:
    rng = np.random.default_rng(7)
    X = rng.normal(size=(n_samples, n_features))
    y = X[:, :5].sum(axis=1) + rng.normal(size=n_samples)
    for name in ("Scope", "HTP", "IHT", "Grasp", "OMP", "Forward", "Foba", "PDAS"):
        solver = getattr(gs, f"{name}Solver")(n_features, 5)
        taken = seconds(
            lambda s=solver: s.solve(
                lambda b: np.sum((X @ b - y) ** 2), gradient=lambda b: 2 * (X @ b - y) @ X
            ),
            1,
        )
        yield f"`{name}Solver`, 5 of 50 or 2,000", f" | {taken:.2f}"


def main(quick: bool = False) -> None:
    columns, overheads = [], []
    for large, (n_samples, n_features) in enumerate(SHAPES[: 1 if quick else 2]):
        store, metadata = stores.kmers(n_samples, n_features), stores.metadata(n_samples)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            rows = [timed(case) for case in analyses(store, metadata, folder)]
            rows += [timed(case) for case in predictions(store, bool(large), folder)]
            *row, overhead = on_a_cluster(store, metadata, folder)
        columns.append(dict([*rows, row, *solvers(*((500, 2000) if large else (100, 50)))]))
        overheads.append(overhead)
    print(
        "| Seconds | Small, command | Small, Python | Large, command | Large, Python |\n|---|---|---|---|---|"
    )
    for label in columns[0]:
        print(f"| {label} | {' | '.join(column[label] for column in columns)} |")
    print(f"\nScheduler overhead on the cluster: {min(overheads)} ms for each task")


if __name__ == "__main__":
    main()
