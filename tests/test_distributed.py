"""Commands and functions against a real scheduler and worker processes, all on loopback."""

import functools
import http.server
import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream

import genoscale as gs
from genoscale.cli import main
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


def test_killing_a_worker_in_the_middle_of_a_fit_changes_nothing(ds, scheduler_file):
    expected = gs.fit(ds, "site", top=400)
    with Client(scheduler_file=str(scheduler_file)) as client:
        before = set(client.nthreads())
        with worker(scheduler_file) as victim:
            client.wait_for_workers(3, timeout=120)
            (address,) = set(client.nthreads()) - before
            done = threading.Event()

            def kill_while_fitting():
                while not done.is_set():
                    if any("fit-path" in str(key) for key in client.processing().get(address, ())):
                        return victim.kill()
                    time.sleep(0.005)

            (killer := threading.Thread(target=kill_while_fitting)).start()
            try:
                result = gs.fit(ds, "site", top=400)
            finally:
                done.set()
                killer.join()
            assert victim.wait(5) != 0
    pd.testing.assert_frame_equal(result.features, expected.features, rtol=1e-9)


def test_a_worker_that_cannot_see_the_store_says_so(ds, scheduler_file, tmp_path):
    from genoscale.api.screen import rank
    from genoscale.cohort import Cohort
    from genoscale.settings.fitting import Settings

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


def test_a_store_opens_from_a_url(ds, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/store"
            remote = gs.open(url).assign_coords(y=ds.y)
            np.testing.assert_array_equal(remote.counts, ds.counts)
            result = gs.fit(remote, "y", **SETTINGS)
            pd.testing.assert_frame_equal(
                result.model.predict(url), gs.fit(ds, "y", **SETTINGS).model.predict(ds)
            )
            (tmp_path / "store/counts/c/1/0").unlink()
            with pytest.raises(gs.GenoscaleError, match="counts/c/1/0 is missing"):
                gs.screen(remote, "y")
        finally:
            server.shutdown()
    with pytest.raises(gs.GenoscaleError, match=url):
        gs.open(url)
