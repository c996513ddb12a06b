"""The names of a rig's bones: Rigify's own, under any that the user has changed."""

import difflib
from pathlib import Path
from typing import Any

import bpy

from refpipe.core.resources import read_toml, shipped
from refpipe.core.skeleton import SIDES
from refpipe.errors import RigError, UsageError

type Table = dict[str, dict[str, Any]]


def load_table(user_file: str | None = None) -> Table:
    table: Table = read_toml(shipped("configs/rigs/rigify.toml"))
    if user_file is None:
        return table
    changes = read_toml(Path(user_file))
    known = [f"{section}.{role}" for section, roles in table.items() for role in roles]
    for section, roles in changes.items():
        for role, names in roles.items() if isinstance(roles, dict) else [("", roles)]:
            if f"{section}.{role}" not in known:
                nearest = difflib.get_close_matches(f"{section}.{role}", known, 1, 0)[0]
                raise UsageError(
                    f"{user_file}: `{section}.{role}` is no part of a rig.", f"Did you mean `{nearest}`?"
                )
            if not all(isinstance(name, str) for name in (names if isinstance(names, list) else [names])):
                raise UsageError(
                    f"{user_file}: `{section}.{role}` must be a name in quotes, or a list of them."
                )
            table[section][role] = names
    return table


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


class BoneMap:
    """Bone names by role, such as `foot_ik.L`, for one rig."""

    def __init__(self, rig: bpy.types.Object, table: Table) -> None:
        self.joints: dict[str, str] = {}
        self.controls: dict[str, str] = {}
        self.chains: dict[str, list[str]] = {}
        self.switches = {role: _listed(names) for role, names in table["switches"].items()}
        bones, missing = rig.data.bones, []
        for section in ("joints", "controls", "chains"):
            for role, patterns in table[section].items():
                sided = any("{side}" in pattern for pattern in _listed(patterns))
                for side in SIDES if sided else ("",):
                    names = [
                        pattern.replace("{side}", table["sides"].get(side, ""))
                        for pattern in _listed(patterns)
                    ]
                    present, key = (
                        [name for name in names if name in bones],
                        f"{role}.{side}" if side else role,
                    )
                    if section == "chains":
                        self.chains[key] = present
                    elif present:
                        getattr(self, section)[key] = present[0]
                    else:
                        missing.append(f"'{names[0]}' ({section}.{role})")
        if missing and any(
            word in bone.name for bone in bones for word in ("front_thigh", "front_paw", "hoof")
        ):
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
