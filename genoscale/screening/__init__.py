"""Scoring every feature in one scan, and keeping the best."""
