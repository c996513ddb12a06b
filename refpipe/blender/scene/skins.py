"""The meshes that an armature moves, and the scene's unit."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from refpipe.blender.scene.marks import MARK, STAND_IN, home_scene, skeleton_of
from refpipe.blender.scene.movers import prop_meshes, props_put_back
from refpipe.core.arrays import Array


def unit_metres(armature: bpy.types.Object) -> float:
    """Return the Unit Scale of the rig's scene: 0.01 where it is set up for Unreal."""
    units = home_scene(armature).unit_settings
    return 1.0 if units.system == "NONE" else float(units.scale_length)


def skinned_meshes(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the meshes that this rig moves, less those that only give its controls their shapes."""
    armature = skeleton_of(armature)
    children, widgets = set(armature.children_recursive), {bone.custom_shape for bone in armature.pose.bones}
    return [
        thing
        for thing in bpy.data.objects
        if thing.type == "MESH"
        and not (thing in widgets or thing.name.startswith("WGT-"))
        and (thing in children or any(m.type == "ARMATURE" and m.object == armature for m in thing.modifiers))
    ]


def seen_meshes(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Return what a picture of the character shows: its own meshes, and its props."""
    meshes = dict.fromkeys([*skinned_meshes(armature), *prop_meshes(armature)])
    return [mesh for mesh in meshes if not mesh.hide_render]


def meshes_at_rest(armature: bpy.types.Object) -> list[Array]:
    """Return the points of each of the character's own meshes as it is at rest, in the armature's space."""
    with props_put_back(armature):
        return list(_meshes_at_rest(armature))


def skin_at_rest(armature: bpy.types.Object) -> Array:
    return np.concatenate([np.zeros((0, 3)), *meshes_at_rest(armature)])


def _meshes_at_rest(armature: bpy.types.Object) -> Iterator[Array]:
    for thing in skinned_meshes(armature):
        if thing.hide_render or MARK in thing or STAND_IN in thing:
            continue
        move = armature.matrix_world.inverted() @ thing.matrix_world
        if thing.parent_type == "BONE" and (bone := armature.pose.bones.get(thing.parent_bone)):
            move = bone.bone.matrix_local @ bone.matrix.inverted_safe() @ move
        points = np.empty((len(thing.data.vertices), 3), np.float32)
        thing.data.vertices.foreach_get("co", points.ravel())
        yield points @ np.array(move)[:3, :3].T + np.array(move)[:3, 3]


def weighted_bones(armature: bpy.types.Object, among: set[str]) -> set[str]:
    """Return which of these bones move some skin. Importers make a vertex group even for those that don't."""
    found: set[str] = set()
    for mesh in skinned_meshes(armature):
        if groups := {group.index: group.name for group in mesh.vertex_groups if group.name in among}:
            used = {share.group for point in mesh.data.vertices for share in point.groups if share.weight > 0}
            found |= {name for index, name in groups.items() if index in used}
    return found


@contextmanager
def skins_hidden(armature: bpy.types.Object) -> Iterator[None]:
    """Most of the time that a frame takes to evaluate goes on meshes, and a hidden one is skipped."""
    shown = [mesh for mesh in skinned_meshes(armature) if not (mesh.hide_viewport or mesh.library)]
    for mesh in shown:
        mesh.hide_viewport = True
    try:
        yield
    finally:
        for mesh in shown:
            mesh.hide_viewport = False
