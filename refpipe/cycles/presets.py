"""The words of configs/gaits.toml, and the user's own."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from refpipe.core.style import DIALS
from refpipe.errors import UsageError


@dataclass(frozen=True)
class Preset:
    name: str
    phrases: tuple[tuple[str, ...], ...]
    opposite: tuple[str, ...]
    dials: dict[str, float]
    settings: dict[str, Any]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _texts(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def presets_from(tables: dict[str, Any], settings: Collection[str], source: str) -> dict[str, Preset]:
    """Check the tables of a presets file. `settings` are the names that a table may set."""
    presets = {}
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise UsageError(
                f"{source}: `{name}` is under no word.", "Put it under a heading such as [zombie]."
            )
        values = {
            key.replace("-", "_"): value for key, value in table.items() if key not in ("also", "opposite")
        }
        for key, value in values.items():
            if key not in settings:
                nearest = difflib.get_close_matches(key.lower(), [*settings, "also", "opposite"], 1, 0)[0]
                raise UsageError(
                    f"{source}: [{name}] has no setting called `{key}`.", f"Did you mean `{nearest}`?"
                )
            low, high = DIALS[key].metadata["range"] if key in DIALS else (-25, 25)
            if key in (*DIALS, "incline") and not (isinstance(value, int | float) and low <= value <= high):
                raise UsageError(
                    f"{source}: [{name}] `{key}` cannot be {value!r}.",
                    f"It is a number from {low:g} to {high:g}.",
                )
        phrases = [tuple(words_of(phrase)) for phrase in (name, *_texts(table.get("also", [])))]
        presets[name] = Preset(
            name,
            tuple(filter(None, phrases)),
            tuple(_texts(table.get("opposite", []))),
            {key: float(value) for key, value in values.items() if key in DIALS},
            {key: value for key, value in values.items() if key not in DIALS},
        )
    return presets
