"""One input, and the user's options for reading it."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from genoscale.errors import GenoscaleError
from genoscale.kinds import Kind
from genoscale.settings.reading import Reading
from genoscale.text.stream import STDIN, Text

SMALL_BYTES = 2**18  # read in less time than it takes to start threads
_SEQUENCES = "fa|fas|fasta|fna|ffn|fsa|fq|fastq"
_ENDINGS = re.compile(
    r"(\.(gz|bgz|bz2|xz|zst|txt|tsv|tab|csv|out|dump[a-z_-]*|kmc|jf|jellyfish|kmers?|counts?|htseq"
    rf"|sf|(genes|isoforms)\.results|bracken|k?report2?|xlsx|vcf|{_SEQUENCES})|[._]?ReadsPerGene)+$",
    re.IGNORECASE,
)
SEQUENCE_FILE = re.compile(rf"\S\.({_SEQUENCES})(\.(gz|bgz|bz2|xz|zst))?$", re.IGNORECASE)


@dataclass
class Source:
    """An input while it is being read. `notes` gathers what the user should hear about it.

    With a `limit`, the input seems to end after that many bytes.
    """

    path: Path
    options: Reading = field(default_factory=Reading)
    threads: int = 1
    advance: Callable[[float], None] | None = None
    limit: int | None = None
    notes: list[str] = field(default_factory=list)
    # What a reader learns: metadata in the order of the samples, the features' kind, and whether absence is a zero.
    variables: dict[str, list[Any]] = field(default_factory=dict)
    kind: Kind | None = None
    lists_present: bool = False
    _stack: ExitStack = field(default_factory=ExitStack)

    def __post_init__(self) -> None:
        if self.path.is_file() and self.path.stat().st_size < SMALL_BYTES:
            self.threads = 1

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @cached_property
    def text(self) -> Text:
        return self._stack.enter_context(
            Text(self.path, self.options.encoding, self.threads, self.advance, limit=self.limit)
        )

    @cached_property
    def head(self) -> dict[int, str]:
        """The first lines that are not blank, by number."""
        if not (lines := self.text.head((self.options.skip_lines or 0) + 1)):
            raise GenoscaleError(f"{self.path} is empty. Check the step that made it.")
        return lines

    @cached_property
    def records(self) -> dict[int, str]:
        """The head without the comment lines at its top, for formats that have no header."""
        first = next((number for number, line in self.head.items() if not line.startswith("#")), 0)
        return {number: line for number, line in self.head.items() if number >= first}

    def error(self, line: int, problem: str) -> GenoscaleError:
        return GenoscaleError(f"{self.path}, line {line}: {problem}")


def is_pipe(path: Path) -> bool:
    """Whether an input can be read only once, and only by this process."""
    own = path.parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    return path == STDIN or own or (path.exists() and not path.is_file() and not path.is_dir())


def sample_name(path: Path) -> str:
    """The sample that a file stands for: its name without the endings of formats and compression.

    >>> sample_name(Path("dumps/100052.1246450.dump.txt.gz"))
    '100052.1246450'
    """
    name = _ENDINGS.sub("", path.name)
    # Some programs write a folder for each sample.
    return path.absolute().parent.name if name in ("quant", "quant.genes", "abundance", "") else name
