"""Timing and tables."""

import time
from collections.abc import Callable, Sequence
from typing import Any


def cpu_seconds(function: Callable[[], Any], budget: float = 0.5) -> tuple[float, Any]:
    """The least CPU time of up to five calls, which stop once `budget` seconds are spent, and the result."""
    times: list[float] = []
    while len(times) < 5 and (not times or sum(times) < budget):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def heading(*cells: str) -> None:
    print()
    row(cells)
    row(["---"] * len(cells))


def row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
