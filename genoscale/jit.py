"""The one way in which genoscale compiles a function."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np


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


def inner_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing. Numba then counts no references, so slicing in a hot loop is free."""
    return kernel(function, _nrt=False)


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    room = np.zeros(size + 64, dtype)
    return room[-room.ctypes.data % 64 // itemsize :][:size].reshape(shape)
