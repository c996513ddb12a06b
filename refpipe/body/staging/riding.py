"""Lay some parts of a motion over another body's hips and legs."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.staging.stance import facing
from refpipe.body.staging.touches import object_of
from refpipe.core.arrays import Array
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, about, apply, inverse, mix
from refpipe.core.scene import Scene
from refpipe.core.skeleton import LEG, PARTS, SIDES, Pose, sided


@dataclass(frozen=True)
class Mount:
    motion: Motion  # of the body that is ridden
    parts: Collection[str]  # of the rig, that the rider keeps
    centre_share: float  # of the turn from pelvis to chest, that the control which carries those parts has

    def carrier(self, pose: Pose, part: str) -> Array:
        """Return the rotation of what carries a part of a pose: the nearest that the rider does not keep."""
        if part.startswith(LEG):
            return pose["pelvis"]
        if "chest" in self.parts:
            return mix(pose["pelvis"], pose["chest"], self.centre_share)
        return pose["pelvis" if part == "pelvis" else "chest"]


def ridden(scene: Scene, mount: Mount) -> Scene:
    """Carry the performer, and their cameras, on the mount. Only their hands go on holding anything."""
    motion = scene.lead
    own, under = motion.pose, mount.motion.at(motion.times)
    turns = [mount.carrier(under, part) @ inverse(mount.carrier(own, part)) for part in PARTS]
    rotations = np.stack(turns, 1) @ own.rotations
    legs = [part for side in SIDES if f"leg.{side}" not in mount.parts for part in sided(LEG, side)]
    pose = Pose(under.hips, rotations).with_parts({part: under[part] for part in legs})
    contacts = tuple(
        one
        for one in motion.contacts
        if one.kind in ("hand", "arm")
        and one.part in mount.parts
        and (object_of(one) or (one.other_part or "").startswith(("hand", "arm", "head", "trunk")))
    )
    turn = about(UP, np.asarray(facing(pose) - facing(own)))
    cameras = (
        replace(one, position=apply(turn, one.position - own.hips) + under.hips, rotation=turn @ one.rotation)
        for one in (camera.at(motion.times) for camera in scene.cameras)
    )
    return replace(scene.with_lead(replace(motion, pose=pose, contacts=contacts)), cameras=tuple(cameras))
