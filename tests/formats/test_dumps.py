"""Per-sample k-mer dumps, and the search of assemblies, which must agree with them."""

import gzip
import re
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genoscale import GenoscaleError, convert
from genoscale.conversion import kmers
from genoscale.formats import fasta, fastq, registry
from genoscale.formats.source import Source
from genoscale.sequence.dna import letters_of
from genoscale.sequence.probes import Probes
from genoscale.settings.reading import Reading
from genoscale.store import layout
from genoscale.store.opening import open_zarr
from genoscale.text import stream
from tests.formats import plain
from tests.formats.helpers import (
    assert_reads,
    assert_refused,
    converted,
    lookup,
    other_strand,
    random_dna,
    save,
)
from tests.tools import missing

FORMS = ["{0}\t{1}\n", "{0} {1}\r\n", ">{1}\n{0}\n"]


@pytest.mark.parametrize("k", [4, 31, 32, 33, 64, 101])
def test_unsorted_dumps_on_either_strand_merge(tmp_path, monkeypatch, k):
    for module, name, value in [
        (stream, "CHUNK_BYTES", 900), (kmers, "RUN_WORDS", 40), (kmers, "TASK_WORDS", 200),
        (kmers, "SLAB_BYTES", 300), (layout, "MAX_CHUNK_FEATURES", 64),
    ]:  # fmt: skip
        monkeypatch.setattr(module, name, value)
    rng = np.random.default_rng(k)
    pool = [random_dna(rng, k) for _ in range(70)]
    pool = sorted({*pool, *map(other_strand, pool), *(kmer[:-1] + "C" for kmer in pool)})
    texts = {
        sample: "".join(
            FORMS[i % 3].format(kmer, rng.choice([1, 2, 127, 200, 70_000][: i + 1]))
            for kmer in rng.permutation(pool)[:90]
        )
        for i, sample in enumerate(["007", "6952_7#3", "100052.1246450", "NA", "s.contigs"])
    }
    paths = [save(tmp_path / f"{sample}.dump.txt", content) for sample, content in texts.items()]
    assert_reads(paths, plain.dumps(texts))


def test_a_store_of_dumps_records_that_absence_is_measured(tmp_path):
    save(tmp_path / "in/a.txt", "AAC\t1\nGTT\t2\n")
    convert(tmp_path / "in", tmp_path / "s")
    assert open_zarr(tmp_path / "s").kind.complete_length == 3
    convert(pd.DataFrame({"AAC": [4]}, ["b"]), tmp_path / "s", append=True)
    assert open_zarr(tmp_path / "s").kind.complete_length is None


def test_lookup_counts_either_strand_and_measures_only_the_dumps_length(tmp_path):
    paths = [save(tmp_path / "a.txt", "AAC\t1\nGTT\t2\n"), save(tmp_path / "b.txt", "CCC\t5\n")]
    found = lookup(paths, ["GTT", "AAC", "GGG", "ACA", "AACC", "gene"])
    assert {name: counts.tolist() for name, counts in found.counts.items()} == {
        "GTT": [3, 0], "AAC": [3, 0], "GGG": [0, 5],
    }  # fmt: skip
    assert found.measured == {"GTT", "AAC", "GGG", "ACA"}


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("AAC\t1\nACC\t1\nANC\t1\n", "line 3"),
        ("AAC\t1\nACC\t1\nAACC\t1\n", "line 3"),
        ("AAC\t1\nACC\t1\nAC", "line 3"),
        ("AAC\t1\nACC\t1\nAGC\t\n", "line 3"),
        ("AAC\t1\nACC\t1\nAGC\t1.5\n", "line 3"),
        (">1\nAAC\n>1\nACC\n>2\n", "without its k-mer"),
        ("AAC\t1\nACC\t1\nAAC\t1\n", "AAC twice"),
    ],
)
def test_a_bad_dump_is_named(tmp_path, content, phrase):
    paths = [save(tmp_path / "good.txt", "AAC\t1\n"), save(tmp_path / "bad.txt", content)]
    assert_refused(paths, "bad.txt", phrase, names=["AAC"])


def test_dumps_need_distinct_samples_and_one_k(tmp_path):
    first = save(tmp_path / "x/a.txt", "AAC\t1\n")
    assert_refused([first, save(tmp_path / "y/a.txt", "CCC\t1\n")], "both the sample 'a'")
    with pytest.raises(GenoscaleError, match=r"3-mers.*4-mers"):
        converted([first, save(tmp_path / "b.txt", "AACC\t1\n")])


@pytest.mark.parametrize("pattern", ["kmc/*", "jellyfish/*-c.txt", "jellyfish/*-t.txt", "jellyfish/*.fa"])
def test_public_dumps(public_data, pattern):
    paths = sorted(public_data.glob(f"formats/{pattern}"))
    assert_reads(paths, plain.dumps({path.name.split(".")[0]: path.read_text() for path in paths}))


def as_fasta(records, width=60, ending="\n"):
    wrapped = ([record[i : i + width] for i in range(0, len(record), width)] for record in records)
    return "".join(ending.join([f">{i + 1}", *lines, ""]) for i, lines in enumerate(wrapped))


def searched(path, sequences, lengths=None, **options):
    with Source(path, Reading(**options)) as source:
        assert registry.detect(source) == "fasta"
        return Probes(sequences, lengths).count(fasta.bases(source))[0].tolist()


@given(
    st.lists(st.text("AACGTTatN", min_size=1, max_size=150), min_size=1, max_size=4),
    st.lists(st.tuples(st.integers(0, 150), st.integers(1, 70)), min_size=1),
    st.integers(1, 70),
    st.integers(4, 200),
    st.integers(1, 70),
)
def test_the_search_equals_a_plain_count(tmp_path, monkeypatch, records, windows, width, chunk_bytes, k):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk_bytes)
    joined = "".join(records).upper().replace("N", "") + "ACGT"
    records = [*records, "T" + other_strand(joined), joined[:20] + other_strand(joined[:20]), "A" * 80]
    names = sorted({joined[start % len(joined) :][:length] for start, length in windows} | {"AT", "A" * 40})
    names.append(records[-2])
    lengths = [min(k, len(name)) for name in names]
    words = [
        name[i : i + n] for name, n in zip(names, lengths, strict=True) for i in range(len(name) - n + 1)
    ]
    path = save(tmp_path / "s.fa", as_fasta(records, width, "\r\n"))
    assert searched(path, names, np.array(lengths), format="fasta") == [
        plain.occurrences(records, w) for w in words
    ]


def test_a_long_sequence_on_the_other_strand_of_a_compressed_assembly(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1000)
    unitig = random_dna(np.random.default_rng(0), 6000)
    mutant = other_strand(unitig[0]) + unitig[1:]
    for count, records in {
        2: ["AC" + other_strand(unitig).lower(), unitig],
        0: [mutant, unitig[:3000], unitig[3000:]],
    }.items():
        assert searched(save(tmp_path / "a.fna.gz", gzip.compress(as_fasta(records).encode())), [unitig]) == [
            count
        ]


@pytest.mark.parametrize("n_contigs", [1, 2, 5])
def test_short_numbered_contigs_are_not_a_jellyfish_dump(tmp_path, n_contigs):
    assert searched(save(tmp_path / "s.fa", as_fasta(["GATTACA" * 7] * n_contigs)), ["ATTAC"]) == [
        7 * n_contigs
    ]


@given(
    st.lists(st.text("ACGTN", max_size=40), min_size=1, max_size=6),
    st.integers(4, 100),
    st.sampled_from(["\n", "\r\n"]),
)
def test_reads_are_their_bases_whatever_their_qualities(tmp_path, monkeypatch, reads, chunk_bytes, end):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk_bytes)
    text = "".join(f"@ACGT\n{read}\n+\n{('@+AC' * 10)[: len(read)]}\n" for read in reads) + "\n"
    with Source(save(tmp_path / "r.fq", text.replace("\n", end))) as source:
        assert "".join(map(letters_of, fastq.bases(source))) == "".join(f"{read}N" for read in reads)


K = 12


@pytest.fixture
def assemblies(tmp_path):
    rng = np.random.default_rng(0)
    shared, palindrome = random_dna(rng, 400), "ACGGTATACCGT"
    genomes = {
        f"s{i}": [
            shared[20 * i :] + palindrome + "N" + random_dna(rng, 150) + "A" * 20,
            other_strand(shared[:150]).lower() + palindrome,
        ]
        for i in range(3)
    }
    return [
        save(tmp_path / f"{sample}.fa", as_fasta(records)) for sample, records in genomes.items()
    ], genomes


def run(folder, *commands):
    for command in commands:
        if missing(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not installed")
        output = subprocess.run(command.split(), cwd=folder, check=True, capture_output=True).stdout
    return output


@pytest.mark.parametrize(
    "commands",
    [
        ["kmc -k{k} -ci1 -t1 -m2 -fm {s}.fa {s} .", "kmc_dump {s} {s}.txt"],
        ["jellyfish count -C -m {k} -s 10k -o {s}.jf {s}.fa", "jellyfish dump -c -t -o {s}.txt {s}.jf"],
        ["jellyfish count -m {k} -s 10k -o {s}.jf {s}.fa", "jellyfish dump -o {s}.txt {s}.jf"],
    ],
    ids=["kmc", "jellyfish", "jellyfish-stranded-fasta"],
)
def test_the_real_counters_agree_with_a_plain_count_and_with_the_search(tmp_path, assemblies, commands):
    paths, genomes = assemblies
    counted = {}
    for sample, records in genomes.items():
        run(tmp_path, *(command.format(k=K, s=sample) for command in commands))
        windows = (record[i : i + K].upper() for record in records for i in range(len(record) - K + 1))
        counted[sample] = Counter(min(kmer, other_strand(kmer)) for kmer in windows if "N" not in kmer)
    expected = pd.DataFrame(counted).fillna(0).sort_index()
    assert expected.loc["ACGGTATACCGT"].tolist() == [2, 2, 2]
    assert_reads([path.with_suffix(".txt") for path in paths], expected)
    np.testing.assert_array_equal([searched(path, list(expected.index)) for path in paths], expected.T)


def test_the_real_fsm_lite(tmp_path, assemblies):
    save(tmp_path / "list", "".join(f"{path.stem}\t{path.name}\n" for path in assemblies[0]))
    output = run(tmp_path, "fsm-lite -l list -t tmp -s 1 -S 3 -m 9 -M 40")
    expected = plain.fsm_lite(output.decode())
    assert len(expected) > 100
    assert_reads(save(tmp_path / "kmers", output), expected)
    for sample, records in assemblies[1].items():
        genome = " ".join(records).upper()
        counted = [len(re.findall(f"(?={name}|{other_strand(name)})", genome)) for name in expected.index]
        assert list(expected[sample]) == counted
