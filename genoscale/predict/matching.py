"""Find a model's features, by name, in whatever a user brings for prediction."""

import logging
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from genoscale.errors import GenoscaleError, examples
from genoscale.predict.lookup import Found, lookup
from genoscale.predict.rule import Rule
from genoscale.predict.survey import Survey
from genoscale.samples.covariates import design
from genoscale.samples.metadata import join
from genoscale.settings.reading import Joining, Reading
from genoscale.store.profile import Profile
from genoscale.transforms import Transform

log = logging.getLogger("genoscale")


def predict(rule: Rule, data: Any, joining: Joining, missing: str, options: Reading) -> pd.DataFrame:
    if missing not in ("error", "zero"):
        raise GenoscaleError(f"--missing must be error or zero, not {missing!r}.")
    features = [(name, *others) for name, others in zip(rule.features, rule.equivalents, strict=True)]
    spellings = [
        list(dict.fromkeys(one for name in names for one in rule.kind.spellings(name))) for names in features
    ]
    survey = Survey([one.name for one in rule.covariates]) if rule.transform.needs_samples else None
    found = lookup(data, [name for names in spellings for name in names], rule.kind, options, survey)
    repeated = {
        name
        for name, count in Counter(name for names in features for name in set(names)).items()
        if count > 1
    }
    counts, table = _resolve(found, rule, spellings, repeated, missing), found.variables
    if joining.metadata is not None and rule.covariates:
        table = join(joining.metadata, found.samples, joining.sample_column)
    terms = design(rule.covariates, table)
    if len(lacking := table.index[np.isnan(terms).any(axis=1)]):
        needed = examples(covariate.name for covariate in rule.covariates)
        raise GenoscaleError(f"The model needs {needed} for every sample, but {examples(lacking)} have gaps.")

    def measure(through: Transform | None) -> Profile:
        if found.n_listed <= len(found.counts) < getattr(rule.transform, "n_features", 0) / 2:
            raise GenoscaleError(
                "The input has only the model's features, but the model reads each as a share of its sample. "
                "Give the whole table."
            )
        columns = {name: i for i, name in enumerate(found.samples)}
        again = (
            found
            if through is None
            else lookup(
                data, [], rule.kind, options, Survey(survey.not_features if survey else (), through, columns)
            )
        )
        assert again.profile is not None
        return again.profile

    return rule.calls(
        found.samples, rule.predictor.predict(np.hstack([terms, rule.transform.bound(measure)(counts).T]))
    )


def _resolve(
    found: Found, rule: Rule, spellings: list[list[str]], repeated: set[str], missing: str
) -> np.ndarray:
    counts = np.full((len(spellings), len(found.samples)), np.nan)
    unclear, absent, substituted = found.ambiguous | repeated, [], []
    for column, names, place in zip(counts, spellings, rule.namesakes, strict=True):
        if place and len(rows := found.namesakes.get(names[0], ())) == place[1]:
            column[:] = rows[place[0]]
        for name in names:
            gaps = np.isnan(column)
            if not gaps.any():
                break
            if name in found.counts and name not in unclear:
                column[gaps] = found.counts[name][gaps]
            elif name in found.measured and name not in found.counts:
                column[gaps] = 0
            else:
                continue
            if name not in rule.kind.spellings(names[0]):
                substituted.append(names[0])
        if np.isnan(column).any():
            if twice := [name for name in names if name in unclear and name in found.counts]:
                raise GenoscaleError(
                    f"Several different features are named {examples(twice)}, so there is no telling which the "
                    "model means. Give them distinct names."
                )
            absent.append(names[0])
    if missing == "error" and len(absent) > 1 and not found.counts:
        raise GenoscaleError(
            f"The input has none of the model's features, such as {examples(absent)}. It must name features as "
            "the training matrix did; for k-mers, that means the same k. Assemblies need no counting."
        )
    if absent and missing == "error":
        raise GenoscaleError(
            f"The input lacks {len(absent)} of the model's {len(spellings)} features, and their equivalents: "
            f"{examples(absent)}. If that means that no sample has them, use --missing zero."
        )
    if absent:
        log.warning(
            f"{len(absent)} of the model's features are not in the input, and count as 0: {examples(absent)}."
        )
    if substituted:
        log.info(
            f"Equivalents stand in for features that the input lacks: {examples(dict.fromkeys(substituted))}."
        )
    return np.nan_to_num(counts)
