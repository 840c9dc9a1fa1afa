"""Turn a text file or pipe, compressed or not, into chunks of whole lines for the compiled parsers."""

import codecs
import io
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from genoscale.errors import GenoscaleError
from genoscale.jit import kernel
from genoscale.text.threads import ahead
from genoscale.text.workbook import is_workbook, largest_sheet

STDIN = Path("-")
MAX_LINE_BYTES = 2**28
CHUNK_BYTES = 2**22
PADDING = 32  # lets a parser load a few whole words at any byte of a line
NEWLINE, RETURN = 10, 13
_NOT_ASCII = bytes(range(128, 256))
# Lines other than comments, and bytes: the longer the lines, the fewer are looked at beforehand.
_ENOUGH_HEAD = [(40, 0), (12, 2**14), (3, 2**24), (0, MAX_LINE_BYTES)]


@dataclass(frozen=True)
class Chunk:
    """Whole lines of UTF-8 in `data[:size]`, each ended by a line feed, and then padding."""

    data: np.ndarray
    size: int
    first_line: int
    n_lines: int

    def text(self, start: int = 0, stop: int | None = None) -> str:
        return str(self.data[start : self.size if stop is None else stop].data, "utf-8")

    def line_end(self, position: int) -> int:
        return _line_end(self.data, position)

    def line_number(self, position: int) -> int:
        return self.first_line + int(np.count_nonzero(self.data[:position] == NEWLINE))

    def from_line(self, number: int) -> "Chunk":
        """The part that starts at a line of the file."""
        start, skipped = 0, max(0, number - self.first_line)
        for _ in range(skipped):
            start = self.line_end(start) + 1
        return Chunk(self.data[start:], self.size - start, self.first_line + skipped, self.n_lines - skipped)


def words(data: np.ndarray) -> np.ndarray:
    """A view whose element i is the eight bytes from i on."""
    return np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))


class Text:
    """A text input that is read once. Its first lines can be looked at beforehand, even in a pipe."""

    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        threads: int = 1,
        advance: Callable[[float], None] | None = None,
        also_ends_lines: str = "\r",
        limit: int | None = None,
    ) -> None:
        self.path, self._threads = path, threads
        self._rest = _chunks(path, encoding, advance, ord(also_ends_lines), limit)
        self._held: list[Chunk] = []
        self._stack = ExitStack()
        self._stack.callback(self._rest.close)

    def __enter__(self) -> "Text":
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def head(self, first_line: int = 1) -> dict[int, str]:
        """The first lines that are not blank, by number."""
        lines: dict[int, str] = {}
        size = n_rows = 0
        for chunk in self._peek():
            if chunk.first_line + chunk.n_lines <= first_line:
                continue
            chunk, start = chunk.from_line(first_line), 0
            for number in range(chunk.first_line, chunk.first_line + min(chunk.n_lines, 10_000)):
                stop = chunk.line_end(start)
                if (line := chunk.text(start, stop)) and not line.isspace():
                    lines[number] = line
                    n_rows += line[0] not in "#%!"
                size, start = size + stop + 1 - start, stop + 1
                if any(n_rows >= rows and size >= n_bytes for rows, n_bytes in _ENOUGH_HEAD):
                    return lines
            if start < chunk.size:
                break
        return lines

    def _peek(self) -> Iterator[Chunk]:
        yield from self._held
        for chunk in self._rest:
            self._held.append(chunk)
            yield chunk

    def chunks(self, first_line: int = 1) -> Iterator[Chunk]:
        """Everything from a line on."""
        for chunk in self._all():
            if chunk.first_line + chunk.n_lines > first_line:
                yield chunk.from_line(first_line)

    def _all(self) -> Iterator[Chunk]:
        while self._held:
            yield self._held.pop(0)
        yield from self._stack.enter_context(closing(ahead(self._rest, self._threads)))

    def lines(self, first_line: int = 1) -> Iterator[str]:
        for chunk in self.chunks(first_line):
            yield from io.StringIO(chunk.text())


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """The lines of a short list of names, stripped, without the blank ones."""
    with Text(path, encoding) as text:
        return [line for line in map(str.strip, text.lines()) if line]


class _Recoded:
    """A stream in another encoding, as UTF-8."""

    def __init__(self, stream: Any, encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, newline="")

    def readinto1(self, buffer: memoryview) -> int:
        encoded = self._text.read(len(buffer) // 4).encode()
        buffer[: len(encoded)] = encoded
        return len(encoded)


def _chunks(
    path: Path,
    encoding: str | None,
    advance: Callable[[float], None] | None,
    also_ends: int,
    limit: int | None,
) -> Generator[Chunk, None, None]:
    line = 1
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            file = io.BytesIO(largest_sheet(path).encode()) if is_workbook(path) else file
            # Without its name, the compression is told from the content, which a browser may have unpacked.
            unnamed = io.BufferedReader(_Counted(file, advance))
            stream = stack.enter_context(xopen(unnamed, "rb", threads=0))
            if limit:
                start = stream.read(limit)
                stream = io.BytesIO(start if len(start) < limit or encoding else start.rstrip(_NOT_ASCII))
            for data, size in _whole_lines(_Recoded(stream, encoding) if encoding else stream, also_ends):
                if line == 1 and data[:3].tobytes() == codecs.BOM_UTF8:
                    data, size = data[3:], size - 3
                chunk = _checked(data, size, line, also_ends)
                line += chunk.n_lines
                yield chunk
    except _LongLineError:
        raise GenoscaleError(
            f"{path}, line {line}: the line is longer than {MAX_LINE_BYTES >> 20} MiB, which is the limit. "
            "Check that this is a count matrix in text."
        ) from None
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError) and not encoding:
            line += error.object.count(b"\n", 0, error.start)
        raise GenoscaleError(
            f"{path}, line {line}: this is not {encoding or 'UTF-8'} text. If it is text, name its encoding, "
            "as in --encoding utf-16 or --encoding cp1252. Dump a k-mer database first."
        ) from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise GenoscaleError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except MemoryError:
        raise
    except Exception as error:  # each decompression library has error classes of its own
        raise GenoscaleError(
            f"{path} is cut off or damaged at or after line {line:,} ({error}). Copy or make the file again."
        ) from error


class _Counted(io.RawIOBase):
    """Reports the bytes that are read, for a progress bar."""

    def __init__(self, file: Any, advance: Callable[[float], None] | None) -> None:
        self._file, self._advance = file, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        if self._advance:
            self._advance(count)
        return count


class _LongLineError(Exception):
    pass


def _whole_lines(stream: Any, also_ends: int) -> Iterator[tuple[np.ndarray, int]]:
    rest = np.empty(0, np.uint8)
    while True:
        size = len(rest)
        if size > MAX_LINE_BYTES:
            raise _LongLineError
        wanted = size + max(CHUNK_BYTES, min(size, MAX_LINE_BYTES + 1 - size))
        data = np.empty(wanted + 4 + PADDING, np.uint8)
        data[:size] = rest
        del rest
        while size < wanted and (count := stream.readinto1(data[size : wanted + 3].data)):
            size += count
        if size < wanted:
            if size:
                data[size] = NEWLINE
                yield data, size + int(data[size - 1] != NEWLINE)
            return
        cut = _after_last_line(data, size, also_ends)
        rest = data[cut:size].copy() if cut else data[:size]
        if cut:
            yield data, cut


def _checked(data: np.ndarray, size: int, line: int, also_ends: int) -> Chunk:
    n_lines, other_ends, unusual = _survey(data[:size], also_ends)
    if other_ends:
        size, n_lines = _unify_line_ends(data, size, also_ends)
    data[size : size + PADDING] = NEWLINE
    chunk = Chunk(data[: size + PADDING], size, line, n_lines)
    if unusual and "\0" in chunk.text():
        raw = data[:size].tobytes()
        raise UnicodeDecodeError("utf-8", raw, raw.index(0), size, "NUL is not text")
    return chunk


@kernel
def _survey(data: np.ndarray, also_ends: int) -> tuple[int, bool, bool]:
    """Count line feeds, and look for other line ends and for bytes outside ASCII text."""
    n_lines, other, highest, ending = 0, False, np.uint8(0), np.uint8(also_ends)
    for start in range(0, len(data), 2**15):
        part, count = data[start : start + 2**15], np.uint16(0)  # narrow sums fill the vector lanes
        for i in range(len(part)):
            byte = part[i]
            count = np.uint16(count + (byte == NEWLINE))
            other |= (byte == RETURN) | (byte == ending)
            highest = max(highest, np.uint8(byte - 1))
        n_lines += int(count)
    return n_lines, other, bool(highest >= 127)


@kernel
def _unify_line_ends(data: np.ndarray, size: int, also_ends: int) -> tuple[int, int]:
    kept, n_lines, previous = 0, 0, 0
    for i in range(size):
        byte = data[i]
        if byte != NEWLINE or previous != RETURN:
            ends = (byte == NEWLINE) | (byte == RETURN) | (byte == also_ends)
            data[kept] = NEWLINE if ends else byte
            kept += 1
            n_lines += ends
        previous = byte
    return kept, n_lines


@kernel
def _after_last_line(data: np.ndarray, size: int, also_ends: int) -> int:
    for i in range(size - 1, -1, -1):
        # A carriage return at the very end may be half of a CRLF.
        if (i < size - 1) if data[i] == RETURN else (data[i] == NEWLINE or data[i] == also_ends):
            return i + 1
    return 0


@kernel
def _line_end(data: np.ndarray, position: int) -> int:
    while data[position] != NEWLINE:
        position += 1
    return position
