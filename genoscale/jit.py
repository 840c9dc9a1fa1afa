"""The one way in which genoscale compiles a function."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature

from genoscale.kernel_cache import KernelCache

intrinsic: Any = extending.intrinsic
# Sums may be reordered, so that they vectorise; infinities keep their meaning.
REORDER = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first call, without the GIL, and keep the result on disk where a folder is writable.

    Numba's cache misses an edit to a callee in another file, so keep a kernel and its callees together.
    """
    if function is None:
        return lambda decorated: kernel(decorated, **options)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return _cached(numba.njit(**options)(function), function)


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = KernelCache(function)
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing. Numba then counts no references, so slicing in a hot loop is free."""
    return kernel(function, _nrt=False)


class Callback:
    """A function that kernels in other files reach through `call`, by its address.

    They are thus compiled once for all such functions, and their caches stay right when one is edited.
    """

    _compiling = threading.Lock()

    def __init__(self, function: Callable[..., None], signature: str) -> None:
        self._function, self._signature = function, signature
        self._compiled: Any = None

    @property
    def address(self) -> int:
        if self._compiled is None:
            with self._compiling:
                if self._compiled is None:
                    options = {"error_model": "numpy", "fastmath": REORDER}
                    own = CFunc(self._function, normalize_signature(self._signature), {}, options)
                    _cached(own, self._function).compile()
                    self._compiled = own
        return self._compiled.address


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call a `Callback` with a tuple of arguments, which must have the types of its signature."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [builder.extract_value(args[1], i) for i in range(len(arguments))]
        kind = ir.FunctionType(context.get_value_type(numba.void), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)
        return context.get_dummy_value()

    return numba.void(numba.int64, arguments), generate


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    room = np.zeros(size + 64, dtype)
    return room[-room.ctypes.data % 64 // itemsize :][:size].reshape(shape)
