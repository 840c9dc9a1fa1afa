"""`model.json`, in every released format."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from genoscale import __version__
from genoscale.errors import GenoscaleError
from genoscale.evidence.sketch import sketch_from_json
from genoscale.evidence.vote import Site
from genoscale.families import family_from_json
from genoscale.kinds import kind_from_json, kind_of
from genoscale.learners.base import Predictor
from genoscale.learners.linear import Linear
from genoscale.output.claim import Product, claim
from genoscale.output.files import write_json
from genoscale.predict.rule import Rule
from genoscale.samples.covariates import Covariate
from genoscale.transforms import transform_from_json

FORMAT = "genoscale model"
FORMAT_VERSION = 2
_MODEL = Product("a genoscale model", lambda path: json.loads(path.read_bytes())["format"] == FORMAT)
_ESTIMATOR = Product("a saved estimator", lambda path: b"schema.json" in path.read_bytes())


def write_model(rule: Rule, path: Path, estimator_path: Path | None = None) -> None:
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "target": rule.target,
        **rule.family.to_json(),
        "feature_kind": rule.kind.to_json(),
        **rule.transform.to_json(),
        "covariates": [{"name": one.name, "levels": one.levels} for one in rule.covariates],
        "features": [
            {"name": name, "equivalents": others} | ({"namesake": place} if place else {})
            for name, others, place in zip(rule.features, rule.equivalents, rule.namesakes, strict=True)
        ],
        "sites": None if rule.sites is None else list(map(asdict, rule.sites)),
        "sketch": rule.sketch and rule.sketch.to_json(),
        "usual_error": rule.usual_error,
        "labels": rule.labels,
        **rule.predictor.to_json(estimator_path or path.with_suffix(".skops")),
        "settings": rule.settings,
    }
    write_json(content, path)


def save_model(rule: Rule, path: str | os.PathLike) -> None:
    """Publish a model on its own, in place of any earlier one."""
    with claim(path, _MODEL, overwrite=True) as output, output.drafting() as draft:
        write_model(rule, draft, estimator := draft.with_name(output.path.with_suffix(".skops").name))
        if estimator.exists():
            with (
                claim(output.path.with_name(estimator.name), _ESTIMATOR, True) as beside,
                beside.drafting() as own,
            ):
                estimator.rename(own)


def read_model(path: str | os.PathLike, trusted: Sequence[str] = ()) -> Rule:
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
        return _from_json(_upgraded(content), path.resolve(), trusted)
    except GenoscaleError:
        raise
    except OSError as error:
        raise GenoscaleError(f"Cannot read the model {error.filename or path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise GenoscaleError(
            f"{path} is not a whole genoscale model ({type(error).__name__}: {error}). "
            "Give the model.json that `genoscale fit` wrote."
        ) from error


def _upgraded(content: dict[str, Any]) -> dict[str, Any]:
    if content["format_version"] == 1:
        names = [one["name"] for one in content["features"]]
        content = content | {
            "feature_kind": kind_of(names).to_json(),
            "sites": None,
            "sketch": None,
            "usual_error": 0,
        }
    return content


def _from_json(content: dict[str, Any], path: Path, trusted: Sequence[str]) -> Rule:
    family = family_from_json(content)
    features = tuple(one["name"] for one in content["features"])
    equivalents = tuple(tuple(one["equivalents"]) for one in content["features"])
    covariates = tuple(
        Covariate(one["name"], None if one["levels"] is None else tuple(one["levels"]))
        for one in content["covariates"]
    )
    named = [
        [content["target"]],
        features,
        *equivalents,
        *([one.name, *(one.levels or ())] for one in covariates),
    ]
    if not all(isinstance(name, str) for names in named for name in names):
        raise ValueError("a name is not text")
    n_inputs = sum(len(covariate.terms) for covariate in covariates) + len(features)
    predictor: Predictor
    if "estimator" in content:
        from genoscale.learners.fitted import Fitted
        from genoscale.learners.skops_file import load_estimator

        predictor = Fitted(family, load_estimator(content["estimator"], path.parent, n_inputs, trusted))
    else:
        predictor = Linear.from_json(content, family, n_inputs)
    check = predictor.predict(np.zeros((1, n_inputs)))
    if check.shape != (1, len(family.value_columns)) or not np.isfinite(check).all():
        raise ValueError("its coefficients do not fit its family")
    namesakes: Any = tuple(
        tuple(map(int, one["namesake"])) if "namesake" in one else None for one in content["features"]
    )
    kind, transform = kind_from_json(content["feature_kind"]), transform_from_json(content)
    return Rule(
        content["target"],
        kind,
        transform,
        features,
        equivalents,
        covariates,
        predictor,
        content["settings"],
        namesakes,
        None
        if content["sites"] is None
        else tuple(
            Site(**one | {"variants": tuple(one["variants"])})
            for one, _ in zip(content["sites"], features, strict=True)
        ),
        content["sketch"] and sketch_from_json(content["sketch"]),
        float(content["usual_error"]),
        tuple(map(str, content.get("labels", ()))),
    )
