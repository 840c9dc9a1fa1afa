"""Sparse minimisation of any smooth objective. The public solvers are in `estimators`."""
