"""Save a scikit-learn estimator with skops, and load it without running code from the file."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import sklearn
import skops.io
from sklearn.tree._tree import Tree

from genoscale.errors import GenoscaleError

# Plain data holders that skops does not know. Trees are checked below, since a bad index would be followed.
_HARMLESS = {
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
}


def save_estimator(estimator: Any, path: Path) -> dict[str, str]:
    content = skops.io.dumps(estimator, compression=ZIP_DEFLATED)
    path.write_bytes(content)
    return {
        "file": path.name,
        "sha256": hashlib.sha256(content).hexdigest(),
        "type": type(estimator).__name__,
    }


def load_estimator(saved: dict[str, str], folder: Path, n_inputs: int, trusted: Sequence[str]) -> Any:
    path = folder / Path(saved["file"]).name
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != saved["sha256"]:
        raise GenoscaleError(
            f"{path} is not the estimator that was saved with this model. Copy both files together."
        )
    unknown = skops.io.get_untrusted_types(data=content)
    if refused := sorted(set(unknown) - _HARMLESS - set(trusted)):
        raise GenoscaleError(
            f"{path} holds types that are not known to be safe: {', '.join(refused)}. If you trust its author, "
            "name each with --trust, or in `load_model(path, trusted=[...])`."
        )
    try:
        estimator = skops.io.loads(content, trusted=unknown)
        _try(estimator, n_inputs, path)
    except GenoscaleError:
        raise
    except Exception as error:  # another release may have renamed or reshaped anything
        with ZipFile(path) as archive:
            found = re.search(
                r'"_sklearn_version".*?(\d+\.\d[\w.]*)', archive.read("schema.json").decode(), re.DOTALL
            )
        theirs = found[1] if found else "another version"
        raise GenoscaleError(
            f"{path} was saved with scikit-learn {theirs}, and scikit-learn {sklearn.__version__} cannot use it "
            f"({type(error).__name__}: {error}). Install {theirs}, or fit the model again."
        ) from error
    return estimator


def _try(estimator: Any, n_inputs: int, path: Path) -> None:
    if not all(_is_sound(tree, n_inputs) for tree in _trees(estimator, set())):
        raise GenoscaleError(f"{path} holds a damaged decision tree.")
    if getattr(estimator, "n_features_in_", None) == n_inputs:
        estimator.predict(np.zeros((1, n_inputs)))


def _trees(value: Any, seen: set[int]) -> list[Tree]:
    if isinstance(value, Tree):
        return [value]
    if id(value) in seen:
        return []
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        parts = list(value.flat) if value.dtype == object else []
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        parts = list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
    return [tree for part in parts for tree in _trees(part, seen)]


def _is_sound(tree: Tree, n_inputs: int) -> bool:
    """Every branch leads further down the tree and tests a column that exists."""
    if not 0 < tree.node_count <= tree.capacity:
        return False
    branches = np.flatnonzero(tree.children_left != -1)
    children, columns = (
        np.array([tree.children_left, tree.children_right])[:, branches],
        tree.feature[branches],
    )
    in_range = (columns >= 0) & (columns < max(n_inputs, tree.n_features))
    return bool(((children > branches) & (children < tree.node_count) & in_range).all())
