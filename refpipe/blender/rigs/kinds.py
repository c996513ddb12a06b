"""The one place that knows which kinds of rig there are."""

import bpy

from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.rigify.bone_map import BoneMap, load_table
from refpipe.blender.rigs.rigify.generate import enable_rigify, performer_rig
from refpipe.blender.rigs.rigify.mannequin import add_mannequin
from refpipe.blender.rigs.rigify.rig import RigifyRig
from refpipe.core.skeleton import Body


def rig_for(armature: bpy.types.Object, bone_map: str | None = None) -> Rig:
    """Measure an armature as the kind of rig that it is. `bone_map` is the user's file of bone names."""
    bpy.context.view_layer.update()
    return RigifyRig(armature, BoneMap(armature, load_table(bone_map)))


def prepare_mannequin(bone_map: str | None) -> None:
    """Do what can be done before the performer's size is known, and refuse a faulty bone map now."""
    enable_rigify()
    load_table(bone_map)


def mannequin(body: Body) -> bpy.types.Object:
    """Add refpipe's own skinned figure with these proportions, and return its armature."""
    armature = performer_rig(body)
    add_mannequin(armature, body)
    return armature
