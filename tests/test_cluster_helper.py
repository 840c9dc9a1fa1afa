import os
import signal
import time
from urllib.request import ProxyHandler, build_opener

import dask
import psutil
import pytest

import genoscale as gs
from genoscale.compute import current_client


def listening():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    connections = [one for process in processes for one in process.net_connections("tcp")]
    return {one.laddr for one in connections if one.status == psutil.CONN_LISTEN}


def test_the_cluster_is_current_on_loopback_with_a_live_dashboard_until_closed(capsys):
    before = listening()
    # A configured address, as in the Docker set-up, must not stop a local cluster from starting.
    with dask.config.set({"scheduler-address": "tcp://127.0.0.1:1"}):
        client = gs.local_cluster(workers=1, threads=2, dashboard_port=0)
    with client:
        assert current_client() is client
        assert list(client.nthreads().values()) == [2]
        opened = listening() - before
        assert len(opened) >= 4
        assert {address.ip for address in opened} == {"127.0.0.1"}
        link = capsys.readouterr().out.split()[-1]
        with build_opener(ProxyHandler({})).open(link, timeout=30) as response:
            assert b"Bokeh.embed" in response.read()
    assert current_client() is None
    assert not listening() & opened


def test_a_cluster_without_workers_is_refused():
    with pytest.raises(gs.GenoscaleError, match="`workers` must be 1 or more"):
        gs.local_cluster(workers=0)


def test_a_second_call_reuses_the_cluster_whose_workers_outlive_an_interrupt():
    with gs.local_cluster(workers=1, dashboard_port=0) as client:
        assert gs.local_cluster(workers=1, dashboard_port=0) is client
        (pid,) = client.run(os.getpid).values()
        os.kill(pid, signal.SIGINT)
        assert client.submit(lambda: time.sleep(0.5) or os.getpid()).result(timeout=60) == pid
