"""Take jobs from screening to finished models. They share every pass over the matrix, and one pool."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from genoscale.compute import compute, task, thread_count
from genoscale.evidence.markers import learn_sketch
from genoscale.evidence.sketch import Sketch
from genoscale.scan.candidates import Ranking
from genoscale.scan.carried import Carried, Carrying, can_carry
from genoscale.scan.groupby import scan
from genoscale.scan.methods import make_scorer
from genoscale.scan.patterns import Patterns
from genoscale.scan.pool import Pool
from genoscale.scan.reductions import Best, Equivalents
from genoscale.scan.scorers import Correlation, Scorer
from genoscale.store.matrix import Matrix
from genoscale.training.job import Job
from genoscale.training.thresholds import thresholds
from genoscale.training.weighing import weigh
from genoscale.validation.tasks import HeldOut, run_folds

CANDIDATES_PER_RESCAN = 100
# Fitting a study takes about as long as scanning this many features for each one in its pool.
_SCANNED_PER_POOLED = 10
_DEAR = 50


class Passes:
    def __init__(self, matrix: Matrix, jobs: list[Job]) -> None:
        self.matrix, self.jobs = matrix, jobs
        self.pool = Pool(matrix, np.unique(np.concatenate([job.columns for job in jobs])))
        self.seconds: dict[str, float] = defaultdict(float)
        self._sketches: dict[tuple, Sketch | None] = {}
        self._carried: list[Carried] = []
        self._alike: dict[tuple, dict[int, np.ndarray]] = {}

    def run(self) -> Iterator[Job]:
        """Yield each job as soon as it is done."""
        self._screen()
        for running in self._batches():
            self._train(running)
            while running:
                refining = [job for job in running if job.unsettled and job.rescans < job.settings.refine]
                yield from self._finish([job for job in running if job not in refining])
                if running := refining:
                    self._refine(running)

    def _batches(self) -> Iterator[list[Job]]:
        """Studies wait for each other where shared rescans save much of the time, or threads would be idle."""
        studies = [list(own) for _, own in groupby(self.jobs, lambda job: id(job.study))]
        pooled = _SCANNED_PER_POOLED * max(job.settings.top for job in self.jobs)
        size = max(1, self.matrix.n_features // pooled, 4 * thread_count() // len(self.jobs[0].held_out))
        for start in range(0, len(studies), size):
            yield [job for own in studies[start : start + size] for job in own]

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def _screen(self) -> None:
        """Jobs that differ only after screening share a search: a smaller pool is the start of a larger one."""
        alike = defaultdict(list)
        for job in self.jobs:
            alike[*_scanned(job), len(job.held_out), id(job.settings.method)].append(job)
        with self._stage("scan"):
            searches = [
                self._search(jobs[0], max(job.settings.top for job in jobs)) for jobs in alike.values()
            ]
            found = self._scan(searches, "Scoring features")
        for jobs, rankings in zip(alike.values(), found, strict=True):
            rankings = [ranking.best_first() for ranking in rankings]
            for job in jobs:
                top = job.settings.top
                job.pool_scores = rankings[0].scores[:top]
                job.pools = {
                    key: ranking.positions[:top] for key, ranking in zip(job.held_out, rankings, strict=True)
                }
                if job.learner.refines:  # a pool with room to spare has every pattern
                    job.unsettled = [
                        key for key, pool in job.pools.items() if len(pool) == top < self.matrix.n_features
                    ]
        self._gather([pool for job in self.jobs for pool in job.pools.values()])

    def _scan(
        self, searches: list[Best], description: str, models: Sequence[tuple[Job, HeldOut]] = ()
    ) -> list[list[Ranking]]:
        """One pass, which also finds the equivalents that are not yet known of some models' features."""
        carries = can_carry(self.matrix, searches)
        unknown = [
            (job, key) for job, key in models if not self._known(job, key).keys() >= {*job.selected(key)}
        ]
        reductions: list[Any] = [*(map(Carrying, searches) if carries else searches)]
        found = scan(self.matrix, reductions + [self._equivalents(*model) for model in unknown], description)
        for (job, key), positions in zip(unknown, found[len(searches) :], strict=True):
            self._known(job, key).update(zip(job.selected(key), positions, strict=True))
        self._carried = [part for own in found[: len(searches)] for part in own.pop()] if carries else []
        return found[: len(searches)]

    def _known(self, job: Job, key: HeldOut) -> dict[int, np.ndarray]:
        return self._alike.setdefault((_scanned(job), key), {})

    def _search(self, job: Job, top: int) -> Best:
        splits = job.splits(job.held_out)
        scorer: Scorer | None = None
        if job.learner.screens and not job.settings.method:
            sets = (job.training_set(key, self.pool, np.empty(0, int)) for key in job.held_out)
            found = compute(
                [task(job.learner.first_residuals, "gradient")(one) for one in sets], "Differentiating"
            )
            if all(one is not None for one in found):
                scorer = Correlation.of(splits, found, job.transform)
        scorer = scorer or make_scorer(
            job.settings.method, self.matrix, splits, job.target, job.transform, job.weights
        )
        return Best(scorer, min(top, self.matrix.n_features), min_prevalence=job.settings.min_prevalence)

    def _gather(self, positions: list[np.ndarray]) -> None:
        with self._stage("gather"):
            self.pool.add(np.concatenate(positions), self._carried)

    def _solve(self, work: dict, name: str, description: str) -> dict:
        with self._stage("solve"):
            return run_folds(work, self.pool.delayed, name, description)

    def _train(self, jobs: list[Job]) -> None:
        work = {
            (job, key): partial(job.learner.train, job.training_set(key, self.pool))
            for job in jobs
            for key in job.held_out
        }
        for (job, key), trained in self._solve(work, "fit-path", "Fitting").items():
            job.trained[key] = trained

    def _rescan(self, jobs: list[Job]) -> dict[tuple[Job, HeldOut], np.ndarray]:
        """For each unsettled training set, the features that best explain what its model leaves.

        Pools of several sizes often lead to the same model, whose residuals are then scanned once.
        """
        askers: dict[tuple, dict[tuple, list[tuple[Job, HeldOut]]]] = defaultdict(lambda: defaultdict(list))
        for job in jobs:
            for key in job.unsettled:
                askers[_scanned(job)][key, job.learner.residuals(job.trained[key].fits).tobytes()].append(
                    (job, key)
                )
        searches = []
        for questions in askers.values():
            firsts = [asking[0] for asking in questions.values()]
            residuals, job = (
                [own.learner.residuals(own.trained[key].fits) for own, key in firsts],
                firsts[0][0],
            )
            scorer = Correlation.of_residuals(
                job.splits([key for _, key in firsts]), residuals, job.transform
            )
            searches.append(Best(scorer, CANDIDATES_PER_RESCAN, min_prevalence=job.settings.min_prevalence))
        # The models seldom change after the last rescan, so where a pass is dear, it finds their equivalents too.
        dear = self.matrix.n_features > _DEAR * max(job.settings.top for job in jobs)
        models = self._choose([job for job in jobs if dear and job.settings.fits_subsets])
        with self._stage("rescan"):
            found = self._scan(searches, "Rescanning", models)
        return {
            asker: ranking.best_first().positions
            for questions, rankings in zip(askers.values(), found, strict=True)
            for asking, ranking in zip(questions.values(), rankings, strict=True)
            for asker in asking
        }

    def _refine(self, jobs: list[Job]) -> None:
        """Grow each pool by what a rescan finds, where that improves the fit."""
        grown = {
            (job, key): np.concatenate([job.pools[key], new])
            for (job, key), positions in self._rescan(jobs).items()
            if len(new := positions[~np.isin(positions, job.pools[key])])
        }
        for job in jobs:
            job.unsettled, job.rescans = [], job.rescans + 1
        if not grown:
            return
        self._gather(list(grown.values()))
        work = {
            (job, key): partial(
                job.learner.improve,
                job.training_set(key, self.pool, pool),
                job.trained[key].fits,
                len(pool) - len(job.pools[key]),
            )
            for (job, key), pool in grown.items()
        }
        for (job, key), trained in self._solve(work, "refit-path", "Refitting").items():
            if trained is not None:
                if not job.learner.is_settled(trained.fits):
                    job.unsettled.append(key)
                job.pools[key], job.trained[key] = grown[job, key], trained

    def _choose(self, jobs: list[Job]) -> list[tuple[Job, HeldOut]]:
        work = {
            (job, key): partial(
                job.learner.conclude, job.training_set(key, self.pool), job.trained[key].fits, job.choice(key)
            )
            for job in jobs
            for key in job.held_out
            if len(key) < 2
        }
        for (job, key), chosen in self._solve(work, "final-model", "Choosing models").items():
            job.chosen[key] = chosen
        return list(work)

    def _finish(self, jobs: list[Job]) -> Iterator[Job]:
        models = self._choose(jobs)
        with self._stage("solve"):
            for job in jobs:
                job.thresholds = thresholds(job, self.pool)
        with self._stage("equivalents"):
            self._scan([], "Finding equivalents", models)
            for job, key in models:
                job.equivalents[key] = [self._known(job, key)[position] for position in job.selected(key)]
            weigh(self.matrix, jobs)
        for job in jobs:
            job.highest_count = job.training_set((), self.pool).counts(self.pool.pieces).max(initial=0)
            job.sketch = self._sketch(job)
            job.seconds = dict(self.seconds)
            yield job

    def _sketch(self, job: Job) -> Sketch | None:
        if (key := (job.columns.tobytes(), job.transform.name)) not in self._sketches:
            sizes = None if job.genome_sizes is None else job.genome_sizes[job.study.training]
            with self._stage("sketch"):
                self._sketches[key] = learn_sketch(
                    self.matrix, job.columns, job.transform.of_columns(job.columns), sizes
                )
        return self._sketches[key]

    def _equivalents(self, job: Job, key: HeldOut) -> Equivalents:
        own = job.training_set(key, self.pool, job.selected(key)).counts(self.pool.pieces)
        counts = np.zeros((len(own), self.matrix.width), own.dtype)
        counts[:, job.columns] = own
        return Equivalents(Patterns(job.splits([key]).used, job.transform.presence_only), counts)


def _scanned(job: Job) -> tuple:
    """What jobs must have in common to share a search."""
    return id(job.study), job.transform.name, job.settings.min_prevalence
