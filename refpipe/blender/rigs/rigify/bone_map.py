"""The names of a rig's bones: Rigify's own, under any that the user has changed."""

import difflib
import unicodedata
from pathlib import Path
from typing import Any

import bpy

from refpipe.core.errors import RigError, UsageError
from refpipe.core.shipped import read_toml, setting_name, shipped
from refpipe.core.skeleton import SIDES

type Table = dict[str, dict[str, Any]]


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _check_names(names: Any, section: str, where: str) -> None:
    if section == "sides" and not isinstance(names, str):
        raise UsageError(f"{where} must be text in quotes.", 'Write it like L = "Left".')
    is_text = isinstance(names, str | list) and all(isinstance(name, str) for name in _listed(names))
    if not is_text or (not names and section in ("joints", "controls")):
        raise UsageError(f"{where} must be a name in quotes, or a list of them.")


def load_table(user_file: str | None = None) -> Table:
    table: Table = read_toml(shipped("configs/rigs/rigify.toml"))
    if user_file is None:
        return table
    known = {setting_name(f"{part}.{role}"): (part, role) for part, roles in table.items() for role in roles}
    for heading, roles in read_toml(Path(user_file)).items():
        for key, names in roles.items() if isinstance(roles, dict) else [("", roles)]:
            typed = f"{heading}.{key}"
            if setting_name(typed) not in known:
                nearest = known[difflib.get_close_matches(setting_name(typed), known, 1, 0)[0]]
                raise UsageError(
                    f"{user_file}: `{typed}` is no part of a rig.", f"Did you mean `{'.'.join(nearest)}`?"
                )
            section, role = known[setting_name(typed)]
            _check_names(names, section, f"{user_file}: `{typed}`")
            table[section][role] = names
    return table


def _look(name: str) -> str:
    """Return a name as it looks: an accent or a space can be typed in several ways."""
    return unicodedata.normalize("NFKC", name).strip()


def _present(names: list[str], bones: list[str]) -> list[str]:
    """Return those of these names that are bones, as the rig spells them."""
    spelt = {_look(bone): bone for bone in bones}
    return [name if name in bones else spelt[_look(name)] for name in names if _look(name) in spelt]


class BoneMap:
    """Bone names by role, such as `foot_ik.L`, for one rig."""

    def __init__(self, rig: bpy.types.Object, table: Table) -> None:
        self.joints: dict[str, str] = {}
        self.controls: dict[str, str] = {}
        self.chains: dict[str, list[str]] = {}
        self.switches = {role: _listed(names) for role, names in table["switches"].items()}
        bones, missing = [bone.name for bone in rig.data.bones], []
        for section in ("joints", "controls", "chains"):
            for role, patterns in table[section].items():
                sided = any("{side}" in pattern for pattern in _listed(patterns))
                for side in SIDES if sided else ("",):
                    names = [
                        pattern.replace("{side}", table["sides"].get(side, ""))
                        for pattern in _listed(patterns)
                    ]
                    present, key = _present(names, bones), f"{role}.{side}" if side else role
                    if section == "chains":
                        self.chains[key] = present
                    elif present:
                        getattr(self, section)[key] = present[0]
                    else:
                        missing.append(f"'{names[0]}' ({section}.{role})")
        if missing and any(word in bone for bone in bones for word in ("front_thigh", "front_paw", "hoof")):
            raise RigError(
                f"'{rig.name}' is a quadruped.",
                "refpipe keys human figures only: give it a rig with two arms and two legs.",
            )
        if missing:
            more = f" and {len(missing) - 4} more" if len(missing) > 4 else ""
            raise RigError(
                f"'{rig.name}' has no bone {', '.join(missing[:4])}{more}.",
                "It must be a human Rigify rig. If its bones are renamed, list them in a file for "
                "--bone-map.",
            )
