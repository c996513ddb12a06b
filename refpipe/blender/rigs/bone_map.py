"""The user's file of bone names, laid over the table of one kind of rig."""

import difflib
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any

from refpipe.core.errors import UsageError
from refpipe.core.shipped import read_toml, setting_name

type Table = dict[str, dict[str, Any]]


def listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _check_names(names: Any, section: str, where: str, may_be_empty: bool) -> None:
    if section == "sides" and not isinstance(names, str):
        raise UsageError(f"{where} must be text in quotes.", 'Write it like L = "Left".')
    is_text = isinstance(names, str | list) and all(isinstance(name, str) for name in listed(names))
    if not is_text or not (names or may_be_empty or section not in ("joints", "controls")):
        raise UsageError(f"{where} must be a name in quotes, or a list of them.")


def overlaid(table: Table, user_file: Path | None, may_be_empty: bool = False) -> Table:
    """Change the table by the lines of the user's file, each of which must be one of its own."""
    if user_file is None:
        return table
    known = {setting_name(f"{part}.{role}"): (part, role) for part, roles in table.items() for role in roles}
    for heading, roles in read_toml(Path(user_file)).items():
        for key, names in roles.items() if isinstance(roles, dict) else [("", roles)]:
            typed = f"{heading}.{key}"
            if setting_name(typed) not in known:
                nearest = known[difflib.get_close_matches(setting_name(typed), known, 1, 0)[0]]
                raise UsageError(
                    f"{user_file}: `{typed}` is no part of this kind of rig.",
                    f"Did you mean `{'.'.join(nearest)}`?",
                )
            section, role = known[setting_name(typed)]
            _check_names(names, section, f"{user_file}: `{typed}`", may_be_empty)
            table[section][role] = names
    return table


@lru_cache(4096)  # a rig's bones are looked through for each line of a table
def _look(name: str) -> str:
    """Return a name as it looks: an accent or a space can be typed in several ways."""
    return unicodedata.normalize("NFKC", name).strip()


def present(names: list[str], bones: list[str]) -> list[str]:
    """Return those of these names that are bones, as the rig spells them."""
    if all(name in bones for name in names):
        return names
    spelt = {_look(bone): bone for bone in bones}
    return [name if name in bones else spelt[_look(name)] for name in names if _look(name) in spelt]


def spelt_out(table: Table, section: str, role: str, side: str) -> list[str]:
    """Return the names that a line of a table gives for one side."""
    return [name.replace("{side}", table["sides"].get(side, "")) for name in listed(table[section][role])]
