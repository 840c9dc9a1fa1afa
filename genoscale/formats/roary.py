"""Roary's and Panaroo's gene_presence_absence.csv: annotation columns, then each sample's locus tags."""

import csv
import re
from collections.abc import Iterator

from genoscale.formats.header import Header, check_width
from genoscale.formats.marks import check_marks, read_marks
from genoscale.formats.pieces import Piece, check_samples
from genoscale.formats.source import Source
from genoscale.formats.table import by_feature, dropped_columns, refuse_totals
from genoscale.text.separators import split

_SECOND_LABEL = re.compile(r"""gene[" ]*([,;\t])[" ]*non.unique.gene.name""", re.IGNORECASE)
# Letters only, since R turns spaces and hyphens into dots.
_ANNOTATIONS = {
    "nonuniquegenename", "annotation", "noisolates", "nosequences", "avgsequencesperisolate",
    "genomefragment", "orderwithinfragment", "accessoryfragment", "accessoryorderwithfragment", "qc",
    "mingroupsizenuc", "maxgroupsizenuc", "avggroupsizenuc",
}  # fmt: skip


def recognise(source: Source) -> bool:
    return any(_SECOND_LABEL.search(line, 0, 100) for line in source.head.values())


def read(source: Source) -> Iterator[Piece]:
    header = _find_header(source)
    keys = [re.sub(r"[\W_]", "", label.lower()) for label in header.labels]
    known = [column for column, key in enumerate(keys) if key in _ANNOTATIONS]
    name = known[0] - 1
    dropped = {*range(name + 1), *known, *dropped_columns(source, header)}
    columns = [column for column in range(len(keys)) if column not in dropped]
    check_marks(source, header, columns, first=known[-1], format="roary")
    samples = [header.labels[column] for column in columns]
    check_samples(samples, f"{source.path}, line {header.line},")
    return by_feature(samples, refuse_totals(source, read_marks(source, header, name, columns)))


def _find_header(source: Source) -> Header:
    for number, line in source.head.items():
        if found := _SECOND_LABEL.search(line, 0, 100):
            check_width(source, found[1])
            below = (row for later, row in source.head.items() if later > number)
            rows = list(csv.reader(below, delimiter=found[1], skipinitialspace=True))
            return Header(number, found[1], split(line, found[1]), rows)
    raise source.error(
        min(source.head),
        "expected Roary's header, 'Gene' and 'Non-unique Gene name'. For an Rtab, omit --format.",
    )
