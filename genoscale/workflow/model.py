"""A fitted model: its file, and its predictions."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genoscale import __version__
from genoscale.errors import GenoscaleError, examples
from genoscale.readers.dna import is_dna
from genoscale.samples.covariates import Covariate, design
from genoscale.samples.metadata import Source, join
from genoscale.transforms import transformed
from genoscale.workflow.learner import Predictor
from genoscale.workflow.linear import Linear
from genoscale.workflow.outputs import write_json

FORMAT = "genoscale model"
FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Model:
    """`equivalents[i]` names the other features that had the pattern of `features[i]` in the training samples."""

    target: str
    family: str
    classes: tuple[str, ...]
    transform: str
    features: tuple[str, ...]
    equivalents: tuple[tuple[str, ...], ...]
    covariates: tuple[Covariate, ...]
    predictor: Predictor
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"<genoscale {self.family} model of {self.target!r} with {len(self.features)} features>"

    def _repr_html_(self) -> str:
        from genoscale.report.page import model_html

        return model_html(self)

    def predict(
        self,
        data: Any,
        *,
        metadata: Source | None = None,
        sample_column: str | None = None,
        missing: str = "error",
        **reader_options: Any,
    ) -> pd.DataFrame:
        """Predict each sample: the columns `sample`, `prediction` and, for classes, `p_<class>`.

        Parameters
        ----------
        data : Dataset, DataFrame (samples as rows), path, or list of paths
            A path is a store, any matrix that `convert` reads, or a FASTA assembly.
        metadata : path or DataFrame, optional
            The covariates, if the model has any and `data` does not.
        missing : "error" or "zero"
            What to do about a feature that the data lack under all of its names.
        """
        from genoscale.workflow.matching import feature_counts

        names = [(name, *others) for name, others in zip(self.features, self.equivalents, strict=True)]
        table, counts = feature_counts(data, names, missing, reader_options)
        if metadata is not None and self.covariates:
            table = join(metadata, list(table.index), sample_column)
        terms = design(self.covariates, table)
        if len(lacking := table.index[np.isnan(terms).any(axis=1)]):
            needed = examples(covariate.name for covariate in self.covariates)
            raise GenoscaleError(
                f"The model needs {needed} for every sample, but {examples(lacking)} have gaps."
            )
        return self.calls(list(table.index), self.apply(terms, counts))

    def apply(self, covariate_terms: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return self.predictor.predict(np.hstack([covariate_terms, transformed(counts, self.transform)]))

    def calls(self, samples: Sequence[str], values: np.ndarray) -> pd.DataFrame:
        if not self.classes:
            return pd.DataFrame({"sample": samples, "prediction": values[:, 0]})
        calls = np.array(self.classes, object)[values.argmax(axis=1)]
        probabilities = {f"p_{label}": column for label, column in zip(self.classes, values.T, strict=True)}
        return pd.DataFrame({"sample": samples, "prediction": calls, **probabilities})

    def save(self, path: str | os.PathLike) -> None:
        """Write JSON. A scikit-learn estimator goes in a `.skops` file beside it."""
        path = Path(path)
        content: dict[str, Any] = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "target": self.target,
            "family": self.family,
            "classes": self.classes,
            "transform": self.transform,
            "covariates": [{"name": one.name, "levels": one.levels} for one in self.covariates],
            "features": [
                {"name": name, "equivalents": others}
                for name, others in zip(self.features, self.equivalents, strict=True)
            ],
        }
        if isinstance(self.predictor, Linear):
            content["intercept"] = self.predictor.intercept.tolist()
            content["coefficients"] = self.predictor.coefficients.tolist()
        else:
            from genoscale.workflow.estimator_file import save_estimator

            content["estimator"] = save_estimator(self.predictor, path.with_suffix(".skops"))
        write_json({**content, "settings": self.settings}, path)


def sequences(name: str) -> list[str]:
    """The DNA in a feature's name. Unitig tables list all the sequences that share a pattern, with commas.

    >>> sequences("GATTACA,TTAGGC"), sequences("gyrA")
    (['GATTACA', 'TTAGGC'], [])
    """
    parts = name.split(",")
    return parts if all(map(is_dna, parts)) else []


def load_model(path: str | os.PathLike, *, trusted: Sequence[str] = ()) -> Model:
    """Open a `model.json`, or the run folder that holds one.

    `trusted` names the types that a saved estimator may contain, beyond those known to be safe.
    """
    path = Path(path, "model.json") if os.path.isdir(path) else Path(path)
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise KeyError("format")
        if content["format_version"] > FORMAT_VERSION:
            raise GenoscaleError(
                f"{path} has model format {content['format_version']}, and this genoscale reads formats up to "
                f"{FORMAT_VERSION}. Upgrade genoscale."
            )
        return _from_json(content, path, trusted)
    except GenoscaleError:
        raise
    except OSError as error:
        raise GenoscaleError(f"Cannot read the model {error.filename or path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise GenoscaleError(
            f"{path} is not a whole genoscale model ({type(error).__name__}: {error}). "
            "Give the model.json that `genoscale fit` wrote."
        ) from error


def _from_json(content: dict[str, Any], path: Path, trusted: Sequence[str]) -> Model:
    classes, features, family = tuple(content["classes"]), content["features"], content["family"]
    covariates = tuple(
        Covariate(one["name"], None if one["levels"] is None else tuple(one["levels"]))
        for one in content["covariates"]
    )
    n_inputs = sum(len(covariate.terms) for covariate in covariates) + len(features)
    if content["transform"] not in ("log", "none", "presence"):
        raise ValueError(f"unknown transform {content['transform']!r}")
    predictor: Predictor
    if "estimator" in content:
        from genoscale.workflow.estimator_file import load_estimator

        predictor = load_estimator(content["estimator"], path.parent, len(classes), n_inputs, trusted)
    else:
        intercept = np.array(content["intercept"], float)
        predictor = Linear(
            family, np.array(content["coefficients"], float).reshape(n_inputs, len(intercept)), intercept
        )
    check = predictor.predict(np.zeros((1, n_inputs)))
    if check.shape[1] != max(1, len(classes)) or not np.isfinite(check).all():
        raise ValueError("its coefficients do not fit its classes")
    return Model(
        content["target"], family, classes, content["transform"], tuple(one["name"] for one in features),
        tuple(tuple(one["equivalents"]) for one in features), covariates, predictor, content["settings"],
    )  # fmt: skip
