"""Place features on a reference, and name their genes and their changes."""
