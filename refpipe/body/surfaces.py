"""The outside of each part, as something that another part can rest on, in sizes that suit any body."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.flesh import FLESH
from refpipe.core.arrays import Array, norm
from refpipe.core.rotations import apply, inverse
from refpipe.core.skeleton import Body, Joints, Pose

HEAD_RADIUS = 0.55  # of its height


@dataclass(frozen=True)
class Surface:
    """A capsule that runs down a part from one of its joints to another, or a ball around one."""

    joint: str
    end: str
    turns_with: str
    sizes: Array  # its radius each way across the part, and its length along it
    long: float  # 1 if it runs down from its joint, -1 if up, and 0 for a ball

    def place(self, at: Joints, pose: Pose, offset: Array) -> Array:
        """Return where an offset, in the part's own axes and sizes, is at each sample."""
        return np.asarray(at[self.joint] + apply(pose[self.turns_with], offset * self.sizes))

    def offset(self, at: Joints, pose: Pose, points: Array) -> Array:
        return np.asarray(apply(inverse(pose[self.turns_with]), points - at[self.joint]) / self.sizes)

    def from_core(self, offset: Array, flesh: float) -> tuple[Array, Array]:
        """Return the nearest point of its axis, and the way from there: 1 long where flesh rests on it."""
        core = np.zeros_like(offset)
        core[..., 2] = offset[..., 2].clip(min(-self.long, 0), max(-self.long, 0))
        radii = np.array([*self.sizes[:2], self.sizes[2] if not self.long else self.sizes[:2].min()])
        return core, (offset - core) * self.sizes / (radii + flesh)

    def resting(self, offset: Array, flesh: float) -> Array:
        """Return the offset nearest to this one at which a joint with this much flesh touches."""
        core, way = self.from_core(offset, flesh)
        return np.asarray(core + (offset - core) / np.maximum(norm(way), 1e-6)[..., None])


def surface_of(body: Body, part: str) -> Surface:
    kind, dot, side = part.partition(".")
    knee, elbow, thigh = (FLESH[joint] * body.leg for joint in ("knee", "elbow", "hip"))
    trunk = body.trunk_width / 2, body.trunk_depth / 2
    joint, end, turns_with, sizes, long = {
        "head": ("skull", "skull", "head", [HEAD_RADIUS * body.head] * 3, 0),
        "trunk": ("waist", "collar", "chest", [*trunk, body.ribs], -1),
        "hips": ("waist", "hips", "pelvis", [*trunk, body.belly], 1),
        "arm": ("elbow", "wrist", "forearm", [elbow, elbow, body.forearm], 1),
        "hand": ("wrist", "wrist", "hand", [body.hand] * 3, 0),
        "leg": ("hip", "knee", "thigh", [thigh, thigh, body.thigh], 1),
        "knee": ("knee", "knee", "thigh", [knee] * 3, 0),
        "foot": ("ankle", "ankle", "foot", [body.ankle_height] * 3, 0),
    }[kind]
    return Surface(joint + dot + side, end + dot + side, turns_with + dot + side, np.array(sizes), long)
