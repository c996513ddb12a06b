"""The body's own volume: how thick it is around each joint, and what lies inside its trunk."""

import numpy as np

from refpipe.body.feet import flat_foot, roll_of, toe_bend
from refpipe.core.arrays import Array, norm
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, inverse
from refpipe.core.skeleton import SIDES, Body, Joints, Pose, Side

# In legs: how far over the floor each joint is when the flesh around it rests there.
FLESH = {
    "hip": 0.1, "knee": 0.06, "ankle": 0.05, "shoulder": 0.08, "elbow": 0.045, "wrist": 0.04, "skull": 0.1,
    "fingers": 0.02,
}  # fmt: skip
ARM_RADIUS = 0.1  # of the forearm's length
# In lengths of the belly: how far the trunk reaches below the hips, and over how much it fades at its ends.
SEAT, FADES = 0.35, 0.2
STOUTEST = 0.72  # across, in lengths of an arm
CORE = 0.05  # of its radius: nearer to the spine, there is no telling which way is out


def flesh_of(body: Body, joint: str) -> float:
    kind = joint.partition(".")[0]
    return FLESH[{"hips": "hip", "collar": "shoulder"}.get(kind, kind)] * body.leg


def ankle_clearance(body: Body, foot: Array) -> Array:
    """Return the ankle's height when a foot, turned any way, rests on the floor by its lowest point."""
    toe = foot @ about(LEFT, -toe_bend(roll_of(foot, flat_foot(foot))))
    heel = apply(foot, -FORWARD * body.heel - UP * body.ankle_height)[..., 2]
    ball = apply(foot, FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))[..., 2]
    tip = ball + apply(toe, FORWARD * body.toe - UP * body.ball_height)[..., 2]
    lowest = np.minimum.reduce([heel, ball - body.ball_height, tip])
    return np.asarray(np.maximum(-lowest, FLESH["ankle"] * body.leg))


def girth_of(body: Body) -> Array:
    return np.array([body.trunk_width, body.trunk_depth])


def clearable_girth(body: Body) -> Array:
    """Return as much of the trunk as the arms can leave in any pose, and still meet in front of."""
    return np.minimum(girth_of(body), STOUTEST * (body.upper_arm + body.forearm))


def ways_out(body: Body, pose: Pose, at: Joints, side: Side, girth: Array | None = None) -> dict[str, Array]:
    """Return the shortest move out of the clearable trunk, or this `girth`, for points along an arm."""
    names = [f"{joint}.{side}" for joint in ("elbow", "forearm", "wrist", "grip")]
    points = np.stack([at[name] for name in names])
    radii = (clearable_girth(body) if girth is None else girth) / 2 + ARM_RADIUS * body.forearm
    out = np.zeros_like(points)
    for part, base, low, high in (
        ("pelvis", "hips", -SEAT * body.belly, body.belly),
        ("chest", "waist", 0.0, 0.9 * body.ribs),
    ):
        local = apply(inverse(pose[part]), points - at[base])
        depth = np.maximum(norm(local[..., :2] / radii), CORE)
        fade = (np.minimum(local[..., 2] - low, high - local[..., 2]) / (FADES * body.belly) + 1).clip(0, 1)
        push = apply(pose[part], local * [1, 1, 0] * (np.maximum(1 / depth - 1, 0) * fade)[..., None])
        out = np.where((norm(push) > norm(out))[..., None], push, out)
    return dict(zip(names, out, strict=True))


def depth_inside(motion: Motion) -> Array:
    """Return how far, in metres, either arm is inside the trunk at each sample."""
    at = motion.joints()
    ways = [way for side in SIDES for way in ways_out(motion.body, motion.pose, at, side).values()]
    return np.asarray(norm(np.array(ways)).max(0))
