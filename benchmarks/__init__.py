"""Benchmarks on seeded data, each peer run beside genoscale. Start them with `python -m benchmarks`."""
