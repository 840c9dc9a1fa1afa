"""Put the files of one sample's reads together: its mates and its lanes."""

import re
from collections import defaultdict
from typing import Any

from genoscale.errors import GenoscaleError
from genoscale.formats import fastq, registry
from genoscale.formats.inputs import SampleFiles
from genoscale.formats.source import Source, sample_name

_MATE = re.compile(
    r"(?P<sample>.+?)(?:(?:_S\d+)?_L\d{3}|_S\d+(?=_R\d_\d{3}))?[._-](?P<r>R?)(?P<mate>\d+)(?:_\d{3})?", re.I
)


def paired(items: list[Any]) -> list[Any]:
    """`x_R1` and `x_R2` are the sample `x`. So are `x_1` and `x_2`, unless they could be two numbered samples."""
    groups = defaultdict(list)
    for item in items:
        unnamed = (
            isinstance(item, SampleFiles) and item.sample == sample_name(item.paths[0]) and not item.paths[1:]
        )
        if unnamed and item.format in (registry.FASTQ, None) and (found := _MATE.fullmatch(item.sample)):
            groups[item.paths[0].parent, found["sample"]].append((item, found))
    joined: dict[int, SampleFiles | None] = {}
    for (_, sample), members in groups.items():
        files, mates = [item for item, _ in members], {found["mate"] for _, found in members}
        marked = all(found["r"] for _, found in members)
        if (marked and mates <= {"1", "2"} and len(files) > 1) or (mates == {"1", "2"} and _are_mates(files)):
            paths = tuple(item.paths[0] for item in files)
            joined |= dict.fromkeys(map(id, files)) | {
                id(files[0]): SampleFiles(sample, paths, registry.FASTQ)
            }
    return [one for item in items if (one := joined.get(id(item), item)) is not None]


def _are_mates(files: list[SampleFiles]) -> bool:
    names = set()
    for item in files:
        try:
            with Source(item.paths[0], limit=2**13) as source:
                names.add(fastq.first_name(source))
        except GenoscaleError:
            return any(one.format for one in files)
    return len(names) <= len(files) // 2
