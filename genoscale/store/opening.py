"""Open a path or URL on the fast path if it has one, and otherwise on the plain path."""

import os
from typing import TYPE_CHECKING

from genoscale.errors import GenoscaleError
from genoscale.formats.location import Location
from genoscale.settings.reading import Naming
from genoscale.store.reading import Store

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_NOT_VARIABLES = {"counts", "derived", "feature_name", "sample"}


def open_zarr(given: str | os.PathLike | Location, naming: Naming | None = None) -> "Store | xr.Dataset":
    """A store, or any other Zarr as a Dataset. Neither xarray nor zarr is imported for a store."""
    naming = Naming.among(vars(naming or Naming()))
    location = given if isinstance(given, Location) else Location.of(given, naming.storage_options)
    if naming.variable in (None, "counts") and (store := Store.at(location)):
        if naming.sample_dim not in (None, "sample", 1, "1") or naming.feature_dim not in (
            None,
            "feature",
            0,
            "0",
        ):
            raise GenoscaleError(
                f"{location} is a genoscale store, whose dimensions are `feature` and `sample`."
            )
        return store
    from genoscale.store.dataset import vouched
    from genoscale.store.plain import open_plain

    ds, fingerprint = open_plain(location, naming)
    return vouched(ds, None, fingerprint)


def variables_of(opened: "Store | xr.Dataset") -> "pd.DataFrame | None":
    """The metadata of the samples: what came with the inputs, and what the user has added with xarray."""
    if not isinstance(opened, Store):
        from genoscale.store.dataset import sample_table

        return sample_table(opened)
    location, names = opened.location, list(opened.description["variables"])
    if not location.is_url:
        added = set(os.listdir(location.address)) - _NOT_VARIABLES - set(names)
        names += sorted(name for name in added if location.read(f"{name}/zarr.json"))
    if not names:
        return None
    if all(own := list(map(opened.variable, names))):  # spares importing xarray and zarr
        import pandas as pd

        from genoscale.store.variables import decode

        columns = (decode(name, *one) for name, one in zip(names, own, strict=True) if one)
        return pd.DataFrame(dict(columns), opened.samples)
    from genoscale.store.dataset import table_of
    from genoscale.store.plain import stored_variables

    return table_of(stored_variables(location, names, opened.description["variables"]), opened.samples)
