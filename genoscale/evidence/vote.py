"""The one rule that gives a feature its value in a sample: in cross-validation, and in `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from genoscale.evidence.ballot import Ballot, Observed

# A feature is surely there with this share of its words. It may be there with that share, or one mutation's worth.
_SURE, _TRACE, _MUTATION = 0.75, 0.1, 31
_NEARLY_ALL = 0.99


class Doubt(IntEnum):
    NONE, PARTIAL, CHANGED, NO_ALLELE, TWO_ALLELES, LOST, NO_GENOTYPE = range(7)

    @property
    def text(self) -> str:
        return (
            "",
            "is only partly there",
            "has a change that training never saw",
            "has none of its known alleles",
            "has two alleles at once",
            "is absent, but so is part of the core genome",
            "has no genotype, and is taken for the commonest",
        )[self]


@dataclass(frozen=True)
class Site:
    """What the training samples showed of a feature.

    No count is taken to be above `most`. `variants` are the one-base changes of it that they had, which are other
    alleles. With `one_allele`, nearly every sample had either the feature or such a variant, and not both. A count
    that was not measured is the `commonest`.
    """

    most: float | None = None
    variants: tuple[str, ...] = ()
    one_allele: bool = False
    commonest: float = 0.0


@dataclass(frozen=True)
class Votes:
    """Features by samples. Where there is a doubt, the count might instead be that in `otherwise`."""

    counts: np.ndarray
    otherwise: np.ndarray
    doubts: np.ndarray
    found: np.ndarray
    sought: np.ndarray


def learn_sites(ballot: Ballot, observed: Observed, capped: bool) -> tuple[Site, ...]:
    """From the training samples, in which all of a feature's words agree."""
    sites = []
    for feature in range(ballot.n_features):
        own = observed[ballot.starts[[ballot.voters(feature).start]]][0]
        variants, _, counts = ballot.variant_words(feature, observed)
        units = ballot.units[ballot.variants(feature)]
        known = tuple(dict.fromkeys(units[i] for i in variants[counts.any(axis=1)]))
        one_allele = bool(known) and np.mean((own > 0) != counts.any(axis=0)) >= _NEARLY_ALL
        values, times = np.unique(own, return_counts=True)
        sites.append(
            Site(float(own.max()) if capped else None, known, bool(one_allele), float(values[times.argmax()]))
        )
    return tuple(sites)


def vote(
    ballot: Ballot, sites: Sequence[Site], observed: Observed, gapped: np.ndarray | bool = False
) -> Votes:
    """A feature's count is the median over its words. `gapped` samples lack a stretch of the core genome.

    A word with one base that training never saw changed stands for the word itself.
    """
    counts, otherwise, found, sought = np.zeros((4, len(sites), observed.counts.shape[1]))
    doubts = np.zeros(counts.shape, np.uint8)
    for feature, site in enumerate(sites):
        words = ballot.words(ballot.voters(feature))
        variants, parents, changed = ballot.variant_words(feature, observed)
        if len(variants):
            own, weights = observed[words], np.ones(words.stop - words.start)
        else:
            _, firsts, weights = np.unique(observed.rows[words], return_index=True, return_counts=True)
            own = observed[words.start + firsts]
        found[feature], sought[feature] = weights @ (np.abs(own) > 0), weights @ (own == own)
        exact, known, third = found[feature], *np.zeros((2, own.shape[1]), bool)
        if len(variants):
            windows, seen = ballot.units[ballot.variants(feature)], set(site.variants)
            is_known = np.array([window in seen for window in windows])
            at_known_base = is_known.reshape(-1, 3)[variants // 3].any(axis=1)
            known = (changed[is_known[variants]] > 0).any(axis=0)
            third = (changed[at_known_base & ~is_known[variants]] > 0).any(axis=0)
            np.fmax.at(near := np.zeros_like(own), parents[~at_known_base], changed[~at_known_base])
            own = np.where(own == 0, near, own)
        counts[feature], there = _median(own, weights), weights @ (np.abs(own) > 0)
        counts[feature, sought[feature] == 0] = site.commonest
        present, n = counts[feature] != 0, sought[feature]
        doubts[feature] = np.select(
            [
                n == 0,
                present & (2 * exact < n),
                np.where(present, there < _SURE * n, there >= np.minimum(_TRACE * n, _MUTATION)) & (n > 0),
                ~present & third & ~known,
                (site.one_allele and observed.whole) & (present == known),
                ~present & ~known & gapped,
            ],
            [
                Doubt.NO_GENOTYPE,
                Doubt.CHANGED,
                Doubt.PARTIAL,
                Doubt.CHANGED,
                np.where(present, Doubt.TWO_ALLELES, Doubt.NO_ALLELE),
                Doubt.LOST,
            ],
        )
        highest = np.fmax.reduce(own, axis=0)
        otherwise[feature] = np.where(present, 0, np.where(highest > 0, highest, 1))
        if site.most is not None:
            counts[feature], otherwise[feature] = np.minimum([counts[feature], otherwise[feature]], site.most)
    return Votes(counts, otherwise, doubts, found, sought)


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each column, over the values that are not NaN. A tie goes to the higher."""
    medians = values[0].astype(float)
    if len(mixed := np.flatnonzero((values != values[0]).any(axis=0))):
        order = np.argsort(values[:, mixed], axis=0)
        ordered = np.take_along_axis(values[:, mixed], order, axis=0)
        below = np.cumsum(weights[order] * (ordered == ordered), axis=0)
        medians[mixed] = ordered[np.argmax(below > below[-1] / 2, axis=0), np.arange(len(mixed))]
    return medians
