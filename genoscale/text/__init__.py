"""Streams, separators and numbers, for matrices and metadata alike."""
