"""Find the human figure in a plain skeleton, or write a bone map for the user to fill in."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

import bpy

from refpipe.blender.rigs.bone_map import Table, overlaid, present, spelt_out
from refpipe.blender.rigs.plain.humanoid import DIGITS, Humanoid, digits_of, humanoid_of
from refpipe.blender.rigs.plain.names import by_name, by_vrm_table
from refpipe.blender.rigs.plain.shape import by_shape, head_over, refuse_four_feet
from refpipe.blender.rigs.plain.tree import ARM, LEG, Bone, Found, fork, is_under
from refpipe.core.errors import RigError
from refpipe.core.shell import command
from refpipe.core.skeleton import SIDES
from refpipe.results.files import is_taken, numbered

LIMBS = [f"{joint}.{side}" for joint in (*LEG, *ARM) for side in SIDES]
JOINTS = [*LIMBS, "toe.L", "toe.R", "head"]
METHODS: dict[str, Callable[[bpy.types.Object], Found]] = {
    "by its VRM table": by_vrm_table,
    "by the names of its bones": by_name,
    "by the plainest names of its bones": partial(by_name, plainest=True),
    "by the shape of its hierarchy": by_shape,
}
TEMPLATE = """\
# A bone map for refpipe. Name the bone that starts at each joint, and pass this file with --bone-map.
# An empty line is left for refpipe to find. Toes are optional.

[joints]
{lines}

# The skeleton's bones:
{bones}
"""


def _user_table(bone_map: Path | None) -> Table:
    """A line names both sides with `{side}`, or one as `thigh_l` and `thigh_r` do."""
    sided = {f"{joint}{side}": "" for joint in (*LEG, "toe", *ARM) for side in ("", "_l", "_r")}
    chains = {f"{digit}{side}": list[str]() for digit in DIGITS for side in ("", "_l", "_r")}
    table: Table = {"sides": {side: side for side in SIDES}, "joints": sided | {"head": ""}, "chains": chains}
    return overlaid(table, bone_map, may_be_empty=True)


def _mapped(armature: bpy.types.Object, table: Table, section: str, part: str) -> list[Bone]:
    """Return the bones that the user's map gives for a part such as `thigh.L`, if it gives any."""
    role, _, side = part.partition(".")
    line = f"{role}_{side.lower()}" if side and table[section][f"{role}_{side.lower()}"] else role
    names = [name for name in spelt_out(table, section, line, side) if name]
    found = present(names, [bone.name for bone in armature.data.bones])
    if names and not found:
        raise RigError(
            f"'{armature.name}' has no bone '{names[0]}', which the bone map gives as {section}.{line}.",
            "Correct that line of the map.",
        )
    return [armature.data.bones[name] for name in found]


def _fault(found: Found) -> str | None:
    """Say why these bones are not a figure's limbs. A foot or a hand may hang from the root, as IK has it."""
    if missing := [joint for joint in LIMBS if joint not in found]:
        return f"no bone was found for {', '.join(missing)}"
    if len({found[joint] for joint in LIMBS}) < len(LIMBS):
        return "one bone stands for two joints"
    for limb in ([found[f"{joint}.{side}"] for joint in joints] for joints in (LEG, ARM) for side in SIDES):
        if not is_under(limb[1], limb[0]):
            return f"'{limb[1].name}' does not hang from '{limb[0].name}'"
        for upper, lower in pairwise(limb):
            if upper.head_local == lower.head_local:
                return f"'{upper.name}' and '{lower.name}' start at the same place"
    return None if fork(found[joint] for joint in LIMBS) else "its limbs do not hang from one bone"


def _template(armature: bpy.types.Object, found: Found) -> str:
    def quoted(name: str) -> str:
        return json.dumps(name, ensure_ascii=False)

    names = {joint: found[joint].name if joint in found else "" for joint in JOINTS}
    lines = [f"{joint.lower().replace('.', '_')} = {quoted(name)}" for joint, name in names.items()]
    bones = [f"# {'  ' * len(bone.parent_recursive)}{quoted(bone.name)}" for bone in armature.data.bones]
    return TEMPLATE.format(lines="\n".join(lines), bones="\n".join(bones))


def _write_template(text: str, source: Path) -> Path:
    """Write beside the character, or else wherever that can be done. No other file is replaced."""
    data, name = text.encode(), f"{source.stem}.bones.toml"
    for folder in (source.parent, Path.cwd()):
        with suppress(OSError):
            path = next(p for p in numbered(folder / name) if not is_taken(p) or p.read_bytes() == data)
            path.write_bytes(data)
            return path
    path = Path(tempfile.mkdtemp()) / name
    path.write_bytes(data)
    return path


def map_to_fill_in(armature: bpy.types.Object, found: Found, source: Path | None) -> str:
    """Write a bone map with what was found, and return the words that tell the user to use it."""
    open_file = Path(bpy.data.filepath or Path(tempfile.gettempdir()) / "untitled.blend")
    template = _write_template(_template(armature, found), source or open_file)
    return f"in the map that has been written, and run again with {command('--bone-map', template)}"


def _unknown(armature: bpy.types.Object, found: Found, fault: str, source: Path | None) -> RigError:
    refuse_four_feet(armature)
    return RigError(
        f"No human figure was found in '{armature.name}': {fault}.",
        f"If it has two arms and two legs, name their bones {map_to_fill_in(armature, found, source)}",
    )


def find_humanoid(armature: bpy.types.Object, bone_map: Path | None, source: Path | None) -> Humanoid:
    """Try each method in turn, with the user's map laid over what it finds."""
    if not armature.data.bones:
        raise RigError(f"'{armature.name}' has no bones.", "Give a character with a skeleton.")
    table = _user_table(bone_map)
    given = {joint: bones[0] for joint in JOINTS if (bones := _mapped(armature, table, "joints", joint))}
    tries = {how: method(armature) | given for how, method in METHODS.items()}
    how = next((how for how, found in tries.items() if not _fault(found)), None)
    if how is None:
        fullest = max(tries.values(), key=len)
        raise _unknown(armature, fullest, str(_fault(fullest)), source)
    found = tries[how]
    if (head := found.get("head") or head_over(armature, found)) is None:
        raise _unknown(armature, found, "no bone was found for head", source)
    digits = {
        side: {
            digit: _mapped(armature, table, "chains", f"{digit}.{side}") or chain
            for digit, chain in digits_of(found[f"hand.{side}"]).items()
        }
        for side in SIDES
    }
    if given:
        how = "by the bone map" if given.keys() >= set(LIMBS) else f"by the bone map, and {how}"
    return humanoid_of(found | {"head": head}, digits, how)
