"""One attempt at a conversion: its scratch folder, and its Dask tasks, which stop together when one fails."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genoscale.compute import compute, share, task
from genoscale.errors import GenoscaleError


class _StoppedError(GenoscaleError):
    pass


@dataclass(frozen=True)
class Attempt:
    """Finished parts outlive an attempt, in `parts`. Everything in `scratch` ends with it."""

    parts: Path
    scratch: Path

    @property
    def _flag(self) -> Path:
        return self.scratch / "running"

    def start(self) -> None:
        self.parts.mkdir(exist_ok=True)
        self.scratch.mkdir()
        self._flag.touch()

    def stop(self) -> None:
        self._flag.unlink(missing_ok=True)

    def check(self) -> None:
        """Give up if the attempt is over. A file carries the signal, so that it reaches other machines."""
        if not self._flag.exists():
            raise _StoppedError(
                f"A worker cannot see the work folder {self.parts.parent}. "
                "On a cluster, put the store and the inputs on a shared file system."
            )

    def map(
        self, function: Callable[..., Any], shared: Any, items: Iterable[Any], description: str
    ) -> list[Any]:
        """Call `function(attempt, shared, item)` for each item. After a failure, no task is left running."""
        common, name = share((self, function, shared), "shared"), function.__name__.strip("_")
        results = compute([task(_guarded, name)(common, item) for item in items], description)
        if errors := [result for result in results if isinstance(result, Exception)]:
            raise min(errors, key=lambda error: isinstance(error, _StoppedError))
        return results


def _guarded(common: tuple[Attempt, Callable[..., Any], Any], item: Any) -> Any:
    attempt, function, shared = common
    try:
        attempt.check()
        return function(attempt, shared, item)
    except Exception as error:
        attempt.stop()
        return error
