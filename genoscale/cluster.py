"""A Dask cluster on this machine, for its dashboard."""

import signal
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from genoscale.errors import GenoscaleError

if TYPE_CHECKING:
    from distributed import Client

LOOPBACK = "127.0.0.1"
_started: dict[tuple, "Client"] = {}


def local_cluster(
    workers: int | None = None,
    threads: int | None = None,
    *,
    memory_limit: str | int | None = "auto",
    dashboard_port: int = 8787,
) -> "Client":
    """Start worker processes, make them the current scheduler, and print the dashboard's link.

    Everything listens on 127.0.0.1 only, since a scheduler runs any code that is sent to it. Closing the
    client, or leaving its `with` block, stops the cluster. A second call returns the same cluster, or replaces it
    if the arguments differ. In a script, call this under `if __name__ == "__main__":`.

    Parameters
    ----------
    workers, threads : int, optional
        The number of processes, and of threads in each. By default they share out all cores.
    memory_limit : str or int
        For each worker, such as "4GB". By default they share out all memory.
    dashboard_port : int
        0 takes any free port, as does a port that is in use.
    """
    import dask
    from distributed import Client

    for name, count in {"workers": workers, "threads": threads}.items():
        if count is not None and count < 1:
            raise GenoscaleError(f"`{name}` must be 1 or more, not {count}.")
    asked = workers, threads, memory_limit, dashboard_port
    for other, client in list(_started.items()):
        if other != asked or client.status != "running":
            _started.pop(other).close()
    if asked not in _started:
        # A client closes only a cluster that it started itself, which it does when it knows of no address.
        with dask.config.set({"scheduler-address": None}):
            _started[asked] = Client(
                n_workers=workers,
                threads_per_worker=threads,
                memory_limit=memory_limit,
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:{dashboard_port}",
                preload=[__name__],
            )
    client = _started[asked]
    if find_spec("bokeh"):
        print(f"Dask dashboard: {client.dashboard_link}")
    else:
        print("The cluster is running. Its dashboard needs bokeh, which the `notebook` extra installs.")
    return client


def dask_setup(worker: Any) -> None:
    """Dask runs this in each worker. Jupyter's Stop, like Ctrl-C, signals them all, and is meant for the client."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
