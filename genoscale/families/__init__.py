"""What is predicted, and by which loss. A family is one module here, and its name in `settings`."""

from importlib import import_module
from typing import Any, get_args

from genoscale.errors import GenoscaleError
from genoscale.families.base import Family, Target
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import FamilyName, Settings

NAMES: tuple[str, ...] = get_args(FamilyName)


def family_named(name: str) -> type[Family]:
    if name not in NAMES:
        raise GenoscaleError(f"Unknown family {name!r}. Choose from {', '.join(NAMES)}.")
    return getattr(import_module(f"{__name__}.{name}"), name.capitalize())


def read_target(column: TargetColumn, settings: Settings) -> Target:
    """By the family that the settings name, or else by the first that suits the values."""
    if settings.family:
        return family_named(settings.family).read(column, settings)
    family = next(family for family in map(family_named, NAMES) if family.suits(column, settings))
    return family.read(column, settings)


def family_from_json(content: dict[str, Any]) -> Family:
    return family_named(content["family"]).from_json(content)
