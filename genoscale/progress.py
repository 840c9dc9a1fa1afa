"""Progress bars for long steps, on a terminal and in a notebook; and a word on whatever is being waited for."""

import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

Advance = Callable[[float], None]
always_say = False  # a command speaks in a job's log too
_one_bar = threading.Lock()
_said: set[str] = set()
_displays: dict[int, Any] = {}
_REDRAW_SECONDS = 0.2


def on_worker() -> bool:
    """Whether this thread is running a task of a Dask cluster."""
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return bool(sys.modules["distributed"].get_worker())
    return False


def _shell() -> Any:
    """IPython's, in a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def say_once(message: str) -> None:
    """Tell whoever is watching, from a worker too."""
    if message not in _said:
        _said.add(message)
        if on_worker():
            sys.modules["distributed"].print(message, file=sys.stderr)
        elif always_say or _on_terminal() or _shell():
            with suppress(OSError):
                print(message, file=sys.stdout if _shell() else sys.stderr, flush=True)


@contextmanager
def bar(description: str | None, total: float | None) -> Iterator[Advance]:
    """Yield a function that advances a bar by some amount. A bar inside another bar is not shown."""
    if description is None or not (_shell() or _on_terminal()) or not _one_bar.acquire(blocking=False):
        yield lambda amount: None
        return
    try:
        with (_in_notebook if _shell() else _in_terminal)(description, total) as advance:
            yield advance
    finally:
        _one_bar.release()


@contextmanager
def _in_terminal(description: str, total: float | None) -> Iterator[Advance]:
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


@contextmanager
def _in_notebook(description: str, total: float | None) -> Iterator[Advance]:
    """Plain HTML, since a widget breaks once the notebook is saved. A cell's bars share one output."""
    from IPython.display import display

    if (cell := _shell().execution_count) not in _displays:
        _displays.clear()
        _displays[cell] = display({"text/plain": ""}, raw=True, display_id=True)
    output, done, drawn = _displays[cell], 0.0, 0.0

    def advance(amount: float) -> None:
        nonlocal done, drawn
        done += amount
        if time.monotonic() - drawn > _REDRAW_SECONDS:
            drawn, extent = time.monotonic(), f' value="{done / total:.2f}"' if total else ""
            output.update(
                {"text/html": f"<progress{extent}></progress> {html.escape(description)}"}, raw=True
            )

    advance(0)
    try:
        yield advance
    finally:
        output.update({"text/plain": ""}, raw=True)
