"""Search whole genomes for a model's words: assemblies, reads, k-mer dumps, and stores that have every k-mer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from genoscale.cohort import Cohort
from genoscale.compute import compute, share, task, thread_count
from genoscale.errors import GenoscaleError
from genoscale.evidence.ballot import Ballot, Observed
from genoscale.evidence.sketch import Searched
from genoscale.evidence.stored import locate, observe
from genoscale.formats import dumps, fasta, fastq, registry
from genoscale.formats.inputs import SampleFiles
from genoscale.formats.pieces import check_samples
from genoscale.formats.source import Source, sample_name
from genoscale.predict.judging import Judged, judge
from genoscale.predict.rule import Rule
from genoscale.sequence.kmers import Kmers
from genoscale.settings.reading import Reading

_MOST_IN_BATCH, _CELLS = 32, 2**22


@dataclass(frozen=True)
class Searcher:
    rule: Rule
    ballot: Ballot
    options: Reading

    @property
    def applies(self) -> bool:
        """Whether the model's features can be looked for in a genome."""
        ballot = self.ballot
        in_dna = all(ballot.is_dna[ballot.voters(i)].any() for i in range(ballot.n_features))
        return in_dna and not self.rule.transform.needs_samples

    def holds_all(self, cohort: Cohort) -> bool:
        """Whether a matrix measures a word of each feature, even where it does not list it."""
        measured = self.ballot.is_dna & (self.ballot.lengths == cohort.matrix.kind.complete_length)
        return measured.any() and all(
            measured[self.ballot.voters(i)].any() for i in range(self.ballot.n_features)
        )

    def of_cohort(self, cohort: Cohort) -> Judged:
        ballot, matrix, sizes = self.ballot, cohort.matrix, cohort.genome_sizes
        check_samples(matrix.samples, cohort.origin["store"] or "the Dataset")
        positions = np.full(ballot.n_words, -1)
        positions[ballot.dna_words] = locate(matrix, ballot.probes)
        measured = ballot.per_word(ballot.is_dna & (ballot.lengths == matrix.kind.complete_length))
        observed = observe(matrix, np.where(measured, positions, -1), matrix.columns)
        if not measured.all():
            counts = np.vstack([observed.counts, np.full(len(matrix.samples), np.nan, np.float32)])
            observed = Observed(np.where(measured, observed.rows, len(counts) - 1), counts)
        n = len(matrix.samples)
        genomes = Searched(np.full(n, np.nan) if sizes is None else sizes, np.zeros(n, bool))
        return replace(judge(self.rule, ballot, matrix.samples, observed, genomes), variables=[cohort.table])

    def of_files(self, items: Sequence[SampleFiles]) -> list[Judged]:
        """Each batch is a task, which keeps nothing of its files but their votes."""
        _ = self.ballot.probes
        size = max(
            1, min(_MOST_IN_BATCH, _CELLS // max(1, self.ballot.n_words), len(items) // (4 * thread_count()))
        )
        shared, threads = share(self, "ballot"), max(1, thread_count() // len(items))
        batches = [
            [item.absolute() for item in items[start : start + size]] for start in range(0, len(items), size)
        ]
        return compute(
            [task(Searcher._of_batch, "search")(shared, one, threads) for one in batches], "Searching"
        )

    def of_pipe(self, source: Source) -> Judged:
        return self._judged({sample_name(source.path): [source]})

    def _of_batch(self, batch: list[SampleFiles], threads: int) -> Judged:
        return self._judged({item.sample: item.sources(self.options, threads) for item in batch})

    def _judged(self, samples: dict[str, Iterable[Source]]) -> Judged:
        counts = np.zeros((len(samples), self.ballot.n_words), np.float32)
        genomes, errors = Searched(np.zeros(len(samples)), np.zeros(len(samples), bool)), {}
        for i, sources in enumerate(samples.values()):
            try:
                for source in sources:
                    format = registry.detect(source)
                    genomes.sizes[i] += self._add(source, format, counts[i])
                    genomes.are_reads[i] |= format == registry.FASTQ
            except GenoscaleError as error:
                errors[i] = f"Unreadable: {error}"
        seen = counts.any(axis=0)
        observed = Observed(np.where(seen, np.cumsum(seen) - 1, -1), counts.T[seen])
        judged = judge(self.rule, self.ballot, list(samples), observed, genomes)
        judged.problems[[*errors]] = [*errors.values()]
        return judged

    @cached_property
    def _kmers(self) -> dumps.Sought:
        return dumps.Sought(self.ballot.spelled_words)

    def _add(self, source: Source, format: str, counts: np.ndarray) -> int:
        """Add a file's counts of the words, and return about how many k-mers it has."""
        size = 0

        def sized(kmers: Kmers) -> Kmers:
            nonlocal size
            size += int((kmers.tallies >> 1).sum())
            return kmers

        if format == registry.DUMP:
            words, found, _ = self._kmers.count(map(sized, dumps.read(source)), source.path)
        elif format in (registry.FASTA, registry.FASTQ):
            words, reader = self.ballot.dna_words, fasta if format == registry.FASTA else fastq
            found, size = self.ballot.probes.count(reader.bases(source))
        else:
            raise GenoscaleError(f"{source.path} holds no assembly, reads or k-mer dump.")
        if len(words) == len(counts):
            counts += found
        else:
            before, counts[:] = counts[words], np.nan
            counts[words] = before + found
        return size
