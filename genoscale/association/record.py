"""An association study, from a cohort to its tables and their folder."""

import logging
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from genoscale.association.kinship import kinship_of, read_kinship
from genoscale.association.mixed import MixedModel
from genoscale.association.patterns import Reader, Tested
from genoscale.association.testing import LEVEL, run_tests
from genoscale.cohort import Cohort
from genoscale.compute import memory_room, threads_in_a_process
from genoscale.errors import GenoscaleError
from genoscale.evidence.ballot import voting
from genoscale.genes.loci import name_features, references_for
from genoscale.output.claim import folder_product
from genoscale.output.files import write_json, write_table
from genoscale.results.assemble import versions
from genoscale.samples.oddities import odd_samples
from genoscale.settings.fitting import OF_ASSOCIATE, Settings
from genoscale.settings.option import plain
from genoscale.training.study import labelled_samples
from genoscale.transforms import PRESENCE, Log

log = logging.getLogger("genoscale")
MAX_SAMPLES = 20_000
MARKER = "association.json"
_FILES = (
    r"(association|metrics)\.json|(associations|equivalents|genes|loci)\.tsv|kinship\.(npy|txt)|report\.html"
)
ASSOCIATION = folder_product(MARKER, lambda folder: _FILES)
_MOST_GROUPS = 5000  # significant patterns whose equivalents are listed and placed


@dataclass(frozen=True, repr=False)
class AssociationRecord:
    """The data of a `genoscale.Association`, which describes each field."""

    associations: pd.DataFrame
    equivalents: pd.DataFrame
    genes: pd.DataFrame | None
    loci: pd.DataFrame | None
    kinship: pd.DataFrame
    metrics: dict[str, Any]
    run: dict[str, Any]

    def write(self, folder: Path) -> None:
        for name in ("associations", "equivalents", "genes", "loci"):
            if (table := getattr(self, name)) is not None:
                write_table(table, folder / f"{name}.tsv", digits=6)
        np.save(folder / "kinship.npy", self.kinship.to_numpy(np.float32))
        (folder / "kinship.txt").write_text(
            "".join(f"{name}\n" for name in self.kinship.index), encoding="utf-8"
        )
        write_json(self.metrics, folder / "metrics.json")
        write_json(self.run, folder / MARKER)


def study_associations(cohort: Cohort, name: str, settings: Settings, kinship: Any) -> AssociationRecord:
    marks, matrix = {"start": time.perf_counter()}, cohort.matrix
    samples = labelled_samples(cohort, name, settings)
    family, rows = samples.target.family, np.flatnonzero(samples.training)
    y = family.tested_values(samples.target.name, samples.target.values[rows])
    _check_room(len(rows))
    references = references_for(matrix.kind, settings.reference)
    given = None if kinship is None else read_kinship(kinship, matrix.samples, rows)
    # Of a genome's sequences, presence is tested: a second copy is more often the assembler's doing.
    transform = (
        PRESENCE
        if not settings.transform and cohort.suited is Log
        else cohort.transform(settings.transform, rows)
    )
    tested = Tested.find(matrix, Reader(matrix.columns[rows], transform), settings.min_prevalence)
    if not len(tested.positions):
        raise GenoscaleError(
            f"No feature varies in {settings.min_prevalence:.0%} of the samples. Lower --min-prevalence."
        )
    marks["patterns"] = time.perf_counter()
    related = kinship_of(tested) if given is None else given
    model = MixedModel.of(related, y, samples.design[rows])
    marks["kinship"] = time.perf_counter()
    table = run_tests(tested, model, int(y.sum()) if len(family.classes) == 2 else None)
    marks["tests"] = time.perf_counter()
    threshold = LEVEL / len(table)
    n_significant = int((table["p"] < threshold).sum())
    members = [
        voting(tested.features(i).tolist(), min(n_significant, _MOST_GROUPS))
        for i in table.index[: min(n_significant, _MOST_GROUPS)]
    ]
    names = matrix.names(np.concatenate([tested.positions[table.index], *members])).tolist()
    starts = len(table) + np.cumsum([0, *map(len, members)])
    groups = [names[start:stop] for start, stop in pairwise(starts)]
    table.insert(0, "feature", np.array(names[: len(table)], object))
    table["order"], genes, loci = tested.positions[table.index], None, None
    table = table.reset_index(drop=True)
    if references:
        named = name_features(matrix, references, groups, names[len(groups) : len(table)])
        table = table.join(
            pd.concat([one for one in (named.features, named.others) if len(one)], ignore_index=True)
        )
        genes, loci = _by_gene(table, named.members), named.loci
    marks["names"] = time.perf_counter()
    metrics = {
        "n_samples": len(rows),
        "classes": {label: int(np.sum(y == code)) for code, label in enumerate(family.classes)},
        "n_patterns": len(table),
        "threshold": threshold,
        "n_significant": n_significant,
        "heritability": float(model.heritability(model.log_ratio(restricted=True))),
        "inflation": float(chdtri(1, table["p_score"].median()) / chdtri(1, 0.5)),
    }
    run = {
        "target": samples.target.name,
        **cohort.origin,
        "features": matrix.kind.counted(matrix.n_features),
        "values": transform.described,
        "odd_samples": odd_samples(cohort.table.iloc[rows]),
        "settings": {key: settings.described()[key] for key in (*OF_ASSOCIATE, "min_prevalence")}
        | {"kinship": plain(kinship) if isinstance(kinship, str | Path | None) else "given"},
        "versions": versions(),
        "seconds": dict(zip([*marks][1:], np.diff([*marks.values()]).round(3).tolist(), strict=True)),
    }
    pairs = pd.DataFrame(
        [(own[0], other) for own in groups for other in own[1:]], columns=["feature", "equivalent"]
    )
    own = cohort.table.index[rows]
    return AssociationRecord(table, pairs, genes, loci, pd.DataFrame(related, own, own), metrics, run)


def _check_room(n_samples: int) -> None:
    needed = n_samples**2 * (32 + 8 * min(threads_in_a_process(), 8))
    if n_samples > MAX_SAMPLES or needed > min(memory_room(needed), memory_room(needed, in_tasks=True)):
        raise GenoscaleError(
            f"A mixed model of {n_samples:,} samples needs about {needed / 2**30:,.1f} GiB. The limit is the memory, "
            f"and {MAX_SAMPLES:,} samples. Choose fewer with --where."
        )


def _by_gene(table: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Each gene in which a significant pattern has a feature, with its best."""
    hits = (
        members[members["gene"] != ""].sort_values("group", kind="stable").drop_duplicates(["gene", "group"])
    )
    genes = hits.drop_duplicates("gene")
    best = table.iloc[genes["group"]][["p", "minus_log10_p", "beta", "feature"]].reset_index(drop=True)
    genes = genes[["gene", "product", "contig", "position", "change"]].reset_index(drop=True)
    return genes.assign(n_significant=genes["gene"].map(hits["gene"].value_counts())).join(best)
