"""How an option is declared, and how the keywords that name options are checked."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import wraps
from typing import Any, Self, TypeVar, cast

from genoscale.errors import KeywordError, suggestion

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Help:
    """What the command line says of an option. `typed` is its type there, where that is not the field's."""

    panel: str
    text: str
    metavar: str | None = None
    default: str | None = None
    typed: Any = None
    flag: str | None = None


def option(value: Any, panel: str, text: str, **more: Any) -> Any:
    return field(default=value, metadata={"help": Help(panel, text, **more)})


def flag(one: Field) -> str:
    """An option as the command line spells it."""
    return one.metadata["help"].flag or f"--{one.name.replace('_', '-')}"


@dataclass(frozen=True)
class Options:
    """A group of options, checked and tidied as it is made."""

    @classmethod
    def names(cls) -> list[str]:
        return [one.name for one in fields(cls)]

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        check_keywords(keywords, cls.names())
        return cls(**keywords)

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """From those of the keywords that belong to this group."""
        return cls(**{name: keywords[name] for name in cls.names() if name in keywords})

    def described(self) -> dict[str, Any]:
        """The options as JSON holds them."""
        return {name: plain(getattr(self, name)) for name in self.names()}

    def _tidy(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise KeywordError(f"There is no keyword {name!r}. {suggestion(name, known)}")


def suggests_keywords(*groups: type[Options]) -> Callable[[F], F]:
    """Answer a mistyped keyword with the nearest ones. `groups` are those that `**keywords` may name."""

    def decorate(function: F) -> F:
        parameters = inspect.signature(function).parameters.values()
        known = [one.name for one in parameters if one.kind != one.VAR_KEYWORD]
        known += [name for group in groups for name in group.names()]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            check_keywords(keywords, known)
            return function(*arguments, **keywords)

        return cast(F, checked)

    return decorate


def several(value: Any) -> tuple:
    """None, one value or many, as a tuple. An estimator is one value, even if it can be iterated."""
    if isinstance(value, str | Mapping) or hasattr(value, "get_params") or not isinstance(value, Iterable):
        return () if value is None else (value,)
    return tuple(value)


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, tuple | list | range):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return getattr(value, "__qualname__", None) or " ".join(repr(value).split())
