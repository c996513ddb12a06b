"""The names of a Rigify rig's bones: its own, under any that the user has changed."""

from pathlib import Path

import bpy

from refpipe.blender.rigs.bone_map import Table, listed, overlaid, present, spelt_out
from refpipe.core.errors import RigError
from refpipe.core.shipped import read_toml, shipped
from refpipe.core.skeleton import SIDES


def load_table(user_file: Path | None = None) -> Table:
    return overlaid(read_toml(shipped("configs/rigs/rigify.toml")), user_file)


class BoneMap:
    """Bone names by role, such as `foot_ik.L`, for one rig."""

    def __init__(self, rig: bpy.types.Object, table: Table) -> None:
        self.joints: dict[str, str] = {}
        self.controls: dict[str, str] = {}
        self.chains: dict[str, list[str]] = {}
        self.switches = {role: listed(names) for role, names in table["switches"].items()}
        bones, missing = [bone.name for bone in rig.data.bones], []
        for section in ("joints", "controls", "chains"):
            for role, patterns in table[section].items():
                sided = any("{side}" in pattern for pattern in listed(patterns))
                for side in SIDES if sided else ("",):
                    names = spelt_out(table, section, role, side)
                    found, key = present(names, bones), f"{role}.{side}" if side else role
                    if section == "chains":
                        self.chains[key] = found
                    elif found:
                        getattr(self, section)[key] = found[0]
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
