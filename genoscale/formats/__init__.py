"""Readers of count matrices: one module for each layout, behind `registry`."""
