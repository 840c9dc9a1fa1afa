"""Matrix Market, AnnData, 10x HDF5 and GenoLearn folders."""

import gzip
import io
import tracemalloc
from types import SimpleNamespace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from genoscale import GenoscaleError, convert
from genoscale.conversion import parts
from genoscale.formats import genolearn, hdf5
from genoscale.formats.obs import read_obs
from genoscale.store import layout
from genoscale.store.opening import open_zarr, variables_of
from genoscale.text import stream
from tests.formats.helpers import assert_reads, assert_refused, assert_same, converted, lookup, save

BANNER = "%%MatrixMarket matrix coordinate integer general\n%\n"


@pytest.fixture
def expected(monkeypatch):
    """A matrix that spans several chunks, slabs, tiles and blocks."""
    for module, name, value in [
        (stream, "CHUNK_BYTES", 500), (hdf5, "SLAB_ENTRIES", 70), (hdf5, "SLAB_BYTES", 2000),
        (genolearn, "SLAB_BYTES", 2000), (parts, "PIECE_BYTES", 200), (parts, "TILE_BYTES", 100),
        (layout, "MAX_CHUNK_FEATURES", 16),
    ]:  # fmt: skip
        monkeypatch.setattr(module, name, value)
    counts = np.random.default_rng(0).poisson(0.3, (50, 23))
    counts[-1, -1] = 70_000
    return pd.DataFrame(counts, [f"g{i}" for i in range(50)], [f"{i:03}" for i in range(23)])


def write_10x(folder, frame, matrix, prefix="", features="features.tsv"):
    if not isinstance(matrix, str):
        scipy.io.mmwrite(buffer := io.BytesIO(), matrix)
        matrix = buffer.getvalue().decode()
    save(
        folder / f"{prefix}{features}", "".join(f"{name}\tsymbol\tGene Expression\n" for name in frame.index)
    )
    save(folder / f"{prefix}barcodes.tsv.gz", gzip.compress("\n".join(frame.columns).encode()))
    return save(folder / f"{prefix}matrix.mtx.gz", gzip.compress(matrix.encode()))


def write_h5ad(path, frame, kind=np.asarray, **more):
    obs = pd.DataFrame({"type": pd.Categorical(np.resize(["T", "B"], frame.shape[1]))}, frame.columns)
    anndata.AnnData(kind(frame.to_numpy().T), obs, pd.DataFrame(index=frame.index), **more).write_h5ad(path)
    return path


@pytest.mark.parametrize("order", ["rows", "columns", "shuffled", "transposed"])
def test_matrix_market_in_any_order(tmp_path, expected, order):
    matrix = (sp.csc_array if order == "columns" else sp.csr_array)(expected.to_numpy()).tocoo()
    if order == "shuffled":
        mixed = np.random.default_rng(1).permutation(matrix.nnz)
        matrix = sp.coo_array((matrix.data[mixed], (matrix.row[mixed], matrix.col[mixed])), matrix.shape)
    write_10x(tmp_path, expected, matrix.T if order == "transposed" else matrix)
    assert_reads(tmp_path, expected)
    assert_reads(sorted(tmp_path.iterdir()), expected)


def test_matrix_market_with_a_prefix_and_real_values(tmp_path, expected):
    write_10x(tmp_path, expected[:3], sp.coo_array(expected[:3].to_numpy()), "GSM0_")
    path = write_10x(tmp_path, expected, sp.coo_array(expected.to_numpy() / 7), "GSM1_", "genes.tsv")
    assert_reads(path, expected / 7)


def test_a_symmetric_pattern(tmp_path):
    frame = pd.DataFrame([[1, 1], [1, 0]], ["g1", "g2"], ["a", "b"])
    write_10x(tmp_path, frame, "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n")
    assert_reads(tmp_path, frame)


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        ("2 3 2\n1 1 5\n", ["promises 2 entries"]),
        ("2 3 2\n1 1 5\n\n3 1 5\n", ["line 6", "row 3"]),
        ("2 3 1\n1 0 5\n", ["line 4", "column 0"]),
        ("2 3 1\n1.5 1 5\n", ["line 4", "row 1.5"]),
        ("2 3 1\n1 1 nan\n", ["line 4", "'nan'"]),
        ("2 3 1\n1 1\n", ["line 4", "no value"]),
        ("2 3 2\n1 2 5\n1 2 5\n", ["two entries", "'g1'", "'b'"]),
        (f"{10**12} 3 1\n1 1 5\n", ["1,000,000,000,000 rows"]),
        (f"2 3 {10**12}\n1 1 5\n", ["1,000,000,000,000 entries"]),
        ("", ["numbers of rows"]),
    ],
)
def test_bad_matrix_market(tmp_path, body, phrases):
    write_10x(tmp_path, pd.DataFrame(0, ["g1", "g2"], ["a", "b", "c"]), BANNER + body)
    assert_refused(tmp_path, "matrix.mtx.gz", *phrases)


def test_matrix_market_without_names(tmp_path):
    assert_refused(save(tmp_path / "matrix.mtx", BANNER + "1 1 1\n1 1 1\n"), "barcodes.tsv")


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix, sp.csc_matrix])
def test_anndata(tmp_path, expected, kind):
    path = write_h5ad(tmp_path / "a.h5ad", expected / 8, kind, layers={"counts": kind(expected.to_numpy().T)})
    assert_reads(path, expected / 8)
    assert_reads(path, expected, layer="counts")
    assert_refused(path, "'X', 'counts'", layer="raw")


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix, sp.csc_matrix])
def test_a_gap_in_anndata_is_named(tmp_path, expected, kind):
    frame = expected.astype(float)
    frame.loc["g40", "020"] = np.nan
    assert_refused(write_h5ad(tmp_path / "a.h5ad", frame, kind), "'g40'", "'020'")


def test_damaged_anndata_is_refused(tmp_path, expected):
    path = write_h5ad(tmp_path / "a.h5ad", expected, sp.csr_matrix)
    with h5py.File(path, "r+") as file:
        file["X/indices"][5] = 10**6
    assert_refused(path, "Cannot read")
    assert_refused(save(path, path.read_bytes()[:3000]), "Cannot read")


def test_obs_is_kept_through_an_append(tmp_path, expected):
    first = write_h5ad(tmp_path / "a.h5ad", expected.iloc[:, :3])
    assert read_obs(first)["type"].to_dict() == {"000": "T", "001": "B", "002": "T"}
    convert(first, tmp_path / "s")
    convert(
        [expected.iloc[:, 3:4].T, write_h5ad(tmp_path / "b.h5ad", expected.iloc[:, 4:6])],
        tmp_path / "s",
        append=True,
    )
    assert variables_of(open_zarr(tmp_path / "s"))["type"].astype(object).fillna("").tolist() == [
        "T",
        "B",
        "T",
        "",
        "T",
        "B",
    ]
    with pytest.raises(GenoscaleError, match="Cannot read"):
        read_obs(save(tmp_path / "text.h5ad", "words"))


def test_an_anndata_object(tmp_path, expected):
    data = anndata.read_h5ad(write_h5ad(tmp_path / "a.h5ad", expected, sp.csr_matrix))
    assert_reads(data, expected)


def test_10x_hdf5(tmp_path, expected):
    matrix = sp.csc_array(expected.to_numpy())
    with h5py.File(tmp_path / "m.h5", "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(matrix, name)
        file["matrix/barcodes"] = np.array(expected.columns, "S")
        file["matrix/features/id"] = np.array(expected.index, "S")
    assert_reads(tmp_path / "m.h5", expected)


@pytest.mark.parametrize("form", ["mtx", "h5ad"])
def test_a_sparse_matrix_is_never_dense_as_a_whole(tmp_path, form):
    n = 40_000
    matrix = sp.eye_array(n, k=1, format="csr") * 3
    names = pd.Index(np.arange(n).astype(str))
    if form == "mtx":
        path = write_10x(tmp_path, SimpleNamespace(index=names, columns=names), matrix)
    else:
        data = anndata.AnnData(sp.csr_matrix(matrix.T))
        data.write_h5ad(path := tmp_path / "a.h5ad")
    lookup(path, ["0"])
    tracemalloc.start()
    try:
        found = lookup(path, ["7"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.flatnonzero(found.counts["7"]).tolist() == [8]
    assert peak < n * n / 20


def write_genolearn(folder, frame):
    save(folder / "features.txt.gz", gzip.compress(" ".join(frame.index).encode()))
    (folder / "array").mkdir()
    for sample, counts in frame.items():
        np.savez_compressed(
            folder / "array" / f"{sample}.npz", counts.to_numpy().astype(np.min_scalar_type(counts.max()))
        )


def test_genolearn(tmp_path, expected):
    expected = expected.rename(columns={"022": "100052.1246450"})
    write_genolearn(tmp_path, expected)
    assert_reads(tmp_path, expected)


@pytest.mark.parametrize("array", [np.ones(49), np.ones(10**5), np.full(50, np.nan), np.full(50, None)])
def test_a_bad_genolearn_array_is_named(tmp_path, expected, array):
    write_genolearn(tmp_path, expected)
    np.savez_compressed(tmp_path / "array/011.npz", array)
    assert_refused(tmp_path, "011.npz", "50 counts")


def test_genolearn_arrays_may_be_uncompressed_but_not_altered(tmp_path, expected):
    write_genolearn(tmp_path, expected)
    np.savez(tmp_path / "array/000.npz", expected["000"])
    assert_reads(tmp_path, expected)
    data = bytearray((path := tmp_path / "array/011.npz").read_bytes())
    data[data.index(b"PK\1\2") + 16] ^= 1  # the recorded checksum
    path.write_bytes(data)
    assert_refused(tmp_path, "011.npz")


@pytest.mark.parametrize("name", ["int-ids", "v1.2.0", "v3.0.0"])
def test_public_10x_folders_equal_scipy(public_data, name):
    folder = public_data / "formats/10x" / name
    features, barcodes = (
        pd.read_csv(next(folder.glob(pattern)), sep="\t", header=None, dtype=str)[0]
        for pattern in ("[fg]*es.tsv*", "barcodes*")
    )
    assert_reads(
        folder, pd.DataFrame(scipy.io.mmread(next(folder.glob("matrix*"))).toarray(), features, barcodes)
    )


def test_public_hdf5(public_data):
    data = anndata.read_h5ad(path := public_data / "formats/pbmc68k_reduced.h5ad")
    assert_same(converted(path), data.to_df().T)
    assert_same(converted(path, layer="raw"), data.raw.to_adata().to_df().T)
    assert_same(
        converted(public_data / "formats/10x/v3.0.0.h5"), converted(public_data / "formats/10x/v3.0.0")
    )
