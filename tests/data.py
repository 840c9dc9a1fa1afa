"""Small matrices and stores for the tests, and plain references to compare with."""

from pathlib import Path

import numpy as np
import xarray as xr

import genoscale as gs
from genoscale.families import family_named
from genoscale.kinds import kind_of
from genoscale.store import writing
from genoscale.store.layout import Layout


def dataset(counts, names=None, **columns):
    """A Dataset in memory, from counts as features by samples."""
    counts = np.asarray(counts)
    coordinates = {name: ("sample", np.asarray(values)) for name, values in columns.items()}
    coordinates["sample"] = [f"s{i}" for i in range(counts.shape[1])]
    coordinates["feature_name"] = ("feature", names or [f"f{i}" for i in range(len(counts))])
    return xr.Dataset({"counts": (("feature", "sample"), counts)}, coordinates)


def stored(path, ds, chunks=(16, 50), shard_blocks=3):
    """The Dataset written as a store with small chunks, and opened again."""
    counts, names = ds.counts.values, list(ds.feature_name.values)
    layout = Layout(*counts.shape, counts.dtype, chunks[0], min(chunks[1], counts.shape[1]), shard_blocks)
    spans = [slice(*layout.span(block)) for block in range(layout.n_blocks)]

    def block(index):
        return names[spans[index]], counts[spans[index]]

    receipts = [writing.write_shard(Path(path), layout, blocks, block) for blocks in layout.shards]
    writing.finish(Path(path), layout, list(ds.sample.values), kind_of(names), receipts)
    return gs.open(path).assign_coords(
        {name: one for name, one in ds.coords.items() if one.dims == ("sample",)}
    )


def family_for(name, y):
    """The family of that name, with a class for each code in `y`."""
    count = {"binomial": 2, "multinomial": int(np.nanmax(y)) + 1}.get(name, 0) if "nomial" in name else 0
    return family_named(name)(tuple(map(str, range(count))))


def kmer_like(rng, n_features, n_samples, dtype=np.uint8):
    """Mostly 0 and 1, rare or nearly universal, with a few repeats and duplicates."""
    counts = (rng.random((n_features, n_samples)) < rng.beta(0.4, 0.4, (n_features, 1))).astype(dtype)
    repeats = rng.random(n_features) < 0.15
    counts[repeats] *= rng.integers(1, 5, (repeats.sum(), n_samples)).astype(dtype)
    copies = rng.integers(n_features, size=(2, n_features // 5))
    counts[copies[0]] = counts[copies[1]]
    return counts


def planted(seed=0, n_samples=150, n_features=400):
    """The trait `y` is R where feature 7 or feature 123 is present, with a few errors."""
    rng = np.random.default_rng(seed)
    counts = kmer_like(rng, n_features, n_samples)
    counts[[7, 123]] = rng.random((2, n_samples)) < 0.3
    resistant = counts[[7, 123]].any(axis=0) ^ (rng.random(n_samples) < 0.02)
    return dataset(
        counts,
        ["".join(rng.choice(list("ACGT"), 21)) for _ in range(n_features)],
        y=np.where(resistant, "R", "S"),
        mic=2.0 * counts[7] - 1.5 * counts[123] + rng.normal(0, 0.3, n_samples),
        site=np.array(["gut", "palm", "tongue", "tongue"])[counts[7] + 2 * counts[123]],
        lineage=rng.integers(12, size=n_samples),
        year=rng.integers(2010, 2020, n_samples),
    )


def reference_fisher(counts, labels):
    """Two passes in extended precision."""
    values = np.asarray(counts).astype(np.longdouble)
    values = values - values[:, :1]
    between, within = np.zeros((2, len(values)), np.longdouble)
    for label in np.unique(labels):
        own = values[:, labels == label]
        between += own.shape[1] * (own.mean(axis=1) - values.mean(axis=1)) ** 2
        within += own.shape[1] * (own - own[:, :1]).var(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values.any(axis=1), between / within, 0).astype(float)
