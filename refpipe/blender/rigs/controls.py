"""A Rigify rig's controls and switches, and the spaces that their values are in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Euler, Matrix

from refpipe.blender.rigs.rest import Rest, skinned_meshes
from refpipe.blender.rigs.rigify.bone_map import BoneMap
from refpipe.core.arrays import Array
from refpipe.core.skeleton import SIDES, Side

PART_CONTROLS = {
    "arm": ("upper_arm_fk", "forearm_fk", "hand_fk", "hand_ik", "elbow_pole"),
    "leg": ("thigh_fk", "shin_fk", "foot_fk", "foot_ik", "knee_pole"),
    "foot": ("foot_ik", "heel_ik", "toe_ik"),
    "trunk": ("torso", "hips", "chest"),
}


@dataclass(frozen=True)
class Setting:
    """One control's rotation, and its location if that is keyed too, both in its own rest space."""

    rotation: Array | None
    location: Array | None = None


type Controls = dict[str, Setting]


def one_of(controls: Controls, number: int) -> Controls:
    """Pick one pose from controls that hold many. A setting that never changes holds only one."""
    return {
        name: Setting(
            setting.rotation[number]
            if setting.rotation is not None and setting.rotation.ndim > 2
            else setting.rotation,
            setting.location[number]
            if setting.location is not None and setting.location.ndim > 1
            else setting.location,
        )
        for name, setting in controls.items()
    }


def rotation_path(bone: bpy.types.PoseBone) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        bone.rotation_mode, "rotation_euler"
    )


def location_axes(bone: bpy.types.Bone) -> Array:
    """Return the axes along which a bone's location moves it. Rigify's IK controls use their parents'."""
    frame = bone if bone.use_local_location else bone.parent
    return np.array(frame.matrix_local.to_3x3()) if frame else np.eye(3)


def rotation_values(bone: bpy.types.PoseBone, rotation: Array, before: Array | None = None) -> Array:
    """Return a rotation in the bone's own mode, the short way round from the values before."""
    quaternion, mode = Matrix(rotation.tolist()).to_quaternion(), bone.rotation_mode
    if mode == "QUATERNION":
        values = np.array(quaternion[:])
        return -values if before is not None and values @ before < 0 else values
    if mode == "AXIS_ANGLE":
        axis, angle = quaternion.to_axis_angle()
        return np.array([angle, *axis])
    return np.array(quaternion.to_euler(mode, Euler((0, 0, 0) if before is None else before, mode))[:])


class ControlRig:
    def __init__(self, rig: bpy.types.Object, names: BoneMap, rest: Rest) -> None:
        self.rig, self.names, self.rest = rig, names, rest
        self.bones = {role: rig.pose.bones[name] for role, name in names.controls.items()}
        self.rests = {bone.name: np.array(bone.matrix_local) for bone in rig.data.bones}

    def switches(self, arms: str, legs: str) -> dict[tuple[str, str], float]:
        """Return the value of each switch, by bone and property, that the poses are worked out for."""
        wanted = {"torso": {"torso_parent": 1, "neck_follow": 1.0, "head_follow": 0.0}}
        for limb, mode in (("arm", arms), ("leg", legs)):
            limb_values = {
                "ik_fk": float(mode == "fk"),
                "stretch": 0.0,
                "pole": 1,
                "ik_parent": 1,
                "pole_parent": 1,
                "pole_follow": 0.0,
                "fk_follow": 0.0,
            }
            wanted |= {f"{limb}_switch.{side}": limb_values for side in SIDES}
        return {
            (self.bones[role].name, name): value
            for role, values in wanted.items()
            for switch, value in values.items()
            for name in self.names.switches[switch]
            if name in self.bones[role]
        }

    def ik_switch(self, side: Side) -> list[tuple[str, str]]:
        """Return the bone and property that put an arm on IK when they are 0."""
        bone = self.bones[f"arm_switch.{side}"]
        return [(bone.name, name) for name in self.names.switches["ik_fk"] if name in bone]

    def controls_of(self, part: str) -> set[str]:
        """Return the controls that pose a part that can be doubted."""
        kind, dot, side = part.partition(".")
        return {self.names.controls[role + dot + side] for role in PART_CONTROLS[kind]}

    def stiffen(self) -> bool:
        """Stop the IK solver from stretching limbs. Return whether that changed the rig."""
        soft = [bone for bone in self.rig.pose.bones if bone.ik_stretch > 0 and bone.is_in_ik_chain]
        for bone in soft:
            bone.ik_stretch = 0
        return bool(soft)

    def reset(self, switches: dict[tuple[str, str], float]) -> None:
        """Put every control at rest, with these switches."""
        for bone in self.rig.pose.bones:
            if not bone.name.startswith(("ORG-", "MCH-", "DEF-", "VIS")):
                bone.matrix_basis = np.eye(4).tolist()
        for (name, switch), value in switches.items():
            bone = self.rig.pose.bones[name]
            bone[switch] = type(bone[switch])(value)
        self.rig.update_tag()

    @contextmanager
    def posing(self, switches: dict[tuple[str, str], float]) -> Iterator[None]:
        """Put the rig at rest with these switches, and its meshes out of the way, for speed."""
        animation = self.rig.animation_data_create()
        animation.action, used_nla, animation.use_nla = None, animation.use_nla, False
        self.rig.data.pose_position = "POSE"
        shown = [mesh for mesh in skinned_meshes(self.rig) if not (mesh.hide_viewport or mesh.library)]
        for mesh in shown:
            mesh.hide_viewport = True
        self.reset(switches)
        try:
            yield
        finally:
            animation.use_nla = used_nla
            for mesh in shown:
                mesh.hide_viewport = False

    def turned(self, name: str, turn: Array | None, move: Array | None = None) -> Setting:
        """Express a turn and a move, given along the armature's axes, along the bone's own."""
        axes = self.rests[name][:3, :3]
        location = None if move is None else move @ location_axes(self.rig.data.bones[name])
        return Setting(None if turn is None else axes.T @ turn @ axes, location)

    def local(self, points: Array) -> Array:
        """Bring world points into the armature's space."""
        return np.asarray((points - self.rest.origin) @ self.rest.turn / self.rest.scale)

    def shift(self, name: str, world: Array) -> Array:
        """Return a move in the world as a change to the location of a control that hangs from the root."""
        return np.asarray(world @ self.rest.turn @ location_axes(self.rig.data.bones[name]) / self.rest.scale)

    def head(self, joint: str) -> Array:
        """Return where a joint is at rest, in the armature's space."""
        return self.rests[self.names.joints[joint]][:3, 3]

    def posed(self, controls: Controls, joints: tuple[str, ...]) -> Array:
        """Set these controls, and return where Blender then has these joints, in the armature's space."""
        for name, setting in controls.items():
            bone = self.rig.pose.bones[name]
            if setting.rotation is not None:
                setattr(bone, rotation_path(bone), rotation_values(bone, setting.rotation))
            if setting.location is not None:
                bone.location = setting.location
        bones = self.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        return np.array([bones[self.names.joints[joint]].head for joint in joints])
