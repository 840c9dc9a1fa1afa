"""Assemblies become segments that hold each k-mer once, with its exact count in every sample."""

import gzip
import logging
import re
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st

import genoscale as gs
from genoscale import GenoscaleError, convert
from genoscale.conversion import assemblies
from genoscale.simulate import Genomes
from genoscale.store.opening import open_zarr
from tests.formats.helpers import other_strand, random_dna, save, stored
from tests.tools import needs


def canonical(kmer):
    return min(kmer, other_strand(kmer))


def counted(contigs, k):
    pieces = [piece for contig in contigs for piece in re.split("[^ACGT]+", contig.upper())]
    return Counter(canonical(piece[i : i + k]) for piece in pieces for i in range(len(piece) - k + 1))


def by_kmer(store, k):
    """Each sample's counts, after checking that no k-mer is in the store twice."""
    table = stored(store)
    kmers = [[canonical(name[i : i + k]) for i in range(len(name) - k + 1)] for name in table.index]
    assert (
        sum(map(len, kmers)) == len({kmer for own in kmers for kmer in own}) == open_zarr(store).kind.n_kmers
    )
    return {
        sample: {
            kmer: count for own, count in zip(kmers, column.tolist(), strict=True) if count for kmer in own
        }
        for sample, column in table.items()
    }


def fasta(contigs, width=60):
    lines = (
        [f">c{i} x", *(contig[at : at + width] for at in range(0, len(contig), width))]
        for i, contig in enumerate(contigs)
    )
    return "".join(f"{line}\n" for own in lines for line in own)


def write(folder, genomes, width=60):
    return [save(Path(folder, f"{name}.fa"), fasta(contigs, width)) for name, contigs in genomes.items()]


@st.composite
def cohorts(draw):
    """Genomes cut and joined from a few shared pieces, on either strand, with repeats and gaps."""
    k, rng = (
        draw(st.sampled_from([1, 2, 4, 5, 8, 15, 31, 32, 33, 70])),
        np.random.default_rng(draw(st.integers(0, 999))),
    )
    half = random_dna(rng, 40)
    pool = [
        *(random_dna(rng, 150) for _ in range(3)),
        "A" * 90,
        "AT" * 50,
        "CAG" * 40,
        half + other_strand(half),
    ]

    def piece():
        whole, (start, stop) = pool[rng.integers(len(pool))], np.sort(rng.integers(-40, 190, 2))
        part = whole[max(start, 0) : max(stop, 0)] + rng.choice(["", "", "", "A", "c"])
        return (other_strand(part.upper()) if rng.random() < 0.5 else part) + rng.choice(
            ["", "", "", "N", "nRn"]
        )

    def contig():
        return "".join(piece() for _ in range(rng.integers(1, 6)))

    n = draw(st.integers(1, 20))
    return (
        k,
        {f"s{i:02}": [contig(), pool[0][: k + i], contig()] for i in range(n)},
        draw(st.integers(0, n - 1)),
    )


@given(cohorts(), st.sampled_from([1, 7, 60, 10**6]))
def test_every_kmer_has_its_count_whether_converted_at_once_or_appended(cohort, width):
    k, genomes, first = cohort
    with tempfile.TemporaryDirectory() as folder:
        paths, store = write(folder, genomes, width), Path(folder, "store")
        if first:
            convert(paths[:first], store, k=k)
            for path in paths[:first]:
                path.unlink()
        convert(paths[first:], store, append=bool(first), k=None if first else k)
        assert by_kmer(store, k) == {name: counted(contigs, k) for name, contigs in genomes.items()}
        assert open_zarr(store).kind.n_patterns == len(stored(store).drop_duplicates())


def test_unrelated_genomes_outgrow_the_index_and_high_counts_outgrow_a_byte(tmp_path):
    rng = np.random.default_rng(0)
    genomes = {f"s{i}": [random_dna(rng, 300 * 3**i), "A" * (70_000 if i == 1 else 300)] for i in range(5)}
    convert(write(tmp_path, genomes), tmp_path / "store")
    assert by_kmer(tmp_path / "store", 31) == {name: counted(own, 31) for name, own in genomes.items()}
    assert max(map(len, stored(tmp_path / "store").index)) == 1030


@pytest.fixture
def simulated(tmp_path):
    genomes = Genomes(20, 5000)
    (tmp_path / "in").mkdir()
    return [genomes.write(i, tmp_path / "in") for i in range(20)]


@needs("kmc")
def test_counts_equal_kmcs_and_its_dumps_join_assemblies(simulated, tmp_path):
    for path in simulated[:2]:
        name = path.name.split(".")[0]
        for command in (
            ["kmc", "-k31", "-ci1", "-m2", "-fm", path, name, "."],
            ["kmc_dump", name, f"{name}.txt"],
        ):
            subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    convert(simulated, tmp_path / "a")
    convert([*sorted(tmp_path.glob("*.txt")), *simulated[2:]], tmp_path / "b")
    found = by_kmer(tmp_path / "a", 31)
    for dump in tmp_path.glob("*.txt"):
        assert found[dump.stem] == {
            line.split()[0]: int(line.split()[1]) for line in dump.read_text().splitlines()
        }
    assert by_kmer(tmp_path / "b", 31) == found


def test_any_number_of_workers_gives_the_same_store(simulated, tmp_path):
    for workers in (1, 3):
        with dask.config.set(num_workers=workers):
            convert(tmp_path / "in", tmp_path / f"{workers}")
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        convert(tmp_path / "in", tmp_path / "cluster")
    assert len({open_zarr(tmp_path / name).fingerprint for name in ("1", "3", "cluster")}) == 1


def test_a_killed_conversion_goes_on_from_its_finished_batches(simulated, tmp_path):
    from tests.conversion import victim

    convert(simulated, tmp_path / "whole")
    reused = set()
    for step in (3, 9, 12, 30):
        assert victim.interrupted((simulated, tmp_path / f"{step}"), {}, step, "kill") == -signal.SIGKILL
        assert not (tmp_path / f"{step}").exists()
        reused.add(convert(simulated, tmp_path / f"{step}").reused)
        assert stored(tmp_path / f"{step}").equals(stored(tmp_path / "whole"))
    assert {0, 20} <= reused


@pytest.mark.parametrize(
    "text",
    [
        "x\tin/a.fa\ny\tin/b b.fasta.gz\n",
        "sample,path\r\nx,in/a.fa\r\n,\r\ny,in/b b.fasta.gz\r\n",
        "My genomes\nname;file\nx;in/a.fa\ny;in/b b.fasta.gz",
        "# name path\nx in/a.fa\ny in/b b.fasta.gz\n",
    ],
)
def test_a_list_names_the_samples(tmp_path, text):
    save(tmp_path / "in/a.fa", ">c\nAACCG\n")
    save(tmp_path / "in/b b.fasta.gz", gzip.compress(b">c\r\ncgg\r\n"))
    convert(save(tmp_path / "list.txt", text), tmp_path / "store", k=3)
    assert by_kmer(tmp_path / "store", 3) == {"x": {"AAC": 1, "ACC": 1, "CCG": 1}, "y": {"CCG": 1}}


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("z.fa", "", "is empty"),
        ("z.fa", ">only a header\n", "no sequence"),
        ("z.fa", ">p\nMKLVQEEFLI\n", "not proteins"),
        ("z.fa", "<html>Not found</html>\n", "not an assembly"),
        ("z.fq", "@r\nACGT\n+\nIIII\n", "holds reads"),
        ("sample_00001.fna", ">c\nACGT\n", "both have the sample 'sample_00001'"),
    ],
)
def test_a_bad_file_is_named_before_the_work_starts(simulated, tmp_path, monkeypatch, name, text, phrase):
    save(tmp_path / "in" / name, text)
    monkeypatch.delattr(assemblies, "stage")
    with pytest.raises(GenoscaleError, match=phrase) as error:
        convert(tmp_path / "in", tmp_path / "store")
    assert name in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_appending_needs_the_same_k_and_new_samples(simulated, tmp_path):
    convert(simulated[:3], store := tmp_path / "store", k=21)
    with pytest.raises(GenoscaleError, match="holds 21-mers"):
        convert(simulated[3:], store, append=True, k=31)
    with pytest.raises(GenoscaleError, match="sample_00002"):
        convert(simulated[2:], store, append=True)


def test_an_index_that_cannot_fit_is_refused(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(assemblies, "memory_room", lambda needed: 1000)
    with pytest.raises(GenoscaleError, match=r"k-mers needs .* GiB.*more memory"):
        convert(simulated, tmp_path / "store")


def test_genomes_that_do_not_belong_are_named_in_convert_info_and_fit(simulated, tmp_path, caplog, run):
    rng, own = np.random.default_rng(0), gzip.decompress(simulated[0].read_bytes()).decode()
    save(tmp_path / "in/stranger.fa", fasta([random_dna(rng, 5500)]))
    save(tmp_path / "in/mixed.fa", own + fasta([random_dna(rng, 5000)]))
    with caplog.at_level(logging.WARNING, "genoscale"):
        convert(tmp_path / "in", tmp_path / "store")
    fitted = gs.fit(gs.open(tmp_path / "store").assign_coords(y=("sample", [*"RS"] * 11)), "y", sparsity=1)
    for text in (caplog.text, run("info", "store"), str(fitted)):
        assert re.search(r"lack much of the core.*: 'stranger'\.", text)
        assert re.search(r"far larger.*: 'mixed'\.", text)
    assert re.search(r"segments \([\d,]+ 31-mers, [\d,]+ patterns\)", str(fitted))
