"""The user's objective and its gradient, from `gradient=` or from JAX."""

import inspect
import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError

Function = Callable[..., Any]

_HASTY: dict[str, Any] = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
# The calls, or intermediate values, after which unoptimised code has cost about as much as compiling again.
_HASTY_CALLS, _HASTY_VALUES = 2000, 30_000_000


@dataclass(frozen=True)
class Oracle:
    """`both` returns the value and the gradient. It is None if only finite differences can give one."""

    value: Callable[[np.ndarray], float]
    both: Callable[[np.ndarray], tuple[float, np.ndarray]] | None


def double_precision(wanted: bool = True) -> AbstractContextManager[Any]:
    """Make JAX, if it is in use, compute in float64 within this block and thread only."""
    if sys.modules.get("jax") is None:
        return nullcontext()
    import jax  # first, so as to wait for another thread that is still importing it
    import jax.experimental

    home: Any = jax if hasattr(jax, "enable_x64") else jax.experimental
    return home.enable_x64(wanted)


def bind(function: Function, data: Any, name: str) -> Callable[[Any], Any]:
    """A function of the parameters alone, from one that takes `(params)` or `(params, data)`."""
    if not callable(function):
        raise GenoscaleError(f"The {name} must be a function, not {function!r}.")
    if data is not None and not _takes(function, 2):
        if name == "objective":
            raise GenoscaleError("`data` was given, so the objective must take (params, data).")
        return function
    if data is None and _takes(function, 1):
        return function
    return lambda params: function(params, data)


def _takes(function: Function, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # a compiled function without a signature
        pass
    return True


def check_data(data: Any, where: str = "data") -> None:
    """Refuse NaN in the arrays and tables of `data`, however they are nested."""
    if isinstance(data, dict | list | tuple):
        for key, part in data.items() if isinstance(data, dict) else enumerate(data):
            check_data(part, f"{where}[{key!r}]")
    elif hasattr(data, "select_dtypes"):
        check_data(data.select_dtypes("number").to_numpy(float, na_value=np.nan), where)
    elif hasattr(data, "tocoo"):
        check_data(data.tocoo().data, where)
    elif isinstance(data, float) or (
        hasattr(data, "__array__") and isinstance(getattr(data, "dtype", None), np.dtype | None)
    ):
        values = np.asarray(data)
        if values.dtype.kind in "fc" and np.isnan(values).any():
            raise GenoscaleError(f"The data contain NaN, in {where}.")


def value_of(objective: Callable[[Any], Any], params: np.ndarray) -> float:
    with double_precision(), np.errstate(all="ignore"):
        value = np.asarray(objective(params))
    if value.size != 1 or value.dtype.kind not in "iuf":
        raise GenoscaleError(
            f"The objective must return one number, not {value.dtype} of shape {value.shape}."
        )
    return float(value.item())


def make_oracle(
    objective: Function, gradient: Function | None, data: Any, start: np.ndarray, jit: bool
) -> Oracle:
    function = bind(objective, data, "objective")
    if gradient is not None:
        return _given(function, bind(gradient, data, "gradient"), start, jit)
    if find_spec("jax") is not None and (traced := _differentiated(function, start, jit)) is not None:
        return traced
    if jit:
        raise GenoscaleError("jit=True needs JAX: pip install jax.")
    logging.getLogger("genoscale").info(
        "The objective is not written in jax.numpy and has no `gradient`, so each gradient takes %d calls.",
        2 * len(start),
    )
    return Oracle(lambda params: value_of(function, params), None)


def _given(function: Function, gradient: Function, start: np.ndarray, jit: bool) -> Oracle:
    if jit and sys.modules.get("jax") is not None:
        try:
            return _from_pair(_Compiled(lambda params: (function(params), gradient(params)), start))
        except TypeError:  # they are not written in jax.numpy, and there is nothing to compile
            pass
    return Oracle(
        lambda params: value_of(function, params),
        _from_pair(lambda params: (value_of(function, params), gradient(params))).both,
    )


def _differentiated(function: Function, start: np.ndarray, jit: bool) -> Oracle | None:
    """JAX's gradient: compiled if the objective can be, eager if it branches on values, else None."""
    import jax

    pair = jax.value_and_grad(function)
    # Any failure may just mean that this is NumPy code. A real fault is raised again by the first plain call.
    try:
        return _from_pair(_Compiled(pair, start))
    except Exception as error:
        with suppress(Exception):  # a loop that carries float32 takes no float64
            return _from_pair(_Compiled(jax.value_and_grad(partial(_in_single_precision, function)), start))
        if jit:
            value_of(function, start)
            raise GenoscaleError(f"jit=True, but JAX cannot compile the objective: {error}") from error
    try:
        with double_precision():
            pair(start)
    except Exception:
        return None
    return _from_pair(pair)


def _in_single_precision(function: Function, params: Any) -> Any:
    with double_precision(False):
        return function(params.astype(np.float32))


class _Compiled:
    """A function compiled by JAX: hastily at first, and optimised once enough calls have shown a need.

    Most searches end after a hundred calls, which take less time than an optimised compilation.
    """

    def __init__(self, function: Function, start: np.ndarray) -> None:
        import jax
        from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

        with double_precision():
            # The data become arguments: as constants they would be copied into the program, which is slow.
            traced = jax.make_jaxpr(function)(start)
            self._arrays = [
                jax.device_put(constant if isinstance(constant, jax.Array) else np.asarray(constant))
                for constant in traced.consts
            ]
            program = jax.jit(lambda arrays, params: jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, arrays))(params))
            self._lowered = program.lower(self._arrays, start)
            try:
                self._program = self._lowered.compile(_HASTY)
            except RuntimeError:  # this version of XLA lacks one of the options
                self._program = self._lowered.compile()
        values = sum(getattr(out.aval, "size", 0) for step in traced.jaxpr.eqns for out in step.outvars)
        self._hasty_calls = min(_HASTY_CALLS, _HASTY_VALUES // max(1, values))

    def __call__(self, params: np.ndarray) -> Any:
        self._hasty_calls -= 1
        if self._hasty_calls == -1:
            self._program = self._lowered.compile()
        return self._program(self._arrays, params)


def _from_pair(pair: Function) -> Oracle:
    def both(params: np.ndarray) -> tuple[float, np.ndarray]:
        with double_precision(), np.errstate(all="ignore"):
            value, gradient = pair(params)
            gradient = np.array(gradient, float)
        if gradient.shape != params.shape:
            raise GenoscaleError(f"The gradient must have shape {params.shape}, not {gradient.shape}.")
        return float(np.asarray(value)), gradient

    return Oracle(lambda params: both(params)[0], both)
