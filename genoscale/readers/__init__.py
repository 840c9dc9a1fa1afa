"""Readers of count matrices: one module for each format, behind `formats.read`."""
