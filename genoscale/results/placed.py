"""Add the genes of a fit's features to its record."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from genoscale.genes.loci import labels, name_features
from genoscale.genes.reference import Reference
from genoscale.results.record import FitRecord
from genoscale.store.matrix import Matrix


def with_genes(record: FitRecord, matrix: Matrix, references: Sequence[Reference]) -> FitRecord:
    if not references:
        return record
    groups = [[name, *others] for name, others in record.named()]
    names = name_features(matrix, references, groups, record.scores["feature"].tolist())
    label_of = dict(zip(record.features["feature"], labels(names.features), strict=True))
    return replace(
        record,
        rule=replace(record.rule, labels=tuple(label_of[name] for name in record.rule.features)),
        features=pd.concat([record.features, names.features], axis=1),
        scores=pd.concat([record.scores, names.others], axis=1),
        loci=names.loci,
    )
