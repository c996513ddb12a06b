"""One performer as another meets them: at that one's moments, with a skin to rest on."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.flesh import FLESH
from refpipe.body.surfaces import Surface, surface_of
from refpipe.core.arrays import Array
from refpipe.core.contacts import limb_of
from refpipe.core.motion import SOLVED_PARTS, Motion
from refpipe.core.skeleton import Body, Joints, Pose, joints


def is_present(motion: Motion, times: Array) -> Array:
    """Say at which of these times a performer was seen."""
    after = np.searchsorted(motion.times, times).clip(1, len(motion.times) - 1)
    away = np.minimum(abs(motion.times[after] - times), abs(motion.times[after - 1] - times))
    return np.asarray(away <= motion.step)


def doubt_of(motion: Motion, part: str, times: Array) -> Array:
    """Return how much the limb of a part is doubted, from 0 to 1."""
    limb = limb_of(part) if limb_of(part) in SOLVED_PARTS else "trunk"
    return np.asarray(np.interp(times, motion.times, motion.doubt[:, SOLVED_PARTS.index(limb)]))


def skin_of(body: Body, part: str) -> Surface:
    """A shoulder goes on down the upper arm, and a knee down the shin."""
    kind, _, side = part.partition(".")
    if kind not in ("shoulder", "shin"):
        return surface_of(body, part)
    joint, end, bone, length = {
        "shoulder": ("shoulder", "elbow", "upper_arm", body.upper_arm),
        "shin": ("knee", "ankle", "shin", body.shin),
    }[kind]
    radius = (FLESH[joint] + FLESH[end]) / 2 * body.leg
    return Surface(
        f"{joint}.{side}", f"{end}.{side}", f"{bone}.{side}", np.array([radius, radius, length]), 1
    )


@dataclass(frozen=True)
class Beside:
    body: Body
    pose: Pose
    at: Joints
    present: Array

    @classmethod
    def of(cls, motion: Motion, times: Array) -> "Beside":
        pose = motion.at(times)
        return cls(motion.body, pose, joints(motion.body, pose), is_present(motion, times))

    def place(self, part: str, offset: Array) -> Array:
        return skin_of(self.body, part).place(self.at, self.pose, offset)

    def offset(self, part: str, points: Array) -> Array:
        return skin_of(self.body, part).offset(self.at, self.pose, points)

    def to_skin(self, part: str, points: Array, flesh: float) -> tuple[Array, Array]:
        """Return the move that rests each point on a part, and whether it is inside that part now."""
        skin, offset = skin_of(self.body, part), self.offset(part, points)
        is_inside = np.linalg.norm(skin.from_core(offset, flesh)[1], axis=-1) < 1
        return self.place(part, skin.resting(offset, flesh)) - points, is_inside
