"""Calls with their status and its reason, and the evidence behind them."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from genoscale.evidence.vote import Doubt
from genoscale.predict.inputs import judge_inputs
from genoscale.predict.judging import Judged
from genoscale.predict.rule import Rule
from genoscale.samples.covariates import design
from genoscale.samples.metadata import join
from genoscale.settings.reading import Joining, Reading
from genoscale.store.variables import joined

log = logging.getLogger("genoscale")
OK, UNCERTAIN, NO_CALL = STATUSES = ("ok", "uncertain", "no_call")
_NAMED = 3


@dataclass(frozen=True)
class Calls:
    """`variables` is the metadata that came with the inputs."""

    rule: Rule
    judged: Judged
    table: pd.DataFrame
    variables: pd.DataFrame

    @property
    def evidence(self) -> pd.DataFrame:
        """A row for each sample and feature."""
        votes, features = self.judged.votes, np.array(self.rule.features, object)
        columns = {
            "sample": np.repeat(self.judged.samples, len(features)),
            "feature": np.tile(features, len(self.table)),
            "count": votes.counts.T.ravel(),
            "found": votes.found.T.ravel().astype(int),
            "sought": votes.sought.T.ravel().astype(int),
            "doubt": np.array([doubt.text for doubt in Doubt], object)[votes.doubts.T.ravel()],
        }
        return pd.DataFrame(columns)


def call(rule: Rule, data: Any, joining: Joining, missing: str, options: Reading) -> Calls:
    judged = judge_inputs(rule, data, missing, options)
    samples = judged.samples.tolist()
    variables = table = joined(judged.variables, samples)
    if joining.metadata is not None and rule.covariates:
        table = join(joining.metadata, samples, joining.sample_column)
    terms, problems = design(rule.covariates, table), judged.problems.copy()
    inputs = np.hstack([np.nan_to_num(terms), judged.values.T])
    values = rule.predictor.predict(inputs)
    doubts = _doubts(rule, judged, inputs, values)
    for covariate in rule.covariates:
        lacking = np.isnan(covariate.encode(table)).any(axis=1) & (problems == "")
        problems[lacking] = f"The metadata has no {covariate.name!r} for it."
        for i, level in covariate.unseen(table).reset_index(drop=True).dropna().items():
            doubts[i] = f"Training never saw {level!r} in {covariate.name!r}. {doubts[i]}".strip()
    called = problems == ""
    calls = pd.DataFrame({"sample": samples, **rule.family.columns(values)})
    calls.loc[~called, calls.columns[1:]] = None
    calls["status"] = np.select([~called, doubts != ""], [NO_CALL, UNCERTAIN], OK).astype(object)
    calls["reason"] = np.where(called, doubts, problems)
    if (unchecked := (calls["status"] == OK).to_numpy() & ~judged.checked).any():
        calls.loc[unchecked, "reason"] = f"Not checked: {_why_unchecked(rule)}."
        log.warning(
            f"genoscale cannot check that these samples are like the model's: {_why_unchecked(rule)}."
        )
    return Calls(rule, judged, calls, variables)


def _why_unchecked(rule: Rule) -> str:
    if rule.sites is None:
        return "a model of format 1 cannot check samples; fit it again"
    return (
        "the input lacks the model's usual features"
        if rule.sketch
        else "the training samples shared too few features"
    )


def _doubts(rule: Rule, judged: Judged, inputs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A reason for each sample whose call would change if some of its doubtful features were otherwise."""
    reasons, kinds = np.full(len(inputs), "", object), judged.votes.doubts.T
    if not len(rows := np.flatnonzero(kinds.any(axis=1) & (judged.problems == ""))):
        return reasons
    inputs, values, kinds = inputs[rows], values[rows], kinds[rows]
    doubtful = np.pad(kinds > 0, [(0, 0), (len(rule.terms), 0)])
    others = np.hstack([inputs[:, : len(rule.terms)], judged.otherwise.T[rows]])
    moves = np.zeros((*inputs.shape, values.shape[1]))
    for column in np.flatnonzero(doubtful.any(axis=0)):
        own = doubtful[:, column]
        changed = np.where(np.arange(inputs.shape[1]) == column, others[own], inputs[own])
        moves[own, column] = rule.predictor.predict(changed) - values[own]
    culprits = np.zeros(inputs.shape, bool)
    for move in (*moves.transpose(2, 0, 1), *-moves.transpose(2, 0, 1)):
        pushed = rule.predictor.predict(np.where(move > 0, others, inputs))
        culprits |= (move > 0) & rule.family.differ(values, pushed, rule.usual_error)[:, None]
    sizes = (np.abs(moves).max(axis=2) * culprits)[:, len(rule.terms) :]
    for row in np.flatnonzero(culprits.any(axis=1)):
        features = np.argsort(-sizes[row], kind="stable")[: min(_NAMED, np.count_nonzero(sizes[row]))]
        reasons[rows[row]] = " ".join(f"{rule.label(i)} {Doubt(kinds[row, i]).text}." for i in features)
    return reasons
