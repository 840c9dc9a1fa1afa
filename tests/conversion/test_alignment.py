"""Several inputs, and --append, against pandas' alignment."""

import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genoscale import GenoscaleError, convert
from genoscale.conversion import alignment, kmers, matching, parts
from genoscale.store import layout
from genoscale.store.opening import open_zarr
from tests.formats import plain
from tests.formats.helpers import assert_same, converted, other_strand, random_dna, save, stored


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    for module, name, value in [
        (matching, "BUCKET_SIZE", 37), (parts, "NAMES_AT_ONCE", 29), (parts, "_NAMES_IN_A_RUN", 11),
        (parts, "TILE_BYTES", 64), (alignment, "_ROWS_AT_ONCE", 23), (layout, "MAX_CHUNK_FEATURES", 32),
        (kmers, "TASK_WORDS", 50),
    ]:  # fmt: skip
        monkeypatch.setattr(module, name, value)


def frame(features, samples, seed=0, scale=1):
    """Features by samples."""
    counts = np.random.default_rng(seed).integers(1, 200, (len(features), len(samples)))
    return pd.DataFrame(counts * scale, list(features), list(samples))


def joined(frames):
    result = pd.DataFrame(
        0.0, *(list(dict.fromkeys(name for one in frames for name in one.axes[axis])) for axis in (0, 1))
    )
    for one in frames:
        result.loc[one.index, one.columns] = one
    return result


def files(folder, frames):
    return [save(folder / f"{i}.csv", one.to_csv()) for i, one in enumerate(frames)]


def content(store):
    return {path.relative_to(store): path.read_bytes() for path in store.rglob("*") if path.is_file()}


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.lists(st.sampled_from([1, 1, 300, 0.25, -1]), min_size=2, max_size=4))
def test_appending_equals_converting_at_once(tmp_path_factory, seed, scales):
    folder, rng = tmp_path_factory.mktemp("append"), np.random.default_rng(seed)
    names = [f"gène {i}" for i in range(120)]
    frames = [
        frame(
            rng.permutation([*rng.permutation(names)[: rng.integers(100)], "core"]),
            [f"{i}a", f"{i}b"],
            i,
            scale,
        )
        for i, scale in enumerate(scales)
    ]
    paths = files(folder, frames)
    convert(paths, folder / "once")
    for path in paths:
        convert(path, folder / "grown", append=path != paths[0])
    assert_same(stored(folder / "once"), joined(frames))
    assert content(folder / "grown") == content(folder / "once")


@pytest.mark.parametrize("k", [9, 40])
def test_appending_dumps_equals_converting_them_at_once(tmp_path, k):
    rng = np.random.default_rng(0)
    pool = sorted({random_dna(rng, k) for _ in range(200)})
    texts = {
        f"s{i}": "".join(f"{kmer} {7**i}\n" for kmer in rng.permutation(pool)[: 40 + 20 * i])
        for i in range(5)
    }
    paths = [save(tmp_path / f"{sample}.txt", text) for sample, text in texts.items()]
    convert(paths, tmp_path / "once")
    convert(paths[:2], tmp_path / "grown")
    convert(paths[2:4], tmp_path / "grown", append=True)
    convert(paths[4], tmp_path / "grown", append=True)
    assert_same(stored(tmp_path / "grown"), plain.dumps(texts))
    assert content(tmp_path / "grown") == content(tmp_path / "once")
    with pytest.raises(GenoscaleError, match="same k"):
        convert(save(tmp_path / "x.txt", "AAC 1\n"), tmp_path / "grown", append=True)


def test_partitions_of_two_batches_with_samples_in_any_order(tmp_path):
    names = [f"g{i}" for i in range(90)]
    frames = [
        frame(names[:50], "abc", 0), frame(names[50:], "cab", 1),
        frame(names[::2], "de", 2), frame(names[1::2], "ed", 3),
    ]  # fmt: skip
    assert_same(converted(files(tmp_path, frames)), joined(frames))


def test_inputs_may_share_samples_or_features_as_long_as_no_cell_is_given_twice(tmp_path):
    frames = [frame(["g1"], "ab", 0), frame(["g2"], "bc", 1), frame(["g1"], "c", 2)]
    assert_same(converted(files(tmp_path, frames)), joined(frames))
    with pytest.raises(
        GenoscaleError, match=r"0\.csv and .*3\.csv both give the feature 'g1' for the sample 'a'"
    ):
        converted(files(tmp_path, [*frames, frame(["g3", "g1"], "xa")]))


def test_the_overlap_is_reported(tmp_path, caplog):
    old, new = files(tmp_path, [frame(["g1", "g2", "g3"], "a"), frame(["g3", "g4"], "b")])
    convert(old, tmp_path / "s")
    with caplog.at_level(logging.INFO, "genoscale"):
        convert(new, tmp_path / "s", append=True)
    assert "1.csv: 1 of 2 features" in caplog.text
    assert "37.5% of the cells" in caplog.text


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (frame(["x1"], "b"), "no feature in common.*'x1'.*'g1'"),
        (frame(["g1"], "ba"), "already has the sample 'a'"),
    ],
)
def test_a_refused_append_changes_nothing(tmp_path, new, message):
    convert(frame(["g1", "g2"], "a").T, tmp_path / "s")
    before = content(tmp_path)
    with pytest.raises(GenoscaleError, match=message):
        convert(new.T, tmp_path / "s", append=True)
    assert content(tmp_path) == before


def test_a_damaged_store_is_not_appended_to(tmp_path):
    convert(frame(["g1", "g2"], "a").T, tmp_path / "s")
    (tmp_path / "s/counts/c/0/0").unlink()
    with pytest.raises(GenoscaleError, match="counts/c/0/0 is missing"):
        convert(frame(["g1"], "b").T, tmp_path / "s", append=True)


def test_repeated_names_are_paired_in_order_or_refused():
    first, second = frame(["g1", "g2", "g1"], "a", 0), frame(["g1", "g1", "g2"], "b", 1)
    assert_same(converted([first.T, second.T]), first.assign(b=second["b"].to_numpy()[[0, 2, 1]]))
    with pytest.raises(GenoscaleError, match=r"'g1' is on 2 rows .* and on 1"):
        converted([first.T, second[1:].T])


def test_sequences_match_on_either_strand_unless_an_input_tells_the_strands_apart():
    rng = np.random.default_rng(0)
    names = [random_dna(rng, length) for length in range(9, 70)] + ["ACGGTATACCGT"]
    first, second = frame(names, "a", 0), frame(names[::-1], "b", 1)
    turned = second.rename({name: other_strand(name) for name in names[::2]})
    assert_same(converted([first.T, turned.T]), joined([first, second]))
    stranded = pd.concat([first, frame([other_strand(names[0])], "a")])
    assert_same(converted([stranded.T, turned.T], missing="zero"), joined([stranded, turned]))


def test_short_words_are_not_taken_for_strands():
    frames = [frame(["CAT", "g1"], "a", 0), frame(["ATG", "g1"], "b", 1)]
    assert_same(converted([one.T for one in frames]), joined(frames))


def test_stores_merge(tmp_path):
    frames = [
        frame([f"g{i}" for i in range(start, start + 70)], samples)
        for start, samples in ((0, "ab"), (9, "c"))
    ]
    for one, name in zip(frames, "xy", strict=True):
        convert(one.T, tmp_path / name)
    convert([tmp_path / "x", tmp_path / "y"], tmp_path / "both")
    assert_same(stored(tmp_path / "both"), joined(frames))
    assert open_zarr(tmp_path / "both").layout.dtype == np.uint8


def test_one_file_twice_is_refused(tmp_path):
    with pytest.raises(GenoscaleError, match="twice"):
        converted(files(tmp_path, [frame(["g1"], "a")]) * 2)


def test_batches_of_sequences_get_zeros_only_on_request():
    rng = np.random.default_rng(0)
    names = [random_dna(rng, 20) for _ in range(30)]
    first, second = frame(names[:20], "a", 0), frame(names[10:], "b", 1)
    with pytest.raises(GenoscaleError, match=r"batch effect.*--missing zero"):
        converted([first.T, second.T])
    assert_same(converted([first.T, second.T], missing="zero"), joined([first, second]))
