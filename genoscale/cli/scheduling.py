"""The Dask scheduler that a command's options choose."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from genoscale.errors import GenoscaleError

CONNECT_SECONDS = 5

Workers = Annotated[
    int | None,
    typer.Option(min=1, help="Local threads.", show_default="all cores", rich_help_panel="Computing"),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="A Dask scheduler's address or scheduler file.", rich_help_panel="Computing"
    ),
]


@contextmanager
def scheduling(workers: int | None, scheduler: str | None) -> Iterator[None]:
    """Make local threads, or the cluster at an address, the current scheduler."""
    if scheduler is None:
        import dask

        with dask.config.set(scheduler=None, num_workers=workers):
            yield
        return
    if workers is not None:
        raise GenoscaleError(
            "--workers sets local threads, and a cluster has its own. Give only one of the two."
        )
    from distributed import Client

    # Its tracebacks of a lost connection would bury the message about it.
    for name in ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
    is_file = os.path.isfile(scheduler)
    if not is_file and Path(scheduler).suffix == ".json":
        raise GenoscaleError(f"The scheduler file {scheduler} does not exist. Start the scheduler first.")
    try:
        client = Client(**{"scheduler_file" if is_file else "address": scheduler}, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise GenoscaleError(
            f"No Dask scheduler answers at {scheduler}. Check the address, and that `dask scheduler` is running."
        ) from error
    with client:
        yield
