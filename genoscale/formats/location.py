"""Where a Zarr lies: a folder, a zip file or a URL."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from genoscale.errors import GenoscaleError
from genoscale.formats import remote

_TEXT_FILE = re.compile(r"\.(txt|tsv|csv|rtab|fa|fasta|fna|gz|bz2|xz|zst|h5ad)$", re.IGNORECASE)


@dataclass(frozen=True)
class Location:
    address: str = field(repr=False)
    options: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, given: str | os.PathLike, options: Mapping[str, Any] | None = None) -> "Location":
        text = os.fspath(given)
        if "://" in text:
            return cls(text if "?" in text else text.rstrip("/"), dict(options or {}))
        return cls(os.path.abspath(os.path.expanduser(text)))

    def __str__(self) -> str:
        return remote.without_secrets(self.address)

    @property
    def is_url(self) -> bool:
        return "://" in self.address

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        """Part of a file, or None if there is no such file. A negative `start` counts from its end."""
        if self.is_url:
            return remote.fetch(self.address, self.options, key, start, length)
        try:
            with open(os.path.join(self.address, key), "rb", buffering=0) as file:
                file.seek(start if start >= 0 else max(0, file.seek(0, os.SEEK_END) + start))
                return file.readall() if length is None else file.read(length)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise GenoscaleError(f"{self}: cannot read {key}: {error}") from error

    def zarr_store(self) -> Any:
        import zarr.storage

        if os.path.isfile(self.address):
            return zarr.storage.ZipStore(self.address, mode="r")
        return zarr.storage.LocalStore(self.address, read_only=True)


def is_zarr(given: str | os.PathLike) -> bool:
    """Whether an input is a Zarr, and not a file to parse."""
    text = os.path.expanduser(os.fspath(given)).rstrip("/")
    marks = ("zarr.json", ".zgroup", ".zarray")
    if "://" in text:
        return not _TEXT_FILE.search(text.partition("?")[0])
    if text.endswith(".zarr") or any(os.path.isfile(os.path.join(text, mark)) for mark in marks):
        return True
    if not text.lower().endswith(".zip") or not os.path.isfile(text):
        return False
    import zipfile

    with zipfile.ZipFile(text) as archive:
        return any(os.path.basename(name) in marks for name in archive.namelist())
