"""What publishing needs of the file system: listing, carrying over, swapping and removing."""

import ctypes
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def entries(folder: Path) -> Iterator[str]:
    """The relative path of every file, link and empty folder below a folder."""
    with os.scandir(folder) as listing:
        found = list(listing)
    for entry in found:
        inside = list(entries(Path(entry))) if entry.is_dir(follow_symlinks=False) else []
        yield from [f"{entry.name}/{name}" for name in inside] or [entry.name]


def carry(names: list[str], source: Path, destination: Path) -> None:
    """Make some entries appear in a second folder too, without copying where the file system has hard links."""
    wanted = {
        str(source / path) for name in names for path in (PurePosixPath(name), *PurePosixPath(name).parents)
    }
    shutil.copytree(
        source,
        destination,
        symlinks=True,
        ignore=lambda folder, inside: [name for name in inside if os.path.join(folder, name) not in wanted],
        copy_function=_link,
        dirs_exist_ok=True,
    )


def _link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def remove(path: Path) -> None:
    """Remove what genoscale set aside, write-protected or not."""
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for folder, _, _ in os.walk(path):
        if not os.access(folder, os.W_OK) and os.stat(folder).st_uid == os.getuid():
            os.chmod(folder, stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)


def prune(path: Path, top: Path) -> None:
    """Remove the folder `path`, and those above it up to `top`, as far as they are empty."""
    for folder in (path, *path.parents):
        if folder == top or not folder.is_dir() or any(folder.iterdir()):
            return
        folder.rmdir()


def flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as opened:
            os.fsync(opened.fileno())


def exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically. Linux and macOS can, though not on most network file systems."""
    library = ctypes.CDLL(None) if os.name == "posix" else None
    one, other = os.fsencode(first), os.fsencode(second)
    if swap := getattr(library, "renameat2", None) or getattr(library, "renameatx_np", None):
        here = _AT_FDCWD  # unused, as both paths are absolute
        return swap(here, one, here, other, _RENAME_EXCHANGE) == 0
    return False
