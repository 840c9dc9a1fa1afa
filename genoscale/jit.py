"""The one way in which genoscale compiles a function."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first call, without the GIL, and keep the result on disk where a folder is writable.

    Numba's cache misses an edit to a callee in another file, so keep a kernel and its callees together.
    """
    if function is None:
        return lambda decorated: kernel(decorated, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)
