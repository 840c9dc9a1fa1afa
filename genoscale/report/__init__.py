"""Summaries, plots and the HTML page of a result."""
