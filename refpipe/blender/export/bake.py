"""A plain skeleton for engines: the root and the deform bones, in one tree, keyed on every frame."""

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.keying.curves import Channel, Point, bone_path, new_action, write
from refpipe.blender.rigs.protocol import Rig, Tree
from refpipe.blender.scene.skins import skinned_meshes, unit_metres
from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import continuous, nearest, to_quaternion


def _rigid(matrices: Array) -> Array:
    """Drop scale, which BVH lacks and which shears the children of a stretched bone in an engine."""
    rigid = matrices.copy()
    along = unit(matrices[..., :3, 1])
    rigid[..., :3, :3] = nearest(np.stack([matrices[..., :3, 0], along, along], -1))[..., [0, 2, 1]] * [
        1,
        1,
        -1,
    ]
    return rigid


def sample(rig: bpy.types.Object, names: Sequence[str], frames: Array) -> Array:
    """Return these bones' matrices in the world, in metres: (frames, bones, 4, 4)."""
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(
            int(np.floor(frame + 1e-6)), subframe=max(0.0, frame - np.floor(frame + 1e-6))
        )
        posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
        rows.append([np.array(posed.matrix_world @ posed.pose.bones[name].matrix) for name in names])
    matrices = _rigid(np.array(rows))
    matrices[..., :3, 3] *= unit_metres(rig)
    return matrices


def _resize_modifiers(skin: bpy.types.Object, factor: float) -> None:
    """Scale the lengths in a mesh's modifiers, such as a thickness, as the mesh was scaled."""
    for modifier in skin.modifiers:
        for setting in modifier.bl_rna.properties:
            if setting.type == "FLOAT" and setting.unit == "LENGTH" and not setting.is_readonly:
                resized = np.array(getattr(modifier, setting.identifier)) * factor
                setattr(modifier, setting.identifier, resized.tolist())


class Skeleton:
    """Built in the current scene, at the rig's size in metres, with `space` turning the world's axes."""

    def __init__(self, source: Rig, tree: Tree, space: Array) -> None:
        self._rig, self._tree, self._space = source, tree, space
        rig = source.armature
        size = rig.matrix_world.median_scale * unit_metres(rig)
        self._sized = Matrix(space.tolist()) @ Matrix.Scale(size, 4)
        self.thing = bpy.data.objects.new("Armature", bpy.data.armatures.new("Armature"))
        bpy.context.scene.collection.objects.link(self.thing)
        bpy.context.view_layer.objects.active = self.thing
        bpy.ops.object.mode_set(mode="EDIT")
        for name, parent in tree.items():
            bone, original = self.thing.data.edit_bones.new(name), rig.data.bones[name]
            bone.head, bone.tail = self._sized @ original.head_local, self._sized @ original.tail_local
            bone.align_roll(self._sized.to_3x3() @ original.matrix_local.col[2].xyz)
            bone.parent = self.thing.data.edit_bones[parent] if parent else None
        bpy.ops.object.mode_set(mode="OBJECT")

    def key(self, name: str, matrices: Array, held: bool = False) -> bpy.types.Action:
        """Key sampled matrices from frame 0. If they are `held`, nothing blends from one to the next."""
        names, channels = list(self._tree), []
        interpolation = "CONSTANT" if held else "LINEAR"
        rests = np.array([self.thing.data.bones[bone].matrix_local for bone in names])
        moves = self._space @ matrices @ np.linalg.inv(rests)
        for number, (bone, parent) in enumerate(self._tree.items()):
            carried = moves[:, names.index(parent)] @ rests[number] if parent else rests[number]
            local = np.linalg.inv(carried) @ moves[:, number] @ rests[number]
            for path, rows in (
                ("location", local[:, :3, 3]),
                ("rotation_quaternion", continuous(to_quaternion(local[:, :3, :3]))),
            ):
                points = dict(enumerate(map(Point, rows)))
                channels.append(Channel(bone_path(bone, f".{path}"), bone, interpolation, points))
        action = new_action(self.thing, name)
        write(action, channels)
        return action

    def add_skins(self) -> None:
        """Copy the character's meshes onto the skeleton. One that hangs from a bone is skinned to it."""
        rig, root = self._rig.armature, next(iter(self._tree))
        for source in skinned_meshes(rig):
            if source.hide_render:
                continue
            skin, name = source.copy(), source.name
            skin.data = source.data.copy()
            onto_skeleton = self._sized @ rig.matrix_world.inverted() @ source.matrix_world
            skin.data.transform(onto_skeleton, shape_keys=True)
            _resize_modifiers(skin, onto_skeleton.median_scale)
            skin.animation_data_clear()
            skin.constraints.clear()
            skin.parent, skin.parent_type, skin.hide_viewport = self.thing, "OBJECT", False
            skin.matrix_parent_inverse = skin.matrix_basis = Matrix()
            bpy.context.scene.collection.objects.link(skin)
            if not (source.library or source.override_library):
                source.name, skin.name = f"{name} source", name
            modifiers = [
                modifier
                for modifier in skin.modifiers
                if modifier.type == "ARMATURE" and modifier.object == rig
            ]
            if not modifiers:
                while source.parent != rig:
                    source = source.parent
                on_a_bone = source.parent_type == "BONE" and source.parent_bone in rig.data.bones
                carrier = self._rig.carrier(source.parent_bone) if on_a_bone else root
                skin.vertex_groups.clear()
                skin.vertex_groups.new(name=carrier).add(range(len(skin.data.vertices)), 1, "REPLACE")
                modifiers = [skin.modifiers.new("Armature", "ARMATURE")]
            for modifier in modifiers:
                modifier.object = self.thing
