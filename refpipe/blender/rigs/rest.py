"""A rig at rest, in refpipe's terms: its proportions, and how each part lies."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from refpipe.blender.scene.skins import skinned_meshes, unit_metres
from refpipe.core.arrays import Array, across, norm, unit
from refpipe.core.errors import RigError
from refpipe.core.rotations import FORWARD, LEFT, UP, about, from_up
from refpipe.core.skeleton import SIDES, Body


@dataclass(frozen=True)
class Rest:
    """Positions and rotations are in the armature's own space; `body` is in the world's units."""

    body: Body
    parts: dict[str, Array]  # the rotation that each part of a `Pose` has when the rig is at rest
    floor: float
    lean: float  # radians by which the shoulders are ahead of the hips
    scale: float  # of the object
    turn: Array  # the object's rotation
    origin: Array  # and its place
    metres: float = 1.0  # in one unit of the world

    @property
    def real_body(self) -> Body:
        """The body in metres."""
        return self.body.scaled(self.metres)


def _limb(points: list[Array], usual_hinge: Array, sign: int) -> list[Array]:
    """Return the rest rotation of each bone along a limb, about the hinge that it is bent on."""
    bones = unit(np.diff(points, axis=0))
    bend = np.cross(bones[0], bones[1]) * sign
    return [from_up(-bone, bend if norm(bend) > 2e-3 else usual_hinge) for bone in bones]


def _girth(
    armature: bpy.types.Object, joints: dict[str, str], low: Array, high: Array, default: Array
) -> Array:
    """Return the trunk's width and depth, from the skin that the spine carries."""
    found = []
    limbs = [
        armature.data.bones[joints[f"{joint}.{side}"]]
        for joint in ("upper_arm", "forearm", "hand")
        for side in SIDES
    ]
    for thing in skinned_meshes(armature):
        points = np.empty((len(thing.data.vertices), 3), np.float32)
        thing.data.vertices.foreach_get("co", points.ravel())
        move = np.array(armature.matrix_world.inverted() @ thing.matrix_world)
        points = points @ move[:3, :3].T + move[:3, 3]
        share = (points[:, 2] - low[2]) / (high[2] - low[2])
        trunk = (share > 0) & (share < 0.75) & (abs(points[:, 0]) < 1.1 * abs(limbs[0].head_local.x))
        for bone in limbs:  # an arm that hangs beside the ribs is not ribs
            head, along = np.array(bone.head_local), np.array(bone.tail_local - bone.head_local)
            nearest = head + np.outer(((points - head) @ along / (along @ along)).clip(0, 1), along)
            trunk &= norm(points - nearest) > 0.2 * limbs[0].length
        found.append(points[trunk, :2])
    skin = np.concatenate([np.zeros((0, 2)), *found])
    return (
        np.asarray(0.95 * np.ptp(np.percentile(skin, (2, 98), axis=0), axis=0)) if len(skin) > 20 else default
    )


def measure(armature: bpy.types.Object, joints: dict[str, str], fingers: dict[str, list[str]]) -> Rest:
    placed = np.array(armature.matrix_world)
    scales = norm(placed[:3, :3].T)
    if np.ptp(scales) > 0.01 * scales.max() or np.linalg.det(placed[:3, :3]) <= 0:
        raise RigError(
            f"'{armature.name}' is scaled unevenly or mirrored.",
            "Apply its scale (Object > Apply > Scale) and save.",
        )

    def head(joint: str) -> Array:
        return np.array(armature.data.bones[joints[joint]].head_local)

    def tail(joint: str) -> Array:
        return np.array(armature.data.bones[joints[joint]].tail_local)

    def length(start: str, end: str) -> float:
        return float(np.mean([norm(head(f"{end}.{side}") - head(f"{start}.{side}")) for side in SIDES]))

    hips, collar = ((head(f"{joint}.L") + head(f"{joint}.R")) / 2 for joint in ("thigh", "upper_arm"))
    trunk = collar - hips
    if unit(trunk)[2] < 0.6:
        raise RigError(
            f"'{armature.name}' does not stand upright at rest: it looks like a quadruped.",
            "refpipe keys human figures only.",
        )
    parts = dict.fromkeys(("pelvis", "chest", "neck", "head", "clavicle.L", "clavicle.R"), np.eye(3))
    for s in SIDES:
        arm = [head(f"upper_arm.{s}"), head(f"forearm.{s}"), head(f"hand.{s}"), tail(f"hand.{s}")]
        parts[f"upper_arm.{s}"], parts[f"forearm.{s}"], parts[f"hand.{s}"] = _limb(
            arm, np.cross(FORWARD, arm[2] - arm[0]), -1
        )
        if (index := fingers[f"index.{s}"]) and (pinky := fingers[f"pinky.{s}"]):
            first, last = (np.array(armature.data.bones[chain[0]].head_local) for chain in (index, pinky))
            along = unit((first + last) / 2 - arm[2])
            parts[f"hand.{s}"] = from_up(-along, np.cross(across(first - last, along), along))
        leg = [head(f"thigh.{s}"), head(f"shin.{s}"), head(f"foot.{s}")]
        parts[f"thigh.{s}"], parts[f"shin.{s}"] = _limb(leg, LEFT, 1)
        x, y, _ = head(f"toe.{s}") - leg[2]
        parts[f"foot.{s}"] = parts[f"toe.{s}"] = about(UP, np.arctan2(x, -y))
    ankle, ball, heel = head("foot.L"), head("toe.L"), (head("heel.L") + tail("heel.L")) / 2
    ahead, width = parts["foot.L"] @ FORWARD, float(norm(head("upper_arm.L") - head("upper_arm.R")))
    body = Body(
        hip_width=float(norm(head("thigh.L") - head("thigh.R"))),
        thigh=length("thigh", "shin"),
        shin=length("shin", "foot"),
        ankle_height=ankle[2] - heel[2],
        heel=(ankle - heel) @ ahead,
        ball=(ball - ankle) @ ahead,
        ball_height=ball[2] - heel[2],
        toe=(tail("toe.L") - ball) @ ahead,
        belly=0.44 * float(norm(trunk)),
        ribs=0.56 * float(norm(trunk)),
        shoulder_width=width,
        neck=head("head")[2] - collar[2],
        head=float(norm(tail("head") - head("head"))),
        upper_arm=length("upper_arm", "forearm"),
        forearm=length("forearm", "hand"),
        hand=float(norm(tail("hand.L") - head("hand.L"))),
    )
    wide, deep = _girth(armature, joints, hips, collar, np.array([0.75, 0.53]) * width)
    body = replace(body, trunk_width=float(wide), trunk_depth=float(deep)).scaled(float(scales.mean()))
    return Rest(
        body,
        parts,
        float(heel[2]),
        float(np.arctan2(-trunk[1], trunk[2])),
        float(scales.mean()),
        placed[:3, :3] / scales,
        placed[:3, 3],
        unit_metres(armature),
    )
