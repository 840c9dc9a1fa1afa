"""Small, honest predictive models from genome count matrices too large for memory."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names are imported on first use, so that `genoscale --help` loads no numerical library.
_HOMES = {
    "GenoscaleError": "errors",
    "convert": "conversion",
    "open": "workflow.cohort",
    "class_moments": "workflow.scores",
    "fisher_score": "workflow.scores",
    "screen": "workflow.screen",
    "fit": "workflow.fit",
    "sweep": "workflow.sweep",
    "load_model": "workflow.model",
    "local_cluster": "cluster",
    "FisherSelector": "workflow.selector",
    "SparseClassifier": "workflow.estimators",
    "SparseRegressor": "workflow.estimators",
    "BaseSolver": "solvers.objective",
    "FobaSolver": "solvers.objective",
    "ForwardSolver": "solvers.objective",
    "GraspSolver": "solvers.objective",
    "HTPSolver": "solvers.objective",
    "IHTSolver": "solvers.objective",
    "OMPSolver": "solvers.objective",
    "PDASSolver": "solvers.objective",
    "ScopeSolver": "solvers.objective",
}
__all__ = sorted(set(_HOMES) - {"open"})  # `import *` must not hide the built-in `open`


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'genoscale' has no attribute {name!r}")
    return getattr(import_module(f"genoscale.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
