"""Send each input of `predict` to what can read it, and keep one bad file from stopping the rest."""

from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from genoscale.cohort import Cohort
from genoscale.errors import GenoscaleError
from genoscale.formats import registry
from genoscale.formats.inputs import SampleFiles, expand
from genoscale.formats.pairs import paired
from genoscale.formats.source import Source, is_pipe, sample_name
from genoscale.kinds import Variants
from genoscale.predict.genomes import Searcher
from genoscale.predict.genotypes import has_genotypes, judge_genotypes
from genoscale.predict.judging import Judged
from genoscale.predict.lookup import lookup, opened
from genoscale.predict.matching import judge_tables
from genoscale.predict.rule import Rule
from genoscale.settings.reading import Reading, check_missing


def judge_inputs(rule: Rule, data: Any, missing: str, options: Reading) -> Judged:
    """Samples come in the order of the inputs, except that those of tables come last."""
    check_missing(missing)
    if options.k:
        raise GenoscaleError("The model knows the length of its k-mers. Omit -k.")
    searcher, items = Searcher(rule, rule.ballot(), options), expand(data, options)
    if isinstance(rule.kind, Variants):
        items = [opened(item, options) for item in items]
        if any(map(has_genotypes, items)):
            judged = judge_genotypes(
                rule,
                searcher.ballot,
                [item.paths[0] if isinstance(item, SampleFiles) else item for item in items],
            )
            _check_distinct(judged.samples.tolist())
            return judged
    if not searcher.applies:
        return judge_tables(rule, searcher.ballot, items, missing, options)
    items, parts, tables = paired([opened(item, options) for item in items]), [], []
    if any(isinstance(item, SampleFiles) and item.format for item in items):
        items = [_or_unreadable(item, rule, options) for item in items]
    _check_distinct([item.sample for item in items if isinstance(item, SampleFiles)])
    with ExitStack() as stack:
        for are_files, group in groupby(items, lambda item: isinstance(item, SampleFiles)):
            if are_files:
                parts += searcher.of_files(list(group))
            for item in () if are_files else group:
                if isinstance(item, Path) and is_pipe(item):
                    item = stack.enter_context(Source(item, options, threads=2))
                if isinstance(item, Source) and registry.detect(item) in registry.OF_ONE_SAMPLE:
                    parts.append(searcher.of_pipe(item))
                elif isinstance(item, Cohort) and searcher.holds_all(item):
                    parts.append(searcher.of_cohort(item))
                else:
                    tables.append(item)
        if tables:
            parts.append(judge_tables(rule, searcher.ballot, tables, missing, options))
    _check_distinct((judged := Judged.joined(parts)).samples.tolist())
    return judged


def _or_unreadable(item: Any, rule: Rule, options: Reading) -> Any:
    """Among the files of single samples, one that is no matrix either is a sample's file too."""
    if isinstance(item, Path) and not is_pipe(item) and item.is_file():
        try:
            lookup([item], [], rule.kind, options)
        except GenoscaleError:
            return SampleFiles(sample_name(item), (item,), None)
    return item


def _check_distinct(samples: list[str]) -> None:
    if (twice := pd.Index(samples).duplicated()).any():
        raise GenoscaleError(
            f"Two inputs are both the sample {samples[twice.argmax()]!r}. Rename or omit one, or give a list file "
            "with a name and its paths on each line."
        )
