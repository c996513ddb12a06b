"""A motion beside the landmarks that it was solved from."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, interpolate, norm, smooth, unit
from refpipe.core.filmed.track import Track, body_height, pairs
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, inverse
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

    def _offsets(self, motion: Motion, camera: Camera) -> tuple[Array, Array]:
        """Return (n, limbs, 3, 2): each joint's way to its landmark, in heights; and whether that is clear.

        Legs are taken whichever way round fits better, since the landmarks swap them.
        """
        now, at, names = camera.at(motion.times), motion.joints(), list(map(joints_of, LIMB_PARTS))
        points = np.array([[at[joint] for joint in limb] for limb in names]) - now.position
        local = apply(inverse(now.rotation), points).transpose(2, 0, 1, 3)
        scale = now.focal[:, None, None, None] * self.size[0] / np.maximum(local[..., 2:], 1e-3)
        pixels = local[..., :2] * scale + np.array(self.size) / 2
        marks = self.points[:, [list(map(_landmark, limb)) for limb in names]]
        clear = np.array([list(map(self.shown, limb)) for limb in names]).transpose(2, 0, 1) >= CLEARLY_SEEN
        legs, swapped = [2, 3], [3, 2]
        kept, other = (norm(marks[:, order] - pixels[:, legs]).sum((1, 2)) for order in (legs, swapped))
        for values in (marks, clear):
            values[np.ix_(other < kept, legs)] = values[np.ix_(other < kept, swapped)]
        clear[:, legs] &= motion.framing == "full"
        height = smooth(body_height(self.points), HEIGHT_BLUR / motion.step)
        return (marks - pixels) / height[:, None, None, None], clear

    def misses(self, motion: Motion, camera: Camera) -> dict[str, Array]:
        """Return how far from the clearly seen landmarks the joints are, on average, in the body's heights.

        `trunk` has that for the whole body. Each limb has what is left once the whole is shifted onto them.
        """
        offsets, clear = self._offsets(motion, camera)
        count = clear.sum((1, 2)).clip(1)
        shift = (offsets * clear[..., None]).sum((1, 2)) / count[:, None]
        own = (norm(offsets - shift[:, None, None]) * clear).sum(2) / clear.sum(2).clip(1)
        whole = (norm(offsets) * clear).sum((1, 2)) / count
        return dict(zip(LIMB_PARTS, own.T, strict=True)) | {"trunk": whole}
