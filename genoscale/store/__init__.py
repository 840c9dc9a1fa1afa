"""The Zarr schema, and any matrix as Dask tasks over blocks of features."""
