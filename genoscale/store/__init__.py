"""The Zarr layout: planning, writing and reading a store."""
