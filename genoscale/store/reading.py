"""The fast path to a store. Every chunk is checked against the checksum recorded when it was written."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numcodecs import VLenUTF8

from genoscale.errors import GenoscaleError
from genoscale.formats.location import Location
from genoscale.kinds import Kind, kind_from_json
from genoscale.store import codecs, packed
from genoscale.store.description import DESCRIPTION, described, metadata_checksum
from genoscale.store.layout import FIRST_TILE, FORMAT_VERSION, NAMES, PRESENCE, REPEATS, Layout
from genoscale.store.profile import PER_SAMPLE, Profile

CURE = "Restore the store from a copy, or convert again."
_FEW_NAMES = 4096
_DESCRIBED = ("values", "variables", "contents", "written_by")


@dataclass(frozen=True)
class Store:
    """An open store of the current format. It pickles small, so that each worker reads the files itself."""

    location: Location
    layout: Layout
    kind: Kind
    fingerprint: str
    description: dict[str, Any] = field(compare=False, repr=False)

    @classmethod
    def at(cls, location: Location) -> "Store | None":
        """None for any other Zarr, which has the plain path."""
        if not (about := described(location.read(f"{DESCRIPTION}/zarr.json"))):
            return None
        try:
            check_version(location, about)
            (n_features, n_samples), (rows, columns) = about["shape"], about["chunks"]
            layout = Layout(
                n_features, n_samples, np.dtype(about["dtype"]), rows, columns, about["shard_blocks"]
            )
            kept = {key: about[key] for key in _DESCRIBED} | {"plain": about.get("variable_metadata", {})}
            store = cls(location, layout, kind_from_json(about["kind"]), about["fingerprint"], kept)
            expected = dict(about["metadata"])
        except GenoscaleError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise GenoscaleError(
                f"{location}: {DESCRIPTION}/zarr.json was altered ({error!r}). {CURE}"
            ) from error
        for name, checksum in expected.items():
            store._check_metadata(f"{name}/zarr.json", checksum)
        return store

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @cached_property
    def samples(self) -> list[str]:
        return VLenUTF8().decode(self._whole("sample", "c/0")).tolist()

    @cached_property
    def profile(self) -> Profile:
        each: dict[str, Any] = {
            name: np.frombuffer(self._whole(f"derived/{name}", "c/0"), "<f8") for name in PER_SAMPLE
        }
        return Profile(**each, **self.description["values"])

    def variable(self, name: str) -> tuple[np.ndarray, dict[str, Any]] | None:
        """A variable of the samples, with its attributes; None unless it is still encoded as it was written."""
        content = self.location.read(f"{name}/zarr.json")
        if not content or not _has_checksum(content, self.description["plain"].get(name)):
            return None
        about, key = json.loads(content), f"{name}/c/0"
        if about["attributes"].keys() & {
            "units",
            "scale_factor",
            "add_offset",
            "missing_value",
        }:  # for xarray to apply
            return None
        values = codecs.TEXT.decode(self._payload(key, self._read(key)))
        is_text = about["data_type"] == "string"
        return VLenUTF8().decode(values) if is_text else np.frombuffer(values, about["data_type"]), about[
            "attributes"
        ]

    def names(self, block: int) -> np.ndarray:
        return codecs.decode_text(self._chunk(block, NAMES))[: self._rows(block)]

    def some_names(self, block: int, rows: np.ndarray) -> list[str]:
        if len(rows) * 20 > self._rows(block) or self._rows(block) < _FEW_NAMES:  # spares loading the kernel
            return self.names(block)[rows].tolist()
        return codecs.decode_some_text(self._chunk(block, NAMES), rows)

    def tile(self, block: int, tile: int) -> np.ndarray:
        layout, samples = self.layout, self.layout.tiles[tile]
        chunk = np.empty((layout.chunk_features, layout.chunk_samples), layout.dtype)
        codecs.COUNTS.decode(self._chunk(block, FIRST_TILE + tile), chunk)
        return chunk[: self._rows(block), : samples.stop - samples.start]

    def counts(self, block: int) -> np.ndarray:
        """The counts of a block, features by samples."""
        tiles = [self.tile(block, tile) for tile in range(len(self.layout.tiles))]
        return tiles[0] if len(tiles) == 1 else np.concatenate(tiles, axis=1)

    def fastest(self, block: int, presence_only: bool = False) -> packed.Packed | np.ndarray:
        """A block as bits where the store has them, and otherwise as counts."""
        words = packed.n_words(self.layout.n_samples)
        repeats = () if presence_only else packed.decode_repeats(self._chunk(block, REPEATS), words)
        if repeats is None:
            return self.counts(block)
        # The bits stand for the counts only while those are as they were written.
        for part, key in enumerate(self.layout.keys(block)[FIRST_TILE:], FIRST_TILE):
            if self._read(key, -4) != codecs.trailer(_checksums(self)[block, part]):
                raise self._fault(key, "was cut or altered")
        presence = np.empty((self.layout.chunk_features, words), np.uint64)
        codecs.BITS.decode(self._chunk(block, PRESENCE), presence)
        presence = presence[: self._rows(block)]
        return packed.Packed(presence, *repeats) if repeats else packed.Packed.of_presence(presence)

    def damage(self, blocks: Sequence[int]) -> list[str]:
        """A line for each missing or altered file of these blocks."""
        _ = self.samples, self.profile
        problems = []
        for block in blocks:
            for part in range(len(self.layout.keys(block))):
                try:
                    self._chunk(block, part)
                except GenoscaleError as error:
                    problems.append(str(error).removesuffix(f" {CURE}"))
        return problems

    def _rows(self, block: int) -> int:
        start, stop = self.layout.span(block)
        return stop - start

    def _whole(self, name: str, chunk: str) -> bytes:
        """A small array's bytes. They are compared unpacked, as xarray may write them again."""
        content = codecs.TEXT.decode(self._payload(key := f"{name}/{chunk}", self._read(key)))
        if codecs.checksum(content) != self.description["contents"].get(name):
            raise self._fault(key, "was cut or altered")
        return content

    def _chunk(self, block: int, part: int) -> bytes:
        key, count, extent = self.layout.keys(block)[part], self.layout.shard_blocks, []
        if part in (PRESENCE, REPEATS):
            index = self._payload(key, self._read(key, 0, codecs.shard_index_size(count)))
            extent = np.frombuffer(index, "<u8").reshape(count, 2)[block % count].tolist()
            if not 0 < sum(extent) < 2**62:  # Zarr marks a chunk that it left out
                raise self._fault(key, "was cut or altered")
        return self._payload(key, self._read(key, *extent), _checksums(self)[block, part])

    def _payload(self, key: str, content: bytes, expected: int | None = None) -> bytes:
        found = codecs.checksum(payload := content[:-4])
        if content[-4:] != codecs.trailer(found) or expected not in (None, found) or not payload:
            raise self._fault(key, "was cut or altered")
        return payload

    def _read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        if (content := self.location.read(key, start, length)) is None:
            raise self._fault(key, "is missing")
        return content

    def _check_metadata(self, key: str, expected: int) -> None:
        if not _has_checksum(self._read(key), expected):
            raise self._fault(key, "was altered")

    def _fault(self, key: str, problem: str) -> GenoscaleError:
        location = self.location
        if not location.is_url and not os.path.isdir(location.address):
            return GenoscaleError(
                f"The store {location} cannot be seen from here. On a cluster, every worker needs it at "
                "that path: put it on a shared file system, or give a URL."
            )
        if described(location.read(f"{DESCRIPTION}/zarr.json")).get("fingerprint") != self.fingerprint:
            return GenoscaleError(
                f"The store {location} has changed since it was opened. Open it and start again."
            )
        return GenoscaleError(f"{location}: {key} {problem}. {CURE}")


def _has_checksum(metadata: bytes, expected: int | None) -> bool:
    try:
        return metadata_checksum(metadata) == expected
    except (ValueError, AttributeError):
        return False


def check_version(location: Location, about: dict[str, Any]) -> None:
    if about["format_version"] > FORMAT_VERSION:
        raise GenoscaleError(
            f"{location} has store format {about['format_version']}, and this genoscale reads formats "
            f"up to {FORMAT_VERSION}. Upgrade genoscale."
        )


@lru_cache(maxsize=4)
def _checksums(store: Store) -> np.ndarray:
    """Read once in each process, as every task on a cluster gets its own copy of the store."""
    return np.frombuffer(store._whole("derived/checksums", "c/0/0"), "<u4").reshape(store.layout.n_blocks, -1)
