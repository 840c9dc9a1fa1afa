"""Progress bars for long steps, shown on a terminal and in a notebook."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_one_bar = threading.Lock()


@contextmanager
def bar(description: str | None, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar by some amount. A bar inside another bar is not shown."""
    console = Console(stderr=True)
    watched = console.is_terminal or console.is_jupyter
    if description is None or not watched or not _one_bar.acquire(blocking=False):
        yield lambda amount: None
        return
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    try:
        with Progress(*columns, console=console, transient=True) as progress:
            task = progress.add_task(description, total=total)
            yield lambda amount: progress.advance(task, amount)
    finally:
        _one_bar.release()
