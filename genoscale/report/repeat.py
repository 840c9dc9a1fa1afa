"""The command and the Python call that repeat a run or a sweep."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from genoscale.report.text import spans
from genoscale.settings.reading import Joining, Naming

_ZERO_IS_OFF = ("min_class_size", "min_prevalence")
_METHODS = ("fisher", "correlation", "anova", "chi2")
_LINE = 96


@dataclass(frozen=True)
class Recipe:
    """`origin` holds the store, metadata and sample column, where they were given as text.

    In a sweep, `target` is a list, and so is any setting that was varied.
    """

    verb: str
    target: str | list[str]
    origin: dict[str, Any]
    settings: dict[str, Any]

    @property
    def from_files(self) -> bool:
        return bool(self.origin.get("store") and self.origin.get("metadata"))

    def _given(self) -> dict[str, Any]:
        """Defaults are spelled out too, so that the recipe outlives a change to them."""
        files = {name: self.origin.get(name) for name in (*Joining.names(), *Naming.names())}
        return {
            name: spans(value) if name == "sparsity" else value
            for name, value in (files | self.settings).items()
            if not (
                value is None
                or value is False
                or value in ([], {})
                or (name in _ZERO_IS_OFF and not value and self.verb != "associate")
            )
        }

    def command(self) -> str | None:
        """None where only Python can say it: data in memory, a function, or an estimator."""
        if not self.from_files:
            return None
        words = [f"genoscale {self.verb} {shlex.quote(self.origin['store'])}"]
        for name, value in {"target": self.target, **self._given()}.items():
            for one in _grid_entries(value) if name == "grid" else _each(value):
                if one is None or _is_object(name, one):
                    return None
                option = f"--{name.replace('_', '-')}"
                words.append(option if one is True else f"{option} {shlex.quote(str(one))}")
        return _wrapped([*words, "-o repeated"], " \\\n    ")

    def call(self) -> str:
        data = repr(self.origin["store"]) if self.from_files else "ds"
        words = [f"gs.{self.verb}({data}", repr(self.target)]
        for name, value in self._given().items():
            listed = ", ".join(str(one) if _is_object(name, one) else repr(one) for one in _each(value))
            words.append(f"{name}=[{listed}]" if isinstance(value, list) else f"{name}={listed}")
        return _wrapped([f"{word}," for word in words[:-1]] + [f"{words[-1]})"], "\n    ")


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_object(name: str, value: Any) -> bool:
    """Whether a setting is the description of a Python object."""
    if name in ("method", "objective"):
        return value not in _METHODS and not value.endswith(".py")
    return name == "model" and "(" in value


def _grid_entries(grid: dict[str, Any]) -> Iterator[str | None]:
    for name, values in grid.items():
        texts = [str(value) for value in _each(values)]
        yield None if any(set(text) & set(",(") for text in texts) else f"{name}={','.join(texts)}"


def _wrapped(words: list[str], line_break: str) -> str:
    """Lines break only between the words, never inside a quoted value."""
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < _LINE:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return line_break.join(lines)
