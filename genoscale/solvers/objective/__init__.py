"""Sparse minimisation of any smooth objective, with skscope's interface."""

from genoscale.solvers.objective.base import BaseSolver
from genoscale.solvers.objective.variants import (
    FobaSolver,
    ForwardSolver,
    GraspSolver,
    HTPSolver,
    IHTSolver,
    OMPSolver,
    PDASSolver,
    ScopeSolver,
)

__all__ = [
    "BaseSolver",
    "FobaSolver",
    "ForwardSolver",
    "GraspSolver",
    "HTPSolver",
    "IHTSolver",
    "OMPSolver",
    "PDASSolver",
    "ScopeSolver",
]
