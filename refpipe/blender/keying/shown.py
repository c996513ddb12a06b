"""Where a rig really has its joints. Its spine and collarbones bend elsewhere than a `Pose`'s."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from refpipe.blender.rigs.controls import evaluated
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.arrays import Array
from refpipe.core.rotations import UP, apply, nearest
from refpipe.core.skeleton import PARTS, SIDES, Joints, Pose

# From the wrist to the fingertips, in lengths of the hand up to its knuckles.
FINGERTIPS = 1.8
# The part that starts at each joint of a limb.
STARTS = {
    "hip": "thigh",
    "knee": "shin",
    "ankle": "foot",
    "shoulder": "upper_arm",
    "elbow": "forearm",
    "wrist": "hand",
}
LIMB_JOINTS = {f"{joint}.{side}": f"{part}.{side}" for joint, part in STARTS.items() for side in SIDES}


@dataclass(frozen=True)
class Shown:
    """Many poses of a rig, in the world."""

    at: Joints
    pose: Pose

    @classmethod
    def of(cls, rig: Rig, posings: Iterable[object], travel: Array) -> "Shown":
        """Read the rig after each of some `posings`, and add the travel that it does not show."""
        bones, body, matrices = [rig.joints[part] for part in PARTS], rig.rest.body, []
        for _ in posings:
            posed = evaluated(rig.armature)
            matrices.append([posed.matrix_world @ posed.pose.bones[name].matrix for name in bones])
        placed = np.array(matrices)
        starts = dict(zip(PARTS, placed[..., :3, 3].swapaxes(0, 1) + travel, strict=True))
        at = {joint: starts[part] for joint, part in LIMB_JOINTS.items()}
        at |= {"hips": (at["hip.L"] + at["hip.R"]) / 2, "collar": (at["shoulder.L"] + at["shoulder.R"]) / 2}
        at_rest = np.array(
            [rig.armature.data.bones[name].matrix_local.to_3x3().transposed() for name in bones]
        )
        pose = Pose(
            at["hips"], nearest(placed[..., :3, :3]) @ at_rest @ [rig.rest.parts[part] for part in PARTS]
        )
        at["skull"] = starts["head"] + apply(pose["head"], UP * body.head / 2)
        at["waist"] = at["hips"] + apply(pose["pelvis"], UP * body.belly)
        for side in SIDES:
            at[f"fingers.{side}"] = at[f"wrist.{side}"] - apply(
                pose[f"hand.{side}"], UP * FINGERTIPS * body.hand
            )
        return cls(at, pose)
