"""Moves of blocks of parameters on a quadratic model, for groups of features and for custom objectives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from genoscale.solvers.moves import Move, Moves


@dataclass(frozen=True)
class Quadratic:
    """A model of a loss around its minimum on a support. Each array has the outputs as its first axis.

    `descent` is the candidates' negative gradient and `cross` the Hessian between support and candidates.
    `own` maps positions among the candidates, blocks by members, to the Hessian within each block.
    """

    support: np.ndarray
    candidates: np.ndarray
    beta: np.ndarray
    inverse: np.ndarray
    descent: np.ndarray
    cross: np.ndarray
    own: Callable[[np.ndarray], np.ndarray]


class BlockMoves(Moves):
    """Parameters with one label move together. The first `n_fixed` of the support never leave."""

    def __init__(self, model: Quadratic, labels: np.ndarray, n_fixed: int) -> None:
        self._model, self.candidates = model, model.candidates
        self._leaving = [
            (same, n_fixed + members) for same, members in _blocks(labels[model.support[n_fixed:]])
        ]
        self._entering = _blocks(labels[model.candidates])
        self.gains = np.zeros(
            [sum(len(same) for same, _ in side) + 1 for side in (self._leaving, self._entering)]
        )
        for columns, entering in [*self._entering, (np.array([-1]), np.empty((1, 0), int))]:
            gain, beta, link, softness = self._entered(entering)
            self.gains[:, columns] = gain
            for rows, members in self._leaving:
                values, links = beta[:, :, members, None], link[:, :, members]
                variance = model.inverse[:, None, members[:, :, None], members[:, None, :]]
                variance = variance + links @ softness[:, :, None] @ links.mT
                self.gains[rows[:, None], columns] -= (values * _solve(variance, values)).sum(
                    axis=(0, 3, 4)
                ).T / 2

    def _entered(self, members: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each block alone: its gain and the new coefficients. The inverse Hessian grows by L S L'."""
        model, width = self._model, members.shape[1]
        cross, own = model.cross[:, :, members].swapaxes(1, 2), model.own(members)
        regression = model.inverse[:, None] @ cross
        # Directions that the support already spans get no step.
        values, vectors = np.linalg.eigh(own - cross.mT @ regression)
        usable = values > 1e-7 * np.abs(np.trace(own, axis1=2, axis2=3))[..., None]
        softness = vectors * (usable / np.where(usable, values, 1))[..., None, :] @ vectors.mT
        descent = model.descent[:, members, None]
        step = softness @ descent
        link = np.concatenate([-regression, np.broadcast_to(np.eye(width), own.shape)], axis=2)
        beta = (link @ step)[..., 0]
        beta[:, :, : len(model.support)] += model.beta[:, None]
        return (step * descent).sum(axis=(0, 2, 3)) / 2, beta, link, softness

    def move(self, leaving: int, entering: int) -> Move:
        model, new, old = self._model, _members(self._entering, entering), _members(self._leaving, leaving)
        beta, link, softness = (part[:, 0] for part in self._entered(new[None])[1:])
        pull = link @ softness @ link[:, old].mT
        pull[:, : len(model.support)] += model.inverse[:, :, old]
        beta = np.delete(beta - (pull @ _solve(pull[:, old], beta[:, old, None]))[..., 0], old, axis=1)
        support = np.delete(np.append(model.support, model.candidates[new]), old)
        return support, beta - beta.mean(axis=0) if len(beta) > 1 else beta


def _blocks(labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each width of block, so that they are scored together: the blocks' numbers and their members."""
    order = labels.argsort(kind="stable")
    _, starts, widths = np.unique(labels[order], return_index=True, return_counts=True)
    numbers = {width: np.flatnonzero(widths == width) for width in set(widths.tolist())}
    return [(same, order[starts[same, None] + np.arange(width)]) for width, same in numbers.items()]


def _members(blocks: list[tuple[np.ndarray, np.ndarray]], number: int) -> np.ndarray:
    return np.concatenate([np.empty(0, int), *(members[same == number].ravel() for same, members in blocks)])


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors / matrices if matrices.shape[-1] == 1 else np.linalg.solve(matrices, vectors)
