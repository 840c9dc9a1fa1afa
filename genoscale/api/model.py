"""A fitted model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from genoscale.predict.model_file import read_model, save_model
from genoscale.predict.rule import Rule
from genoscale.samples.metadata import Metadata
from genoscale.settings.fitting import Settings
from genoscale.settings.option import suggests_keywords
from genoscale.settings.reading import Joining, Reading

if TYPE_CHECKING:
    from genoscale.api.evaluation import Evaluation


@dataclass(frozen=True, repr=False)
class Model:
    """What predicts a trait in new samples. It comes from `fit` or `load_model`."""

    rule: Rule

    @property
    def target(self) -> str:
        return self.rule.target

    @property
    def family(self) -> str:
        return self.rule.family.name

    @property
    def classes(self) -> tuple[str, ...]:
        """Of two, the second is the positive one."""
        return self.rule.family.classes

    @property
    def transform(self) -> str:
        return self.rule.transform.name

    @property
    def features(self) -> tuple[str, ...]:
        return self.rule.features

    @property
    def equivalents(self) -> tuple[tuple[str, ...], ...]:
        """For each feature, the others that had its pattern in the training samples."""
        return self.rule.equivalents

    def __repr__(self) -> str:
        return f"<genoscale {self.family} model of {self.target!r} with {len(self.features)} features>"

    def _repr_html_(self) -> str:
        from genoscale.report.page import model_html

        return model_html(self.rule)

    @suggests_keywords(Reading)
    def predict(
        self,
        data: Any,
        *,
        metadata: Metadata | None = None,
        sample_column: str | None = None,
        missing: Literal["error", "zero"] = "error",
        **reader_options: Any,
    ) -> pd.DataFrame:
        """Predict each sample: `sample`, `prediction`, `p_<class>` for classes, `status` and `reason`.

        The status is "ok", "uncertain" or "no_call", which has no prediction.

        Parameters
        ----------
        data : Dataset, DataFrame (samples as rows), path, or list of paths
            A path is a store, any matrix that `convert` reads, an assembly, reads, or a folder or list of files.
        metadata : path or DataFrame, optional
            The covariates, if the model has any and `data` does not.
        missing : "error" or "zero"
            What to do about a feature that the data lack under all of its names.
        """
        from genoscale.predict.calls import call

        return call(
            self.rule, data, Joining(metadata, sample_column), missing, Reading(**reader_options)
        ).table

    @suggests_keywords(Joining, Reading)
    def evidence(
        self, data: Any, *, missing: Literal["error", "zero"] = "error", **options: Any
    ) -> pd.DataFrame:
        """What `predict` saw of each `feature` in each `sample`.

        `count` is its value, from the k-mers that were `found` among those `sought`; `doubt` says what was amiss.
        """
        from genoscale.predict.calls import call

        return call(self.rule, data, Joining.among(options), missing, Reading.among(options)).evidence

    @suggests_keywords(Reading)
    def evaluate(
        self,
        data: Any,
        metadata: Metadata | None = None,
        *,
        target: str | None = None,
        sample_column: str | None = None,
        where: str | None = None,
        groups: str | None = None,
        event: str | None = None,
        weights: str | None = None,
        score_by: str | None = None,
        seed: int = Settings.seed,
        missing: Literal["error", "zero"] = "error",
        **reader_options: Any,
    ) -> "Evaluation":
        """Score the model on another labelled cohort. `data` is as for `predict`.

        `target` is the column of labels, if it has another name than in training. The rest are as for `fit`.
        """
        from genoscale.api.evaluation import Evaluation
        from genoscale.predict.calls import call
        from genoscale.results.evaluation import score_calls

        settings, joining = Settings.among(locals()), Joining(metadata, sample_column)
        calls = call(self.rule, data, joining, missing, Reading(**reader_options))
        return Evaluation(**vars(score_calls(calls, target or self.target, joining, settings)))

    def save(self, path: str | os.PathLike) -> None:
        """Write JSON. A scikit-learn estimator goes in a `.skops` file beside it."""
        save_model(self.rule, path)


def load_model(path: str | os.PathLike, *, trusted: Sequence[str] = ()) -> Model:
    """Open a `model.json`, or the run folder that holds one.

    `trusted` names the types that a saved estimator may contain, beyond those known to be safe.
    """
    return Model(read_model(path, trusted))
