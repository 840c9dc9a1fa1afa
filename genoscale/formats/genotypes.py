"""Allele dosages from VCF and BCF, PLINK's bed, and VCF Zarr.

Each reader yields names and dosages, in which a missing call is `MISSING`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from genoscale.errors import GenoscaleError
from genoscale.formats.arrays import texts
from genoscale.formats.pieces import PIECE_BYTES, Piece, check_samples
from genoscale.formats.source import Source, is_pipe
from genoscale.jit import kernel
from genoscale.kinds import Variant, Variants
from genoscale.text.stream import Text
from genoscale.text.threads import ahead

MISSING, MISSING_CALLS = 255, "missing_calls"
NO_ALLELE = "."  # a site without another allele, which can still be missing
_NOT_ALLELES = {"", ".", "*", "<*>", "<NON_REF>", "0"}
_BED = re.compile(r"\.bed(\.gz)?$")
_BED_START = b"l\x1b\1"
_MOST_ROWS = 2**15
Dosages = Iterator[tuple[list[str], np.ndarray]]


def recognise(path: Path) -> bool:
    if path.is_dir():
        return (path / "call_genotype").is_dir()
    if is_pipe(path) or not os.access(path, os.R_OK):
        return False
    try:
        with path.open("rb") as file, xopen(file, "rb", threads=0) as stream:
            return stream.read(16).startswith((b"##fileformat=VCF", b"BCF\2", _BED_START))
    except Exception:  # a damaged file is explained where it is read as text
        return False


def files(path: Path) -> list[Path]:
    """Those beside or inside it that are read too."""
    if path.is_dir():
        return sorted(one for one in path.rglob("*") if one.is_file())
    return [
        path.with_name(_BED.sub(rf".{ending}\1", path.name))
        for ending in ("bim", "fam")
        if _BED.search(path.name)
    ]


def read(source: Source) -> Iterator[Piece]:
    """A missing call gets the commonest dosage of the samples that have a call."""
    samples, batches = with_gaps(source)
    yield Piece(samples=samples)
    row, missing = 0, np.zeros(len(samples), np.int64)
    for names, dosages in ahead(batches, source.threads):
        if any(name.endswith(NO_ALLELE) for name in names):
            kept = [i for i, name in enumerate(names) if not name.endswith(NO_ALLELE)]
            names, dosages = [names[i] for i in kept], dosages[kept]
        _fill_gaps(dosages, missing)
        yield Piece(names, counts=dosages, row=row)
        row += len(names)
    source.variables = {MISSING_CALLS: missing.tolist()}
    if total := int(missing.sum()):
        worst = int(missing.argmax())
        source.notes.append(
            f"{source.path}: {total:,} calls are missing ({total / row / len(samples):.2%}; most in "
            f"{samples[worst]!r}, {missing[worst] / row:.0%}). Each gets its variant's commonest dosage."
        )


def with_gaps(source: Source) -> tuple[list[str], Dosages]:
    """The samples, and their dosages. `source.kind` is known once those have been read."""
    reader = _from_zarr if source.path.is_dir() else _from_bed if _BED.search(source.path.name) else _from_vcf
    batches = _explained(source, reader(source))
    check_samples(samples := next(batches)[0], source.path)
    return samples, batches


def _explained(source: Source, batches: Dosages) -> Dosages:
    try:
        yield from batches
    except (GenoscaleError, MemoryError):
        raise
    except Exception as error:  # the libraries raise plain exceptions
        raise GenoscaleError(
            f"Cannot read the genotypes in {source.path}: {error}. Copy or make it again."
        ) from error


def _names(contig: str, position: int, alleles: list[str]) -> dict[int, str]:
    """By the number of each allele other than the first."""
    ref, names = alleles[0].upper(), {}
    for number, alt in enumerate(alleles[1:], 1):
        if alt not in _NOT_ALLELES:
            names[number] = f"{contig}:{position}:{ref}>{alt.upper()}"
            if len(ref) > 1 < len(alt):
                names[number] = str(Variant(contig, position, ref, alt.upper()).trimmed())
    return names or {127: f"{contig}:{position}:{ref}>{NO_ALLELE}"}


def _rows_at_once(n_samples: int) -> int:
    return max(1, min(_MOST_ROWS, PIECE_BYTES // max(1, n_samples)))


def _from_vcf(source: Source) -> Dosages:
    from cyvcf2 import VCF

    source.lists_present = True
    file = VCF(os.fspath(source.path), threads=min(source.threads, 2))
    samples, names, ploidy, contigs = list(file.samples), list[str](), 0, set()
    yield samples, np.empty(0)
    dosages = np.empty((_rows_at_once(len(samples)), len(samples)), np.uint8)
    for record in _records(source.path, file):
        if "GT" not in record.FORMAT:
            raise GenoscaleError(f"{source.path} has no genotypes (GT) at {record.CHROM}:{record.POS}.")
        calls = record.genotype.array()[:, :-1]
        contigs.add(contig := record.CHROM)
        ploidy = max(ploidy, calls.shape[1])
        for allele, name in _names(contig, record.POS, [record.REF, *record.ALT]).items():
            _count(calls, allele, dosages[len(names)])
            names.append(name)
            if len(names) == len(dosages):
                yield names, dosages
                names, dosages = [], np.empty_like(dosages)
    file.close()
    source.kind = Variants(ploidy, len(contigs) <= 1)
    yield names, dosages[: len(names)]


def _records(path: Path, file: Any) -> Iterator[Any]:
    """htslib fails on an empty line as on a damaged one, so as many failures pass as there are empty lines."""
    excused = None
    while True:
        try:
            if (record := next(file, None)) is None:
                return
            if not record.CHROM.strip():
                raise ValueError("a record has no contig")
        except Exception:
            if (excused := _count_empty_lines(path) if excused is None else excused) <= 0:
                raise
            excused -= 1
        else:
            yield record


def _count_empty_lines(path: Path) -> int:
    """Below the header of a VCF."""
    with suppress(GenoscaleError), Text(path) as text:
        return sum(map(str.isspace, dropwhile(lambda line: not line.startswith("#CHROM"), text.lines())))
    return 0


def _from_zarr(source: Source) -> Dosages:
    import zarr

    group: dict = dict(zarr.open_group(source.path, mode="r").arrays())
    calls, contigs, source.lists_present = group["call_genotype"], texts(group["contig_id"][:]), True
    yield texts(group["sample_id"][:]), np.empty(0)
    used, ploidy = set(), 0
    for start in range(0, calls.shape[0], calls.chunks[0]):
        rows = slice(start, start + calls.chunks[0])
        sites = [group[f"variant_{name}"][rows].tolist() for name in ("contig", "position", "allele")]
        named = [
            _names(contigs[contig], position, texts(alleles))
            for contig, position, alleles in zip(*sites, strict=True)
        ]
        own, dosages = calls[rows], np.empty((sum(map(len, named)), calls.shape[1]), np.uint8)
        for out, (row, allele) in zip(
            dosages, ((i, allele) for i, names in enumerate(named) for allele in names), strict=True
        ):
            _count(own[row], allele, out)
        # A haploid call is padded to the array's width.
        ploidy = max(ploidy, int((own != -2).any(axis=(0, 1)).sum()))
        used.update(sites[0])
        yield [name for names in named for name in names.values()], dosages
    source.kind = Variants(ploidy, len(used) <= 1)


def _from_bed(source: Source) -> Dosages:
    """PLINK's first allele is counted. A variant without a position is named by its ID."""
    variants, family = files(source.path)
    with Text(family) as text:
        people = [line.split()[:2] for line in text.lines() if line.strip()]
    samples, contigs = [own for _, own in people], set[str]()
    yield samples if len(set(samples)) == len(samples) else ["_".join(one) for one in people], np.empty(0)
    misfit = GenoscaleError(f"{source.path} does not have the size that {variants} and {family} call for.")
    with xopen(source.path, "rb", threads=0) as bed, Text(variants) as text:
        bed.read(len(_BED_START))
        table = _four_dosages()
        lines, width = filter(None, map(str.split, text.lines())), -(-len(samples) // 4)
        while rows := list(islice(lines, _rows_at_once(len(samples)))):
            if len(content := bed.read(len(rows) * width)) < len(rows) * width:
                raise misfit
            contigs.update(row[0] for row in rows)
            dosages = table.take(np.frombuffer(content, np.uint8), mode="clip").view(np.uint8)
            yield (
                [
                    f"{c}:{at}:{b}>{a}" if int(at) > 0 else f"{name}:0:{b}>{a}"
                    for c, name, _, at, a, b in rows
                ],
                np.ascontiguousarray(dosages.reshape(len(rows), -1)[:, : len(samples)]),
            )
        if bed.read(1):
            raise misfit
    source.kind = Variants(2, len(contigs) <= 1, against_reference=False)


def _four_dosages() -> np.ndarray:
    """What each byte of a bed file stands for. bed-reader holds the GIL, and is several times slower than this."""
    codes = np.arange(256)[:, None] >> np.array([0, 2, 4, 6]) & 3
    return np.array([2, MISSING, 1, 0], np.uint8)[codes].view(np.uint32).ravel()


@kernel
def _count(calls: np.ndarray, allele: int, out: np.ndarray) -> None:
    """In `calls`, -1 is a missing allele, and -2 pads a call of lower ploidy."""
    for sample in range(len(calls)):
        copies, known = 0, calls[sample, 0] >= 0
        for i in range(calls.shape[1]):
            copies += calls[sample, i] == allele
            known &= calls[sample, i] != -1
        out[sample] = copies if known else MISSING


@kernel
def _fill_gaps(dosages: np.ndarray, missing: np.ndarray) -> None:
    for row in dosages:
        highest = np.uint8(0)
        for sample in range(len(row)):
            highest = max(highest, row[sample])
        if highest == MISSING:
            tally, usual = np.zeros(256, np.int64), 0
            for sample in range(len(row)):
                tally[row[sample]] += 1
            for value in range(MISSING):
                usual = value if tally[value] > tally[usual] else usual
            for sample in range(len(row)):
                missing[sample] += row[sample] == MISSING
                row[sample] = usual if row[sample] == MISSING else row[sample]
