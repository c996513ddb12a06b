"""Props in an export. Each hangs from a bone of its own, so that it is part of the skeleton's animation."""

from dataclasses import replace

import bpy
from mathutils import Matrix

from refpipe.blender.export.skeletons import Skeleton, copied, resize_modifiers
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.movers import meshes_of, moved_by, movers_of, ties_of

BONE_LENGTH = 0.1  # legs


def _parent(rig: Rig, mover: bpy.types.Object, skeleton: Skeleton) -> str:
    """A prop that never leaves one hand hangs from it, so that it stays there when an engine blends takes."""
    grips = [tie.target for tie in ties_of(mover) if tie.target]
    if len(grips) == 1 and grips[0].parent_bone in rig.armature.data.bones and not mover.animation_data:
        return rig.carrier(grips[0].parent_bone)
    return skeleton.bones[0]


def _hang(
    source: bpy.types.Object, onto_bone: Matrix, skeleton: bpy.types.Object, bone: str
) -> bpy.types.Object:
    mesh = copied(source)
    mesh.data.transform(onto_bone, shape_keys=True)
    if onto_bone.is_negative:
        mesh.data.flip_normals()
    resize_modifiers(mesh, onto_bone.median_scale)
    mesh.parent, mesh.parent_type, mesh.parent_bone = skeleton, "BONE", bone
    mesh.matrix_parent_inverse = Matrix.Translation((0, -skeleton.data.bones[bone].length, 0))
    mesh.matrix_basis = Matrix()
    return mesh


def with_props(skeleton: Skeleton, rig: Rig) -> Skeleton:
    """Add a bone for each of the rig's movers. It rests where that now is."""
    if not (movers := movers_of(rig.armature)):
        return skeleton
    from_world, bones, skins = Matrix(skeleton.from_world.tolist()), [], dict(skeleton.skins)
    size = from_world.median_scale
    skeleton.thing.hide_set(False)
    bpy.context.view_layer.objects.active = skeleton.thing
    bpy.ops.object.mode_set(mode="EDIT")
    for mover in movers:
        bone = skeleton.thing.data.edit_bones.new(f"prop_{moved_by(mover).name}")
        bone.tail = 0, BONE_LENGTH * rig.rest.body.leg * size, 0
        bone.matrix = Matrix.LocRotScale(*(from_world @ mover.matrix_world).decompose()[:2], None)
        bone.parent = skeleton.thing.data.edit_bones[_parent(rig, mover, skeleton)]
        bones.append(bone.name)
    bpy.ops.object.mode_set(mode="OBJECT")
    for mover, bone in zip(movers, bones, strict=True):
        unplaced = (
            Matrix.Scale(size, 4) @ Matrix.LocRotScale(*mover.matrix_world.decompose()[:2], None).inverted()
        )
        for mesh in (mesh for mesh in meshes_of(moved_by(mover)) if not mesh.hide_render):
            skins[mesh] = _hang(mesh, unplaced @ mesh.matrix_world, skeleton.thing, bone)
    return replace(skeleton, bones=[*skeleton.bones, *bones], skins=skins)
