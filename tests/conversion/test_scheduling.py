"""Conversions from the command line, on a cluster, and with few open files."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from genoscale import GenoscaleError, convert
from tests.formats import plain
from tests.formats.helpers import assert_same, lookup, random_dna, save, stored

COMMAND = """
import resource, sys
from genoscale.cli import main
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
try:
    main(["convert", *sys.argv[1:]])
finally:
    assert not {"pandas", "xarray", "sklearn"} & set(sys.modules)
"""


def run(*arguments, **options):
    pytest.importorskip("resource")
    return subprocess.run([sys.executable, "-c", COMMAND, *arguments], capture_output=True, **options)


def write_dumps(folder, count):
    rng = np.random.default_rng(0)
    pool = sorted({random_dna(rng, 15) for _ in range(50)})
    texts = {
        f"s{i:03}": "".join(f"{kmer}\t{i + 1}\n" for kmer in rng.permutation(pool)[:20]) for i in range(count)
    }
    return [save(folder / f"{sample}.txt", text) for sample, text in texts.items()], plain.dumps(texts)


def test_a_compressed_pipe_with_reader_options(tmp_path):
    table = gzip.compress(b"id;site;g1;g2\na;gut;1;0\nb;skin;2;300\n")
    done = run("-", tmp_path / "s", "--samples-as-rows", "--drop-column", "site", input=table)
    assert done.returncode == 0, done.stderr
    assert b"2 samples x 2 features, uint16" in done.stdout
    assert_same(stored(tmp_path / "s"), pd.DataFrame([[1, 2], [0, 300]], ["g1", "g2"], ["a", "b"]))


def test_far_more_dumps_than_open_files(tmp_path):
    _, expected = write_dumps(tmp_path / "dumps", 200)
    done = run(tmp_path / "dumps", tmp_path / "s", "--workers", "2")
    assert done.returncode == 0, done.stderr
    assert_same(stored(tmp_path / "s"), expected)


def test_on_a_cluster_whose_workers_are_in_another_folder(tmp_path, monkeypatch):
    paths, expected = write_dumps(tmp_path, 4)
    save(tmp_path / "more.csv", expected[["s003"]][::-1].to_csv())
    save(tmp_path / "bad.csv", "gene,x\ng1,1\ng2,?\n")
    names = [path.name for path in paths[:3]]
    settings = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "processes": True,
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        monkeypatch.chdir(tmp_path)
        convert(names, "s")
        convert("more.csv", "s", append=True)
        found = lookup(names, list(expected.index))
        with pytest.raises(GenoscaleError, match=r"bad\.csv, line 3"):
            convert("bad.csv", "s", append=True)
        assert client.run(lambda: "genoscale.text.parser" in sys.modules).popitem()[1]
    assert_same(stored(tmp_path / "s").sort_index(), expected)
    assert all((expected.loc[name, found.samples] == counts).all() for name, counts in found.counts.items())
    assert len(found.counts) == expected.iloc[:, :3].any(axis=1).sum()
