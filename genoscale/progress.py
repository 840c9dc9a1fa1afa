"""Progress bars for long steps, shown on a terminal and in a notebook."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_one_bar = threading.Lock()


@contextmanager
def bar(description: str | None, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar by some amount. A bar inside another bar is not shown."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if description is None or not watched or not _one_bar.acquire(blocking=False):
        yield lambda amount: None
        return
    try:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task(description, total=total)
            yield lambda amount: progress.advance(task, amount)
    finally:
        _one_bar.release()
