"""No command loses a file: not to another run, a kill, a link or a file system without locks."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import genoscale as gs
from genoscale.output import folders
from genoscale.output.claim import claim, folder_product
from genoscale.output.files import read_table, write_table
from genoscale.results.folder import RUN
from genoscale.sweeping.folder import SWEEP, Claimant
from tests.data import planted, stored

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals, forks and links")
QUICK = {"top": 10, "sparsity": 1, "folds": 3}
TOY = folder_product("marker", lambda folder: r"marker|(inner/)?[ab]|only-(old|new)")


def publish(path, version):
    with claim(path, TOY, overwrite=True) as output, output.drafting() as draft:
        (draft / "inner").mkdir()
        for name in ("marker", "a", "inner/b", f"only-{version}"):
            (draft / name).write_text(f"genoscale {version}")


def contents(path):
    return {name: (path / name).read_text() for name in folders.entries(path) if (path / name).is_file()}


VICTIM = """
import os, signal, sys
from pathlib import Path
from genoscale.output import folders
from tests.output.test_claim import publish

for line in sys.stdin:
    path, how, step, kill = line.split()
    if pid := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
        continue
    if how == "inside":
        os.chdir(path)
    if how == "renames":
        folders.exchange = lambda first, second: False
    steps = iter(range(int(step), -999, -1))

    def interrupt(event, details):
        changes = event in ("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.link", "ctypes.dlopen")
        if (changes or (event == "open" and details[2] & os.O_CREAT)) and not next(steps):
            os.kill(os.getpid(), int(kill))

    sys.addaudithook(interrupt)
    try:
        publish(Path(path), "new")
    finally:
        os._exit(int(next(steps) < 0))
"""


@pytest.mark.parametrize("how", ["swap", "renames", "inside"])
def test_a_kill_at_any_step_leaves_the_old_or_the_new_and_the_users_files(tmp_path, how):
    path, seen = tmp_path / "out", set()
    options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "cwd": Path(__file__).parents[2],
    }
    with subprocess.Popen([sys.executable, "-c", VICTIM], **options) as victim:
        for kill in (signal.SIGKILL, signal.SIGINT):
            for step in range(200):
                publish(path, "old")
                (path / "inner/notes").write_text("mine")
                print(path, how, step, int(kill), file=victim.stdin, flush=True)
                finished = victim.stdout.readline() == "0\n"
                found = contents(path) if path.exists() else {"inner/notes": "mine"}
                assert found.pop("inner/notes") == "mine"
                assert len(set(found.values())) <= 1
                assert len(found) == 4 or (how != "swap" and "marker" not in found)
                seen |= set(found.values())
                with claim(path, TOY, overwrite=True):
                    assert len(contents(path)) == 5
                if finished:
                    break
            assert finished
    assert seen == {"genoscale old", "genoscale new"}
    assert os.listdir(tmp_path) == ["out"]


@pytest.fixture(scope="module")
def result():
    return gs.fit(planted(), "y", **QUICK)


@pytest.fixture
def ds(tmp_path):
    return stored(tmp_path / "store", planted(), (200, 150))


def test_a_second_writer_is_refused_before_it_computes(run, ds):
    ds.drop_dims("feature").to_dataframe().to_csv("meta.csv")
    for command, product in {"fit": RUN, "sweep": SWEEP}.items():
        with claim("out", product, overwrite=False):
            assert "Another genoscale" in run(command, "absent", "--target", "y", "-o", "out", fails=True)
    assert sorted(os.listdir()) == ["meta.csv", "store"]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_still_has_one_writer(tmp_path, monkeypatch, code):
    def flock(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    with claim(tmp_path / "out", TOY, False), pytest.raises(gs.GenoscaleError, match="Another genoscale"):
        publish(tmp_path / "out", "new")
    gs.convert(planted(), tmp_path / "out")
    assert os.listdir(tmp_path) == ["out"]


def test_only_the_same_sweep_continues(ds, tmp_path):
    gs.sweep(ds, ["y", "typo"], out=(out := tmp_path / "sw"), **QUICK)
    before = contents(out)
    for targets, options in [("site", {}), (["y", "typo"], {"seed": 1})]:
        with pytest.raises(gs.GenoscaleError, match="--overwrite"):
            gs.sweep(ds, targets, out=out, **QUICK | options)
    with pytest.raises(gs.GenoscaleError, match="--overwrite"):
        gs.sweep(ds.assign_coords(y=("sample", ds.y.values[::-1])), ["y", "typo"], out=out, **QUICK)
    assert contents(out) == before
    assert not gs.sweep(ds.assign_coords(typo=ds.site), ["y", "typo"], out=out, **QUICK).failures


def test_a_sweep_goes_on_after_a_full_disk_or_a_damaged_cell(ds, tmp_path, monkeypatch):
    out, write = tmp_path / "sw", Claimant.write
    for failing in (False, True):

        def full(self, folder, complete, failing=failing):
            if complete == failing:
                (folder / "sweep.json").touch()
                raise OSError(errno.ENOSPC, "No space left on device")
            write(self, folder, complete)

        with monkeypatch.context() as patch:
            patch.setattr(Claimant, "write", full)
            with pytest.raises(gs.GenoscaleError, match="Free some space"):
                gs.sweep(ds, "y", out=out, **QUICK)
    expected = gs.sweep(ds, "y", **QUICK).best
    for name in ("run.json", "predictions.tsv", "model.json"):
        next(out.glob(f"cells/*/{name}")).write_text("")
        pd.testing.assert_frame_equal(gs.sweep(ds, "y", out=out, **QUICK).best, expected)


def test_a_sweep_never_replaces_a_users_own_run(ds, tmp_path, result):
    gs.sweep(ds, "mic", out=(out := tmp_path / "sw"), **QUICK)
    result.save(out / "y")
    before = contents(out / "y")
    with pytest.raises(gs.GenoscaleError, match=r"y/.*would be replaced"):
        gs.sweep(ds, "y", out=out, overwrite=True, **QUICK)
    gs.sweep(ds, "site", out=out, overwrite=True, **QUICK)
    assert contents(out / "y") == before
    assert not (out / "mic").exists()


def test_links_are_checked_first_and_written_through(run, ds, result):
    Path("lost").symlink_to("unmounted/run")
    assert "leads nowhere" in run("fit", "absent", "--target", "y", "-o", "lost", fails=True)
    for link, end in {"run": "real-run", "calls.tsv": "real.tsv"}.items():
        Path(link).symlink_to(end)
    for _ in range(2):
        result.save("run", overwrite=True)
        run("predict", "run", "store", "-o", "calls.tsv", "--overwrite")
        run("predict", "run", "store", "-o", "calls.tsv.zst", "--overwrite")
    assert all(map(os.path.islink, ("run", "calls.tsv")))
    assert len(pd.read_table("real.tsv")) == 150
    assert Path("calls.tsv.zst").read_bytes()[:4] == b"\x28\xb5\x2f\xfd"


def test_a_write_protected_store_is_refused_at_once_with_nothing_left(tmp_path, monkeypatch):
    gs.convert(planted(), store := tmp_path / "s")
    (store / "counts/c").chmod(0o555)
    # Root may write anywhere, so the mode is asked for directly.
    monkeypatch.setattr(
        os, "access", lambda path, mode: os.path.exists(path) and os.stat(path).st_mode >> 6 & mode
    )
    os.mkfifo(never_read := tmp_path / "pipe")
    with pytest.raises(gs.GenoscaleError, match="counts/c is write-protected"):
        gs.convert(never_read, store, append=True)
    assert sorted(os.listdir(tmp_path)) == ["pipe", "s"]


def test_saving_into_the_current_folder_keeps_it(tmp_path, monkeypatch, result):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        result.save(".", overwrite=True)
        assert gs.load_run(".").metrics["cv"]["auc"] == result.metrics["cv"]["auc"]


def test_a_model_replaces_only_a_model(tmp_path, result):
    for _ in range(2):
        result.model.save(tmp_path / "model.json")
    shutil.copy(__file__, tmp_path / "mine.json")
    with pytest.raises(gs.GenoscaleError, match="not a genoscale model"):
        result.model.save(tmp_path / "mine.json")


def test_tables_read_back_exactly(tmp_path):
    names = ["=1+1", "'=1+1", "''@a", "007", "NA", "a\tb", 'say "x"', "two\nlines", "-", "é", "'tis", "a\rb"]
    table = pd.DataFrame({"name": names, "=x": [i / 7 for i in range(12)]})
    write_table(table, tmp_path / "t.tsv")
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "t.tsv", lambda at, name: not at), table, check_exact=True
    )
