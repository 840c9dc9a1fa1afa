"""Reads in FASTQ."""

from genoscale.formats.source import Source


def recognise(source: Source) -> bool:
    lines = list(source.head.values())
    # A glance may end within one long read.
    return lines[0].startswith("@") and (
        "".join(lines[2:3]).startswith("+") or (len(lines) == 2 and lines[1].isalpha())
    )
