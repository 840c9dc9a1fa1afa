"""From what was observed of some samples to their features' values, their doubts and their problems."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from genoscale.evidence.ballot import Ballot, Observed
from genoscale.evidence.sketch import Check, Searched
from genoscale.evidence.vote import Site, Votes, vote
from genoscale.predict.rule import Rule
from genoscale.store.profile import Profile
from genoscale.transforms import RAW, Transform


@dataclass(frozen=True)
class Judged:
    """Arrays run over the samples last. `values` and `otherwise` are the votes after the transform.

    A sample with a problem gets no call. `checked` marks those that were compared with the model's sketch.
    """

    samples: np.ndarray
    problems: np.ndarray
    checked: np.ndarray
    values: np.ndarray
    otherwise: np.ndarray
    votes: Votes
    variables: list[pd.DataFrame]

    @classmethod
    def joined(cls, parts: list["Judged"]) -> "Judged":
        def join(objects: list, names: list[str]) -> list[np.ndarray]:
            return [np.concatenate([getattr(one, name) for one in objects], axis=-1) for name in names]

        votes = Votes(*join([part.votes for part in parts], [one.name for one in fields(Votes)]))
        variables = [table for part in parts for table in part.variables]
        samples, problems, checked, values, otherwise = join(parts, [one.name for one in fields(cls)][:5])
        return cls(samples, problems, checked, values, otherwise, votes, variables)


def judge(
    rule: Rule,
    ballot: Ballot,
    samples: list[str],
    observed: Observed,
    genomes: Searched | None = None,
    transform: Transform | None = None,
    profile: Profile | None = None,
) -> Judged:
    """`transform` is the rule's, bound to these samples, whose `profile` is known if it needed one."""
    transform, markers = transform or rule.transform, observed[ballot.words(ballot.markers)]
    negative = (observed.counts < 0).any(axis=0) & (transform != RAW) & (rule.sites is not None)
    if negative.any():
        observed, markers = replace(observed, counts=np.maximum(observed.counts, 0)), np.maximum(markers, 0)
    check, checked = Check.passed(len(samples)), np.zeros(len(samples), bool)
    if rule.sketch:
        values = np.where(markers == markers, transform(np.nan_to_num(markers)), np.nan)
        check, checked = rule.sketch.check(markers, values, genomes), rule.sketch.covers(markers)
    if profile:
        shallow = transform.too_shallow(profile)
        check.problems[shallow] = [f"Too few reads: it has {total:,.0f}." for total in profile.total[shallow]]
    check.problems[negative] = "Another scale: it has negative values, and the model learned from counts."
    if genomes and rule.sites is not None:
        check.refuse(
            genomes.sizes < ballot.lengths.min(initial=1),
            "No genome: it has only {:.0f} bases.",
            genomes.sizes,
        )
    if genomes:
        check.refuse(
            genomes.are_reads & (check.depths == 0),
            "The model has no core k-mers to give the depth of reads.",
        )
    observed = replace(observed, counts=check.copies(observed.counts))
    if rule.sites is None:
        observed = _only_firsts(ballot, observed)
    votes = vote(ballot, rule.sites or [Site()] * len(rule.features), observed, check.gapped)
    check.refuse(
        (votes.sought == 0).any(axis=0) & bool(genomes),
        "Its k-mers are not as long as the model's. Count it with the same k.",
    )
    values, otherwise = (transform(np.nan_to_num(one)) for one in (votes.counts, votes.otherwise))
    return Judged(np.array(samples, object), check.problems, checked, values, otherwise, votes, [])


def _only_firsts(ballot: Ballot, observed: Observed) -> Observed:
    """Every word of a feature gets the count of the first that was measured."""
    rows, counts = np.full(ballot.n_words, -1), np.zeros((ballot.n_features, observed.counts.shape[1]))
    for feature in range(ballot.n_features):
        own = observed[words := ballot.words(ballot.voters(feature))]
        rows[words], counts[feature] = feature, own[np.argmax(own == own, axis=0), np.arange(own.shape[1])]
    return Observed(rows, counts)
