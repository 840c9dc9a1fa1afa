"""Plain Python readings of the text formats. Each raises ValueError on what is not valid."""

import csv
import math
import re
from collections import Counter

import pandas as pd

from tests.formats.helpers import other_strand

BLANKS = "".join(map(chr, range(33)))


def lines_of(text):
    return re.split(r"\r\n|\r|\n", text)


def whole(text):
    if not re.fullmatch(r"[0-9]+", text) or int(text) > 2**53:
        raise ValueError(text)
    return int(text)


def fsm_lite(text):
    names, rows = [], []
    for line in filter(None, (line.strip(BLANKS) for line in lines_of(text))):
        name, entries = re.split(r"\|[\x00- ]", line + " ", maxsplit=1)
        row = {}
        for entry in re.findall(r"[^\x00- ]+", entries):
            sample, count = entry.rsplit(":", 1)
            if not sample or row.get(sample):
                raise ValueError(entry)
            row[sample] = whole(count)
        if not name:
            raise ValueError(line)
        name = name.strip(BLANKS)
        if (
            re.fullmatch("[ACGT]+", name)
            and name == other_strand(name)
            and not any(n % 2 for n in row.values())
        ):
            row = {sample: n // 2 for sample, n in row.items()}
        names.append(name)
        rows.append(row)
    samples = list(dict.fromkeys(sample for row in rows for sample in row))
    table = pd.DataFrame([[row.get(sample, 0) for sample in samples] for row in rows], names, samples)
    return table.loc[[not ("N" in name and re.fullmatch("[ACGTN]{9,}", name)) for name in names]]


def table_rows(text, separator, width):
    names, rows = [], []
    for line in lines_of(text):
        cells = [
            cell.strip(" \t") for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
        if not any(cells):
            continue
        values = cells[1 : width + 1]
        if len(values) < width or any(cells[width + 1 :]) or not cells[0] or "_" in "".join(values):
            raise ValueError(line)
        if any(
            not math.isfinite(float(v)) or (v.lstrip("+-").isdigit() and abs(int(v)) > 2**53) for v in values
        ):
            raise ValueError(line)
        names.append(cells[0])
        rows.append([float(value) for value in values])
    return names, rows


def dump(text):
    """Canonical k-mers and their counts."""
    pairs = re.sub(r">([0-9]+)[\x00- ]*[\r\n][\x00- ]*([A-Za-z]+)", r"\2 \1", text)
    counts = Counter()
    for line in filter(None, (line.strip(BLANKS) for line in lines_of(pairs.upper()))):
        kmer, count = re.split(r"[\x00- ,;]+", line)
        if set(kmer) - set("ACGT"):
            raise ValueError(line)
        counts[min(kmer, other_strand(kmer))] += whole(count)
    if len(set(map(len, counts))) > 1:
        raise ValueError("several lengths")
    return counts


def dumps(texts):
    """A matrix from each sample's dump."""
    return pd.DataFrame({sample: dump(text) for sample, text in texts.items()}).fillna(0).sort_index()


def occurrences(records, sequence):
    strands, k = {sequence, other_strand(sequence)}, len(sequence)
    return sum(record[i : i + k].upper() in strands for record in records for i in range(len(record) - k + 1))
