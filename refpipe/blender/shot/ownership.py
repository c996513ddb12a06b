"""Which curves of a rig's action are refpipe's to key. All others are the animator's, and always stay."""

from collections.abc import Iterable

import bpy

from refpipe.blender.keying.curves import bone_path, switch_path
from refpipe.blender.rigs.controls import rotation_path
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.options import rig_parts, travels

PLACING = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle")

type Movable = bpy.types.Object | bpy.types.PoseBone


def path_of(thing: Movable, attribute: str) -> str:
    return bone_path(thing.name, f".{attribute}") if isinstance(thing, bpy.types.PoseBone) else attribute


def playing_paths(thing: Movable) -> tuple[str, str]:
    """Return the paths of the curves that would place an object or a bone, in its rotation mode."""
    return path_of(thing, "location"), path_of(thing, rotation_path(thing))


def placing_paths(things: Iterable[Movable]) -> set[str]:
    return {path_of(thing, attribute) for thing in things for attribute in PLACING}


def carriers(rig: Rig) -> list[Movable]:
    """Return what an animator may move the whole body by, the outermost first."""
    return [rig.armature, *([rig.armature.pose.bones[rig.root]] if rig.root else [])]


def posed_bones(rig: Rig, parts: tuple[str, ...]) -> list[bpy.types.PoseBone]:
    """Return the bones whose places and turns make the pose of these parts, or with none of the body."""
    bones, names = rig.armature.pose.bones, rig.keyed()
    if parts:
        names = {name for part in rig_parts(parts) for name in rig.controls_of(part)}
        # Without the hips, a control that stays in the world would be left behind by the body.
        names -= set() if travels(parts) else rig.travelling()
    elif rig.exported_as_it_is:  # a bone between two of a skeleton's joints would bend the pose
        names |= {above.name for name in names for above in bones[name].parent_recursive}
    return [bones[name] for name in sorted(names - {rig.root})]


def posed_paths(rig: Rig, parts: tuple[str, ...]) -> set[str]:
    every = rig.switches("fk", "fk")
    switches = {one for part in rig_parts(parts) for one in rig.switches_of(part)} if parts else every
    return placing_paths(posed_bones(rig, parts)) | {switch_path(*switch) for switch in switches}


def body_paths(rig: Rig) -> set[str]:
    return posed_paths(rig, ()) | placing_paths(carriers(rig))
