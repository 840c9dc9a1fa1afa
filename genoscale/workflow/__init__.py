"""Screening, fitting, evaluating, sweeping and predicting, from a matrix and its metadata."""
