"""Metadata: reading it, joining it to a matrix, and turning it into targets, filters and folds."""
