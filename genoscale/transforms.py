"""How counts enter screening and the model. A new transform is one class here, and its name in `settings`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.jit import kernel
from genoscale.kinds import LABELS, Kind, Variants
from genoscale.store.profile import Profile

_LOG_GRID = 2**16
_MOST_READS = 10_000  # for each feature that is present, at the common depth
_FEW_READS, _ENOUGH_READS = 10, 500  # for a call, however deep the training samples were
_MOST_STRETCH = 2.0  # beyond twice its depth, a sample says nothing of what more reads would show
_FEWEST_PARTS = 10  # the sum of fewer features is no depth
# The profile of the data as they are (given None), or of what a transform makes of them.
Measure = Callable[["Transform | None"], Profile]


@dataclass(frozen=True)
class Transform:
    """Values as they are; the base of the others. Counts are features by samples."""

    name: ClassVar[str] = "none"
    unit: ClassVar[str] = "per unit"
    described: ClassVar[str] = "measurements, used as they are"
    # Whether such data are what an organism inherits, so that samples fall into lineages.
    inherited: ClassVar[bool] = False
    needs_samples: ClassVar[bool] = False
    # Whether 0 and 1 stay as they are in every sample, so that the kernels over bits apply.
    keeps_bits: ClassVar[bool] = True
    presence_only: ClassVar[bool] = False
    # Whether all features come out on one scale, on which a rare one should be shrunk more.
    common_scale: ClassVar[bool] = False

    def __call__(self, counts: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        return counts.astype(dtype)

    @classmethod
    def learn(cls, profile: Profile, n_features: int) -> Self:
        """From the training samples' profile. No label has a part in it."""
        return cls()

    def bound(self, measure: Measure) -> Self:
        """The transform for some data, if it `needs_samples`: their totals, say."""
        return self

    def of_columns(self, columns: np.ndarray) -> Self:
        """The transform for counts that have only some of the columns, if it needs anything of each sample."""
        return self

    def too_shallow(self, profile: Profile) -> np.ndarray:
        """The samples that hold too little to be compared with those that the transform was learned from."""
        return np.zeros(len(profile.total), bool)

    def compact(self, counts: np.ndarray) -> np.ndarray:
        """The values in the smallest dtype that will do for a solver."""
        return counts

    def summable(self, counts: np.ndarray) -> np.ndarray:
        """The values for a scan, whose sums must not depend on their order."""
        return counts

    def roughly(self, counts: np.ndarray) -> np.ndarray:
        """Values for a picture, which need nothing else of the samples."""
        return self(counts)

    def sums_exactly(self, dtype: np.dtype) -> bool:
        """Whether the sums of squares of `summable` values need no guard against rounding."""
        return dtype.kind != "f" and (self.common_scale or dtype.itemsize == 1)

    def least_range(self, ranges: np.ndarray) -> float:
        """On a common scale, a feature that varies over less than this is penalised as if it did not."""
        return 1.0

    def having_seen(self, highest: float) -> "Transform":
        """What a model applies whose pool held no count above `highest`, where the user named no transform."""
        return self

    def to_json(self) -> dict[str, Any]:
        return {"transform": self.name}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        return cls()


@dataclass(frozen=True)
class Presence(Transform):
    name = "presence"
    unit = "when present"
    described = "presence and absence"
    presence_only = common_scale = inherited = True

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
    described = "counts, as log2(1 + count)"
    common_scale = inherited = True

    def __call__(self, counts: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        values = _not_negative(counts, self).astype(dtype)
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


@dataclass(frozen=True)
class Dosage(Transform):
    name = "dosage"
    unit = "per copy"
    described = "0, 1 or 2 copies, used as they are"
    common_scale = inherited = True


@dataclass(frozen=True, eq=False)
class Relative(Transform):
    """What log2(1 + count) would be on average, had every sample been read to one `depth`.

    A plain log of rescaled counts would not do: a deeper sample has fewer zeros, and so larger logs.
    """

    name = "relative"
    unit = "per doubling of abundance"
    described = "read counts or abundances, brought to a common depth and logged"
    keeps_bits = False
    common_scale = needs_samples = True
    depth: float = 1.0
    n_features: int = 1
    # For each sample: what turns its values into reads at that depth, and the share of its reads that go.
    scales: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    thinning: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))

    @classmethod
    def learn(cls, profile: Profile, n_features: int) -> Self:
        filled = profile[profile.total > 0]
        if not len(filled.total):
            return cls(1.0, n_features)
        # Where no count is 0, or some are estimates far below 1, the smallest is no measure of one read.
        present = np.median(filled.present)
        depth = min(
            np.quantile(filled.depths, 0.25) if present < n_features else np.inf, _MOST_READS * present
        )
        return cls(float(f"{depth:.3g}"), n_features)

    def bound(self, measure: Measure) -> Self:
        profile = measure(None)
        _not_negative(np.array(min(profile.low, 0)), self)
        filled = profile.total > 0
        scales = np.divide(self.depth, profile.total, out=np.zeros(len(filled)), where=filled)
        kept = np.minimum(scales * np.where(filled, profile.least, 0), _MOST_STRETCH)
        return replace(self, scales=scales.astype(np.float32), thinning=(1 - kept).astype(np.float32))

    def of_columns(self, columns: np.ndarray) -> Self:
        return replace(self, scales=self.scales[columns], thinning=self.thinning[columns])

    def too_shallow(self, profile: Profile) -> np.ndarray:
        """Proportions do not show a sample's reads, as it may hold one taxon alone."""
        fewest = np.clip(self.depth / 20, min(self.depth / 2, _FEW_READS), _ENOUGH_READS)
        return profile.total <= (0 if profile.fractions else fewest)

    def __call__(self, counts: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        return self.compact(counts).astype(dtype)

    def compact(self, counts: np.ndarray) -> np.ndarray:
        logs, losses = np.empty((2, *counts.shape), np.float32)
        _thinned(
            np.ascontiguousarray(counts, None if counts.dtype.char in "BHILfd" else float),
            self.scales,
            self.thinning,
            logs,
            losses,
        )
        return np.subtract(np.log2(logs, out=logs), losses, out=logs)

    def summable(self, counts: np.ndarray) -> np.ndarray:
        return self.compact(counts)

    def roughly(self, counts: np.ndarray) -> np.ndarray:
        return np.log2(1 + counts / counts[counts > 0].min(initial=counts.max(initial=0) or 1))

    def sums_exactly(self, dtype: np.dtype) -> bool:
        return False

    def least_range(self, ranges: np.ndarray) -> float:
        return max(1.0, float(np.quantile(ranges, 0.9)))

    def to_json(self) -> dict[str, Any]:
        return {"transform": self.name, "depth": self.depth, "n_features": self.n_features}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        if not (content["depth"] > 0 and content["n_features"] > 0):
            raise ValueError("its depth is not above 0")
        return cls(float(content["depth"]), int(content["n_features"]))


@kernel(fastmath=True)
def _thinned(
    counts: np.ndarray, scales: np.ndarray, thinning: np.ndarray, sums: np.ndarray, losses: np.ndarray
) -> None:
    """1 + the expected reads, and what their log loses through the noise of drawing them.

    For Poisson reads that loss is log2(1 + mean) - E log2(1 + reads), which the ratio below is within 0.01 of.
    """
    one, a, b, c = np.float32(1), np.float32(0.4427), np.float32(0.95), np.float32(0.614)
    for feature in range(len(counts)):
        for sample in range(len(scales)):
            reads = np.float32(counts[feature, sample]) * scales[sample]
            sums[feature, sample] = one + reads
            losses[feature, sample] = thinning[sample] * a * reads / (one + reads * (b + c * reads))


@dataclass(frozen=True, eq=False)
class Clr(Relative):
    """Centred log ratios: `Relative`, less its mean over all the features of the sample."""

    name = "clr"
    unit = "per unit of centred log ratio"
    described = "read counts or abundances, as centred log ratios"
    centres: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))

    def bound(self, measure: Measure) -> Self:
        scaled = super().bound(measure)
        sums = measure(Relative(self.depth, self.n_features, scaled.scales, scaled.thinning)).total
        return replace(scaled, centres=(sums / self.n_features).astype(np.float32))

    def of_columns(self, columns: np.ndarray) -> Self:
        return replace(super().of_columns(columns), centres=self.centres[columns])

    def compact(self, counts: np.ndarray) -> np.ndarray:
        return super().compact(counts) - self.centres


def _not_negative(counts: np.ndarray, transform: Transform) -> np.ndarray:
    if counts.dtype.kind != "u" and (counts < 0).any():
        raise GenoscaleError(
            f"The {transform.name} transform needs values of 0 or more, not {counts.min():g}."
        )
    return counts


def _on_grid(logs: np.ndarray) -> np.ndarray:
    return np.rint(logs * _LOG_GRID) / _LOG_GRID


@cache
def _log_table() -> np.ndarray:
    return _on_grid(Log()(np.arange(2**16)))


RAW, PRESENCE = Transform(), Presence()


def transform_named(name: str) -> type[Transform]:
    kinds = [Transform]
    for kind in kinds:
        kinds += kind.__subclasses__()
    if not (found := [kind for kind in kinds if kind.name == name]):
        raise GenoscaleError(
            f"There is no transform {name!r}. Choose from {', '.join(kind.name for kind in kinds)}."
        )
    return found[0]


def suited_transform(profile: Profile, n_features: int, kind: Kind) -> type[Transform]:
    """The transform for what the data are, judged from all their values together."""
    present, filled = profile.present.sum(), profile[profile.present > 0]
    if profile.low < 0:
        return Transform
    if not profile.fractions and profile.high in (0, 1):
        return Presence
    typical, counted = np.median(filled.total / filled.present), profile.fractions < 0.1 * present
    if isinstance(kind, Variants) or (counted and profile.high <= 2 and kind == LABELS):
        return Dosage
    # An assembly has most of its features once. Reads cover them many times.
    if counted and (profile.high <= 2 or (typical < 1.5 and (kind != LABELS or profile.high < 32))):
        return Log
    closed = n_features > 1 and np.ptp(np.quantile(filled.total, [0.1, 0.9])) < 0.005 * np.median(
        filled.total
    )
    # Abundances span orders of magnitude, which values that are already logs do not.
    spread_out = profile.high > 20 * typical or (profile.high <= 1 and typical < 0.05)
    if (closed and not counted) or (n_features >= _FEWEST_PARTS and (counted or spread_out)):
        return Relative
    return Log if counted else Transform


def transform_from_json(content: dict[str, Any]) -> Transform:
    return transform_named(content["transform"]).from_json(content)
