"""How counts enter screening and the model. A new transform is one class here, and its name in `settings`."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.store.profile import Profile

_LOG_GRID = 2**16


@dataclass(frozen=True)
class Transform:
    """Values as they are; the base of the others. Counts are features by samples."""

    name: ClassVar[str] = "none"
    unit: ClassVar[str] = "per unit"
    # Whether 0 and 1 stay as they are in every sample, so that the kernels over bits apply.
    keeps_bits: ClassVar[bool] = True
    presence_only: ClassVar[bool] = False
    # Whether all features come out on one scale, on which a rare one should be shrunk more.
    common_scale: ClassVar[bool] = False

    def __call__(self, counts: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        return counts.astype(dtype)

    def of_columns(self, columns: np.ndarray) -> Self:
        """The transform for counts that have only some of the columns, if it needs anything of each sample."""
        return self

    def compact(self, counts: np.ndarray) -> np.ndarray:
        """The values in the smallest dtype that will do for a solver."""
        return counts

    def summable(self, counts: np.ndarray) -> np.ndarray:
        """The values for a scan, whose sums must not depend on their order."""
        return counts

    def having_seen(self, highest: float) -> "Transform":
        """What a model applies whose pool held no count above `highest`, where the user named no transform."""
        return self

    def to_json(self) -> dict[str, Any]:
        return {"transform": self.name}


@dataclass(frozen=True)
class Presence(Transform):
    name = "presence"
    unit = "when present"
    presence_only = common_scale = True

    def __call__(self, counts: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        return (counts != 0).astype(dtype)

    def compact(self, counts: np.ndarray) -> np.ndarray:
        return self(counts, np.uint8)

    def summable(self, counts: np.ndarray) -> np.ndarray:
        return self(counts, np.uint8)


@dataclass(frozen=True)
class Log(Transform):
    """
    >>> Log()(np.array([0, 1, 255], np.uint8))
    array([0., 1., 8.])
    """

    name = "log"
    unit = "per unit of log2(1 + count)"
    common_scale = True

    def __call__(self, counts: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        values = counts.astype(dtype)
        if counts.dtype.kind != "u" and (values < 0).any():
            raise GenoscaleError(
                f"The log transform needs values of 0 or more, not {values.min():g}. Use `none`."
            )
        values += 1
        return np.log2(values, out=values)

    def compact(self, counts: np.ndarray) -> np.ndarray:
        binary = counts.dtype == np.uint8 and counts.max(initial=0) <= 1
        return counts if binary else self(counts, np.promote_types(counts.dtype, np.float32))

    def summable(self, counts: np.ndarray) -> np.ndarray:
        """Logs of whole numbers are put on a grid."""
        if counts.dtype.kind == "f":
            return self(counts)
        if counts.dtype.kind == "u" and counts.max(initial=0) < 2**16:
            return _log_table().take(counts)
        return _on_grid(self(counts))

    def having_seen(self, highest: float) -> Transform:
        # A model that saw only 0 and 1 knows nothing of copy number: a repeat in a new genome is just present.
        return PRESENCE if highest <= 1 else self


def _on_grid(logs: np.ndarray) -> np.ndarray:
    return np.rint(logs * _LOG_GRID) / _LOG_GRID


@cache
def _log_table() -> np.ndarray:
    return _on_grid(Log()(np.arange(2**16)))


RAW, PRESENCE = Transform(), Presence()
_TRANSFORMS = {kind.name: kind for kind in Transform.__subclasses__()} | {RAW.name: Transform}


def transform_named(name: str) -> Transform:
    if name not in _TRANSFORMS:
        raise GenoscaleError(f"There is no transform {name!r}. Choose from {', '.join(_TRANSFORMS)}.")
    return _TRANSFORMS[name]()


def default_transform(profile: Profile) -> Transform:
    return Log() if profile.whole and profile.low >= 0 else RAW


def transform_from_json(content: dict[str, Any]) -> Transform:
    return transform_named(content["transform"])
