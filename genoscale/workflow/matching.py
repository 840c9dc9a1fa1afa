"""Find a model's features, by name, in whatever a user brings for prediction."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from genoscale.compute import compute
from genoscale.errors import GenoscaleError, examples
from genoscale.readers.dna import is_dna, reverse_complement
from genoscale.readers.lookup import Found, lookup
from genoscale.store.matrix import ArrayMatrix, Matrix
from genoscale.store.write import is_store
from genoscale.workflow.cohort import Cohort
from genoscale.workflow.model import sequences

log = logging.getLogger("genoscale")
_FEATURES_AT_ONCE = 4096


def feature_counts(
    data: Any, features: Sequence[Sequence[str]], missing: str, options: dict[str, Any]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The metadata that comes with `data`, and its counts as samples by features.

    Each of `features` lists its own name, then those of its equivalents.
    """
    if missing not in ("error", "zero"):
        raise GenoscaleError(f"--missing must be error or zero, not {missing!r}.")
    spellings = [
        list(dict.fromkeys(spelling for name in names for spelling in _spellings(name))) for names in features
    ]
    repeated = {
        name
        for name, count in Counter(name for names in features for name in set(names)).items()
        if count > 1
    }
    wanted = {name for names in spellings for name in names}
    inputs = list(data) if isinstance(data, list | tuple) else [data]
    if not inputs:
        raise GenoscaleError("There is no input to predict.")
    files = [one for one in inputs if _is_file(one)]
    cohorts = [_as_cohort(one) for one in inputs if not _is_file(one)]
    sources = [(cohort.table, _look_in(cohort.matrix, wanted)) for cohort in cohorts]
    if files:
        found = lookup(files, [name for names in spellings for name in names], **options)
        sources.append((pd.DataFrame(index=found.samples), found))
    table = pd.concat([table for table, _ in sources])
    if len(sources) > 1 and table.index.has_duplicates:
        raise GenoscaleError(
            f"More than one input has the samples {examples(table.index[table.index.duplicated()])}."
        )
    return table, np.vstack([_resolve(found, spellings, repeated, missing) for _, found in sources])


def _spellings(name: str) -> list[str]:
    return [name, *(strand for sequence in sequences(name) for strand in _strands(sequence))]


def _strands(name: str) -> list[str]:
    return [name, reverse_complement(name)] if is_dna(name) else [name]


def _is_file(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    return not ("://" in os.fspath(data) or os.fspath(data).rstrip("/").endswith(".zarr") or is_store(data))


def _as_cohort(data: Any) -> Cohort:
    if not isinstance(data, pd.DataFrame):
        return Cohort.of(data)
    numbers, samples = data.select_dtypes(["number", "bool"]), [str(sample) for sample in data.index]
    matrix = ArrayMatrix(numbers.to_numpy(float, na_value=np.nan).T, samples, numbers.columns.to_numpy())
    return Cohort(matrix, data.set_axis(samples).rename(columns=str))


def _look_in(matrix: Matrix, wanted: set[str]) -> Found:
    listed = matrix.find(frozenset(wanted))
    counts: dict[str, np.ndarray] = {}
    ambiguous, patterns = set(), dict[bytes, np.ndarray]()
    for start in range(0, len(listed), _FEATURES_AT_ONCE):
        positions, names = zip(*listed[start : start + _FEATURES_AT_ONCE], strict=True)
        (rows,) = compute(
            [matrix.gather(np.array(positions), np.arange(len(matrix.samples)))], "Reading features"
        )
        for name, row in zip(names, rows, strict=True):
            row = patterns.setdefault(row.tobytes(), row.copy())  # equivalents mostly share one array
            if not np.array_equal(counts.setdefault(name, row), row):
                ambiguous.add(name)
    k = matrix.attributes.get("complete_kmers")
    return Found(
        matrix.samples, counts, ambiguous, {name for name in wanted if len(name) == k and is_dna(name)}
    )


def _resolve(found: Found, spellings: list[list[str]], repeated: set[str], missing: str) -> np.ndarray:
    counts = np.full((len(found.samples), len(spellings)), np.nan)
    unclear, absent, substituted = found.ambiguous | repeated, [], []
    for column, names in zip(counts.T, spellings, strict=True):
        for name in names:
            gaps = np.isnan(column)
            if not gaps.any():
                break
            if name in found.counts and name not in unclear:
                column[gaps] = found.counts[name][gaps]
            elif name in found.measured and not any(strand in found.counts for strand in _strands(name)):
                column[gaps] = 0
            else:
                continue
            if name not in _spellings(names[0]):
                substituted.append(names[0])
        if np.isnan(column).any():
            if twice := [name for name in names if name in unclear and name in found.counts]:
                raise GenoscaleError(
                    f"Several different features are named {examples(twice)}, so there is no telling which the "
                    "model means. Give them distinct names."
                )
            absent.append(names[0])
    if missing == "error" and len(absent) > 1 and not found.counts:
        raise GenoscaleError(
            f"The input has none of the model's features, such as {examples(absent)}. It must name features as "
            "the training matrix did; for k-mers, that means the same k. Assemblies need no counting."
        )
    if absent and missing == "error":
        raise GenoscaleError(
            f"The input lacks {len(absent)} of the model's {len(spellings)} features, and their equivalents: "
            f"{examples(absent)}. If that means that no sample has them, use --missing zero."
        )
    if absent:
        log.warning(
            f"{len(absent)} of the model's features are not in the input, and count as 0: {examples(absent)}."
        )
    if substituted:
        log.info(
            f"Equivalents stand in for features that the input lacks: {examples(dict.fromkeys(substituted))}."
        )
    return np.nan_to_num(counts)
