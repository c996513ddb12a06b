"""Where a body stands, and which way it faces."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, UP, about, apply, heading
from refpipe.core.skeleton import Pose


def facing(pose: Pose) -> Array:
    """Return the turn about the vertical. In a gait hips and shoulders twist opposite ways, which cancels."""
    return heading(pose["pelvis"] + pose["chest"])


def ahead_of(turn: Array | float) -> Array:
    return apply(about(UP, turn), FORWARD)


def level_at(motion: Motion, time: Seconds) -> float:
    """Return the height of the ground that the body stands on at a moment, or stands on nearest to it."""
    plants = ((max(one.start - time, time - one.end, 0), one.target.ball[2]) for one in motion.plants)
    return min(plants, default=(0.0, 0.0))[1]


@dataclass(frozen=True)
class Stance:
    place: Array  # on the ground, under the hips
    turn: float

    @classmethod
    def of(cls, pose: Pose, level: float) -> "Stance":
        return cls(np.array([*pose.hips[:2], level]), float(facing(pose)))

    @classmethod
    def at(cls, motion: Motion, time: Seconds) -> "Stance":
        return cls.of(motion.at(time), level_at(motion, time))

    def way_to(self, other: "Stance") -> tuple[float, Array]:
        """Return the turn about the origin, and then the move, that make this stance another."""
        turn = other.turn - self.turn
        return turn, other.place - about(UP, turn) @ self.place


@dataclass(frozen=True)
class Standing:
    """One pose, with the height of the ground under it."""

    pose: Pose
    level: float

    @property
    def stance(self) -> Stance:
        return Stance.of(self.pose, self.level)

    def on(self, stance: Stance) -> Pose:
        turn, offset = self.stance.way_to(stance)
        return Pose(about(UP, turn) @ self.pose.hips + offset, about(UP, turn) @ self.pose.rotations)
