"""Each option's name, type, default and help. The command line is built from these; no NumPy is imported."""
