import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import nbformat
import pandas as pd
import psutil
import pytest
import yaml
from nbclient import NotebookClient

import genoscale as gs
from genoscale.api.demo import cause_of, run_demo

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
NEED_DATA = {"custom_scorer.py", "slurm.py", "sweep.py"}
SBATCH = """#!/bin/sh
cp "$1" job.sh
sh job.sh >job.log 2>&1 </dev/null &
echo "Submitted batch job $!"
"""
SCANCEL = """#!/bin/sh
echo "$1" >cancelled
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / "genoscale-demo"
    run_demo(folder)
    return folder


def planted(demo):
    return json.loads((demo / "demo.json").read_text())["planted"]


def causes(features, demo):
    return {cause_of(feature, planted(demo)) for feature in features}


def run(script, *arguments, **options):
    command = [sys.executable, EXAMPLES / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("script", sorted({path.name for path in EXAMPLES.glob("*.py")} - NEED_DATA))
def test_scripts_that_make_their_own_data_run(script, tmp_path):
    assert run(script, cwd=tmp_path)


def test_custom_scorer_finds_the_causes_as_a_script_and_as_a_method(demo):
    lines = run("custom_scorer.py", cwd=demo.parent).splitlines()
    assert all(causes(line.split()[3:], demo) <= set(planted(demo)) for line in lines[:2])
    ds = gs.open(demo / "kmers.zarr", demo / "metadata.csv")
    pool = gs.screen(ds, "resistance", top=5, method=EXAMPLES / "custom_scorer.py")
    assert causes(pool["feature_name"].values, demo) == set(planted(demo))


def test_sweep_tells_the_trait_from_its_shuffled_control(demo):
    run("sweep.py", demo)
    auc = pd.read_csv(demo / "sweep" / "best.tsv", sep="\t", index_col="target")["auc"]
    assert auc["resistance"] > 0.9
    assert auc["shuffled"] < 0.6
    assert (demo / "sweep" / "settings.pdf").read_bytes().startswith(b"%PDF")


def test_slurm_job_script_starts_a_worker_that_does_the_fit(demo, tmp_path):
    """Stand-ins for sbatch and scancel run the job script on this machine."""
    for name, script in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    loopback = next(
        name for name, own in psutil.net_if_addrs().items() if any(one.address == "127.0.0.1" for one in own)
    )
    options = (
        f"--interface {loopback} --dashboard-port 0 --queue short --jobs 1 --cores 2 --top 50 --wait 120s"
    )
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    inputs = (demo / "kmers.zarr", demo / "metadata.csv", "resistance", "run")
    run("slurm.py", *inputs, *options.split(), cwd=tmp_path, env=environment)
    job = (tmp_path / "job.sh").read_text().splitlines()
    assert {"#SBATCH -p short", "#SBATCH --cpus-per-task=2", "#SBATCH -t 01:00:00"} <= set(job)
    assert (tmp_path / "cancelled").is_file()
    assert set(planted(demo)) <= causes(gs.load_model(tmp_path / "run").features, demo)


def test_the_notebook_runs_with_a_live_dashboard_progress_and_plots(tmp_path, monkeypatch):
    for variable in ("JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    notebook, dashboards = nbformat.read(EXAMPLES / "quickstart.ipynb", 4), []
    assert not any(cell.get("outputs") for cell in notebook.cells)

    def fetch_dashboard(cell, **_):
        if "gs.local_cluster" in cell.source:
            link = re.search(r"http://127\.0\.0\.1:\d+/status", str(cell.outputs))[0]
            with build_opener(ProxyHandler({})).open(link, timeout=30) as response:
                dashboards.append(response.read())

    class Watcher(NotebookClient):
        shown = ""

        def process_message(self, message, *args):
            self.shown += str(message["content"].get("data", ""))
            return super().process_message(message, *args)

    resources = {"metadata": {"path": tmp_path}}
    client = Watcher(notebook, timeout=600, resources=resources, on_cell_executed=fetch_dashboard)
    client.execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert b"Bokeh.embed" in dashboards[0]
    assert "<progress" in client.shown
    assert "<progress" not in str(outputs)
    assert "widget" not in client.shown
    assert "Found 3 of the 3 planted" in str(outputs)
    assert "Features selected" in str(outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert (tmp_path / "quickstart" / "run" / "report.html").is_file()


def test_docker_publishes_only_on_loopback_keeps_the_token_and_is_not_root():
    services = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:8787:8787", "127.0.0.1:8888:8888"]
    assert "token" not in str(services["jupyter"]).lower()
    assert (
        shlex.split(services["worker"]["command"])[2]
        == services["jupyter"]["environment"]["DASK_SCHEDULER_ADDRESS"]
    )
    assert re.findall(r"(?m)^USER (.+)", (ROOT / "docker" / "Dockerfile").read_text()) == ["genoscale"]
