"""The genes and sequences in one file: GFF3, GenBank, EMBL or FASTA."""

import io
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from genoscale.errors import GenoscaleError
from genoscale.text.stream import Text

# A gene that has parts of an earlier kind is described by those.
_KINDS = (
    "CDS",
    "rRNA",
    "tRNA",
    "tmRNA",
    "ncRNA",
    "gene",
    "pseudogene",
    "rRNA_gene",
    "tRNA_gene",
    "ncRNA_gene",
)
_ATTRIBUTE = re.compile(r'([^\s=;"]+)[= ](?:"([^"]*)"|([^;]*))')
# How resistance and virulence databases, and NCBI's files of genes, name their records.
_HEADERS = [
    r".*?\[gene=(?P<gene>[^\]]+)\](?:.*?\[protein=(?P<product>[^\]]+)\])?",
    r".*?\[locus_tag=(?P<gene>[^\]]+)\](?:.*?\[protein=(?P<product>[^\]]+)\])?",
    r"\S*?~~~(?P<gene>\S+?)~~~\S*\s*(?P<product>.*)",  # ABRicate
    r".*?\|ARO:\d+\|(?P<gene>[^\[]*[^\[\s])",  # CARD
    r"(?:[^|]*\|){2,3}\d+\|\d+\|(?P<gene>[^|]+)\|[^|]*\|(?P<product>\S*)",  # AMRFinderPlus
    r"VFG\S+ \((?P<gene>[^)]+)\) (?P<product>[^\[]*)",
    r"\d+__\S+?__(?P<gene>\S+?)__\S*\s*(?P<product>.*)",  # SRST2
    r"(?P<gene>\S+?)_\d+_[A-Z][A-Z_]*\d+\S*\s*(?P<product>.*)",  # ResFinder
    r"(?P<gene>\S*)\s*(?P<product>.*)",
]


@dataclass(frozen=True)
class Gene:
    """`parts` are ranges from 0 on its contig, in the order in which they are read. `phase` bases precede a codon."""

    contig: str
    name: str
    product: str
    parts: tuple[tuple[int, int], ...]
    forward: bool
    coding: bool
    phase: int = 0


@dataclass(frozen=True)
class Annotation:
    """`sequences` are by their whole header lines."""

    path: Path
    sequences: list[tuple[str, str]] = field(default_factory=list)
    genes: list[Gene] = field(default_factory=list)


def read_annotation(path: Path) -> Annotation:
    with Text(path) as file:
        text = "".join(chunk.text() for chunk in file.chunks()).lstrip()
    if text.startswith(">"):
        return Annotation(path, _sequences(text))
    if found := re.search(r"^(?:(LOCUS) |ID   )", text[:4096], re.MULTILINE):
        return _from_records(path, text[found.start() :], "genbank" if found[1] else "embl")
    table, *sequences = re.split(r"\n(?:##FASTA\s*\n|(?=>))", text, maxsplit=1)
    if not (genes := _from_gff(path, table)):
        raise GenoscaleError(f"{path} has no sequence and no gene. A reference is FASTA, GFF3 or GenBank.")
    return Annotation(path, _sequences("".join(sequences)), genes)


def named_gene(header: str, sequence: str) -> Gene:
    """A record of a file of genes."""
    found = next(found for pattern in _HEADERS if (found := re.match(pattern, header))).groupdict()
    coding = len(sequence) % 3 == 0 and sequence[-3:].upper() in ("TAA", "TAG", "TGA")
    product = (found.get("product") or "").replace("_", " ").strip()
    return Gene(contig_name(header), found["gene"], product, ((0, len(sequence)),), True, coding)


def contig_name(header: str) -> str:
    return "".join(header.split()[:1])


def _sequences(text: str) -> list[tuple[str, str]]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    return list(SimpleFastaParser(io.StringIO(text)))


def _from_gff(path: Path, text: str) -> list[Gene]:
    lines = [line for line in text.splitlines() if line.count("\t") >= 8 and not line.startswith("#")]
    rows = pd.DataFrame([line.split("\t", 8) for line in lines], columns=range(9))
    rows = rows[rows[2].isin([*_KINDS, "mRNA", "transcript"])]
    places = rows[[3, 4]].apply(pd.to_numeric, errors="coerce")
    if len(bad := rows[~((places[3] >= 1) & (places[3] <= places[4]))]):
        raise GenoscaleError(
            f"{path}: a {bad.iloc[0, 2]} runs from {bad.iloc[0, 3]!r} to {bad.iloc[0, 4]!r}. Mend it."
        )
    attributes = [{key: unquote(a or b).strip() for key, a, b in _ATTRIBUTE.findall(own)} for own in rows[8]]
    by_id, pieces = {own.get("ID"): own for own in attributes}, defaultdict(list)
    for number, (row, own) in enumerate(zip(rows.itertuples(index=False), attributes, strict=True)):
        if row[2] in _KINDS:
            whole = own.get("Parent") or own.get("ID") or own.get("transcript_id") or number
            pieces[row[0], row[2], whole].append((row, own))
    genes = []
    for (contig, kind, _), rows in sorted(pieces.items(), key=lambda item: _KINDS.index(item[0][1])):
        forward, family = rows[0][0][6] != "-", [rows[0][1]]
        while len(family) < 4 and "Parent" in family[-1] and family[-1]["Parent"] in by_id:
            family.append(by_id[family[-1]["Parent"]])
        ordered = sorted((row for row, _ in rows), key=lambda row: int(row[3]), reverse=not forward)
        parts = tuple((int(row[3]) - 1, int(row[4])) for row in ordered)
        phase = int(ordered[0][7]) if ordered[0][7].isdigit() else 0
        genes.append(
            Gene(unquote(contig), *_described(family[::-1], kind), parts, forward, kind == "CDS", phase)
        )
    return genes


def _described(family: list[dict[str, Any]], kind: str) -> tuple[str, str]:
    """A name and a product, from the attributes of a gene and then of its parts."""

    def first(*keys: str) -> str:
        return next((own[key] for key in keys for own in family if own.get(key)), "")

    name = first("gene", "gene_name", "primary_name")
    given, product = family[0].get("Name", ""), first("product", "description")
    # Some annotators repeat the product as the name.
    return name or (given if " " not in given else "") or first("locus_tag", "gene_id", "ID") or kind, product


def _from_records(path: Path, text: str, format: str) -> Annotation:
    from Bio import BiopythonWarning, SeqIO

    found = Annotation(path)
    try:
        with warnings.catch_warnings(action="ignore", category=BiopythonWarning):
            records = list(SeqIO.parse(io.StringIO(text), format))
    except (ValueError, AssertionError, IndexError) as error:
        raise GenoscaleError(f"{path} is not whole {format} text: {error}") from error
    for record in records:
        name = (
            record.id if record.id.strip(".") and not record.id.startswith(("<", "unknown")) else record.name
        )
        if record.seq.defined:
            found.sequences.append((name, str(record.seq)))
        features = [one for one in record.features if one.type in _KINDS and one.location]
        for one in sorted(features, key=lambda one: _KINDS.index(one.type)):
            own = {key: values[0] for key, values in one.qualifiers.items()}
            parts = tuple((int(part.start), int(part.end)) for part in one.location.parts)
            coding, phase = one.type == "CDS", int(own.get("codon_start", 1)) - 1
            found.genes.append(
                Gene(name, *_described([own], one.type), parts, one.location.strand != -1, coding, phase)
            )
    return found
