"""Take jobs from screening to finished models. They share every pass over the matrix, and one pool."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from genoscale.compute import compute, task, thread_count
from genoscale.screening.methods import make_scorer
from genoscale.screening.patterns import Patterns
from genoscale.screening.pool import Pool, take
from genoscale.screening.scan import Best, Equivalents, scan
from genoscale.screening.scorers import Correlation
from genoscale.store.matrix import Matrix
from genoscale.workflow.job import HeldOut, Job
from genoscale.workflow.learner import Chosen
from genoscale.workflow.subset_learner import SubsetLearner

CANDIDATES_PER_RESCAN = 100
_PATIENCE = 10


@dataclass(frozen=True)
class Finished:
    """`chosen` has the final model under `()`, and that of each outer fold."""

    job: Job
    chosen: dict[HeldOut, Chosen]
    equivalents: list[np.ndarray]
    only_presence_seen: bool
    seconds: dict[str, float]

    def positions(self, held_out: HeldOut = ()) -> np.ndarray:
        return self.job.pools[held_out][self.chosen[held_out].features]


class Training:
    def __init__(self, matrix: Matrix, jobs: list[Job]) -> None:
        self.matrix, self.jobs = matrix, jobs
        self.pool = Pool(matrix, np.unique(np.concatenate([job.study.training for job in jobs])))
        self.seconds: dict[str, float] = defaultdict(float)

    def run(self) -> Iterator[Finished]:
        """Yield each job as soon as it is done."""
        self._screen()
        # Jobs wait for each other to share rescans, but only while that saves much of the time.
        patience, waiting = _PATIENCE * self.seconds["scan"], list(self.jobs)
        while waiting:
            running, deadline = list[Job](), time.perf_counter() + patience
            while waiting and (not running or time.perf_counter() < deadline):
                count = -(-4 * thread_count() // len(waiting[0].held_out))
                while count < len(waiting) and waiting[count].study is waiting[count - 1].study:
                    count += 1
                self._train(waiting[:count])
                running, waiting = running + waiting[:count], waiting[count:]
            while running:
                refining = [job for job in running if job.unsettled and job.rescans < job.settings.refine]
                yield from self._finish([job for job in running if job not in refining])
                if running := refining:
                    self._refine(running)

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
            found = scan(self.matrix, searches, "Scoring features")
        for jobs, rankings in zip(alike.values(), found, strict=True):
            rankings = [ranking.best_first() for ranking in rankings]
            for job in jobs:
                top = job.settings.top
                job.pool_scores = rankings[0].scores[:top]
                job.pools = {
                    key: ranking.positions[:top] for key, ranking in zip(job.held_out, rankings, strict=True)
                }
                if isinstance(job.learner, SubsetLearner):  # a pool with room to spare has every pattern
                    job.unsettled = [
                        key for key, pool in job.pools.items() if len(pool) == top < self.matrix.n_features
                    ]
        self._gather([pool for job in self.jobs for pool in job.pools.values()])

    def _search(self, job: Job, top: int) -> Best:
        scorer = make_scorer(job.settings.method, self.matrix, job.sets(), job.study.target, job.transform)
        return Best(scorer, min(top, self.matrix.n_features), min_prevalence=job.settings.min_prevalence)

    def _gather(self, positions: list[np.ndarray]) -> None:
        with self._stage("gather"):
            self.pool.add(np.concatenate(positions))

    def _train(self, jobs: list[Job]) -> None:
        work = [(job, key) for job in jobs for key in job.held_out]
        tasks = [
            task(job.learner.train, "fit-path")(job.lesson(key, self.pool), self.pool.handles)
            for job, key in work
        ]
        with self._stage("solve"):
            for (job, key), trained in zip(work, compute(tasks, "Fitting"), strict=True):
                job.trained[key] = trained

    def _rescan(self, jobs: list[Job]) -> dict[tuple[Job, HeldOut], np.ndarray]:
        """For each unsettled training set, the features that best explain what its model leaves.

        Pools of several sizes often lead to the same model, whose residuals are then scanned once.
        """
        askers: dict[tuple, dict[tuple, list[tuple[Job, HeldOut]]]] = defaultdict(lambda: defaultdict(list))
        for job in jobs:
            for key in job.unsettled:
                askers[_scanned(job)][key, job.trained[key].detail.residuals.tobytes()].append((job, key))
        searches = []
        for questions in askers.values():
            firsts = [asking[0] for asking in questions.values()]
            residuals, job = [own.trained[key].detail.residuals for own, key in firsts], firsts[0][0]
            scorer = Correlation.of_residuals(job.sets([key for _, key in firsts]), residuals, job.transform)
            searches.append(Best(scorer, CANDIDATES_PER_RESCAN, min_prevalence=job.settings.min_prevalence))
        with self._stage("rescan"):
            found = scan(self.matrix, searches, "Rescanning")
        return {
            asker: ranking.best_first().positions
            for questions, rankings in zip(askers.values(), found, strict=True)
            for asking, ranking in zip(questions.values(), rankings, strict=True)
            for asker in asking
        }

    def _refine(self, jobs: list[Job]) -> None:
        """Grow each pool by what a rescan finds, where that improves the fit."""
        work = []
        for (job, key), positions in self._rescan(jobs).items():
            if len(new := positions[~np.isin(positions, job.pools[key])]):
                work.append((job, key, np.concatenate([job.pools[key], new]), len(new)))
        for job in jobs:
            job.unsettled, job.rescans = [], job.rescans + 1
        if not work:
            return
        self._gather([grown for _, _, grown, _ in work])
        improve = task(SubsetLearner.improve, "refit-path")
        tasks = [
            improve(
                job.learner, job.lesson(key, self.pool, grown), self.pool.handles, job.trained[key], n_new
            )
            for job, key, grown, n_new in work
        ]
        with self._stage("solve"):
            for (job, key, grown, _), trained in zip(work, compute(tasks, "Refitting"), strict=True):
                if trained is not None:
                    job.pools[key], job.trained[key] = grown, trained
                    job.unsettled.append(key)

    def _finish(self, jobs: list[Job]) -> Iterator[Finished]:
        work = [(job, key) for job in jobs for key in job.held_out if len(key) < 2]
        tasks = [
            task(job.learner.conclude, "final-model")(
                job.lesson(key, self.pool), self.pool.handles, job.trained[key], job.choice(key)
            )
            for job, key in work
        ]
        chosen: dict[Job, dict[HeldOut, Chosen]] = defaultdict(dict)
        with self._stage("solve"):
            for (job, key), model in zip(work, compute(tasks, "Choosing models"), strict=True):
                chosen[job][key] = model
        searches = {}
        for job in jobs:
            positions = job.pools[()][chosen[job][()].features]
            if len(positions):
                counts = np.zeros((len(positions), len(job.study.folds)), np.result_type(*self.pool.pieces))
                counts[:, job.study.training] = self._counts(job, positions)
                searches[job] = Equivalents(
                    Patterns(job.study.folds >= 0, job.transform == "presence"), counts
                )
        with self._stage("equivalents"):
            found = dict(
                zip(searches, scan(self.matrix, list(searches.values()), "Finding equivalents"), strict=True)
            )
        for job in jobs:
            binary = bool(self._counts(job, job.pools[()]).max(initial=0) <= 1)
            yield Finished(job, chosen[job], found.get(job, []), binary, dict(self.seconds))

    def _counts(self, job: Job, positions: np.ndarray) -> np.ndarray:
        lesson = job.lesson((), self.pool, positions)
        return take(self.pool.pieces, lesson.pool_rows, lesson.pool_columns)


def _scanned(job: Job) -> tuple:
    """What jobs must have in common to share a search."""
    return id(job.study), job.transform, job.settings.min_prevalence
