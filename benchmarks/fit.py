"""Time whole fits and sweeps, and measure their memory, up to the size of GenoLearn's case study."""

import json
import tempfile
from pathlib import Path

import numpy as np

import genoscale as gs
from benchmarks import stores
from benchmarks.convert import Cost, growth, row, run
from benchmarks.scan import opened, seconds
from benchmarks.tasks import DATA, TASKS
from genoscale.simulate import Population

DRUGS = [f"drug{number}" for number in range(1, 7)]
TOPS = [500, 1000, 2000]


def command(name: str, store: Path, out: Path, *options: object) -> Cost:
    return run("genoscale", name, store, "--metadata", stores.metadata(2874), "-o", out, *options)


def case_study(scale: int, folder: Path) -> None:
    n_samples, n_features = stores.CASE_STUDY[0], stores.CASE_STUDY[1] // scale
    whole, tenth = stores.kmers(n_samples, n_features), stores.kmers(n_samples, n_features // 10)
    for name in ("screen", "fit"):
        command(name, tenth, folder / f"compile-{name}", "--target", "resistance")
        small, large = (
            command(name, store, folder / f"{name}-{store.name}", "--target", "resistance")
            for store in (tenth, whole)
        )
        row(f"`genoscale {name}`, 2,874 x {n_features // 10:,}", small)
        row(f"`genoscale {name}`, 2,874 x {n_features:,}", large, growth(small, large))
    runs = {"resistance": (folder / f"fit-{whole.name}", large)}
    for target in ("mic", "origin8"):
        runs[target] = (
            folder / target,
            row(f"The same, target `{target}`", command("fit", whole, folder / target, "--target", target)),
        )
    population, ds = Population(n_samples, n_features), opened(whole)
    planted = {population.block(position, position + 1)[0][0] for position in population.cause_positions}
    print()
    for target, (out, cost) in runs.items():
        model, stages = gs.load_model(out), json.loads((out / "run.json").read_text())
        plain = seconds(lambda t=target: gs.fisher_score(ds, "resistance" if t == "mic" else t).values)
        found = f"{len(planted & set(model.features))} of {len(planted)} planted causes among " * (
            target != "origin8"
        )
        print(
            f"- `{target}`: {found}{len(model.features)} features; {cost.seconds / plain:.1f}x a plain scan;"
        )
        print(f"  rescans: {stages['refinement']['rescans']}; seconds: {stages['seconds']}")
    sizes = [path.stat().st_size for path in whole.rglob("*") if path.is_file()]
    print(
        f"- Store: {sum(sizes) / 1e9:.2f} GB, {sum(sizes) / ds.counts.size:.3f} of dense uint8, {len(sizes):,} files"
    )


def sweep(n_features: int, folder: Path) -> None:
    store = stores.kmers(2874, n_features)
    options = [
        word
        for name, values in {"--target": DRUGS, "--top": TOPS}.items()
        for value in values
        for word in (name, value)
    ]
    together = command("sweep", store, folder / f"sweep-{n_features}", *options)
    apart = sum(
        command("fit", store, folder / f"{n_features}-{drug}-{top}", "--target", drug, "--top", top).seconds
        for drug in DRUGS
        for top in TOPS
    )
    print(
        f"- Six targets x three pools on 2,874 x {n_features:,}: sweep {together.seconds:.0f} s in "
        f"{together.mebibytes:,.0f} MiB, eighteen fits {apart:.0f} s, {apart / together.seconds:.1f}x (target 3x)",
        flush=True,
    )


def ciprofloxacin() -> None:
    import abess

    ds = TASKS["ciprofloxacin"].dataset()
    pool = gs.screen(ds, "y").pipe(lambda pool: pool.isel(sample=pool.y.notnull().values))
    X, y = np.asarray(pool.counts.values.T, float), pool.y.values
    ours = seconds(lambda: gs.fit(ds, "y"))
    peer = seconds(lambda: abess.LogisticRegression(support_size=range(31), cv=5, thread=2).fit(X, y), 2)
    print(
        f"- Ciprofloxacin: `gs.fit` {ours:.1f} s; abess's plain 5-fold CV on the pool, two threads, {peer:.1f} s"
    )


def main(quick: bool = False) -> None:
    print("| Work | Seconds | CPU seconds | Peak MiB | Remark |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        case_study(100 if quick else 1, Path(folder))
        for n_features in [12_103] if quick else [1_210_312]:
            sweep(n_features, Path(folder))
        if DATA.is_dir():
            ciprofloxacin()


if __name__ == "__main__":
    main()
