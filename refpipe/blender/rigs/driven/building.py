"""Generate a Rigify rig on a layout, and make it move as a plain skeleton does."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np
from mathutils import Matrix, Vector

from refpipe.blender.rigs.driven.layout import Layout, Span, spine_name
from refpipe.blender.rigs.editing import editing, leave_modes
from refpipe.blender.rigs.rigify.bone_map import BoneMap, load_table
from refpipe.blender.rigs.rigify.generate import REST_BEND, enable_rigify, generate
from refpipe.blender.rigs.rigify.rig import MECHANISM, TRAVELLING
from refpipe.core.arrays import norm, unit
from refpipe.core.rotations import about
from refpipe.core.skeleton import SIDES

NAME = "refpipe_controls"
LIMBS = [
    (f"{upper}.{side}", f"{lower}.{side}")
    for upper, lower in (("thigh", "shin"), ("upper_arm", "forearm"))
    for side in SIDES
]
FIRST_KNUCKLE = re.compile(r"(thumb|f_\w+)\.01\.[LR]")
BONE_IN_A_PATH = re.compile(r'bones\["([^"]+)"\]')


def place(bone: bpy.types.EditBone, span: Span) -> None:
    bone.head, bone.tail = Vector(span.head), Vector(span.tail)
    bone.align_roll(Vector(np.cross(span.hinge, span.tail - span.head)))


def _bent(layout: Layout) -> Layout:
    """Rigify finds a pole from the bend of its limb, so give each a clear one, about its own hinge."""
    bent = dict(layout)
    for upper, lower in LIMBS:
        first, last = layout[upper], layout[lower]
        line = last.tail - first.head
        out, middle = unit(np.cross(line, first.hinge)), first.tail - first.head
        joint = first.head + line * (middle @ line) / (line @ line)
        joint += out * max(middle @ out, REST_BEND * norm(middle))
        bent[upper], bent[lower] = replace(first, tail=joint), Span(joint, last.tail, first.hinge)
    return bent


def _shape_metarig(bones: bpy.types.ArmatureEditBones, layout: Layout, chest: str) -> None:
    bones["spine.004"].name, bones["spine.006"].name = "neck", "head"
    bones.remove(bones["spine.005"])
    for bone in [bone for bone in bones if bone.name not in layout]:
        bones.remove(bone)
    spine = [name for name in layout if name.startswith("spine")]
    for below, name in pairwise(spine):
        bone = bones.get(name) or bones.new(name)
        bone.parent, bone.use_connect = bones[below], True
    bones["neck"].parent = bones[spine[-1]]
    for side in SIDES:
        bones[f"shoulder.{side}"].parent = bones[chest]
    bones["head"].parent, bones["head"].use_connect = bones["neck"], True
    for name, span in _bent(layout).items():
        place(bones[name], span)


def _metarig(layout: Layout, chest: str) -> bpy.types.Object:
    bpy.ops.object.armature_human_metarig_add()
    metarig = bpy.context.object
    with editing(metarig) as bones:
        _shape_metarig(bones, layout, chest)
    metarig.matrix_world, bones = Matrix(), metarig.pose.bones
    # By their usual names, Rigify would take over the shapes that another rig has left in the file.
    metarig.data.rigify_rig_basename = NAME
    metarig.data.rigify_widgets_collection = bpy.data.collections.new(NAME)
    bones["spine"].rigify_parameters.pivot_pos = 1
    for upper, _ in LIMBS:
        asked = bones[upper].rigify_parameters
        asked.rotation_axis, asked.segments, asked.bbones = "x", 1, 1
        asked.foot_pivot_type = "TOE"  # about the ankle, a foot that pivots would skid between its keys
    for bone in (bone for bone in bones if FIRST_KNUCKLE.fullmatch(bone.name)):
        bone.rigify_type = "limbs.super_finger" if bone.children else "basic.super_copy"
        bone.rigify_parameters.primary_rotation_axis = "X"
    return metarig


def _straighten(bones: bpy.types.ArmatureEditBones, layout: Layout) -> None:
    """Give the limbs the skeleton's own rest pose. Only the hidden IK chain stays bent, as a true hinge."""
    for upper, lower in LIMBS:
        first, last = layout[upper], layout[lower]
        for name in (f"ORG-{upper}", upper.replace(".", "_fk."), upper.replace(".", "_ik.")):
            place(bones[name], first)
        for name in (f"ORG-{lower}", lower.replace(".", "_fk.")):
            place(bones[name], last)
        way, along = unit(first.tail - first.head), last.tail - last.head
        bend = max(np.arctan2(np.cross(way, along) @ first.hinge, way @ along), 2 * REST_BEND)
        tail = first.tail + about(first.hinge, bend) @ way * norm(along)
        place(bones[f"MCH-{lower.replace('.', '_ik.')}"], Span(first.tail, tail, first.hinge))


def _bend_from_the_hips(rig: bpy.types.Object, count: int, bending: int) -> None:
    """Share the turn from `hips` to `chest` evenly among the bones that the skeleton's spine has."""
    for number in range(1, count):
        ties = rig.pose.bones[f"MCH-{spine_name(number)}"].constraints
        ties.remove(ties[0])
        if number <= bending:
            tie = ties.new("COPY_ROTATION")
            tie.target, tie.subtarget, tie.influence = rig, "chest", 1 / bending
            tie.owner_space, tie.target_space = "LOCAL", "CUSTOM"
            tie.space_object, tie.space_subtarget = rig, "hips"


def _leaned_on(rig: bpy.types.Object) -> Iterator[tuple[str, str]]:
    """Yield each bone with any that it needs: a parent, or what its constraints, drivers or shape read."""
    for bone in rig.pose.bones:
        yield from ((bone.name, other.name) for other in (bone.parent, bone.custom_shape_transform) if other)
        for tie in (one for own in bone.constraints for one in (own, *getattr(own, "targets", ()))):
            for field in ("subtarget", "pole_subtarget", "space_subtarget"):
                yield bone.name, getattr(tie, field, "")
    for curve in rig.animation_data.drivers:
        targets = [target for variable in curve.driver.variables for target in variable.targets]
        read = [name for one in targets for name in (one.bone_target, *BONE_IN_A_PATH.findall(one.data_path))]
        yield from ((driven, name) for driven in BONE_IN_A_PATH.findall(curve.data_path) for name in read)


def _prune(rig: bpy.types.Object, wanted: set[str]) -> None:
    """Remove what would move nothing, such as deform bones and their tweaks. The rest plays faster too."""
    needs, kept = list(_leaned_on(rig)), set(wanted)
    while more := {needed for name, needed in needs if name in kept} - kept:
        kept |= more
    for drivers in (owner.animation_data.drivers for owner in (rig, rig.data) if owner.animation_data):
        for curve in [one for one in drivers if not kept.issuperset(BONE_IN_A_PATH.findall(one.data_path))]:
            drivers.remove(curve)
    with editing(rig) as bones:
        for bone in [bone for bone in bones if bone.name not in kept]:
            bones.remove(bone)
    for collection in [one for one in rig.data.collections_all if not one.bones_recursive]:
        rig.data.collections.remove(collection)


def _lock_what_does_nothing(rig: bpy.types.Object, names: BoneMap) -> None:
    """The skeleton's bones keep their lengths. A finger's master curls it by its scale."""
    moving = {name for role, name in names.controls.items() if role.startswith((*TRAVELLING, "root", "hips"))}
    for bone in (bone for bone in rig.pose.bones if not bone.name.startswith(MECHANISM)):
        bone.lock_location = (bone.name not in moving,) * 3
        bone.lock_scale = True, "_master" not in bone.name, True
    rig.lock_scale = True, True, True


def _tidy_away(metarig: bpy.types.Object, rig: bpy.types.Object) -> None:
    """The shapes of the controls need be in no scene. Generating again would undo the work done here."""
    widgets, shapes = metarig.data.rigify_widgets_collection, {bone.custom_shape for bone in rig.pose.bones}
    unused = [thing for thing in widgets.objects if thing not in shapes]
    meshes = {thing.data for thing in unused} - {shape.data for shape in shapes if shape}
    bpy.data.batch_remove([metarig, metarig.data, widgets, *unused, *meshes])
    for collection in rig.users_collection:
        collection.objects.unlink(rig)


def build(layout: Layout, bending: int) -> bpy.types.Object:
    """Return a new control rig, in no scene. `bending` counts the skeleton's spine bones above its hips."""
    enable_rigify()
    leave_modes()
    layer = bpy.context.view_layer
    was, layer.active_layer_collection = layer.active_layer_collection, layer.layer_collection
    rig = generate(metarig := _metarig(layout, spine_name(bending)))
    layer.active_layer_collection = was
    count = sum(name.startswith("spine") for name in layout)
    followed = {f"ORG-{spine_name(number)}": spine_name(number, "spine_fk") for number in range(count)}
    followed |= {"ORG-neck": "neck", "ORG-head": "head"}
    with editing(rig) as bones:
        _straighten(bones, layout)
        bones[f"MCH-{spine_name(1)}"].parent = bones["spine_fk"]
        for name, control in followed.items():
            bones[name].use_connect, bones[name].parent = False, bones[control]
    for ties in (rig.pose.bones[name].constraints for name in followed):
        for tie in list(ties):
            ties.remove(tie)
    _bend_from_the_hips(rig, count, bending)
    names = BoneMap(rig, load_table())
    fingers = [name for name in layout if name.startswith(("thumb", "f_"))]
    for name in fingers:  # or each would keep two more bones, only to draw its shape
        rig.pose.bones[name].custom_shape_transform = None
    poles = (bone.name for bone in rig.pose.bones if bone.name.startswith("VIS"))
    spine = (f"ORG-{spine_name(number)}" for number in range(bending + 1))
    _prune(rig, {*names.joints.values(), *names.controls.values(), *spine, "ORG-head", *fingers, *poles})
    _lock_what_does_nothing(rig, names)
    _tidy_away(metarig, rig)
    return rig
