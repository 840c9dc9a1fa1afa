"""The locked work folder beside a store, and the rename that publishes the result."""

import ctypes
import errno
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from genoscale.conversion.run import Run
from genoscale.errors import GenoscaleError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@dataclass(frozen=True)
class Workspace:
    target: Path
    folder: Path

    @property
    def _receipt(self) -> Path:
        return self.folder / "receipt.json"

    @property
    def _set_aside(self) -> Path:
        return self.folder / "replaced"

    @contextmanager
    def attempt(self) -> Iterator[Run]:
        # A name of its own keeps out the tasks of a killed run, which may live on in a cluster.
        run = Run(self.folder / "parts", self.folder / f"run-{os.urandom(6).hex()}")
        try:
            run.start()
            yield run
        finally:
            run.stop()
            _remove(run.scratch)

    def publish(self, new: Path, job: str, summary: dict[str, Any]) -> None:
        """Put a complete store in the target's place, in one step where the file system can."""
        receipt = {"job": job, "folder": new.stat().st_ino, "summary": summary}
        self._receipt.write_text(json.dumps(receipt))
        if not self.target.exists():
            new.rename(self.target)
            return
        _flush(new)  # a power cut must not find the old store gone and the new one only in memory
        shutil.copymode(self.target, new)
        if not _exchange(new, self.target):
            self.target.rename(self._set_aside)
            new.rename(self.target)

    def published(self, job: str) -> dict[str, Any] | None:
        """The summary of this very job, if an earlier run was killed after publishing it."""
        with suppress(OSError, ValueError):
            receipt = json.loads(self._receipt.read_text())
            if receipt["job"] == job and receipt["folder"] == self.target.stat().st_ino:
                return receipt["summary"]
        return None

    def recover(self) -> None:
        """Undo a replacement that stopped between its two renames, and drop what cannot be reused."""
        if self._set_aside.exists() and not self.target.exists():
            self._set_aside.rename(self.target)
        for leftover in [self._set_aside, *self.folder.glob("run-*")]:
            _remove(leftover)

    def clear(self) -> None:
        _remove(self.folder / "parts")
        self._receipt.unlink(missing_ok=True)


@contextmanager
def locked(target: Path) -> Iterator[Workspace]:
    """Hold the sole right to write a store. Finished parts stay for a next run, unless the input is bad."""
    workspace = Workspace(target, target.with_name(f".{target.name}.genoscale"))
    try:
        with _lock(workspace):
            resumed = (workspace.folder / "parts").exists()
            workspace.recover()
            try:
                yield workspace
            except BaseException as error:
                workspace.recover()
                if isinstance(error, GenoscaleError) and not resumed:
                    workspace.clear()
                raise
            workspace.recover()
            workspace.clear()
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = "Free some space and run the command again" if full else "Check the path and its permissions"
        raise GenoscaleError(
            f"Cannot write {target}: {error}. {cure}; any earlier store there is unchanged."
        ) from error


@contextmanager
def _lock(workspace: Workspace) -> Iterator[None]:
    path = workspace.folder / "lock"
    lock = FileLock(path, blocking=False)
    try:
        workspace.folder.mkdir(parents=True, exist_ok=True)
        path.touch()
        before = path.stat()
        lock.acquire()
        # The holder removes the file as it ends, and a lock on a removed file keeps nobody out.
        if not os.path.samestat(before, path.stat()):
            raise Timeout(str(path))
    except (Timeout, FileNotFoundError):
        lock.release()
        raise GenoscaleError(
            f"Another conversion is writing {workspace.target}. Wait for it to end, or choose another path."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()
        with suppress(OSError):  # not empty, if parts were kept
            workspace.folder.rmdir()


def _remove(folder: Path) -> None:
    """Remove a folder so that a store in it stops opening before it loses a chunk."""
    for root in [*folder.glob("zarr.json"), *folder.glob("store/zarr.json")]:
        root.unlink()
    shutil.rmtree(folder, ignore_errors=True)


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically. Linux and macOS can, though not on most network file systems."""
    library = ctypes.CDLL(None) if os.name == "posix" else None
    one, other = os.fsencode(first), os.fsencode(second)
    if swap := getattr(library, "renameat2", None) or getattr(library, "renameatx_np", None):
        here = _AT_FDCWD  # unused, as both paths are absolute
        return swap(here, one, here, other, _RENAME_EXCHANGE) == 0
    return False
