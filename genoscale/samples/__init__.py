"""Metadata: reading it, joining it to a matrix, and turning it into filters and covariates."""
