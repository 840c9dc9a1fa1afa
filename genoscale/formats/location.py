"""Where a Zarr lies: a folder, a zip file or a URL."""

import os
import re
from dataclasses import dataclass
from typing import Any

from genoscale.errors import GenoscaleError

_TEXT_FILE = re.compile(r"\.(txt|tsv|csv|rtab|fa|fasta|fna|gz|bz2|xz|zst|h5ad)$", re.IGNORECASE)


@dataclass(frozen=True)
class Location:
    address: str

    @classmethod
    def of(cls, given: str | os.PathLike) -> "Location":
        text = os.fspath(given)
        return cls(text.rstrip("/") if "://" in text else os.path.abspath(os.path.expanduser(text)))

    def __str__(self) -> str:
        return self.address

    @property
    def is_url(self) -> bool:
        return "://" in self.address

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes | None:
        """Part of a file, or None if there is no such file. A negative `start` counts from its end."""
        try:
            if self.is_url:
                return self._fetch(key, start, length)
            with open(os.path.join(self.address, key), "rb", buffering=0) as file:
                file.seek(start if start >= 0 else max(0, file.seek(0, os.SEEK_END) + start))
                return file.readall() if length is None else file.read(length)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise GenoscaleError(f"{self}: cannot read {key}: {error}") from error

    def _fetch(self, key: str, start: int, length: int | None) -> bytes:
        import fsspec

        filesystem, path = fsspec.url_to_fs(self.address)
        stop = None if length is None else start + length
        content = filesystem.cat_file(f"{path}/{key}", start=start if start or length else None, end=stop)
        # A plain web server ignores the range.
        return content[start:stop] if len(content) > (length or -start) else content

    def zarr_store(self) -> Any:
        import zarr.storage

        if self.is_url:
            return zarr.storage.FsspecStore.from_url(self.address, read_only=True)
        if os.path.isfile(self.address):
            return zarr.storage.ZipStore(self.address, mode="r")
        return zarr.storage.LocalStore(self.address, read_only=True)


def is_zarr(given: str | os.PathLike) -> bool:
    """Whether an input is a Zarr, and not a file to parse."""
    text = os.path.expanduser(os.fspath(given)).rstrip("/")
    marks = ("zarr.json", ".zgroup", ".zarray")
    if "://" in text:
        return not _TEXT_FILE.search(text)
    if text.endswith(".zarr") or any(os.path.isfile(os.path.join(text, mark)) for mark in marks):
        return True
    if not text.lower().endswith(".zip") or not os.path.isfile(text):
        return False
    import zipfile

    with zipfile.ZipFile(text) as archive:
        return any(os.path.basename(name) in marks for name in archive.namelist())
