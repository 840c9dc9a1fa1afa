"""Numba's cache on disk, made so that no fault in it can fail a run or load the wrong code."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature

from genoscale import progress

_LOCK_SECONDS = 10


class KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that it could compile, which takes longer than most small jobs."""
        rtsys.initialize(target_context)
        try:
            loaded = self._load_overload(sig, target_context)
            if loaded is not None and tuple(loaded.signature.args) != tuple(normalize_signature(sig)[0]):
                raise ValueError("the index points to the code of another signature")
        except Exception:  # a damaged pickle can raise anything
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            progress.say_once(
                "Compiling for this machine, which takes some seconds the first time that a step runs."
            )
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        """Under a lock, as two processes would otherwise give their files the same number."""
        from filelock import FileLock

        with suppress(Exception), FileLock(f"{self.cache_path}/numba.lock", timeout=_LOCK_SECONDS):
            super().save_overload(sig, data)
