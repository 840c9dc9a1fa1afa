"""Scoring every feature in one pass, and keeping the best. Start at `groupby`."""
