"""Claim a path, write aside, and publish in one step. What genoscale did not write is never deleted."""

import errno
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from genoscale.errors import GenoscaleError, WriteError, examples
from genoscale.output import folders
from genoscale.output.lock import locked

_WORK = ".genoscale"


@dataclass(frozen=True)
class Product:
    """A kind of output. `is_ours` recognises an earlier one.

    For a folder, `files` gives a pattern for the relative paths that genoscale wrote in an earlier one, and
    `marker` is the file without which the folder does not open.
    """

    noun: str
    is_ours: Callable[[Path], bool]
    files: Callable[[Path], str] | None = None
    marker: str = ""
    cure: str = "Choose another path, or replace it with --overwrite."


def folder_product(marker: str, files: Callable[[Path], str]) -> Product:
    """A folder of results, known by a marker file that names genoscale."""
    return Product(
        "an output of this command", lambda path: b"genoscale" in (path / marker).read_bytes(), files, marker
    )


@contextmanager
def claim(path: str | os.PathLike[str], product: Product, overwrite: bool | None) -> Iterator["Output"]:
    """Hold the sole right to write a path, or refuse at once. With None, the caller sets `overwrite` later."""
    output = Output(_resolved(path), os.fspath(path), product, bool(overwrite))
    output.check_access()
    with ExitStack() as stack:
        with output.explained():
            stack.enter_context(locked(output.work, output.shown))
            output.recover()
            output.check(overwrite is not False)
        yield output


def _resolved(given: str | os.PathLike[str]) -> Path:
    """Links are written through."""
    if "://" in os.fspath(given):
        raise GenoscaleError(f"Cannot write to the URL {given}. Write to a local path, and then copy that.")
    if os.fspath(given) == "-":
        raise GenoscaleError("Standard output carries the summary. Give the name of a file or folder.")
    named = Path(given).expanduser()
    path = Path(os.path.realpath(named))
    for link in filter(Path.is_symlink, (named, *named.parents)):
        if not (end := Path(os.path.realpath(link))).parent.is_dir() or end.is_symlink():
            raise GenoscaleError(
                f"Cannot write {given}: the link {link} leads nowhere ({os.readlink(link)})."
            )
    if not path.name:
        raise GenoscaleError(f"Cannot write {given}. Name a new file or folder.")
    return path


@dataclass
class Output:
    """`work` is a hidden folder. What a caller keeps there outlives a kill."""

    path: Path
    shown: str
    product: Product
    overwrite: bool

    def __post_init__(self) -> None:
        fixed = self.path.is_dir() and (os.path.ismount(self.path) or not _is_writable(self.path.parent))
        self.work = self.path / _WORK if fixed else self.path.with_name(f".{self.path.name}{_WORK}")

    @property
    def is_taken(self) -> bool:
        if self.path.is_dir():
            return not self.product.files or any(not name.startswith(_WORK) for name in os.listdir(self.path))
        return self.path.exists() and not (self._fits() and self.path.stat().st_size == 0)

    def check_access(self) -> None:
        if self.path.exists() and not self._fits():
            raise self._not_ours()
        parent = next(folder for folder in self.work.parents if folder.exists())
        if not parent.is_dir() or not _is_writable(parent):
            raise GenoscaleError(f"Cannot write {self.shown}: {parent} is not a writable folder.")

    def check(self, overwrite: bool) -> None:
        if self.is_taken:
            try:
                ours = self._fits() and self.product.is_ours(self.path)
            except Exception:  # whatever cannot be read as ours is not
                ours = False
            if not ours:
                raise self._not_ours()
            if not overwrite:
                raise GenoscaleError(f"{self.shown} exists. {self.product.cure}")
        holders = {os.path.dirname(name) for name in self._entries(ours=True)}
        for path in {
            self.path,
            *(self.path / up for name in holders for up in (Path(name), *Path(name).parents)),
        }:
            if path.exists() and not _is_writable(path):
                raise GenoscaleError(f"Cannot write {self.shown}: {path} is write-protected.")

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """Yield a file or an empty folder to fill, and publish it if that succeeds."""
        # A name of its own keeps out the tasks of a killed run, which may live on in a cluster.
        draft = self.work / f"attempt-{os.urandom(6).hex()}" / f"draft{''.join(self.path.suffixes)}"
        with self.explained():
            try:
                (draft if self.product.files else draft.parent).mkdir(parents=True)
                yield draft
                self.check(self.overwrite)  # hours may have passed
                self._publish(draft)
            finally:
                self.recover()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            cure = (
                "Free some space and run the command again" if full else "Check the path and its permissions"
            )
            raise WriteError(
                f"Cannot write {self.shown}: {error}. {cure}; any earlier output there is unchanged."
            ) from error

    def recover(self) -> None:
        """Finish or undo a publication that was interrupted, and drop the drafts."""
        replaced = self.work / "replaced"
        if replaced.exists() and not self.path.exists():
            replaced.rename(self.path)
        if (self.work / "ready").exists():
            self._move_in()
        for attempt in [replaced, *self.work.glob("attempt-*")]:
            for folder in [attempt, *attempt.glob("draft*")] if self.product.marker else ():
                (folder / self.product.marker).unlink(missing_ok=True)  # so that no part of one ever opens
            folders.remove(attempt)

    def _publish(self, draft: Path) -> None:
        if not self.path.exists():
            draft.rename(self.path)
            return
        folders.flush(draft)  # a power cut must not find the old one gone and the new one only in memory
        shutil.copymode(self.path, draft)
        if not self.product.files:
            draft.replace(self.path)
            return
        kept = self._entries(ours=False)
        if clashes := [
            name for name in kept if not (self.path / name).is_dir() and os.path.lexists(draft / name)
        ]:
            raise GenoscaleError(
                f"{self.shown} holds {examples(clashes)}, which would be replaced. Move that out."
            )
        if self.work.parent == self.path or _is_current(self.path):
            (self.work / "outdated.json").write_text(json.dumps(self._entries(ours=True)))
            draft.rename(self.work / "ready")  # `recover` does the rest, now or after a kill
            return
        folders.carry(kept, self.path, draft)
        if not folders.exchange(draft, self.path):
            self.path.rename(self.work / "replaced")
            draft.rename(self.path)

    def _move_in(self) -> None:
        """For a folder that cannot be swapped. All old files go before a new one comes, and the marker is last."""
        ready, outdated, marker = self.work / "ready", self.work / "outdated.json", self.product.marker
        if outdated.exists():
            for name in [marker, *json.loads(outdated.read_text())]:
                (self.path / name).unlink(missing_ok=True)
                folders.prune((self.path / name).parent, self.path)
            outdated.unlink()
        for name in sorted(folders.entries(ready), key=lambda name: name == marker):
            if (ready / name).is_file():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (ready / name).replace(self.path / name)
        folders.remove(ready)

    def _entries(self, ours: bool) -> list[str]:
        if not self.product.files or not self.is_taken:
            return []
        pattern = re.compile(self.product.files(self.path))
        names = (name for name in folders.entries(self.path) if not name.startswith(_WORK))
        return [name for name in names if bool(pattern.fullmatch(name)) == ours]

    def _fits(self) -> bool:
        return self.path.is_dir() if self.product.files else self.path.is_file()

    def _not_ours(self) -> GenoscaleError:
        return GenoscaleError(
            f"{self.shown} exists and is not {self.product.noun}, so it will not be replaced. Choose another path."
        )


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK)


def _is_current(folder: Path) -> bool:
    """Whether this process stands in the folder, and so would be left in a deleted one."""
    return os.stat(".").st_nlink > 0 and Path.cwd().is_relative_to(folder)
