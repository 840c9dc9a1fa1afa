"""Build a command's options from the groups in `settings`, so that they cannot drift from Python's keywords."""

import ast
import inspect
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any, get_origin

import typer

from genoscale.cli.scheduling import Scheduler, Workers, scheduling
from genoscale.errors import GenoscaleError
from genoscale.settings.option import Options, flag

StorePath = Annotated[str, typer.Argument(metavar="STORE", help="A store's path or URL.", show_default=False)]
TargetName = Annotated[str, typer.Option(metavar="COLUMN", help="The metadata column to predict.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier output of this command.")]
_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def command(
    *groups: type[Options] | list[Field], repeated: Collection[str] = ()
) -> Callable[[Callable], Callable]:
    """Add groups of options, and those for computing. The ones that the user gives arrive as `**keywords`."""
    declared = [one for group in groups for one in (group if isinstance(group, list) else fields(group))]

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(workers: int | None, scheduler: str | None, **given: Any) -> None:
            for name in (one.name for one in declared):
                if given[name] is None:
                    del given[name]
            if "grid" in given:
                given["grid"] = _grid(given["grid"])
            if "storage_options" in given:
                pairs = (entry.partition("=") for entry in given["storage_options"])
                given["storage_options"] = {name: _literal(value) for name, _, value in pairs}
            with scheduling(workers, scheduler):
                function(**given)

        own = [one for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
        added = {one.name: _annotation(one, one.name in repeated) for one in declared}
        added |= {"workers": Workers, "scheduler": Scheduler}
        parameters = [
            *own,
            *(inspect.Parameter(name, _KEYWORD, default=None, annotation=one) for name, one in added.items()),
        ]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def only(group: type[Options], *names: str) -> list[Field]:
    return [one for one in fields(group) if one.name in names]


def _annotation(field: Field, repeated: bool) -> Any:
    help = field.metadata["help"]
    kind: Any = help.typed or field.type
    kind = list[kind] if repeated else kind
    option = typer.Option(
        flag(field),
        help=help.text + " Repeat for each." * (get_origin(kind) is list),
        metavar=help.metavar,
        rich_help_panel=help.panel,
        show_default=help.default
        or (False if kind is bool or field.default in (None, ()) else str(field.default)),
    )
    return Annotated[kind | None, option]


def _grid(entries: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for name, values in map(_grid_entry, entries):
        grid.setdefault(name, []).extend(values)
    return grid


def _grid_entry(entry: str) -> tuple[str, list[Any]]:
    name, _, values = entry.partition("=")
    if not values:
        raise GenoscaleError(f"Write --grid as NAME=A,B, such as max_depth=4,None, not {entry!r}.")
    return name.strip(), [_literal(value.strip()) for value in values.split(",")]


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
