"""The sole right to write one path."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from genoscale.errors import GenoscaleError
from genoscale.output.folders import prune

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(work: Path, shown: str) -> Iterator[None]:
    """Make the folder `work` and hold its lock. At the end, the folders that this made go if they are empty."""
    top = next(folder for folder in work.parents if folder.exists())
    try:
        with ExitStack() as stack:
            try:
                _acquire(stack, work)
            except (Timeout, FileNotFoundError):
                raise GenoscaleError(
                    f"Another genoscale is writing {shown}. Wait for it to end, or choose another path. "
                    f"If none is running, delete {work}."
                ) from None
            yield
    finally:
        with suppress(OSError):
            prune(work, top)


def _acquire(stack: ExitStack, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    native, soft = work / "lock", work / "owner"
    try:
        with warnings.catch_warnings(action="ignore"):  # filelock says when it falls back to a marker file
            stack.enter_context(FileLock(native, blocking=False))
        stack.callback(native.unlink, missing_ok=True)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        native.unlink(missing_ok=True)
        stack.enter_context(SoftFileLock(soft, blocking=False))
