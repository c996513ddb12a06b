"""A motion beside the landmarks that it was solved from."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, interpolate, norm, smooth, unit
from refpipe.core.filmed.track import Track, body_height, pairs
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply
from refpipe.core.scene import Camera
from refpipe.core.skeleton import SIDES, Joints, sided

LIMB_JOINTS = {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}
LIMB_PARTS = sided(tuple(LIMB_JOINTS))
CLEARLY_SEEN = 0.8  # a landmark's visibility
HEIGHT_BLUR = 0.5  # seconds


def joints_of(limb: str) -> list[str]:
    return [joint + limb[-2:] for joint in LIMB_JOINTS[limb[:-2]]]


def _landmark(joint: str) -> int:
    return pairs(joint[:-2])[SIDES.index(joint[-1])]


@dataclass(frozen=True)
class Sighting:
    """The landmarks at each sample of a motion."""

    points: Array  # (n, 33, 2) pixels
    visibility: Array  # (n, 33)
    world: Array  # (n, 33, 3) the tracker's own 3D, in the camera's axes
    size: tuple[int, int]

    @classmethod
    def of(cls, track: Track, times: Array) -> "Sighting":
        seen = track.seen
        points, visibility, world = (
            interpolate(times, track.times[seen], values[seen].astype(float))
            for values in (track.points, track.visibility, track.world)
        )
        return cls(points, visibility * (np.interp(times, track.times, seen) > 0)[:, None], world, track.size)

    def outside(self, joint: str) -> Array:
        points = self.points[:, _landmark(joint)]
        return np.asarray(((points < 0) | (points > self.size)).any(1))

    def shown(self, joint: str) -> Array:
        """Return how well a joint is seen, from 0 to 1."""
        return np.asarray(self.visibility[:, _landmark(joint)] * ~self.outside(joint))

    def opinions(self, motion: Motion, camera: Camera) -> list[Joints]:
        """Return the limbs' joints in the tracker's own 3D; and on its landmarks, at the motion's depth."""
        now, at = camera.at(motion.times), motion.joints()
        own, pictured = {}, {}
        for joint in (joint for limb in LIMB_PARTS for joint in joints_of(limb)):
            flat = (self.points[:, _landmark(joint)] - np.array(self.size) / 2) / self.size[0]
            ray = apply(now.rotation, unit(np.column_stack([flat, now.focal])))
            own[joint] = apply(now.rotation, self.world[:, _landmark(joint)])
            pictured[joint] = ray * norm(at[joint] - now.position)[:, None]
        return [own, pictured]

    def misses(self, motion: Motion, camera: Camera) -> dict[str, Array]:
        """Return how far each limb's joints are from their clearly seen landmarks, in the body's heights.

        Legs are taken whichever way round fits better, since the landmarks swap them.
        """
        now, at = camera.at(motion.times), motion.joints()
        height = smooth(body_height(self.points), HEIGHT_BLUR / motion.step)

        def miss(limb: str, read_as: str) -> Array:
            points = np.stack([at[joint] for joint in joints_of(limb)], 1) - now.position[:, None]
            local = points @ now.rotation
            scale = now.focal[:, None, None] * self.size[0] / np.maximum(local[..., 2:], 1e-3)
            pixels = local[..., :2] * scale + np.array(self.size) / 2
            off = norm(pixels - self.points[:, list(map(_landmark, joints_of(read_as)))])
            clear = np.column_stack([self.shown(joint) >= CLEARLY_SEEN for joint in joints_of(read_as)])
            return np.asarray((off * clear).sum(1) / clear.sum(1).clip(1) / height)

        found = {limb: miss(limb, limb) for limb in LIMB_PARTS}
        swapped = {"leg.L": miss("leg.L", "leg.R"), "leg.R": miss("leg.R", "leg.L")}
        is_swapped = swapped["leg.L"] + swapped["leg.R"] < found["leg.L"] + found["leg.R"]
        for leg, off in swapped.items():
            found[leg] = np.where(is_swapped, off, found[leg]) * (motion.framing == "full")
        return found
