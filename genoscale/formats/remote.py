"""Read from a URL through fsspec, with a few retries, and one message for whatever goes wrong."""

import logging
import posixpath
import re
import threading
import time
from contextlib import nullcontext
from typing import Any
from urllib.parse import parse_qsl

from genoscale.errors import GenoscaleError

log = logging.getLogger("genoscale")
PAUSES = (0.25, 1, 3)
PATIENCE_SECONDS, TIMEOUT_SECONDS = 5, 20
# fsspec's caches would hand one thread a file that another is still fetching.
_LOCKS = [threading.Lock() for _ in range(64)]
_warned: dict[str, float] = {}


def without_secrets(text: str) -> str:
    """
    >>> without_secrets("no https://me:word@host/a.zarr?signature=1 here")
    'no https://host/a.zarr here'
    """
    return re.sub(r"(://)(?:[^/@\s]*@)?([^\s?'\"]*)(?:\?[^\s'\"]*)?", r"\1\2", text)


def filesystem(address: str, options: dict[str, Any]) -> tuple[Any, str]:
    """With the path in it. The query of a signed URL goes with every request."""
    import fsspec

    scheme, path = address.partition("://")[0], address.partition("?")[0]
    if "::" not in address and path.lower().endswith(".zip"):
        return fsspec.url_to_fs(f"zip://::{address}", **{scheme: options})
    if scheme in ("http", "https"):
        from aiohttp import ClientTimeout

        waits = ClientTimeout(sock_connect=TIMEOUT_SECONDS, sock_read=TIMEOUT_SECONDS)
        signature = parse_qsl(address.partition("?")[2], keep_blank_values=True)
        address, options = path.rstrip("/"), {"timeout": waits, "params": signature} | options
    return fsspec.url_to_fs(address, **options)


def fetch(address: str, options: dict[str, Any], key: str, start: int, length: int | None) -> bytes | None:
    """Part of a file, or None if there is no such file."""
    shown, pauses = without_secrets(address), list(PAUSES)
    while True:
        slow = threading.Timer(PATIENCE_SECONDS, _warn, [f"Waiting for {shown}, which is slow to answer."])
        slow.start()
        try:
            return _read(address, options, key, start, length)
        except Exception as raised:  # each protocol's library has its own
            error = _cause(raised)
        finally:
            slow.cancel()
        status = getattr(error, "status", None)
        if status == 404 or isinstance(
            error, FileNotFoundError | NotADirectoryError | IsADirectoryError | KeyError
        ):
            return None
        if (cure := _cure(error, status)) or not pauses:
            problem = f"HTTP {status}" if status else without_secrets(str(error)) or type(error).__name__
            cure = cure or "Check the address and the network, and try again."
            raise GenoscaleError(f"Cannot read {key} of {shown}: {problem}. {cure}")
        _warn(f"A request to {shown} failed, and is being tried again.")
        time.sleep(pauses.pop(0))


def _read(address: str, options: dict[str, Any], key: str, start: int, length: int | None) -> bytes:
    files, path = filesystem(address, options)
    path, stop = posixpath.join(path, key), None if length is None else start + length
    with _LOCKS[hash(key) % len(_LOCKS)] if "::" in address else nullcontext():
        # Not every file system can count from the end.
        first = start if start >= 0 else max(0, files.size(path) + start)
        content = files.cat_file(path, start=first if start or length else None, end=stop)
    # A plain web server ignores the range.
    return content[start:stop] if len(content) > (length or -start) else content


def listing(address: str, options: dict[str, Any], folder: str) -> list[str]:
    files, path = filesystem(address, options)
    return [
        posixpath.basename(one.rstrip("/")) for one in files.ls(posixpath.join(path, folder), detail=False)
    ]


def _cause(error: BaseException) -> BaseException:
    """fsspec calls a web server's file missing whatever kept it from learning its size."""
    cause = error.__cause__
    hidden = isinstance(error, FileNotFoundError) and cause and type(cause).__module__.startswith("aiohttp")
    return cause if cause and (hidden or isinstance(cause, TimeoutError)) else error


def _cure(error: BaseException, status: int | None) -> str | None:
    """For the errors that another try would not mend."""
    if isinstance(error, ImportError):
        return "Install that package, on any workers too."
    if isinstance(error, PermissionError) or status in (401, 403) or "Credential" in type(error).__name__:
        return "Check the credentials, which --storage-option gives (in Python, storage_options)."
    return "Check the address and its options." if isinstance(error, ValueError | TypeError) else None


def _warn(message: str) -> None:
    """Many tasks meet the same trouble at once."""
    if time.monotonic() - _warned.get(message, float("-inf")) > 60:
        _warned[message] = time.monotonic()
        log.warning(message)
