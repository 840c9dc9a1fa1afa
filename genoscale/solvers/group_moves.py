"""Additions, removals and swaps of whole groups of features, ranked by a quadratic model of the loss."""

import numpy as np

from genoscale.solvers.blocks import BlockMoves, Quadratic
from genoscale.solvers.moves import Moves, class_coupling, working_set
from genoscale.solvers.problem import Problem, State

_STRONGEST = 12
# Indicator columns of one factor sum to the intercept; this much ridge lets their Hessian be inverted.
_JITTER = 1e-9


def working_groups(problem: Problem, state: State, allowed: np.ndarray) -> np.ndarray:
    """All features of the groups with the steepest gradients, and of those with a promising member."""
    groups, n_features = problem.groups, problem.design.n_features
    assert groups is not None
    open_ = problem.free[:n_features] & ~np.isin(groups, groups[state.support[len(problem.fixed) :]])
    eligible = open_ & allowed[:n_features]
    squares = (problem.design.scan(state.slopes[0], problem.design.features) ** 2).sum(axis=0)
    steepest = np.argsort(-np.bincount(groups, squares * eligible), kind="stable")[:_STRONGEST]
    promising = groups[working_set(problem, state, np.append(eligible, False))]
    return np.flatnonzero(open_ & np.isin(groups, np.append(steepest, promising)))


def group_moves(problem: Problem, state: State, ridge: float, candidates: np.ndarray) -> Moves:
    """The counterpart of `FeatureMoves`."""
    assert problem.groups is not None
    columns, penalty = problem.design.columns, problem.penalty(ridge)
    residual, curvature = state.slopes.astype(float)
    curvature *= class_coupling(len(state.beta))

    def hessians(features: np.ndarray) -> np.ndarray:
        values, diagonal = columns[features].astype(float), np.arange(features.shape[1])
        blocks = np.array([values * weights @ values.mT for weights in curvature])
        blocks[..., diagonal, diagonal] *= 1 + _JITTER
        blocks[..., diagonal, diagonal] += penalty[features]
        return blocks

    values = columns[candidates].T.astype(float)
    model = Quadratic(
        state.support,
        candidates,
        state.beta,
        inverse=np.linalg.inv(hessians(state.support[None])[:, 0]),
        descent=residual @ values,
        cross=columns[state.support] * curvature[:, None] @ values,
        own=lambda members: hessians(candidates[members]),
    )
    return BlockMoves(model, problem.groups, len(problem.fixed))
