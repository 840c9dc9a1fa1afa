"""Wait for tasks on a cluster: show their progress, say what holds them up, and explain what was lost."""

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from genoscale import progress
from genoscale.errors import GenoscaleError

log = logging.getLogger("genoscale")
PATIENCE_SECONDS = 3
_GO_ON = "Earlier outputs are unchanged; a conversion or a sweep continues where it stopped."


def on_cluster(client: Any, tasks: Sequence[Any], steps: Sequence[Any], description: str | None) -> list[Any]:
    with explained(client):
        pending = client.compute([*tasks, *steps], traverse=False)
        futures, asked, told = pending[: len(tasks)], (start := time.monotonic()), None
        try:
            with progress.bar(description, len(pending)) as advance:
                while pending:
                    time.sleep(min(0.1, 0.001 + (time.monotonic() - start) / 50))
                    states = [future.status for future in pending]
                    for future, state in zip(pending, states, strict=True):
                        if state in ("error", "cancelled"):
                            future.result()
                    # A step is let go once it is done, so that the workers need not keep its result.
                    pending = [one for one, state in zip(pending, states, strict=True) if state != "finished"]
                    advance(len(states) - len(pending))
                    if time.monotonic() - asked > PATIENCE_SECONDS:
                        asked, before, told = time.monotonic(), told, _obstacle(client)
                        if told and told != before:
                            log.warning(told)
            return client.gather(futures)
        except BaseException:
            for future in (*futures, *pending):
                future.release()
            raise


def workers_of(client: Any) -> list[dict[str, Any]]:
    """Some of them, which are taken to be alike."""
    with explained(client):
        return list(client.scheduler_info().get("workers", {}).values())


def _obstacle(client: Any) -> str | None:
    if not (workers := workers_of(client)):
        return "Waiting for workers, as the scheduler has none. Start one, or stop and run without a cluster."
    if all(worker.get("status") == "paused" for worker in workers):
        return "Waiting for memory, as the workers have paused. Give each more memory or fewer threads, or lower --top."
    return None


@contextmanager
def explained(client: Any) -> Iterator[None]:
    from distributed import KilledWorker

    lost = GenoscaleError(f"The Dask scheduler was lost. Start it, and run this again. {_GO_ON}")
    if client.status != "running":
        raise lost
    try:
        yield
    except KilledWorker as error:
        raise GenoscaleError(
            f"Workers died again and again in {str(error.task).rpartition('-')[0]}, most likely for lack of memory. "
            f"Give each more memory or fewer threads, and run this again. {_GO_ON}"
        ) from None
    except CancelledError:
        cancelled = GenoscaleError(
            f"The cluster was restarted or cancelled the tasks. Run this again. {_GO_ON}"
        )
        raise (cancelled if client.status == "running" else lost) from None
    except Exception:
        if client.status != "running":
            raise lost from None
        raise
