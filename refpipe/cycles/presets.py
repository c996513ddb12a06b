"""The words of configs/gaits.toml, and the user's own."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from refpipe.core.errors import UsageError
from refpipe.core.manner import DIALS
from refpipe.core.shipped import setting_name
from refpipe.settings import quantities as units

STEEPEST = 25  # degrees, as for --incline


@dataclass(frozen=True)
class Preset:
    name: str
    phrases: tuple[tuple[str, ...], ...]
    opposite: tuple[str, ...]
    dials: dict[str, float]
    settings: dict[str, Any]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())


def _texts(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _number(value: Any, key: str, where: str) -> float:
    """Read a dial or an incline, which a brief scales."""
    low, high = DIALS[key].metadata["range"] if key in DIALS else (-STEEPEST, STEEPEST)
    with suppress(ValueError):
        if low <= (number := units.degrees(value)) <= high:
            return number
    raise UsageError(f"{where} `{key}` cannot be {value!r}.", f"It is a number from {low:g} to {high:g}.")


def _preset(name: str, table: dict[str, Any], settings: Collection[str], where: str) -> Preset:
    values = {setting_name(key): value for key, value in table.items()}
    also, opposite = (_texts(values.pop(key, [])) for key in ("also", "opposite"))
    for key, value in values.items():
        if key not in settings:
            nearest = difflib.get_close_matches(key, [*settings, "also", "opposite"], 1, 0)[0]
            raise UsageError(f"{where} has no setting called `{key}`.", f"Did you mean `{nearest}`?")
        if key in (*DIALS, "incline"):
            values[key] = _number(value, key, where)
        elif isinstance(value, str):  # none is a path, and a brief compares them
            values[key] = {"true": True, "false": False}.get(word := value.strip().lower(), word)
    return Preset(
        name,
        tuple(tuple(words) for phrase in (name, *also) if (words := words_of(phrase))),
        tuple(opposite),
        {key: value for key, value in values.items() if key in DIALS},
        {key: value for key, value in values.items() if key not in DIALS},
    )


def presets_from(tables: dict[str, Any], settings: Collection[str], source: str) -> dict[str, Preset]:
    """Check the tables of a presets file. `settings` are the names that a table may set."""
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise UsageError(
                f"{source}: `{name}` is under no word.", "Put it under a heading such as [zombie]."
            )
    return {name: _preset(name, table, settings, f"{source}: [{name}]") for name, table in tables.items()}
