"""What is predicted, and by which loss. A family is one module here, and its name in `settings`."""

from dataclasses import fields
from importlib import import_module
from typing import Any, get_args

from genoscale.errors import GenoscaleError
from genoscale.families.base import Family, Target
from genoscale.families.column import TargetColumn
from genoscale.settings.fitting import FamilyName, Settings
from genoscale.settings.option import flag

NAMES: tuple[str, ...] = get_args(FamilyName)


def family_named(name: str) -> type[Family]:
    if name not in NAMES:
        raise GenoscaleError(f"Unknown family {name!r}. Choose from {', '.join(NAMES)}.")
    return getattr(import_module(f"{__name__}.{name}"), name.capitalize())


def read_target(column: TargetColumn, settings: Settings) -> Target:
    """By the family that the settings name, or else by the first that suits the values."""
    families = list(map(family_named, NAMES))
    suited = (one for one in families if one.suits(column, settings))
    family = family_named(settings.family) if settings.family else next(suited)
    for option in fields(settings):
        takers = [one.name for one in families if option.name in one.takes]
        if takers and option.name not in family.takes and getattr(settings, option.name) != option.default:
            raise GenoscaleError(
                f"{column.name!r} is read by the {family.name} family, so it has no "
                f"{'classes to keep, drop or balance' if len(takers) > 1 else 'use for ' + flag(option)}. "
                f"{flag(option)} is for --family {' or '.join(takers)}."
            )
    return family.read(column, settings)


def family_from_json(content: dict[str, Any]) -> Family:
    return family_named(content["family"]).from_json(content)
