"""Run Dask tasks on whichever scheduler is current, with progress."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import dask
from dask.callbacks import Callback
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from genoscale import progress


def current_client() -> Any:
    """The `distributed.Client` that Dask would use, or None on a local scheduler."""
    if "distributed" not in sys.modules:
        return None
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return client if isinstance(client, sys.modules["distributed"].Client) else None


def thread_count() -> int:
    """How many tasks the current scheduler runs at once."""
    if client := current_client():
        return max(1, sum(client.nthreads().values()))
    return dask.config.get("num_workers", None) or CPU_COUNT or os.cpu_count() or 1


def share(value: Any, name: str) -> Any:
    """Wrap a large argument of many tasks, so that it enters the graph once and is never hashed."""
    return dask.delayed(value, name=f"{name}-{os.urandom(8).hex()}", traverse=False)


def compute(tasks: Sequence[Any], description: str | None = None) -> list[Any]:
    """Compute delayed tasks and return their results in order."""
    if client := current_client():
        return _on_cluster(client, tasks, description)
    # BLAS threads under Dask threads are many times slower than one BLAS thread for each task.
    with progress.bar(description, 1) as advance, threadpool_limits(1):

        def finished(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
            advance(1 / sum(len(state[stage]) for stage in ("ready", "waiting", "running", "finished")))

        callbacks = [*Callback.active, (None, None, None, finished, None)]
        return list(dask.compute(*tasks, traverse=False, callbacks=callbacks))


def _on_cluster(client: Any, tasks: Sequence[Any], description: str | None) -> list[Any]:
    from distributed import as_completed

    futures = client.compute(list(tasks), traverse=False)
    with progress.bar(description, len(futures)) as advance:
        for future in as_completed(futures):
            if future.status == "error":
                client.cancel([other for other in futures if other is not future])
                future.result()
            advance(1)
    return client.gather(futures)
