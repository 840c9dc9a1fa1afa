"""Scorers and objectives in a user's Python file, among them GenoLearn's `init`, `loop` and `post`."""

import os
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.scan.custom import one_each

# GenoLearn's own example divides with `where` and no `out`. The constants that this leaves unset are dropped.
warnings.filterwarnings("ignore", "'where' used without 'out'", module="genoscale_plugin")


@dataclass(frozen=True)
class Plugin:
    """A module's source, which travels to the workers and is run afresh for each call, so no state is shared."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: str | os.PathLike) -> "Plugin":
        try:
            return cls(os.fspath(path), Path(path).read_bytes())
        except OSError as error:
            raise GenoscaleError(f"Cannot read {path}: {error.strerror}.") from error

    @contextmanager
    def running(self) -> Iterator[dict[str, Any]]:
        """Yield the module's names. An error inside it is reported with its file and line."""
        try:
            names: dict[str, Any] = {"__name__": "genoscale_plugin", "__file__": self.path}
            exec(compile(self.source, self.path, "exec"), names)
            yield names
        except GenoscaleError as error:
            raise GenoscaleError(f"{self.path}: {error}") from error
        except Exception as error:
            lines = [
                frame.lineno
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == self.path
            ]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            where = f"{self.path}, line {line}" if line else self.path
            raise GenoscaleError(f"{where}: {type(error).__name__}: {error}") from error

    def vectorised(self) -> Callable[..., Any] | None:
        """The module's `score`, or None if it has GenoLearn's three functions."""
        with self.running() as names:
            if all(callable(names.get(name)) for name in ("init", "loop", "post")):
                return None
            if not callable(names.get("score")):
                raise GenoscaleError("a scorer defines `score`, or all of `init`, `loop` and `post`.")
            return names["score"]

    def function(self, *names: str) -> Callable[..., Any]:
        """The first of these that the module defines."""
        with self.running() as defined:
            if not (found := [defined[name] for name in names if callable(defined.get(name))]):
                raise GenoscaleError(f"it defines no function `{names[0]}`.")
            return found[0]

    def score(self, *args: Any) -> Any:
        with self.running() as names:
            return names["score"](*args)

    def stream(self, samples: Iterable[np.ndarray], labels: np.ndarray, n_features: int) -> np.ndarray:
        """Feed GenoLearn's functions one sample at a time. Their smaller is our larger."""
        targets = labels.tolist()
        loader = SimpleNamespace(
            meta={"targets": sorted(set(targets))}, n=len(targets), m=n_features, c=len(set(targets))
        )
        with self.running() as names:
            args, kwargs = names["init"](loader)
            for i, (x, label) in enumerate(zip(samples, targets, strict=True), 1):
                names["loop"](i, x, label, "Train", *args, **kwargs)
            scores = one_each(names["post"](len(targets), "Train", *args, **kwargs), n_features)
        return -scores

    def stream_block(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self.stream(values, labels, values.shape[1])
