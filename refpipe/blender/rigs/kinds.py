"""The one place that knows which kinds of rig there are."""

from pathlib import Path

import bpy

from refpipe.blender.rigs.driven.rig import ControlRig
from refpipe.blender.rigs.plain.matching import find_humanoid
from refpipe.blender.rigs.plain.rig import PlainRig
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.rigify.bone_map import BoneMap, load_table
from refpipe.blender.rigs.rigify.generate import enable_rigify, is_working_rig, performer_rig
from refpipe.blender.rigs.rigify.mannequin import add_mannequin
from refpipe.blender.rigs.rigify.rig import RigifyRig
from refpipe.blender.scene.marks import skeleton_of
from refpipe.core.skeleton import Body


def rig_for(armature: bpy.types.Object, bone_map: Path | None = None, source: Path | None = None) -> Rig:
    """Measure an armature as the kind of rig that it is. `bone_map` is the user's file of bone names.

    If its bones cannot be told, a map to fill in is written beside `source`, by default the open file.
    """
    bpy.context.view_layer.update()
    if (skeleton := skeleton_of(armature)) != armature:
        return ControlRig(armature, PlainRig(skeleton, find_humanoid(skeleton, bone_map, source), source))
    if is_working_rig(armature):
        return RigifyRig(armature, BoneMap(armature, load_table(bone_map)))
    return PlainRig(armature, find_humanoid(armature, bone_map, source), source)


def prepare_mannequin(bone_map: Path | None) -> None:
    """Do what can be done before the performer's size is known, and refuse a faulty bone map now."""
    enable_rigify()
    load_table(bone_map)


def mannequin(body: Body) -> bpy.types.Object:
    """Add refpipe's own skinned figure with these proportions, and return its armature."""
    armature = performer_rig(body)
    add_mannequin(armature, body)
    return armature
