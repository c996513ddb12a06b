"""What every kind of rig does alike: move between spaces, hold still to be posed, and read its pose back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from refpipe.blender.rigs.controls import (
    Controls,
    Setting,
    Switches,
    evaluated,
    location_axes,
    rotation_path,
    rotation_values,
)
from refpipe.blender.rigs.protocol import BODY_PARTS
from refpipe.blender.rigs.rest import Rest
from refpipe.blender.scene.skins import skins_hidden
from refpipe.core.arrays import Array
from refpipe.core.rotations import about, apply, between, from_vector, nearest, to_vector
from refpipe.core.skeleton import PARTS, SIDES, Pose, joints

# A rig that leans further than this at rest is meant to, and keeps the rest of its lean.
UPRIGHT = np.radians(3)
# The chest is about two thirds of the trunk, so it turns this many times as far as the trunk is to.
CHEST_LEVER = 1.5
ON_THE_CHEST = ("chest", "clavicle.L", "clavicle.R")


def chest_aim(trunk: Array, wanted: Array) -> Array:
    """Return the turn of the chest that points the line from hips to shoulders along another."""
    return from_vector(CHEST_LEVER * to_vector(between(trunk, wanted)))


class Posable(ABC):
    def __init__(self, armature: bpy.types.Object, joints: dict[str, str], rest: Rest) -> None:
        self.armature, self.joints, self.rest = armature, joints, rest
        self.rests = {bone.name: np.array(bone.matrix_local) for bone in armature.data.bones}

    @abstractmethod
    def reset(self, switches: Switches) -> None: ...

    @abstractmethod
    def controls_of(self, part: str) -> set[str]: ...

    def part_of(self, control: str) -> str | None:
        parts = [f"{part}.{side}" for part in BODY_PARTS[:-2] for side in SIDES] + list(BODY_PARTS[-2:])
        owners = [part for part in parts if control in self.controls_of(part)]
        return min(owners, key=lambda part: not part.startswith(("hand", "foot")), default=None)

    @contextmanager
    def posing(self, switches: Switches) -> Iterator[None]:
        """Put the rig at rest with these switches, and its meshes out of the way, for speed."""
        animation = self.armature.animation_data_create()
        animation.action, used_nla, animation.use_nla = None, animation.use_nla, False
        self.armature.data.pose_position = "POSE"
        try:
            with skins_hidden(self.armature):
                self.reset(switches)
                yield
        finally:
            animation.use_nla = used_nla

    def turned(self, name: str, turn: Array | None, move: Array | None = None) -> Setting:
        """Express a turn and a move, given along the armature's axes, along the bone's own."""
        axes = self.rests[name][:3, :3]
        location = None if move is None else move @ location_axes(self.armature.data.bones[name])
        return Setting(None if turn is None else axes.T @ turn @ axes, location)

    def reach(self, name: str, turn: Array | None, joint: Array, to: Array) -> Controls:
        """Move a control that hangs from the root, so that a joint which it carries comes to a place."""
        head = self.rests[name][:3, 3]
        swung = joint - head if turn is None else apply(turn, joint - head)
        return {name: self.turned(name, turn, to - head - swung)}

    def local(self, points: Array) -> Array:
        """Bring world points into the armature's space."""
        return np.asarray((points - self.rest.origin) @ self.rest.turn / self.rest.scale)

    def shift(self, control: str, world: Array) -> Array:
        axes = location_axes(self.armature.data.bones[control])
        return np.asarray(world @ self.rest.turn @ axes / self.rest.scale)

    def head(self, joint: str) -> Array:
        """Return where a joint is at rest, in the armature's space."""
        return self.rests[self.joints[joint]][:3, 3]

    def stoop(self, chest: Array) -> Array:
        """Return the lean that this character adds to a performer's trunk, given its chest's rotation."""
        return about(chest[..., 0], self.rest.lean - np.clip(self.rest.lean, -UPRIGHT, UPRIGHT))

    def posed(self, controls: Controls, joints: tuple[str, ...]) -> Array:
        """Set these controls, and return where Blender then has these joints, in the armature's space."""
        for name, setting in controls.items():
            bone = self.armature.pose.bones[name]
            if setting.rotation is not None:
                setattr(bone, rotation_path(bone), rotation_values(bone, setting.rotation))
            if setting.location is not None:
                bone.location = setting.location
        bones = evaluated(self.armature).pose.bones
        return np.array([bones[self.joints[joint]].head for joint in joints])

    def read_pose(self) -> Pose:
        armature = evaluated(self.armature)
        placed = {
            part: np.array(armature.matrix_world @ armature.pose.bones[self.joints[part]].matrix)
            for part in PARTS
        }
        rotations = [
            nearest(placed[part][:3, :3]) @ self.rests[self.joints[part]][:3, :3].T @ self.rest.parts[part]
            for part in PARTS
        ]
        hips, collar = (
            np.mean([placed[f"{part}.{side}"][:3, 3] for side in SIDES], 0) for part in ("thigh", "upper_arm")
        )
        pose = Pose(hips, np.array(rotations))
        # The rig's spine bends in other places than a `Pose`'s: aim the chest at the rig's shoulders.
        trunk = apply(self.stoop(pose["chest"]).T, collar - hips)
        return pose.turned(
            list(ON_THE_CHEST), chest_aim(joints(self.rest.body, pose)["collar"] - hips, trunk)
        )
