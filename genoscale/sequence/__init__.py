"""Encoding, indexing and counting DNA."""
