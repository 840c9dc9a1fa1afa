"""Nothing is lost to a kill, a full disk, a second writer or a mistaken command."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from genoscale import GenoscaleError, convert
from genoscale.conversion import pipeline, staging
from genoscale.store.description import is_store
from genoscale.store.opening import open_zarr
from tests.formats.helpers import assert_same, save, stored

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and forks")
ALL = pd.DataFrame(np.arange(1, 61).reshape(20, 3), [f"g{i}" for i in range(20)], ["a", "b", "c"])
# The options, the store before, and the store after.
MODES = {
    "new": ({}, None, ALL[["b", "c"]]),
    "append": ({"append": True}, ALL[["a"]], ALL),
    "overwrite": ({"overwrite": True}, ALL[["a"]], ALL[["b", "c"]]),
}


@pytest.fixture
def inputs(tmp_path):
    return [
        save(tmp_path / "b.csv", ALL[["b"]].to_csv()),
        save(tmp_path / "c.csv", ALL[["c"]][::-1].to_csv()),
    ]


def holds(store, expected):
    if expected is None or not store.exists():
        return expected is None and not store.exists()
    return stored(store).astype(int).equals(expected)


@pytest.mark.parametrize(
    ("mode", "fault", "can_exchange"),
    [*((mode, fault, True) for mode in MODES for fault in ("kill", "full")), ("append", "kill", False)],
)
def test_a_fault_at_any_step(tmp_path, inputs, mode, fault, can_exchange):
    from tests.conversion import victim

    (options, before, after), store = MODES[mode], tmp_path / "out/store"
    rng, step, outcomes = random.Random(0), 0, set()
    while True:
        shutil.rmtree(store.parent, ignore_errors=True)
        if before is not None:
            convert(before.T, store)
        # Every step near the publishing rename is tried, and a seeded choice of the others.
        step += 1 if "complete" in outcomes and "published" not in outcomes else rng.randint(1, 9)
        code = victim.interrupted((inputs, store), options, step, fault, can_exchange)
        if code == 0:
            break
        assert code == (-signal.SIGKILL if fault == "kill" else victim.REFUSED)
        work = store.with_name(".store.genoscale")
        if list(work.glob("attempt-*/draft/sample")):
            outcomes.add("complete")
        if published := holds(store, after):
            outcomes.add("published")
        elif not holds(store, before):
            assert not can_exchange
            assert holds(work / "replaced", before)
            outcomes.add("set aside")
        for other in (path for path in work.rglob("*") if is_store(path) and (path / "zarr.json").exists()):
            assert holds(other, before) or holds(other, after)
        if published and not (work / "receipt.json").exists():
            continue  # only an empty folder was left to remove
        finished = len(list(work.glob("parts/*")))
        summary = convert(inputs, store, **options)
        assert published or summary.reused == finished
        outcomes.add(f"reused {summary.reused}")
        assert holds(store, after)
        assert os.listdir(store.parent) == ["store"]
    assert holds(store, after)
    assert {"reused 0", "reused 2"} <= outcomes
    assert ("published" in outcomes) == (fault == "kill")
    assert can_exchange or "set aside" in outcomes


@pytest.mark.parametrize("size", [50, 400, 600, 800])
def test_a_write_that_fails_half_way(tmp_path, inputs, size):
    from tests.conversion import victim

    convert(ALL[["a"]].T, store := tmp_path / "s")
    assert victim.interrupted((inputs, store), {"append": True}, size, "size") == victim.REFUSED
    assert holds(store, ALL[["a"]])
    convert(inputs, store, append=True)
    assert holds(store, ALL)


def fail_to_write(monkeypatch, inputs, store):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline.writing, "write_shard", full)
        with pytest.raises(GenoscaleError, match="Free some space"):
            convert(inputs, store)


def test_finished_parts_are_not_read_again(tmp_path, inputs, monkeypatch):
    fail_to_write(monkeypatch, inputs, tmp_path / "s")
    monkeypatch.delattr(staging, "_read_source")
    assert convert(inputs, tmp_path / "s").reused == 2


def test_a_changed_input_is_read_again_even_with_the_same_size_and_date(tmp_path, inputs, monkeypatch):
    fail_to_write(monkeypatch, inputs, tmp_path / "s")
    status = inputs[0].stat()
    save(inputs[0], inputs[0].read_text().replace("g0,2", "g0,7"))
    os.utime(inputs[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert convert(inputs, tmp_path / "s").reused == 1
    assert stored(tmp_path / "s").loc["g0", "b"] == 7


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data[:20] + b"?" + data[21:]])
def test_a_damaged_part_is_not_reused(tmp_path, inputs, monkeypatch, damage):
    fail_to_write(monkeypatch, inputs, tmp_path / "s")
    part = next(tmp_path.glob(".s.genoscale/parts/*"))
    part.write_bytes(damage(part.read_bytes()))
    assert convert(inputs, tmp_path / "s").reused == 1
    assert_same(stored(tmp_path / "s"), ALL[["b", "c"]])


def test_a_second_writer_is_refused_while_the_first_reads_a_pipe(tmp_path, inputs):
    os.mkfifo(pipe := tmp_path / "pipe")
    script = "import genoscale, sys; genoscale.convert(*sys.argv[1:])"
    with (
        subprocess.Popen([sys.executable, "-c", script, pipe, tmp_path / "s"]) as first,
        pipe.open("w") as file,
    ):
        with pytest.raises(GenoscaleError, match="Another genoscale"):
            convert(inputs, tmp_path / "s", overwrite=True)
        file.write(ALL.to_csv())
    assert first.returncode == 0
    assert_same(stored(tmp_path / "s"), ALL)


def test_an_existing_store_is_replaced_only_on_request_and_only_by_a_complete_one(tmp_path, inputs):
    convert(ALL.T, store := tmp_path / "s")
    for arguments, options, message in [
        (inputs, {}, "--overwrite"),
        (inputs, {"append": True, "overwrite": True}, "only one"),
        ([inputs[0], save(tmp_path / "bad.csv", "gene,x\ng1,1\ng2,?\n")], {"overwrite": True}, "line 3"),
    ]:
        with pytest.raises(GenoscaleError, match=message):
            convert(arguments, store, **options)
        assert_same(stored(store), ALL)
    assert sorted(os.listdir(tmp_path)) == ["b.csv", "bad.csv", "c.csv", "s"]


@pytest.mark.parametrize("option", ["overwrite", "append"])
def test_what_genoscale_did_not_write_is_never_replaced(tmp_path, inputs, option):
    convert(ALL[["a"]].T, store := tmp_path / "s")
    names = ["folder/notes", "s/.notes", "s/.git/HEAD", "s/derived/my_pca.tsv", "s/counts/c/notes"]
    notes = [save(tmp_path / name, name) for name in names]
    (store / ".git/refs").mkdir()
    (store / "latest").symlink_to("nowhere")
    for target in (notes[0], notes[0].parent):
        with pytest.raises(GenoscaleError, match="not a genoscale store"):
            convert(inputs, target, **{option: True})
    convert(inputs, store, **{option: True})
    assert holds(store, MODES[option][2])
    assert [path.read_text() for path in notes] == names
    assert (store / ".git/refs").is_dir()
    assert os.readlink(store / "latest") == "nowhere"


def test_append_needs_a_store(tmp_path, inputs):
    with pytest.raises(GenoscaleError, match="Omit --append"):
        convert(inputs, tmp_path / "s", append=True)


def test_a_link_to_a_store_stays_a_link(tmp_path, inputs):
    convert(ALL[["a"]].T, tmp_path / "real")
    (tmp_path / "link").symlink_to("real")
    convert(inputs, tmp_path / "link", append=True)
    assert (tmp_path / "link").is_symlink()
    assert open_zarr(tmp_path / "real").samples == ["a", "b", "c"]
