"""Choose the Euler order that suits each control."""

import numpy as np
from mathutils import Euler, Matrix

from refpipe.blender.rigs.controls import Controls
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.arrays import Array

# Blender's default first, so that it wins wherever the order hardly matters.
ORDERS = ("XYZ", "YXZ", "XZY", "ZXY", "YZX", "ZYX")
# Radians by which another order must keep further from gimbal lock.
CLEARLY_BETTER = 0.15


def _nearness_to_lock(rotations: list[Array], order: str) -> float:
    """Return the largest angle about the middle axis. At a right angle the other two become one."""
    angles, middle, largest = Euler((0, 0, 0), order), "XYZ".index(order[1]), 0.0
    for rotation in rotations:
        angles = Matrix(rotation.tolist()).to_euler(order, angles)
        largest = max(largest, abs(angles[middle]))
    return largest


def use_euler(rig: Rig, poses: list[Controls]) -> None:
    """Put each control that these poses turn on Euler angles. One that has an order of its own keeps it."""
    for name in poses[0]:
        bone = rig.armature.pose.bones[name]
        rotations = [turn for pose in poses if (turn := pose[name].rotation) is not None]
        if rotations and bone.rotation_mode not in ORDERS:
            nearness = [_nearness_to_lock(rotations, order) for order in ORDERS]
            bone.rotation_mode = ORDERS[int(np.argmax(np.array(nearness) <= min(nearness) + CLEARLY_BETTER))]
