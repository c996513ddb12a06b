"""A pose that the animator made, told from the camera, so that it holds however the clip is solved again."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.rotations import UP, about, from_vector, inverse, to_vector
from refpipe.core.scene import Camera
from refpipe.core.skeleton import PARTS, Pose

NUMBERS = 3 * (1 + len(PARTS))  # in its text
MILLIMETRES = 1000


def _facing(sight: Array) -> Array:
    """Return the turn from axes in which a level line of sight is +Y."""
    return about(UP, np.arctan2(-sight[0], sight[1]))


@dataclass(frozen=True)
class Posed:
    """Its hips are in the camera's axes, with their depth as if its focal length were 1. Its parts are in
    level axes that look along +Y at the hips.
    """

    pose: Pose

    @classmethod
    def of(cls, pose: Pose, camera: Camera, time: Seconds) -> "Posed":
        now = camera.at(np.array([time]))
        sight = pose.hips - now.position[0]
        hips = sight @ now.rotation[0] / [1, 1, now.focal[0]]
        return cls(Pose(hips, inverse(_facing(sight)) @ pose.rotations))

    def in_world(self, camera: Camera, time: Seconds) -> Pose:
        now = camera.at(np.array([time]))
        sight = now.rotation[0] @ (self.pose.hips * [1, 1, now.focal[0]])
        return Pose(now.position[0] + sight, _facing(sight) @ self.pose.rotations)

    def mirrored(self) -> "Posed":
        return Posed(self.pose.mirrored())

    def __str__(self) -> str:
        """Millimetres, and then a rotation vector in thousandths of a radian for each part."""
        numbers = np.append(self.pose.hips, to_vector(self.pose.rotations)) * MILLIMETRES
        return " ".join(map(str, np.rint(numbers).astype(int).tolist()))

    @classmethod
    def read(cls, text: str) -> "Posed":
        numbers = np.array(text.split(), float) / MILLIMETRES
        return cls(Pose(numbers[:3], from_vector(numbers[3:].reshape(-1, 3))))
