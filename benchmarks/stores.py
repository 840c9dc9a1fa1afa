"""Seeded stores with their metadata, for the benchmarks of scans and fits. One that is there is reused."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import cached
from genoscale.compute import compute, task
from genoscale.kinds import kind_of
from genoscale.simulate import Population
from genoscale.store import writing
from genoscale.store.layout import FORMAT_VERSION, Layout

CASE_STUDY = (2874, 12_103_121)


def _store(name: str, population: Population, dtype: str, block: Callable) -> Path:
    def make(root: Path) -> None:
        layout = Layout.plan(population.n_features, population.n_samples, dtype)
        write = task(writing.write_shard, "simulate")
        tasks = [
            write(root, layout, blocks, lambda index: block(*layout.span(index))) for blocks in layout.shards
        ]
        receipts = compute(tasks, f"Simulating {name}")
        writing.finish(root, layout, population.samples, kind_of(block(0, 1)[0]), receipts)

    return cached(f"{name}-{population.n_samples}x{population.n_features}-format-{FORMAT_VERSION}.zarr", make)


def kmers(n_samples: int, n_features: int) -> Path:
    population = Population(n_samples, n_features)
    return _store("kmers", population, "u1", population.block)


def expression(n_samples: int, n_features: int, dtype: str) -> Path:
    """Dense negative binomial counts, or their logs as floats."""

    def block(start: int, stop: int) -> tuple[list[str], np.ndarray]:
        rng = np.random.default_rng(start)
        means = rng.lognormal(6 if dtype == "u4" else 3, 2, (stop - start, 1))
        counts = rng.poisson(means * rng.gamma(2, 0.5, (stop - start, n_samples)))
        values = (
            np.log1p(counts * rng.uniform(0.5, 2, n_samples))
            if dtype[0] == "f"
            else counts.clip(0, np.iinfo(dtype).max)
        )
        return [f"gene{i}" for i in range(start, stop)], values.astype(dtype)

    return _store(f"expression-{dtype}", Population(n_samples, n_features), dtype, block)


def metadata(n_samples: int) -> Path:
    """`resistance`, `mic` and `drug1` to `drug6` follow the planted causes; `origin8` and `origin50` the tree."""

    def make(path: Path) -> None:
        population, rng = Population(n_samples, 1), np.random.default_rng(1)
        causes, lineages = population.causes, population.lineages(200)
        columns = {
            "sample": population.samples,
            "resistance": np.where(population.resistance(), "R", "S"),
            "mic": [3, 2, 1] @ causes + rng.normal(size=n_samples),
            "lineage": lineages,
            "age": rng.normal(40, 10, n_samples),
            "events": rng.poisson(1.0 + 2 * causes[0]),
        }
        for count in (8, 50):
            origins = np.where(
                rng.random(n_samples) < 0.1, rng.integers(count, size=n_samples), lineages % count
            )
            columns[f"origin{count}"] = [f"place{origin}" for origin in origins]
        for drug in range(1, 7):
            resistant = causes[[bool(drug >> bit & 1) for bit in range(3)]].any(axis=0) ^ (
                rng.random(n_samples) < 0.03
            )
            columns[f"drug{drug}"] = np.where(rng.random(n_samples) < 0.1, "", np.where(resistant, "R", "S"))
        pd.DataFrame(columns).to_csv(path, index=False)

    return cached(f"metadata-{n_samples}.csv", make)
