"""The armature that an export holds: a copy of a plain one, or one that is built of a rig's deform bones."""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix, Vector

from refpipe.blender.export.sampling import Baked
from refpipe.blender.export.shapes import shown_meshes
from refpipe.blender.keying.curves import Channel, Point, bone_path
from refpipe.blender.rigs.importing import NODE_POSE
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.root_bone import ROOT_LENGTH
from refpipe.blender.scene.movers import PROP
from refpipe.blender.scene.skins import unit_metres
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.rotations import continuous, from_up, to_quaternion

SAME_SCALE = 1e-4  # a bone whose scale is this near 1 needs no curve for it


@dataclass(frozen=True)
class Skeleton:
    """An armature in the current scene, and the copies of the character's meshes that it moves."""

    thing: bpy.types.Object
    bones: list[str]  # in the order of the rig's deform tree, and then of any props that it has
    skins: dict[bpy.types.Object, bpy.types.Object]  # by the mesh that each is a copy of
    from_world: Array  # the matrix from the world of the rig to this armature's space
    keeps_scale: bool
    root: str | None = None  # a bone that was added to stand for the armature object
    is_the_root: bool = False  # whether the object itself carries the travel

    def channels(self, baked: Baked, interpolation: str) -> list[Channel]:
        """Return curves, from frame 0, that bring the bones to where they were sampled on the rig."""
        posed, channels = self.from_world @ baked.matrices, []
        carrier = np.tile(np.eye(4), (len(posed), 1, 1)) if baked.carrier is None else baked.carrier
        carrier = self.from_world @ carrier @ np.linalg.inv(self.from_world)
        if self.root:
            at_rest = np.tile(self.thing.data.bones[self.root].matrix_local, (len(posed), 1, 1, 1))
            posed = carrier[:, None] @ np.concatenate([at_rest, posed], 1)
        elif self.is_the_root:
            for path, rows in _decomposed(np.array(self.thing.matrix_basis) @ carrier).items():
                channels.append(Channel(path, "", interpolation, dict(enumerate(map(Point, rows)))))
        posed = posed[:, : len(self.bones)]
        by_name = dict(
            zip(self.bones, (posed if self.keeps_scale else _rigid(posed)).swapaxes(0, 1), strict=True)
        )
        for name, own in by_name.items():
            bone = self.thing.data.bones[name]
            carried = np.array(bone.matrix_local)
            if bone.parent:
                carried = by_name[bone.parent.name] @ np.linalg.inv(bone.parent.matrix_local) @ carried
            for path, rows in _decomposed(np.linalg.pinv(carried) @ own).items():
                points = dict(enumerate(map(Point, rows)))
                channels.append(Channel(bone_path(name, f".{path}"), name, interpolation, points))
        return channels


def _rigid(matrices: Array) -> Array:
    """Drop scale, which BVH lacks and which shears the children of a stretched bone in an engine."""
    rigid = matrices.copy()
    across, back, along = np.moveaxis(from_up(matrices[..., :3, 1], matrices[..., :3, 0]), -1, 0)
    rigid[..., :3, :3] = np.stack([across, along, -back], -1)
    return rigid


def _decomposed(local: Array) -> dict[str, Array]:
    scale = norm(local[:, :3, :3].swapaxes(1, 2))
    turns = continuous(to_quaternion(_rigid(local)[:, :3, :3]))
    values = {"location": local[:, :3, 3], "rotation_quaternion": unit(turns)}
    return values | ({"scale": scale} if abs(scale - 1).max() > SAME_SCALE else {})


def copied(source: bpy.types.Object) -> bpy.types.Object:
    """Copy an object into the current scene under its own name, without whatever animates it."""
    thing = source.copy()
    if source.data:
        thing.data = source.data.copy()
        thing.data.rename(source.data.name, mode="ALWAYS")
    thing.rename(source.name, mode="ALWAYS")
    thing.animation_data_clear()
    thing.constraints.clear()
    thing.hide_viewport = False
    bpy.context.scene.collection.objects.link(thing)
    return thing


def _bind(skin: bpy.types.Object, source: bpy.types.Object, skeleton: bpy.types.Object) -> bool:
    """Hand a mesh's Armature modifiers to the export's skeleton. Say whether it had any."""
    bound = [
        modifier for modifier in skin.modifiers if modifier.type == "ARMATURE" and modifier.object == source
    ]
    for modifier in bound:
        modifier.object = skeleton
    return bool(bound)


def resize_modifiers(skin: bpy.types.Object, factor: float) -> None:
    """Scale the lengths in a mesh's modifiers, such as a thickness, as the mesh was scaled."""
    for modifier in skin.modifiers:
        for setting in modifier.bl_rna.properties:
            if setting.type == "FLOAT" and setting.unit == "LENGTH" and not setting.is_readonly:
                resized = np.array(getattr(modifier, setting.identifier)) * factor
                setattr(modifier, setting.identifier, resized.tolist())


def _built_skin(
    rig: Rig, source: bpy.types.Object, skeleton: bpy.types.Object, sized: Matrix
) -> bpy.types.Object:
    """Copy a mesh onto a built skeleton. One that hangs from a bone is skinned to it."""
    armature, skin = rig.armature, copied(source)
    onto_skeleton = sized @ armature.matrix_world.inverted() @ source.matrix_world
    skin.data.transform(onto_skeleton, shape_keys=True)
    resize_modifiers(skin, onto_skeleton.median_scale)
    skin.parent, skin.parent_type = skeleton, "OBJECT"
    skin.matrix_parent_inverse = skin.matrix_basis = Matrix()
    if not _bind(skin, armature, skeleton):
        while source.parent != armature:
            source = source.parent
        on_a_bone = source.parent_type == "BONE" and source.parent_bone in armature.data.bones
        carrier = rig.carrier(source.parent_bone) if on_a_bone else skeleton.data.bones[0].name
        skin.vertex_groups.clear()
        skin.vertex_groups.new(name=carrier).add(range(len(skin.data.vertices)), 1, "REPLACE")
        skin.modifiers.new("Armature", "ARMATURE").object = skeleton
    return skin


def built_skeleton(rig: Rig, space: Array, skinned: bool) -> Skeleton:
    """Build the deform tree, standing at the origin. `space` goes from metres with Z up to the file's own."""
    thing = bpy.data.objects.new("Armature", bpy.data.armatures.new("Armature"))
    thing.rename("Armature", mode="ALWAYS")  # Unreal takes an object of any other name for one more bone
    bpy.context.scene.collection.objects.link(thing)
    bpy.context.view_layer.objects.active = thing
    from_world = Matrix(space.tolist()) @ Matrix.Scale(rig.rest.metres, 4)
    sized = from_world @ Matrix.Scale(rig.rest.scale, 4) @ Matrix(rig.rest.standing.T.tolist()).to_4x4()
    tree = rig.deform_tree()
    bpy.ops.object.mode_set(mode="EDIT")
    root = top = None
    if rig.object_is_root and rig.armature.name not in tree:
        top = thing.data.edit_bones.new(root := rig.armature.name)
        top.tail = from_world.to_3x3() @ Vector((0, ROOT_LENGTH * rig.rest.body.leg, 0))
    for name, parent in tree.items():
        bone, original = thing.data.edit_bones.new(name), rig.armature.data.bones[name]
        bone.head, bone.tail = sized @ original.head_local, sized @ original.tail_local
        bone.align_roll(sized.to_3x3() @ original.matrix_local.col[2].xyz)
        bone.parent = thing.data.edit_bones[parent] if parent else top
        top = top or bone  # a BVH has one root, and its exporter would make one up
    bpy.ops.object.mode_set(mode="OBJECT")
    skins = {mesh: _built_skin(rig, mesh, thing, sized) for mesh in shown_meshes(rig.armature) if skinned}
    return Skeleton(thing, [*filter(None, [root]), *tree], skins, np.array(from_world), False, root)


def _family(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the armature, its meshes, the empties that hang from it, and the parents of all of those."""
    found = [
        armature,
        *shown_meshes(armature),
        *(t for t in armature.children_recursive if t.type == "EMPTY" and PROP not in t),
    ]
    for thing in found:
        if thing.parent and thing.parent not in found:
            found.append(thing.parent)
    return found


def own_skeleton(rig: Rig) -> Skeleton:
    """Copy a plain armature as it is: its hierarchy, names, rest pose and units."""
    armature = rig.armature
    rig.reset({})
    copies = {source: copied(source) for source in _family(armature)}
    thing = copies[armature]
    for source, copy in copies.items():
        unparenting = source.matrix_parent_inverse.copy()
        copy.parent = copies.get(source.parent)
        copy.parent_type, copy.parent_bone = source.parent_type, source.parent_bone
        copy.matrix_parent_inverse = unparenting
        _bind(copy, armature, thing)
    thing.data.pose_position = "POSE"
    bpy.context.view_layer.update()
    for bone in thing.pose.bones:
        for constraint in list(bone.constraints):
            bone.constraints.remove(constraint)
        bone.rotation_mode, bone.bone.inherit_scale = "QUATERNION", "FULL"
        bone.bone.use_inherit_rotation = bone.bone.use_local_location = True
        if NODE_POSE in bone:
            bone.matrix_basis = Matrix(np.reshape(bone[NODE_POSE], (4, 4)).tolist())
    from_world = np.linalg.inv(thing.matrix_world)
    for top in (copy for copy in copies.values() if not copy.parent):  # the export's scene is in metres
        top.matrix_basis = Matrix.Scale(unit_metres(armature), 4) @ top.matrix_basis
    bpy.context.view_layer.update()
    skins = {mesh: copies[mesh] for mesh in shown_meshes(armature)}
    thing.rotation_mode = "QUATERNION"
    return Skeleton(thing, list(rig.deform_tree()), skins, from_world, True, is_the_root=rig.object_is_root)
