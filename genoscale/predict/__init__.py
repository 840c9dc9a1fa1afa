"""A model's rule, its file, and reading its features from new data."""
