"""Read the settings that name things in the animator's own file, and the parts of the body to key there."""

from contextlib import suppress
from typing import Any

from refpipe.core.options import PART_GROUPS
from refpipe.core.shipped import setting_name
from refpipe.settings import words
from refpipe.settings.quantities import listed

_ALSO_SAID = {"upper_body": "upper", "lower_body": "lower", "legs": "lower"}


def action(value: Any) -> str | None:
    """`true`, as the flag alone gives, is the rig's current action. That has no name here."""
    return {"true": "", "false": None}.get(str(value).lower(), str(value)) if value is not None else None


def mesh(value: Any) -> str | None:
    """An object may be written as `--touch` has it. No name takes back an earlier result's."""
    return None if value is None or value is False else str(value).removeprefix(words.OBJECT) or None


def _part(text: str) -> str:
    name = _ALSO_SAID.get(setting_name(text), setting_name(text))
    with suppress(ValueError):  # it reads a limb's side in any spelling
        name = words.part(text)
    if name not in PART_GROUPS:
        raise ValueError(f"there is no part called {text!r}; the parts are {', '.join(PART_GROUPS)}")
    return name


def parts(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_part(str(name)) for name in listed(value) if name))
