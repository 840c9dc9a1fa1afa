"""What a fit found."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from genoscale.predict.rule import Rule

TABLES = ("features", "equivalents", "predictions", "path", "scores", "counts", "folds")
# The other columns of `path` are the parameters of its variants.
PATH_COLUMNS = ("size", "loss", "loss_se", "criterion", "chosen")


@dataclass(frozen=True, repr=False)
class ScoredRecord:
    """A model's predictions of some sets of samples, with their scores."""

    rule: Rule
    metrics: dict[str, Any]
    predictions: pd.DataFrame
    run: dict[str, Any]


@dataclass(frozen=True, repr=False)
class FitRecord(ScoredRecord):
    """The data of a `genoscale.Result`, which describes each field."""

    features: pd.DataFrame
    equivalents: pd.DataFrame
    path: pd.DataFrame
    scores: pd.DataFrame
    counts: pd.DataFrame
    folds: pd.DataFrame
    loci: pd.DataFrame | None = None

    def named(self) -> list[tuple[str, list[str]]]:
        """Each row of `features` with its equivalents. Two features may share a name."""
        others = iter(self.equivalents["equivalent"])
        counts = zip(self.features["feature"], self.features["n_equivalent"], strict=True)
        return [(name, list(islice(others, count))) for name, count in counts]

    def fasta(self, equivalents: bool = True) -> str:
        """The selected features that are DNA, numbered as in `features`, each followed by its equivalents."""
        records = []
        for number, (name, others) in enumerate(self.named(), 1):
            names = (name, *others) if equivalents else (name,)
            dna = [sequence for one in names for sequence in self.rule.kind.sequences(one)]
            records += [
                f">feature_{number}{f'_equivalent_{i}' * bool(i)}\n{one}\n" for i, one in enumerate(dna)
            ]
        return "".join(records)
