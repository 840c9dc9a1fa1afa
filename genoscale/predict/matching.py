"""Find a model's features, by name, in tables and in matrices that may have left features out."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from genoscale.errors import GenoscaleError, examples
from genoscale.evidence.ballot import Ballot, Observed
from genoscale.predict.judging import Judged, judge
from genoscale.predict.lookup import Found, lookup
from genoscale.predict.rule import Rule
from genoscale.predict.survey import Survey
from genoscale.settings.reading import Reading
from genoscale.store.profile import Profile
from genoscale.transforms import Transform

log = logging.getLogger("genoscale")


def judge_tables(rule: Rule, ballot: Ballot, items: list[Any], missing: str, options: Reading) -> Judged:
    units = [*range(len(ballot.owners)), *range(len(ballot.units))[ballot.markers]]
    names = [*ballot.owners, *ballot.units[ballot.markers]]
    spellings = {
        unit: _spellings(rule, name, ballot.units[unit]) for unit, name in zip(units, names, strict=True)
    }
    survey = Survey([one.name for one in rule.covariates]) if rule.transform.needs_samples else None
    found = lookup(items, [name for own in spellings.values() for name in own], rule.kind, options, survey)
    observed = _observed(found, rule, ballot, spellings, missing)

    def measure(through: Transform | None) -> Profile:
        n_own = len(
            found.counts.keys() & {name for unit in range(len(ballot.owners)) for name in spellings[unit]}
        )
        if found.n_listed <= n_own < getattr(rule.transform, "n_features", 0) / 2:
            raise GenoscaleError(
                "The input has only the model's features, but the model reads each as a share of its sample. "
                "Give the whole table."
            )
        again = found
        if through is not None and survey:
            columns = {name: i for i, name in enumerate(found.samples)}
            again = lookup(items, [], rule.kind, options, Survey(survey.not_features, through, columns))
        assert again.profile is not None
        return replace(again.profile, low=0)  # a sample with negative values gets no call

    judged = judge(
        rule, ballot, found.samples, observed, transform=rule.transform.bound(measure), profile=found.profile
    )
    return replace(judged, variables=[found.variables])


def _spellings(rule: Rule, name: str, unit: str) -> list[str]:
    """A table of k-mers lists a segment's k-mers, of which one will do."""
    others = [unit, *map(rule.kind.middle_word, rule.kind.sequences(unit))]
    return list(dict.fromkeys([name, *(one for other in others for one in rule.kind.spellings(other))]))


def _observed(
    found: Found, rule: Rule, ballot: Ballot, spellings: dict[int, list[str]], missing: str
) -> Observed:
    owned = Counter(name for i in range(ballot.n_features) for name in set(ballot.owners[ballot.voters(i)]))
    unclear = found.ambiguous | {name for name, count in owned.items() if count > 1}
    table = _CountRows(found, unclear)
    rows = np.full(len(ballot.units), -1)
    rows[[*spellings]] = [table.row(names) for names in spellings.values()]
    absent, substituted = [], []
    for feature, (name, place) in enumerate(zip(rule.features, rule.namesakes, strict=True)):
        voters = ballot.voters(feature)
        if place and len(namesakes := found.namesakes.get(name, ())) == place[1]:
            rows[voters.start] = table.add(namesakes[place[0]])
        gaps = np.isnan([table.counts[row] for row in set(rows[voters])]).all(axis=0)
        if gaps.any():
            names = (one for unit in range(voters.start, voters.stop) for one in spellings[unit])
            if twice := [one for one in names if one in unclear and one in found.counts]:
                raise GenoscaleError(
                    f"Several different features are named {examples(twice)}, so there is no telling which the "
                    "model means. Give them distinct names."
                )
            absent.append(name)
            rows[voters.start] = table.add(np.where(gaps, 0, table.counts[rows[voters.start]]))
        elif np.isnan(table.counts[rows[voters.start]]).any():
            substituted.append(name)
    if absent and (named := set(rule.features).intersection(found.samples)):
        raise GenoscaleError(
            f"The input is transposed: it has the features {examples(named)} as samples. See --samples-as-rows."
        )
    _report(absent, substituted, len(rule.features), bool(found.counts), missing)
    return Observed(
        ballot.per_word(rows), np.array(table.counts, float).reshape(-1, len(found.samples)), whole=False
    )


class _CountRows:
    """Equivalent features share an array in `found`, and so a row here."""

    def __init__(self, found: Found, unclear: set[str]) -> None:
        self._found, self._unclear, self._rows = found, unclear, dict[tuple[int, ...], int]()
        self._zeros, self.counts = np.zeros(len(found.samples)), list[np.ndarray]()

    def add(self, counts: np.ndarray) -> int:
        self.counts.append(counts)
        return len(self.counts) - 1

    def row(self, names: list[str]) -> int:
        """Each sample's count under the first of the names that its input measures."""
        found = self._found
        arrays = [
            found.counts.get(name, self._zeros)
            for name in names
            if (name not in self._unclear if name in found.counts else name in found.measured)
        ]
        if (key := tuple(map(id, arrays))) not in self._rows:
            counts = self._zeros + np.nan
            for own in arrays:
                counts = np.where(np.isnan(counts), own, counts)
            self._rows[key] = self.add(counts)
        return self._rows[key]


def _report(
    absent: list[str], substituted: list[str], n_features: int, any_listed: bool, missing: str
) -> None:
    if missing == "error" and len(absent) > 1 and not any_listed:
        raise GenoscaleError(
            f"The input has none of the model's features, such as {examples(absent)}. It must name features as "
            "the training matrix did; for k-mers, that means the same k. If it lists only what its samples have, "
            "use --missing zero."
        )
    if absent and missing == "error":
        raise GenoscaleError(
            f"The input lacks {len(absent)} of the model's {n_features} features, and their equivalents: "
            f"{examples(absent)}. If that means that no sample has them, use --missing zero."
        )
    if absent:
        log.warning(
            f"{len(absent)} of the model's features are not in the input, and count as 0: {examples(absent)}."
        )
    if substituted:
        log.info(f"Equivalents stand in for features that the input lacks: {examples(substituted)}.")
