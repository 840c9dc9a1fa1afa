import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genoscale.formats import fsm_lite
from genoscale.text import stream
from tests.formats import plain
from tests.formats.helpers import assert_reads, assert_refused, assert_same, converted, save, streamed

CLEAN = "ACGTA | 007:1 a:b:2\nTTG | 1e5:3 007:1\nGGGGGGGGGGGG | x/y:1 NA:1 6952_7#3:12 100052.1246450:70000\n"
EXPECTED = pd.DataFrame(
    [[1, 2, 0, 0, 0, 0, 0], [1, 0, 3, 0, 0, 0, 0], [0, 0, 0, 1, 1, 12, 70_000]],
    ["ACGTA", "TTG", "G" * 12],
    ["007", "a:b", "1e5", "x/y", "NA", "6952_7#3", "100052.1246450"],
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        "\n" + CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", "\t"),
        "# k-mers\n" + CLEAN,
    ],
)
def test_late_samples_and_late_large_counts(tmp_path, content):
    assert_reads(save(tmp_path / "k", content), EXPECTED)


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("AAA a:1", "column 1: expected"),
        ("AAA | a:1 b", "column 11: 'b'"),
        ("AAA | a:", "column 7: 'a:'"),
        ("AAA | :1", "column 7"),
        ("AAA | a:1.5", "'a:1.5'"),
        ("AAA | a:-1", "'a:-1'"),
        ("AAA | a:1 b:1 a:2", "twice"),
        ("AAA | a:" + "9" * 30, "limit"),
    ],
)
@pytest.mark.parametrize("number", [1, 4])
def test_a_bad_line_is_named(tmp_path, line, phrase, number):
    lines = CLEAN.splitlines()
    lines.insert(number - 1, line)
    assert_refused(save(tmp_path / "k", "\n".join(lines)), f"k, line {number}, ", phrase)


def test_sample_names_that_collide_in_the_hash_stay_distinct(tmp_path, monkeypatch):
    monkeypatch.setattr(fsm_lite, "_MULTIPLIER", 0)
    samples = ["x" * length + end for length in range(36) for end in ("a", "b", "a" + "x" * 9, "b" + "x" * 9)]
    samples += [f"sample_{i:06}" for i in range(600)]
    lines = [
        " ".join(f"{name}:{i + 1}" for i, name in enumerate(order)) for order in (samples, samples[::-1])
    ]
    content = f"AAA | {lines[0]}\nCCC | {lines[1]}\n"
    assert_same(streamed(save(tmp_path / "k", content)), plain.fsm_lite(content))


def test_the_table_of_samples_grows_in_the_middle_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 4096)
    monkeypatch.setattr(fsm_lite, "PIECE_BYTES", 3000)
    rng = np.random.default_rng(0)
    rows = (rng.choice(20 * i + 30, 25, replace=False) for i in range(120))
    content = "".join(f"k{i} | {' '.join(f's{s}:{s % 300}' for s in row)}\n" for i, row in enumerate(rows))
    content += f"last | {'long' * 9000}:1\n"
    assert_same(converted(save(tmp_path / "k", content)), plain.fsm_lite(content))


NAMES = st.text("ab:|0é#", min_size=1, max_size=40)
COUNTS = st.one_of(st.integers(0, 3), st.integers(250, 260), st.integers(0, 2**53))


@given(
    st.lists(st.tuples(st.text("ACGT", min_size=1), st.dictionaries(NAMES, COUNTS)), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(4, 200),
    st.integers(1, 2),
)
def test_equal_to_a_plain_reading(tmp_path, monkeypatch, rows, ending, chunk_bytes, threads):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk_bytes)
    content = ending.join(f"{name} |" + "".join(f" {s}:{n}" for s, n in row.items()) for name, row in rows)
    assert_same(streamed(save(tmp_path / "k", content), threads), plain.fsm_lite(content))


@pytest.mark.parametrize(
    "name",
    [
        "pyseer/kmers_int.gz",
        "formats/fsm-lite/five_samples.fsm.txt",
        "formats/unitig-caller/bifrost_query.pyseer",
    ],
)
def test_public_files(public_data, name):
    content = (public_data / name).read_bytes()
    expected = plain.fsm_lite((gzip.decompress(content) if name.endswith("gz") else content).decode())
    assert_reads(public_data / name, expected)
