"""Read a store. Every file is checked against the checksum recorded when it was written."""

import io
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from genoscale.errors import GenoscaleError
from genoscale.store import codecs, packed
from genoscale.store.layout import (
    CHECKSUMS_KEY,
    FIRST_TILE,
    FORMAT_VERSION,
    NAMES,
    OBS_KEY,
    PRESENCE,
    REPEATS,
    SAMPLES_KEY,
    Layout,
)
from genoscale.store.write import array_metadata

if TYPE_CHECKING:
    import pandas as pd

_CURE = "Restore the store from a copy, or convert again."


@dataclass(frozen=True, eq=False)
class Store:
    """An open store. It pickles to a few hundred bytes, so that each worker reads the files itself."""

    location: str
    layout: Layout
    description: dict[str, Any]

    @classmethod
    def open(cls, location: str | os.PathLike) -> "Store":
        given = os.fspath(location)
        location = given.rstrip("/") if "://" in given else os.path.abspath(os.path.expanduser(given))
        try:
            description = json.loads(_fetch(location, "zarr.json"))["attributes"]["genoscale"]
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError) as error:
            problem = (
                "is not a genoscale store" if "://" in given or os.path.exists(location) else "does not exist"
            )
            raise GenoscaleError(f"{given} {problem}. Make a store with `genoscale convert`.") from error
        except OSError as error:
            raise GenoscaleError(f"Cannot read {given}: {error}") from error
        if description["format_version"] > FORMAT_VERSION:
            raise GenoscaleError(
                f"{given} has store format {description['format_version']}, and this genoscale reads formats "
                f"up to {FORMAT_VERSION}. Upgrade genoscale."
            )
        n_features, n_samples = description["shape"]
        layout = Layout(n_features, n_samples, np.dtype(description["dtype"]), *description["chunks"])
        store = cls(location, layout, description)
        store._check_metadata()
        return store

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and (self.location, self.fingerprint) == (
            other.location,
            other.fingerprint,
        )

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def attributes(self) -> dict[str, Any]:
        """What the conversion recorded about its inputs."""
        return self.description["source"]

    @property
    def fingerprint(self) -> str:
        return self.description["fingerprint"]

    @cached_property
    def samples(self) -> list[str]:
        return codecs.decode_text(self._single(SAMPLES_KEY)).tolist()

    @cached_property
    def obs(self) -> "pd.DataFrame | None":
        """The metadata that came with the matrix, as text, indexed by sample."""
        if OBS_KEY not in self.description["checksums"]:
            return None
        import pandas as pd

        text = io.StringIO(codecs.decode_text(self._single(OBS_KEY))[0])
        table = pd.read_csv(text, dtype=str, keep_default_na=False, skip_blank_lines=False)
        return table.set_axis(pd.Index(self.samples, name="sample"))

    def names(self, block: int) -> np.ndarray:
        return codecs.decode_text(self._part(block, NAMES))[: self._rows(block)]

    def some_names(self, block: int, rows: np.ndarray) -> list[str]:
        return codecs.decode_some_text(self._part(block, NAMES), rows)

    def tile(self, block: int, tile: int) -> np.ndarray:
        layout, samples = self.layout, self.layout.tiles[tile]
        chunk = np.empty((layout.chunk_features, layout.chunk_samples), layout.dtype)
        codecs.COUNTS.decode(self._part(block, FIRST_TILE + tile), chunk)
        return chunk[: self._rows(block), : samples.stop - samples.start]

    def counts(self, block: int) -> np.ndarray:
        """The counts of a block, features by samples."""
        tiles = [self.tile(block, tile) for tile in range(len(self.layout.tiles))]
        return tiles[0] if len(tiles) == 1 else np.concatenate(tiles, axis=1)

    def fastest(self, block: int, presence_only: bool = False) -> packed.Packed | np.ndarray:
        """A block as bits where the store has them, and otherwise as counts."""
        repeats = None if presence_only else self._part(block, REPEATS)
        if repeats == b"":
            return self.counts(block)
        # The bits stand for the counts only while those are as they were written.
        for key, checksum in list(zip(self.layout.keys(block), self._checksums[block], strict=True))[
            FIRST_TILE:
        ]:
            self._checked(key, checksum, trailer_only=True)
        presence = np.empty((self._rows(block), packed.n_words(self.layout.n_samples)), np.uint64)
        codecs.BITS.decode(self._part(block, PRESENCE), presence)
        return packed.Packed.of_presence(presence) if repeats is None else packed.decode(presence, repeats)

    def damage(self, blocks: Sequence[int]) -> list[str]:
        """A line for each missing or altered file of these blocks."""
        problems = []
        for key in self.description["checksums"]:
            self._single(key)
        for block in blocks:
            for key, checksum in zip(self.layout.keys(block), self._checksums[block], strict=True):
                try:
                    self._checked(key, checksum)
                except GenoscaleError as error:
                    problems.append(str(error).removesuffix(f" {_CURE}"))
        return problems

    def _rows(self, block: int) -> int:
        start, stop = self.layout.span(block)
        return stop - start

    @cached_property
    def _checksums(self) -> np.ndarray:
        return _checksums(self)

    def _single(self, key: str) -> bytes:
        return self._checked(key, self.description["checksums"][key])

    def _part(self, block: int, part: int) -> bytes:
        return self._checked(self.layout.keys(block)[part], self._checksums[block, part])

    def _checked(self, key: str, checksum: int, trailer_only: bool = False) -> bytes:
        content = self._read(key, 4 if trailer_only else None)
        payload = content[:-4]
        if content[-4:] != codecs.trailer(checksum) or not (
            trailer_only or codecs.checksum(payload) == checksum
        ):
            raise GenoscaleError(f"{self.location}: the chunk {key} was cut or altered. {_CURE}")
        return payload

    def _read(self, key: str, last: int | None = None) -> bytes:
        try:
            return _fetch(self.location, key, last)
        except FileNotFoundError as error:
            if "://" not in self.location and not os.path.isdir(self.location):
                raise GenoscaleError(
                    f"The store {self.location} cannot be seen from here. On a cluster, every worker needs it at "
                    "that path: put it on a shared file system, or give a URL."
                ) from error
            raise GenoscaleError(f"{self.location}: the chunk {key} is missing. {_CURE}") from error
        except OSError as error:
            raise GenoscaleError(f"{self.location}: cannot read {key}: {error}") from error

    def _check_metadata(self) -> None:
        for name, expected in array_metadata(self.layout).items():
            content = self._read(f"{name}/zarr.json")
            try:
                found = json.loads(content)
                intact = all(
                    found[field] == expected[field] for field in ("shape", "data_type", "chunk_grid")
                )
            except (ValueError, KeyError):
                intact = False
            if not intact:
                raise GenoscaleError(f"{self.location}: {name}/zarr.json was altered. {_CURE}")


@lru_cache(maxsize=4)
def _checksums(store: Store) -> np.ndarray:
    """Read once in each process, as every task on a cluster gets its own copy of the store."""
    return np.frombuffer(store._single(CHECKSUMS_KEY), "<u4").reshape(store.layout.n_blocks, -1)


def _fetch(location: str, key: str, last: int | None = None) -> bytes:
    """A file's content, or at least its last bytes."""
    if "://" in location:
        import fsspec

        filesystem, path = fsspec.url_to_fs(f"{location}/{key}")
        return filesystem.cat_file(path, start=-last if last else None)
    with open(os.path.join(location, key), "rb", buffering=0) as file:
        if last:
            file.seek(max(0, file.seek(0, os.SEEK_END) - last))
        return file.readall()
