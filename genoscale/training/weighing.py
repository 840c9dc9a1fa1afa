"""Give the finished models' features their values in every sample, as `predict` would."""

from dataclasses import replace

import numpy as np

from genoscale.evidence.ballot import Ballot, voting
from genoscale.evidence.stored import locate, observe
from genoscale.evidence.vote import learn_sites, vote
from genoscale.kinds import Sequences
from genoscale.sequence.probes import Probes
from genoscale.store.matrix import Matrix
from genoscale.training.job import Job


def weigh(matrix: Matrix, jobs: list[Job]) -> None:
    """Each model learns its sites from its own training samples. All share one reading of names and of counts."""
    models = [(job, key) for job in jobs for key in job.chosen]
    voters = [
        [voting(own.tolist(), len(job.selected(key))) for own in job.members(key)] for job, key in models
    ]
    if not models:
        return
    positions = np.unique(np.array([position for model in voters for own in model for position in own], int))
    name_of = dict(zip(positions.tolist(), matrix.names(positions), strict=True))
    ballots = [
        Ballot(matrix.kind, [[name_of[position] for position in own] for own in model]) for model in voters
    ]
    variants = _located_variants(matrix, ballots)
    places = []
    for model, ballot in zip(voters, ballots, strict=True):
        units = [
            position
            for own in model
            for position in own
            for _ in matrix.kind.sequences(name_of[position]) or "."
        ]
        own = np.repeat(np.array(units, int), np.diff(ballot.starts)[: len(units)])
        places.append(np.concatenate([own, *(variants[window] for window in ballot.units[len(units) :])]))
    observed = observe(matrix, np.concatenate(places), matrix.columns)
    rows = np.split(observed.rows, np.cumsum([*map(len, places)]))
    for (job, key), ballot, own in zip(models, ballots, rows, strict=False):
        study, (used, own) = job.study, np.unique(np.append(own, -1), return_inverse=True)
        seen = replace(observed, rows=own[:-1] - 1, counts=observed.counts[used[1:]])
        learned = study.training[~np.isin(study.folds[study.training], key)]
        capped = (
            isinstance(matrix.kind, Sequences) and job.transform.inherited and not job.transform.presence_only
        )
        sites = learn_sites(ballot, replace(seen, counts=seen.counts[:, learned]), capped)
        counts = vote(ballot, sites, replace(seen, counts=seen.counts[:, study.predicted])).counts
        job.counts[key] = counts.astype(observed.counts.dtype)
        job.sites = job.sites if key else sites


def _located_variants(matrix: Matrix, ballots: list[Ballot]) -> dict[str, np.ndarray]:
    """The positions of each variant's words."""
    windows = list(dict.fromkeys(one for ballot in ballots for one in ballot.units[len(ballot.owners) :]))
    if not windows or not (k := matrix.kind.complete_length):
        return {}
    positions = locate(matrix, Probes(windows, np.full(len(windows), k)))
    return dict(
        zip(windows, np.split(positions, np.cumsum([len(one) - k + 1 for one in windows])), strict=False)
    )
