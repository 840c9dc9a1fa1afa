import os
import subprocess
import sys

from tests.data import planted, stored


def test_escapes_in_names_stay_text(run, tmp_path):
    ds = planted()
    stored(tmp_path / "store", ds)
    ds.y.to_pandas().replace("R", "\x1b[2J").to_csv("meta.csv")
    shown = run("info", "store", "--metadata", "meta.csv", "--target", "y")
    assert "\x1b" not in shown
    assert r"\x1b[2J" in shown


def test_a_fit_ends_though_nobody_reads_its_output(tmp_path):
    stored(tmp_path / "store", ds := planted())
    ds.y[5:].to_pandas().to_csv(tmp_path / "meta.csv")
    closed, pipe = os.pipe()
    os.close(closed)
    command = [
        "-m",
        "genoscale",
        "fit",
        "store",
        "--metadata",
        "meta.csv",
        "--target",
        "y",
        "--top",
        "20",
        "-o",
        "run",
    ]
    subprocess.run([sys.executable, *command], cwd=tmp_path, stdout=pipe, stderr=pipe, check=True)
    os.close(pipe)
    assert (tmp_path / "run/report.html").is_file()
