"""Commands and functions against a real scheduler and worker processes, all on loopback."""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import dask
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import genoscale as gs
from genoscale import progress, watching
from genoscale.api.screen import rank
from genoscale.cli import main
from genoscale.cohort import Cohort
from genoscale.scan.pool import check_room
from genoscale.settings.fitting import Settings
from genoscale.simulate import Genomes
from tests.data import planted, stored

pytestmark = pytest.mark.xdist_group("cluster")
SETTINGS = {"top": 40, "sparsity": "0-4"}


@contextmanager
def dask_process(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    process = subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def worker(file):
    return dask_process(
        "worker", "--scheduler-file", file, "--nthreads", 1, "--no-nanny", "--local-directory", file.parent
    )


@pytest.fixture(scope="module")
def scheduler_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("cluster") / "scheduler.json"
    with dask_process("scheduler", "--port", 0, "--scheduler-file", file), worker(file), worker(file):
        with Client(scheduler_file=str(file), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield file


@pytest.fixture
def ds(tmp_path):
    return stored(tmp_path / "store", planted(n_samples=300, n_features=4000), chunks=(256, 200))


def test_functions_give_the_results_of_threads(ds, scheduler_file):
    def everything():
        fitted, forest = gs.fit(ds, "site", **SETTINGS), gs.fit(ds, "y", model="logistic", sparsity=3)
        return [
            gs.fisher_score(ds, "y").to_dataframe(),
            gs.class_moments(ds.isel(sample=slice(200)), "y").to_dataframe(),
            gs.screen(
                ds, "y", method=lambda moments: moments.variance.max(axis=0), top=9
            ).score.to_dataframe(),
            fitted.features,
            fitted.model.predict(ds),
            forest.predictions,
            gs.sweep(ds, ["y", "mic"], top=[5, 20], sparsity="0-2", folds=3).table,
        ]

    expected = everything()
    with Client(scheduler_file=str(scheduler_file)):
        for found, wanted in zip(everything(), expected, strict=True):
            pd.testing.assert_frame_equal(found, wanted, rtol=1e-9)


def test_commands_take_an_address_or_a_file(ds, scheduler_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ds.drop_dims("feature").to_dataframe().to_csv("meta.csv")
    address, outputs = json.loads(scheduler_file.read_text())["address"], []
    for name, place in {
        "a": [],
        "b": ["--scheduler", address],
        "c": ["--scheduler", str(scheduler_file)],
    }.items():
        for command in [
            f"screen store --metadata meta.csv --target y -o {name}/scores.tsv",
            f"fit store --metadata meta.csv --target y --top 30 --sparsity 0-3 -o {name}/run",
            f"predict {name}/run store -o {name}/calls.tsv",
            "info store --verify",
        ]:
            with pytest.raises(SystemExit, match="0"):
                main([*command.split(), *place])
        outputs.append(
            [pd.read_table(Path(name, file)) for file in ("scores.tsv", "run/features.tsv", "calls.tsv")]
        )
    for expected, *others in zip(*outputs, strict=True):
        for other in others:
            pd.testing.assert_frame_equal(other, expected, rtol=1e-9)


def test_tasks_have_readable_names_and_no_counts_leave_the_client(tmp_path, scheduler_file, monkeypatch):
    import distributed.client

    ds = stored(tmp_path / "store", planted(n_samples=1000, n_features=4000), chunks=(1024, 1000))
    sent, send = [], Client._send_to_scheduler

    def measured(client, message):
        if message["op"] == "update-graph":
            sent.append(sum(len(frame) for frame in message["expr_ser"].frames))
        return send(client, message)

    monkeypatch.setattr(distributed.client.Client, "_send_to_scheduler", measured)
    with Client(scheduler_file=str(scheduler_file)), get_task_stream() as stream:
        result = gs.fit(ds, "y", top=3000, sparsity="0-2", refine=0)
    names = [str(one["key"]).rsplit("-", 1)[0] for one in stream.data]
    assert {"scoring-features", "gather-pool", "fit-path", "finding-equivalents"} <= set(names)
    assert names.count("fit-path") == 16
    assert 0 < sum(sent) < result.run["pool_size"] * 1000


@contextmanager
def killed_in(client, scheduler_file, name):
    """One more worker, which is killed once it has a task of that name."""
    before, done = set(client.nthreads()), threading.Event()
    with worker(scheduler_file) as victim:
        client.wait_for_workers(3, timeout=120)
        (address,) = set(client.nthreads()) - before

        def watch():
            while not done.wait(0.005):
                if any(name in str(key) for key in client.processing().get(address, ())):
                    return victim.kill()

        (killer := threading.Thread(target=watch)).start()
        try:
            yield
        finally:
            done.set()
            killer.join()
        assert victim.wait(5) != 0


def test_killing_a_worker_in_the_middle_of_a_fit_changes_nothing(ds, scheduler_file):
    expected = gs.fit(ds, "site", top=400)
    with Client(scheduler_file=str(scheduler_file)) as client, killed_in(client, scheduler_file, "fit-path"):
        result = gs.fit(ds, "site", top=400)
    pd.testing.assert_frame_equal(result.features, expected.features, rtol=1e-9)


def test_a_worker_that_cannot_see_the_store_says_so(ds, scheduler_file, tmp_path):
    cohort = Cohort.of(ds)
    (tmp_path / "store").rename(tmp_path / "elsewhere")
    with (
        Client(scheduler_file=str(scheduler_file)),
        pytest.raises(gs.GenoscaleError, match="shared file system"),
    ):
        rank(cohort, "y", Settings(), presence=False)


def test_an_address_that_does_not_answer_is_an_error(ds, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(SystemExit, match="No Dask scheduler answers"):
            main(
                [
                    "info",
                    str(tmp_path / "store"),
                    "--verify",
                    "--scheduler",
                    f"127.0.0.1:{silent.getsockname()[1]}",
                ]
            )


def test_estimators_work_inside_other_peoples_tasks(scheduler_file):
    ds = planted()
    pipeline = make_pipeline(gs.FisherSelector(top=20), gs.SparseClassifier(sparsity=range(3), select="cv"))
    X, y = ds.counts.values.T, ds.y.values
    expected = cross_val_score(pipeline, X, y, cv=4)
    with Client(scheduler_file=str(scheduler_file)), joblib.parallel_config("dask"):
        np.testing.assert_allclose(cross_val_score(pipeline, X, y, cv=4, n_jobs=-1), expected)


def test_a_client_that_is_not_the_default_one(ds, scheduler_file):
    client = Client(scheduler_file=str(scheduler_file), set_as_default=False)
    try:
        with dask.config.set(scheduler=client), get_task_stream(client) as stream:
            result = gs.fit(ds, "y", **SETTINGS)
    finally:
        client.close()
    assert stream.data
    pd.testing.assert_frame_equal(result.features, gs.fit(ds, "y", **SETTINGS).features, rtol=1e-9)


def test_progress_moves_during_a_scan(ds, scheduler_file, monkeypatch):
    seen = []
    monkeypatch.setattr(
        progress, "bar", lambda name, total: nullcontext(lambda n: seen.append((name, n, total)))
    )
    with Client(scheduler_file=str(scheduler_file)):
        gs.screen(ds, "y", top=5)
    steps = [(n, total) for name, n, total in seen if name == "Scoring features"]
    assert sum(n for n, _ in steps) == steps[0][1] > 2


def test_assemblies_to_reports_with_a_worker_killed_on_the_way(scheduler_file, tmp_path):
    genomes = Genomes(n_samples=60, length=8000)
    (folder := tmp_path / "assemblies").mkdir()
    for sample in range(genomes.n_samples):
        genomes.write(sample, folder)
    metadata = pd.DataFrame({"id": genomes.samples, "y": genomes.resistance()})

    def everything(name):
        gs.convert(folder, tmp_path / name)
        fitted, tested = (run(tmp_path / name, "y", metadata=metadata) for run in (gs.fit, gs.associate))
        for place, outcome in enumerate([fitted, tested]):
            outcome.save(tmp_path / f"{name}{place}")
            assert (tmp_path / f"{name}{place}" / "report.html").is_file()
        return [fitted.features, fitted.predictions, tested.associations.set_index("feature").sort_index()]

    expected = everything("threads")
    with Client(scheduler_file=str(scheduler_file)) as client, killed_in(client, scheduler_file, ""):
        for found, wanted in zip(everything("cluster"), expected, strict=True):
            pd.testing.assert_frame_equal(found, wanted, rtol=1e-4, atol=1e-5)


def test_a_command_says_what_it_waits_for_and_that_the_scheduler_was_lost(ds, tmp_path):
    file = tmp_path / "scheduler.json"
    with dask_process("scheduler", "--port", 0, "--scheduler-file", file) as scheduler:
        Client(scheduler_file=str(file), timeout=120).close()
        command = [
            sys.executable,
            "-m",
            "genoscale",
            "info",
            tmp_path / "store",
            "--verify",
            "--scheduler",
            file,
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert "Waiting for workers" in process.stderr.readline()
            scheduler.kill()
            rest = process.communicate(timeout=60)[1]
    assert re.fullmatch("Error: The Dask scheduler was lost.*\n", rest), rest


def test_the_pool_must_fit_each_worker_and_a_paused_one_is_named(ds, caplog, monkeypatch):
    monkeypatch.setattr(watching, "PATIENCE_SECONDS", 0.1)
    local = {
        "processes": False,
        "protocol": "tcp",
        "n_workers": 1,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
    }
    with Client(**local, host="127.0.0.1", memory_limit="100MB") as client:  # less than this process has
        with pytest.raises(gs.GenoscaleError, match=r"room for 0\.1 GiB"):
            check_room(Cohort.of(ds).matrix, 2000, 100_000, fitting=True)
        (paused,) = client.cluster.workers.values()

        def relieve():
            while "Waiting for memory" not in caplog.text and client.status == "running":
                time.sleep(0.05)
            paused.memory_manager.memory_limit = 2**40

        while paused.status.name != "paused":
            time.sleep(0.05)
        threading.Thread(target=relieve, daemon=True).start()
        assert gs.screen(ds, "y", top=3).sizes["feature"] == 3
    assert "Waiting for memory" in caplog.text
