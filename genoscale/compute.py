"""Run Dask tasks on whichever scheduler is current, with progress."""

import sys
import uuid
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import dask
import dask.threaded
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from threadpoolctl import ThreadpoolController

from genoscale import progress
from genoscale.watching import explained, on_cluster, workers_of


def current_client() -> Any:
    """The `distributed.Client` that Dask would use. None on a local scheduler, and inside a cluster's task."""
    if "distributed" not in sys.modules or progress.on_worker():
        return None
    chosen = dask.config.get("scheduler", None)
    client = (
        chosen if hasattr(chosen, "scheduler_info") else getattr(dask.base.get_scheduler(), "__self__", None)
    )
    return client if isinstance(client, sys.modules["distributed"].Client) else None


def thread_count() -> int:
    """How many tasks the current scheduler runs at once."""
    if client := current_client():
        with explained(client):
            return max(1, sum(client.nthreads().values()))
    return 1 if progress.on_worker() else dask.config.get("num_workers", None) or CPU_COUNT


def threads_in_a_process() -> int:
    """How many tasks share one limit on memory."""
    client = current_client()
    return max((one["nthreads"] for one in workers_of(client)), default=1) if client else thread_count()


def memory_room(needed: int, in_tasks: bool = False) -> int:
    """The bytes that this process may take, or else that which runs tasks, within a container's or a job's limits."""
    if needed < 2**27:  # spares an import
        return needed
    from distributed import get_worker
    from distributed.system import memory_limit

    if in_tasks and (client := current_client()):
        limits = [one["memory_limit"] for one in workers_of(client) if one["memory_limit"]]
        return int(0.8 * min(limits)) if limits else needed
    own = get_worker().memory_manager.memory_limit if progress.on_worker() else None
    return int(0.8 * min(memory_limit(), own or memory_limit()))


class _Opaque:
    """Keeps Dask from searching or hashing a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def task(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Like `dask.delayed`, under a name that reads well in the dashboard.

    Delayed values may be arguments, or lists of them. Every other argument is passed as it is.
    """

    def call(*args: Any) -> Any:
        wrapped = [arg if _is_delayed(arg) else _Opaque(arg) for arg in args]
        return dask.delayed(_call, pure=False)(_Opaque(function), *wrapped, dask_key_name=_key(name))

    return call


def _is_delayed(value: Any) -> bool:
    return isinstance(value, Delayed) or (
        type(value) is list and bool(value) and isinstance(value[0], Delayed)
    )


def _call(function: _Opaque, *args: Any) -> Any:
    return function.value(*(arg.value if isinstance(arg, _Opaque) else arg for arg in args))


def _key(name: str) -> str:
    return f"{name}-{uuid.uuid4().hex}"


def share(value: Any, name: str) -> Any:
    """Wrap a large argument of many tasks, so that it enters the graph once and is never hashed."""
    return dask.delayed(value, name=_key(name), traverse=False)


def compute(tasks: Sequence[Any], description: str | None = None, steps: Sequence[Any] = ()) -> list[Any]:
    """Compute delayed tasks and return their results in order. `steps` are tasks on the way, which show progress."""
    if not tasks:
        return []
    if client := current_client():
        return on_cluster(client, tasks, steps, description)
    # BLAS threads under Dask threads are many times slower than one BLAS thread for each task.
    with progress.bar(description, 1) as advance, _native_pools(len(sys.modules)).limit(limits=1):

        def finished(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
            advance(1 / sum(len(state[stage]) for stage in ("ready", "waiting", "running", "finished")))

        callbacks = [*Callback.active, (None, None, None, finished, None)]
        # Naming the default spares Dask from importing `distributed` to look for a client.
        scheduler = dask.config.get("scheduler", None) or dask.threaded.get
        if progress.on_worker():  # a task that waited for other tasks could hold the only thread
            scheduler = "synchronous"
        return list(dask.compute(*tasks, traverse=False, callbacks=callbacks, scheduler=scheduler))


@lru_cache(maxsize=1)
def _native_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can load another."""
    return ThreadpoolController()


def keep(delayed: Any, description: str | None = None) -> tuple[Any, Any]:
    """Compute a large value. Returns it, and a stand-in through which later tasks use it where it lies.

    On a cluster the stand-in keeps its recipe, so it outlives the worker that holds it.
    """
    if client := current_client():
        with explained(client):
            delayed = client.persist(delayed)
    (value,) = compute([delayed], description)
    return value, delayed if client else share(value, "pool")
