"""A sweep's folder: which sweep it belongs to, and which of its files are genoscale's."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from genoscale import __version__
from genoscale.output.claim import Output, folder_product
from genoscale.output.files import write_json
from genoscale.results import folder as run

MARKER = "sweep.json"
CELLS = "cells"


def _files(folder: Path) -> str:
    markers = folder.glob(f"*/{run.MARKER}")
    runs = [re.escape(path.parent.name) for path in markers if b'"settings_compared"' in path.read_bytes()]
    cells = rf"{CELLS}/[0-9a-f]{{24}}"
    drafts = rf"{CELLS}/\.[^/]*genoscale.*"
    tables = r"(?:sweep|best|failures)\.tsv|report\.html|sweep\.json"
    return rf"{tables}|(?:{'|'.join([cells, *runs])})/(?:{run.FILES}|result\.json)|{drafts}"


SWEEP = folder_product(MARKER, _files)


@dataclass(frozen=True)
class Claimant:
    """What was asked for, and the key of each cell."""

    request: str
    cells: list[str]

    def write(self, folder: Path, complete: bool) -> None:
        write_json({"genoscale": __version__, "complete": complete, **asdict(self)}, folder / MARKER)

    def continues(self, output: Output) -> bool:
        """Whether the folder holds this very sweep, so that going on in it replaces no result by another."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            before = json.loads((output.path / MARKER).read_bytes())
            unchanged = not (output.path / "best.tsv").exists() or set(before["cells"]) <= set(self.cells)
            return before["request"] == self.request and unchanged
        return False
