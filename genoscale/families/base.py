"""All that the rest of genoscale asks of a family.

Its `y` has a value, or a row of values, for each sample. Linear predictors are samples by outputs, and then by
`extras`: parameters that all samples share, such as a spread or thresholds, and that no feature moves.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.families.column import TargetColumn
from genoscale.jit import Callback, call, kernel
from genoscale.settings.fitting import Settings

# A linear predictor this far below another stands for a probability of zero.
NEVER = -40.0
# Scores are keyed by a class, or None for all samples, and a name. Each has a value for each row of weights.
Scores = dict[tuple[str | None, str], np.ndarray]
Intervals = dict[tuple[str | None, str], list[float]]


def loss_kernel(function: Callable[..., None]) -> Callback:
    """Compile `function(response, weights, linear, slopes, losses, extras)`, whose arrays run over samples last.

    For each unit of weight, it sets a sample's half deviance in `losses`, and the negative first and the
    second derivative along each linear predictor in `slopes[0]` and `slopes[1]`. Further rows of `slopes[1]` take the
    mixed derivatives with each of `extras[0]`. `extras[1]` takes their whole negative gradient, and the rows after
    it their Hessian.
    """
    return Callback(function, "void(f8[:, ::1], f8[::1], f8[:, ::1], f8[:, :, ::1], f8[::1], f8[:, ::1])")


def hessian_kernel(function: Callable[..., None]) -> Callback:
    """Compile `function(response, weights, linear, slopes, change)`, for a Hessian that is not diagonal.

    It multiplies a `change` of the linear predictors by the weighted Hessian, in place.
    """
    return Callback(function, "void(f8[:, ::1], f8[::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1])")


@dataclass(frozen=True)
class Target:
    """A trait in the family's terms. NaN marks a sample without a label."""

    name: str
    family: "Family"
    values: np.ndarray

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.values).reshape(len(self.values), -1).any(axis=1)


@dataclass(frozen=True)
class Predicted:
    """Labels beside their `Family.predictions`, and the fold whose model made each."""

    y: np.ndarray
    values: np.ndarray
    folds: np.ndarray
    may_pool: bool = True  # whether samples of different folds are compared where no fold has a pair
    calls: np.ndarray | None = None  # the classes, where models had thresholds of their own
    weights: np.ndarray | None = None

    def __getitem__(self, rows: Any) -> "Predicted":
        return replace(
            self, **{name: one[rows] for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        )


class Presentation(NamedTuple):
    """How a summary and a report show a family: by the names of its metrics, and of the report's plots."""

    headlines: tuple[str, ...]
    chance: float  # of the first headline
    by_group: str
    in_sweeps: tuple[str, ...]
    plots: tuple[str, ...]
    usual: str


@dataclass(frozen=True)
class Family(ABC):
    name: ClassVar[str]
    loss: ClassVar[Callback]
    hessian: ClassVar[Callback | None] = None
    # Whether the loss is a sum of squares, whose variance is estimated with the model.
    quadratic: ClassVar[bool] = False
    # Below this share of the empty model's loss a fit is exact, and more features explain nothing.
    exact_share: ClassVar[float] = 1e-4
    # Whether a shift of all the linear predictors changes the loss.
    has_intercept: ClassVar[bool] = True
    has_extras: ClassVar[bool] = False
    # Whether a sample's loss depends on that sample alone.
    separable: ClassVar[bool] = True
    y_shape: ClassVar[tuple[int, ...]] = ()
    # The settings that only some families obey.
    takes: ClassVar[tuple[str, ...]] = ()
    method: ClassVar[str]
    estimator_type: ClassVar[str]
    shown: ClassVar[Presentation]
    classes: tuple[str, ...] = ()

    # The target

    @classmethod
    def suits(cls, column: TargetColumn, settings: Settings) -> bool:
        """Whether this is the family for a column, if the user names none."""
        return False

    @classmethod
    @abstractmethod
    def read(cls, column: TargetColumn, settings: Settings) -> Target: ...

    @classmethod
    def from_array(cls, y: Any) -> np.ndarray:
        """An estimator's `y`."""
        return np.asarray(y, float)

    def labels(self, column: TargetColumn) -> np.ndarray:
        """Another cohort's labels, in the terms of a fitted model."""
        return self.read(column, Settings()).values

    def having_seen(self, y: np.ndarray) -> Self:
        """The family as a model of these training samples has it."""
        return self

    def label_scores(self, y: np.ndarray) -> np.ndarray:
        """Samples by outputs: numbers that rise with the labels, which features and predictions should follow."""
        return self.response(y).T

    def settle(self, target: Target, training: np.ndarray, settings: Settings) -> Target:
        """The target as it is fitted, once the training samples are known."""
        return target

    @abstractmethod
    def strata(self, y: np.ndarray, n_folds: int) -> np.ndarray:
        """Whole numbers that each fold should hold in the same shares."""

    @abstractmethod
    def check_folds(self, name: str, y: np.ndarray, folds: np.ndarray) -> None:
        """Refuse training samples that nothing can be learned from, and warn of folds that mislead."""

    @abstractmethod
    def tabulate(self, y: np.ndarray, groups: pd.Series) -> pd.DataFrame:
        """The labels in each group, with the number of samples last."""

    def codes(self, y: np.ndarray) -> np.ndarray | None:
        """Each sample's class, if there are classes."""
        return None

    def tested_values(self, name: str, y: np.ndarray) -> np.ndarray:
        """The one number for each sample that a mixed model, or another library's regressor, explains."""
        if len(self.coefficient_columns) > 1:
            raise GenoscaleError(f"{name!r} has {len(self.classes)} classes. Keep two with --classes.")
        return self.label_scores(y)[:, 0]

    # The loss

    def accepts(self, y: np.ndarray) -> np.ndarray:
        """Which values are possible. The class's docstring says so to the user."""
        return np.isfinite(y)

    def check(self, y: np.ndarray) -> None:
        if not np.isfinite(y).all():
            raise GenoscaleError("The target y contains NaN or infinity.")
        if not (possible := self.accepts(y)).all():
            raise GenoscaleError(f"The target y holds {y[~possible][0]}, which is not valid. {self.__doc__}")

    def response(self, y: np.ndarray) -> np.ndarray:
        """The labels as the kernels take them, with samples last. Several outputs have a row each."""
        return np.array(y, float, ndmin=2)

    def learnable(self, response: np.ndarray) -> np.ndarray:
        """The outputs that these samples can teach."""
        return np.ones(1, bool)

    @abstractmethod
    def intercepts(self, mean: np.ndarray) -> np.ndarray:
        """Those of the empty model, or a start for them, from the mean response."""

    def first_extras(self, mean: np.ndarray) -> np.ndarray:
        return np.empty(0)

    def unit(self, extras: np.ndarray) -> float:
        """What one unit of the kernel's linear predictor is in the model's."""
        return 1.0

    def saturated_loss(self, response: np.ndarray) -> np.ndarray:
        """What turns each sample's half deviance into its negative log-likelihood."""
        return np.zeros(response.shape[1])

    def residuals(self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The negative gradient of the loss for each unit of weight, which rescans follow."""
        return self._evaluate(linear, y, weights)[0]

    def sample_losses(
        self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The held-out loss of each sample, for each unit of weight."""
        return self._evaluate(linear, y, weights)[1]

    def _evaluate(
        self, linear: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs = len(self.coefficient_columns)
        slopes, losses = np.empty((2, *linear.T.shape)), np.empty(len(y))
        if len(y):
            extras = extras_block(linear[0, outputs:])
            own = np.array(linear.T[:outputs] / self.unit(extras[0]), float, order="C")
            weights = np.ones(len(y)) if weights is None else weights
            _call_loss(self.loss.address, self.response(y), weights, own, slopes, losses, extras)
        return slopes[0, :outputs].T, losses

    def judges(self, learned: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Which held-out labels can tell apart models that have seen the labels `learned`."""
        return np.ones(len(held_out), bool)

    # Predictions and their scores

    @abstractmethod
    def predictions(self, linear: np.ndarray) -> np.ndarray:
        """Samples by the values that `columns` and `scores` take."""

    def with_threshold(self, threshold: float) -> Self:
        """The family that calls its positive class from this probability on."""
        raise GenoscaleError("--min-sensitivity needs a trait with two classes.")

    def differ(self, values: np.ndarray, others: np.ndarray, error: float) -> np.ndarray:
        """Where two predictions are different calls. `error` is the model's usual one."""
        return np.abs(values - others).max(axis=1) > error

    def usual_error(self, predicted: Predicted) -> float:
        return 0.0

    @property
    def error_rates(self) -> tuple[str, ...]:
        """The scores that say how often a call is wrong in each way."""
        return ()

    def ranking(self, values: np.ndarray) -> np.ndarray:
        """Predictions as numbers that should follow `label_scores`."""
        return values[:, -len(self.coefficient_columns) :]

    @abstractmethod
    def prediction_losses(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        """`sample_losses`, for a model that has no linear predictors."""

    @abstractmethod
    def usual(self, y: np.ndarray) -> tuple[Any, np.ndarray]:
        """The answer that ignores every feature, and its row of predictions."""

    @abstractmethod
    def scores(self, predicted: Predicted, weights: np.ndarray, each_class: bool) -> Scores:
        """The metrics under each row of sample weights, so that hundreds of resamples take one call."""

    def details(self, predicted: Predicted) -> dict[str, Any]:
        """What `metrics.json` holds beside the scores."""
        return {}

    @abstractmethod
    def widen(
        self,
        intervals: Intervals,
        estimates: dict[Any, float],
        predicted: Predicted,
        units: np.ndarray,
        variance_factor: float,
    ) -> None:
        """Mend, in place, the intervals that resampling the `units` leaves too narrow or out of range."""

    # Tables and files

    @property
    @abstractmethod
    def value_columns(self) -> list[str]:
        """The columns of a table of calls that hold the predictions."""

    def columns(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.value_columns, values.T, strict=True))

    def predicted(self, table: pd.DataFrame, y: np.ndarray, folds: np.ndarray) -> Predicted:
        """What `columns` wrote, beside its labels."""
        return Predicted(y, table[self.value_columns].to_numpy(float), folds)

    def observed(self, y: np.ndarray) -> np.ndarray:
        """The labels as a table shows them."""
        return y

    def observed_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        return {"observed": self.observed(y)}

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Those of a table of predictions that hold no numbers."""
        return ()

    def ranks(self, observed: pd.Series) -> np.ndarray:
        """Numbers by which to sort a table's labels."""
        return observed.to_numpy(float)

    @property
    def coefficient_columns(self) -> list[str]:
        return ["coefficient"]

    @property
    def sides(self) -> tuple[str, ...]:
        """What a feature can favour: a negative and a positive coefficient, or each output."""
        return "lower", "higher"

    def scale(self, target: str) -> str:
        """What a coefficient changes."""
        return target

    def to_json(self) -> dict[str, Any]:
        return {"family": self.name, "classes": list(self.classes)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        return cls()


def linear_of(sums: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    """Linear predictors, from the features' sums for each output, and the intercepts with the extras after them."""
    missing = len(intercept) - sums.shape[1]
    return (np.hstack([sums, np.zeros((len(sums), missing))]) if missing else sums) + intercept


def extras_block(values: np.ndarray) -> np.ndarray:
    """The extras as a kernel takes them."""
    block = np.zeros((len(values) + 2, len(values)))
    block[0] = values
    return block


def log_or_never(values: np.ndarray) -> np.ndarray:
    return np.log(values, out=np.full(np.shape(values), NEVER), where=values > 0)


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """NaN where the bottom is not above zero."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


@kernel
def _call_loss(
    address: int,
    response: np.ndarray,
    weights: np.ndarray,
    linear: np.ndarray,
    slopes: np.ndarray,
    losses: np.ndarray,
    extras: np.ndarray,
) -> None:
    call(address, (response, weights, linear, slopes, losses, extras))
