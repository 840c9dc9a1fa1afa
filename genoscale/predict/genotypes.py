"""Find a model's variants in genotypes, by position and alleles."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from genoscale.cohort import Cohort
from genoscale.compute import compute, share, task
from genoscale.errors import GenoscaleError, examples
from genoscale.evidence.ballot import Ballot, Observed
from genoscale.formats import genotypes
from genoscale.formats.source import Source
from genoscale.kinds import Variant, Variants, plain_contig
from genoscale.predict.judging import Judged, judge
from genoscale.predict.rule import Rule

log = logging.getLogger("genoscale")
# Where a store filled in more of a sample's calls than this share, the dosage that it filled in is no evidence.
_MANY_GAPS = 0.1
Listed = list[tuple[Variant, np.ndarray]]


@dataclass(frozen=True)
class Typed:
    """What one input has at the model's positions."""

    samples: list[str]
    kind: Variants
    listed: Listed


def has_genotypes(item: object) -> bool:
    return (
        isinstance(item.matrix.kind, Variants)
        if isinstance(item, Cohort)
        else isinstance(item, Path) and genotypes.recognise(item)
    )


def judge_genotypes(rule: Rule, ballot: Ballot, items: list[Path | Cohort]) -> Judged:
    """Files with the same samples, such as one for each chromosome, are read together."""
    wanted = [Variant.of(name) for name in ballot.units]
    positions = frozenset(one.position for one in wanted)
    files, shared = [item for item in items if isinstance(item, Path)], share(positions, "positions")
    read = iter(
        compute(
            [task(_from_file, "look-up")(item.absolute(), shared, len(items) > 1) for item in files],
            "Reading",
        )
    )
    groups, problems = defaultdict(list), {}
    for item in items:
        typed = next(read) if isinstance(item, Path) else _from_store(item, positions)
        if isinstance(typed, str):
            problems[name := Path(str(item)).name.partition(".")[0]] = f"Unreadable: {typed}"
            typed = Typed([name], Variants(0), [])
        groups[*typed.samples,].append(typed)
    assert isinstance(rule.kind, Variants)
    counts = np.hstack([_dosages(wanted, rule.kind, own) for own in groups.values()])
    samples = [sample for own in groups for sample in own]
    judged = judge(rule, ballot, samples, Observed(np.arange(len(wanted)), counts, whole=False))
    untyped = (
        np.isnan(counts[: len(ballot.owners)]).all(axis=0)
        & bool(rule.features)
        & (np.isnan(counts).mean(axis=0) > 0.5)
    )
    judged.problems[untyped] = "It has a genotype at none of the model's variants."
    judged.problems[[samples.index(name) for name in problems]] = [*problems.values()]
    return replace(judged, variables=[item.table for item in items if isinstance(item, Cohort)])


def _at(positions: frozenset[int], names: list[str], start: int = 0) -> list[tuple[int, Variant]]:
    return [(row, one) for row, one in enumerate(map(Variant.of, names), start) if one.position in positions]


def _from_file(path: Path, positions: frozenset[int], in_batch: bool) -> Typed | str:
    try:
        with Source(path) as source:
            samples, batches = genotypes.with_gaps(source)
            listed = [
                (one, dosages[row].copy()) for names, dosages in batches for row, one in _at(positions, names)
            ]
    except GenoscaleError as error:
        if in_batch:
            return str(error)
        raise
    assert isinstance(source.kind, Variants)
    return Typed(samples, source.kind, listed)


def _from_store(cohort: Cohort, positions: frozenset[int]) -> Typed:
    matrix = cohort.matrix
    found = [pair for run in matrix.search(partial(_at, positions)) for pair in run]
    (counts,) = compute([matrix.gather(np.array([row for row, _ in found], int), matrix.columns)])
    if genotypes.MISSING_CALLS in cohort.table:
        gappy = (
            pd.to_numeric(cohort.table[genotypes.MISSING_CALLS]) > _MANY_GAPS * matrix.n_features
        ).to_numpy()
        for own in counts:
            own[gappy & (own == np.bincount(own).argmax())] = genotypes.MISSING
    assert isinstance(matrix.kind, Variants)
    return Typed(
        matrix.samples, matrix.kind, [(one, own) for (_, one), own in zip(found, counts, strict=True)]
    )


def _dosages(wanted: list[Variant], kind: Variants, inputs: list[Typed]) -> np.ndarray:
    """At the model's ploidy, with NaN for no genotype. A site that a VCF omits has the reference's allele."""
    swapped = []
    omitted = 0 if kind.against_reference and all(one.kind.against_reference for one in inputs) else np.nan
    counts, sites = np.full((len(wanted), len(inputs[0].samples)), omitted, np.float32), defaultdict(list)
    # The only sequence of each may go by another name.
    contig = (
        (lambda name: "")
        if kind.one_contig and len(inputs) == 1 and inputs[0].kind.one_contig
        else plain_contig
    )
    for typed in inputs:
        for one, dosages in typed.listed:
            scaled = np.where(
                dosages == genotypes.MISSING, np.nan, dosages * (kind.ploidy / max(1, typed.kind.ploidy))
            )
            sites[contig(one.contig), one.position].append((one, scaled))
    for row, variant in enumerate(wanted):
        here = {
            (one.ref, one.alt): own for one, own in sites.get((contig(variant.contig), variant.position), ())
        }
        if (variant.ref, variant.alt) in here:
            counts[row] = here[variant.ref, variant.alt]
        elif (variant.alt, variant.ref) in here:
            counts[row] = kind.ploidy - here[variant.alt, variant.ref]
            swapped.append(variant)
        elif here:
            # Another allele shows that the site was called, unless the two disagree on the reference.
            same = any(ref[0] == variant.ref[0] for ref, _ in here)
            counts[row] = np.sum([*here.values()], axis=0) * 0 if same else np.nan
    if swapped:
        log.info(f"The alleles are swapped, and counted the model's way, at {examples(swapped)}.")
    return counts
