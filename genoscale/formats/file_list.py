"""A list of samples' files: on each line a path, or a name and its paths."""

import os
import re
from pathlib import Path

from genoscale.errors import GenoscaleError, examples
from genoscale.formats.source import SEQUENCE_FILE, Source, sample_name
from genoscale.text.numbers import NUMBER
from genoscale.text.separators import find_separator, split

_FILE_NAME = re.compile(r".*[^\s.]\.[A-Za-z]\w{1,7}|.*/.*")
_KMTRICKS = re.compile(r" : | ; ")


def recognise(source: Source) -> bool:
    lines = [line for line in source.head.values() if not line.startswith("#")]
    separator = _separator(source, lines) if lines else ""
    return 2 * sum(bool(_entry(source, line, separator)[1]) for line in lines) >= max(1, len(lines))


def read(source: Source) -> list[tuple[str, tuple[Path, ...]]]:
    """Each sample's name and files. Lines above the first that has a file are a title or a header."""
    skipped = source.options.skip_lines or 0
    lines = {number: line.strip() for number, line in enumerate(source.text.lines(skipped + 1), skipped + 1)}
    lines = {number: line for number, line in lines.items() if line.strip("\t,; ") and line[0] != "#"}
    separator, entries = _separator(source, list(lines.values())), list[tuple[str, tuple[Path, ...]]]()
    for number, line in lines.items():
        name, files = _entry(source, line, separator)
        if files:
            paths = tuple(_located(source, number, file) for file in files)
            entries.append((name or sample_name(paths[0]), paths))
        elif entries:
            raise source.error(number, f"{examples([line])} names no file that exists. Check the path.")
    return entries


def _separator(source: Source, lines: list[str]) -> str:
    return source.options.separator or find_separator([_KMTRICKS.sub("\t", line) for line in lines], False)


def _entry(source: Source, line: str, separator: str) -> tuple[str, list[str]]:
    line = _KMTRICKS.sub("\t", line.strip())
    if _exists(source, line):  # a path may have spaces
        return "", [line]
    if separator == " " and _exists(source, (pair := line.split(None, 1))[-1]):
        return pair[0], pair[1:]
    first, *others = split(line, separator) or [""]
    if files := [cell for cell in others if _is_file(source, cell)]:
        return first, files
    # The rows of a table may be named after files too.
    named = not others or (len(others) == 1 and (not NUMBER.fullmatch(others[0]) or _exists(source, first)))
    return ("".join(others), [first]) if named and _is_file(source, first) else ("", [])


def _places(source: Source, text: str) -> list[Path]:
    given = Path(os.path.expanduser(text))
    return [path for path in (source.path.parent / given, given) if os.path.isfile(path)]


def _exists(source: Source, text: str) -> bool:
    return len(text) < 4096 and bool(_FILE_NAME.fullmatch(text)) and bool(_places(source, text))


def _is_file(source: Source, text: str) -> bool:
    return bool(SEQUENCE_FILE.search(text)) or _exists(source, text)


def _located(source: Source, line: int, text: str) -> Path:
    """A relative path starts at the list's folder or at the current one."""
    if not (places := _places(source, text)):
        raise source.error(line, f"{text} does not exist. Check the path.")
    if not places[0].samefile(places[-1]):
        raise GenoscaleError(
            f"{source.path}, line {line}: {text} is both beside the list and in the current folder. Give its full path."
        )
    return places[0]
