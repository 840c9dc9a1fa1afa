"""Ways to see a whole input as a DataFrame, features by samples: through convert, and through lookup."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genoscale import GenoscaleError, convert
from genoscale.formats import registry
from genoscale.formats.inputs import expand
from genoscale.formats.source import Source
from genoscale.kinds import Sequences
from genoscale.predict import lookup as looking
from genoscale.settings.reading import Reading
from genoscale.store.opening import open_zarr

PAIRS = dict(zip("ACGT", "TGCA", strict=True))


def lookup(inputs, names, **options):
    return looking.lookup(expand(inputs, Reading(**options)), names, Sequences(1), Reading(**options))


def other_strand(sequence):
    return "".join(PAIRS[base] for base in reversed(sequence))


def random_dna(rng, length):
    return "".join(rng.choice(list("ACGT"), length))


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def stored(path):
    store = open_zarr(path)
    blocks = range(store.layout.n_blocks)
    names = [name for block in blocks for name in store.names(block)]
    return pd.DataFrame(np.concatenate([store.counts(block) for block in blocks]), names, store.samples)


def converted(inputs, **options):
    with tempfile.TemporaryDirectory() as folder:
        convert(inputs, Path(folder, "store"), **options)
        return stored(Path(folder, "store"))


def streamed(path, threads=1, **options):
    """A text matrix from its reader alone."""
    with Source(path, Reading(**options)) as source:
        source.threads = threads  # even for a small file
        blocks = list(registry.read(source, registry.detect(source)))
    names = [name for block in blocks for name in block.features]
    samples = [name for block in blocks for name in block.samples]
    counts = np.zeros((len(names), len(samples)))
    for block in blocks:
        if block.counts is not None:
            rows, columns = block.counts.shape
            counts[block.row : block.row + rows, block.column : block.column + columns] = block.counts
    return pd.DataFrame(counts, names, samples)


def assert_same(found, expected):
    assert list(found.index) == list(expected.index)
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_array_equal(found.to_numpy(), expected.to_numpy())


def assert_reads(inputs, expected, **options):
    """Both convert and prediction's lookup see the expected matrix."""
    assert_same(converted(inputs, **options), expected)
    found = lookup(inputs, list(expected.index), **options)
    zeros = np.zeros(len(found.samples))
    rows = [found.counts.get(name, zeros if name in found.measured else None) for name in expected.index]
    assert_same(pd.DataFrame(rows, expected.index, found.samples), expected)


def assert_refused(inputs, *phrases, names=("g1",), **options):
    """Both convert and lookup stop with a message that holds the phrases, and nothing is left behind."""
    with tempfile.TemporaryDirectory() as folder:
        with pytest.raises(GenoscaleError) as converting:
            convert(inputs, Path(folder, "store"), **options)
        assert not list(Path(folder).iterdir())
    with pytest.raises(GenoscaleError) as searching:
        lookup(inputs, names, **options)
    for phrase in phrases:
        assert phrase in str(converting.value)
        assert phrase in str(searching.value)
