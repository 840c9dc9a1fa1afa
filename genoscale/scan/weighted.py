"""Fisher scores and correlations with a weight for each sample, from products that keep the speed of the bits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genoscale.scan import combine
from genoscale.scan.groupby import GroupBy
from genoscale.scan.products import Vectors, products, whole_numbers
from genoscale.scan.splits import Splits
from genoscale.store.matrix import Block
from genoscale.transforms import Transform

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Weighted:
    """Each training set has `labels`, as samples by outputs. For Fisher's score they mark the `classes`."""

    splits: Splits
    labels: list[np.ndarray]
    weights: np.ndarray
    transform: Transform
    classes: bool

    @cached_property
    def _vectors(self) -> tuple[Vectors, Vectors, np.ndarray]:
        """For each training set: its weights less 1; its labels, scaled so that their squared products add up to
        the part of a feature's spread that they explain; and what one of their whole numbers is worth.
        """
        splits = self.splits
        numbers = np.zeros((len(splits), 1 + self.labels[0].shape[1], splits.width), np.int64)
        units = np.zeros(numbers.shape[:2])
        for index in range(len(splits)):
            rows = splits.rows(index)
            weights, labels = self.weights[rows] / self.weights[rows].mean(), self.labels[index]
            centred = labels - weights @ labels / len(rows)
            sizes = np.sqrt(weights @ (labels if self.classes else centred**2))
            for i, vector in enumerate(
                [weights - 1, *(weights * centred.T / np.where(sizes > 0, sizes, 1)[:, None])]
            ):
                numbers[index, i, splits.columns[rows]] = whole = whole_numbers(vector[:, None], np.int64)[
                    :, 0
                ]
                units[index, i] = vector @ whole / max(1.0, np.square(whole, dtype=float).sum())
        return Vectors(numbers.reshape(-1, splits.width)), Vectors(numbers[:, 0].copy()), units

    @cached_property
    def _by_fold(self) -> GroupBy:
        return GroupBy(self.splits.groups(), self.transform)

    def __call__(self, block: Block) -> np.ndarray:
        (vectors, excess, units), sizes, members = (
            self._vectors,
            self._by_fold.groups.sizes,
            self.splits.members,
        )
        means, spreads = self._by_fold.reduce(
            block, lambda own: combine.by_class(own, sizes[:, None], members)
        )[:, :, 0]
        sums = (
            products(block, vectors, self.transform)[:, : units.size].T.reshape(*units.shape, -1)
            * units[..., None]
        )
        squares = sums[:, 0]
        if not self.transform.presence_only:
            squares = products(block, excess, self.transform, squared=True)[:, : len(units)].T * units[:, :1]
        total = spreads + squares - 2 * means * sums[:, 0] - sums[:, 0] ** 2 / (members @ sizes)[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.where(spreads > 0, np.minimum(np.square(sums[:, 1:]).sum(axis=1) / total, 1), np.nan)
            return (
                np.where(share > 1 - _ROUNDING, np.inf, share / (1 - share))
                if self.classes
                else np.sqrt(share)
            )
