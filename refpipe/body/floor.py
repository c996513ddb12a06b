"""How each part lies on the floor, and keeping free limbs out of it."""

import numpy as np

from refpipe.body.feet import flat_foot, roll_of
from refpipe.core.arrays import Array, ease, norm, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, between, from_up
from refpipe.core.skeleton import OUTWARD, SIDES, Body, Pose, Side, joints

# In legs: how far over the floor each joint is when the flesh around it rests there.
FLESH = {"hip": 0.1, "knee": 0.06, "ankle": 0.05, "shoulder": 0.08, "elbow": 0.045, "wrist": 0.04}
HEAD_FLESH, FINGER_FLESH = 0.1, 0.02
# Toes bend under the foot as far as this, until it has rolled so far over that they point instead.
DEEPEST_TUCK, TUCKED_UNTIL, POINTED_FROM = np.radians([80, 105, 135])


def floor_of(motion: Motion) -> float:
    """Return the height of the lowest ground. That is zero, unless the way goes down a slope or stairs."""
    return min([0.0, *(plant.ball[2] for plant in motion.plants)])


def resting_toe(foot: Array) -> Array:
    """Return the toe of a foot that is on the floor: tucked under it, or pointed in line with it."""
    roll = roll_of(foot, flat_foot(foot, 0.0))
    pointed = ease((roll - TUCKED_UNTIL) / (POINTED_FROM - TUCKED_UNTIL))
    return np.asarray(foot @ about(LEFT, -roll.clip(0, DEEPEST_TUCK) * (1 - pointed)))


def ankle_clearance(body: Body, foot: Array, toe: Array) -> Array:
    """Return the ankle's height when the lowest point of a foot, turned any way, is on the floor."""
    heel = apply(foot, -FORWARD * body.heel - UP * body.ankle_height)[..., 2]
    ball = apply(foot, FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))[..., 2]
    tip = ball + apply(toe, FORWARD * body.toe - UP * body.ball_height)[..., 2]
    lowest = np.minimum.reduce([heel, ball - body.ball_height, tip])
    return np.asarray(np.maximum(-lowest, FLESH["ankle"] * body.leg))


def palm_down(body: Body, hand: Array, side: Side, wrist_height: float) -> Array:
    """Return the hand, nearest to this one, whose palm lies on the floor.

    A wrist that is higher than the palm is thick rests on its fingers, so the hand slopes down to them.
    """
    fingers, thumb = apply(hand, -UP), apply(hand, FORWARD)
    outward = OUTWARD[side][0]
    ahead = unit((fingers + outward * np.cross(UP, thumb)) * [1, 1, 0])
    raised = max(wrist_height - FLESH["wrist"] * body.leg, 0.0)
    slope = np.arcsin(min(raised / (2 * body.hand), 1.0))  # the fingers are as long as the palm
    along = ahead * np.cos(slope) - UP * np.sin(slope)
    return from_up(-along, outward * (UP + ahead * np.tan(slope)))


def raised(bone: Array, least_rise: Array) -> Array:
    """Tip vectors up, as little as can be, until they rise by at least this much."""
    length = norm(bone)
    rise = np.maximum(bone[..., 2], np.minimum(least_rise, length))
    level = unit(bone * [1, 1, 0]) * np.sqrt(np.maximum(length**2 - rise**2, 0))[..., None]
    return np.asarray(level + UP * rise[..., None])


def lift_limbs(motion: Motion, pose: Pose, held: dict[str, Array]) -> Pose:
    """Tip each bone of the limbs up out of the floor, but for the samples in which that part is `held`."""
    body, floor = motion.body, floor_of(motion)
    for s in SIDES:
        hand, foot = f"hand.{s}", f"foot.{s}"
        for part, start, end, clearance, end_part in (
            ("upper_arm", "shoulder", "elbow", FLESH["elbow"] * body.leg, hand),
            ("forearm", "elbow", "wrist", FLESH["wrist"] * body.leg, hand),
            ("hand", "wrist", "grip", None, hand),
            ("thigh", "hip", "knee", FLESH["knee"] * body.leg, foot),
            ("shin", "knee", "ankle", ankle_clearance(body, pose[foot], pose[f"toe.{s}"]), foot),
        ):
            at = joints(body, pose)
            bone = at[f"{end}.{s}"] - at[f"{start}.{s}"]
            over = at[f"{start}.{s}"][:, 2] - floor
            # The fingers reach as far again beyond the knuckles.
            least = (FINGER_FLESH * body.leg - over) / 2 if clearance is None else clearance - over
            least = np.where(held[end_part], -np.inf, least)
            pose = pose.turned([f"{part}.{s}"], between(bone, raised(bone, least)))
    return pose
