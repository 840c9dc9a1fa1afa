"""Folds, their tasks, and the one rule that chooses a size, for fits, estimators and solvers alike."""
