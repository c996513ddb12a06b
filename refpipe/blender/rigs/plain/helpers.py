"""The bones that an engine expects beside a figure's own: IK markers, and a root that became the object."""

import bpy

from refpipe.blender.rigs.controls import own_constraints
from refpipe.blender.rigs.plain.names import words_of
from refpipe.blender.rigs.plain.tree import Bone, Found, is_under, lineage, start
from refpipe.blender.scene.skins import weighted_bones
from refpipe.core.arrays import norm
from refpipe.core.skeleton import SIDES

SAME_PLACE = 0.02  # of the length of the bone before the hand or the foot
ENDS = {"hand": "forearm", "foot": "shin"}


def ik_markers(armature: bpy.types.Object, found: Found) -> dict[Bone, str]:
    """Return each bone that, like Unreal's `ik_foot_l`, marks a hand or a foot, and which. Parents are first.

    A bone that moves skin, or has to do with a constraint, is a control of the rig's and no marker.
    """
    named = [bone for bone in armature.data.bones if "ik" in words_of(bone)]
    busy = weighted_bones(armature, {bone.name for top in named for bone in (top, *top.children_recursive)})
    for bone in armature.pose.bones:
        busy.update(name for c in own_constraints(bone) for name in (bone.name, getattr(c, "subtarget", "")))
    figure = {above for bone in found.values() for above in lineage(bone)}
    markers = {}
    for bone in named:
        if bone in figure or bone.use_connect or busy & {b.name for b in (bone, *bone.children_recursive)}:
            continue
        for end, limb in (
            (f"{end}.{side}", f"{limb}.{side}") for end, limb in ENDS.items() for side in SIDES
        ):
            near = norm(start(bone) - start(found[end])) < SAME_PLACE * norm(
                start(found[end]) - start(found[limb])
            )
            if near and not is_under(bone, found[end]):
                markers[bone] = end
    return markers


def stands_for_the_root(armature: bpy.types.Object) -> bool:
    """Blender's FBX importer makes the armature object of a top joint such as Unreal's `root`."""
    return words_of(armature)[-1:] == ["root"]
