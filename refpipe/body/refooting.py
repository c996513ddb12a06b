"""Give steps to legs whose feet are far larger, or whose hips are far wider, than a person's.

A large foot that rolled as far as a person's would throw its ankle half a leg ahead, and wide hips that swung
as far would lift a foot off the ground. So each turns only as far as moves its joint as the person's did.
"""

from dataclasses import replace

import numpy as np

from refpipe.body.feet import ankles_of, flat_foot, roll_of
from refpipe.body.limbs import LONGEST_REACH, legs_to
from refpipe.core.arrays import Array, Seconds, ease, norm, smooth
from refpipe.core.motion import Motion
from refpipe.core.rotations import LEFT, UP, about, heading, mix
from refpipe.core.skeleton import SIDES, Body, Joints, Side, joints

FEET_BLUR: Seconds = 0.12  # takes a swing's wobble out of the way that the feet point
NEARLY_STRAIGHT, STRAIGHT, HIGHEST_RISE = 0.99, 0.997, 0.005  # legs


def _foot_size(body: Body) -> float:
    return float(np.hypot(body.ankle_height, body.ball))


def toned_down(draft: Motion, was: Body) -> Motion:
    """`draft` has the new body in the old one's pose. Both have legs of one length."""
    body, pose, slope = draft.body, draft.pose, np.mean([plant.target.slope for plant in draft.plants])
    for side in SIDES:
        flat = flat_foot(foot := pose[f"foot.{side}"], slope)
        less = roll_of(foot, flat) * (min(_foot_size(was) / _foot_size(body), 1) - 1)
        pose = pose.turned([f"foot.{side}"], about(flat[..., 0], less))
    facing = np.mean([np.unwrap(heading(pose[f"foot.{side}"])) for side in SIDES], 0)
    facing += np.round((heading(pose["pelvis"][0]) - facing[0]) / np.pi) * np.pi
    pitch = np.arcsin(pose["pelvis"][:, 2, 1])
    square = about(UP, smooth(facing, FEET_BLUR / draft.step)) @ about(LEFT, pitch)
    pose = pose.with_parts({"pelvis": mix(square, pose["pelvis"], min(was.hip_width / body.hip_width, 1))})
    # A thigh that is longer than its shin would also move the ankle.
    old, new = joints(was, draft.pose), joints(body, pose)
    ankles = [new[f"hip.{side}"] + old[f"ankle.{side}"] - old[f"hip.{side}"] for side in SIDES]
    return replace(draft, pose=legs_to(body, pose, np.stack(ankles, 1)))


def _under_the_hip(motion: Motion, reach: Array) -> Array:
    """Return how far the hips would rise for each leg to have this share of its length, (n, 2)."""
    at = motion.joints()
    spans = np.stack([at[f"hip.{side}"] - at[f"ankle.{side}"] for side in SIDES], 1)
    upright = np.sqrt(((reach * motion.body.leg) ** 2 - norm(spans[..., :2]) ** 2).clip(0))
    return np.asarray(upright - spans[..., 2])


def standing_as_tall(motion: Motion, source: Motion) -> Motion:
    """Straighten again the legs that are straight in the `source`. A millimetre of height bends a knee."""
    at = source.joints()
    reach = np.column_stack([norm(at[f"hip.{s}"] - at[f"ankle.{s}"]) for s in SIDES]) / source.body.leg
    straight = ease((reach - NEARLY_STRAIGHT) / (STRAIGHT - NEARLY_STRAIGHT))
    wanted = (_under_the_hip(motion, reach) * straight).max(1)
    down = np.column_stack([motion.planted(side) for side in SIDES])
    room = np.where(down, _under_the_hip(motion, np.array(LONGEST_REACH)), np.inf).min(1)
    rise = np.minimum(wanted, room).clip(0, HIGHEST_RISE * motion.body.leg)
    return replace(
        motion, pose=legs_to(motion.body, motion.pose.moved(np.outer(rise, UP)), ankles_of(motion))
    )


def _lowest(body: Body, at: Joints, side: Side) -> Array:
    heel, ball, tip = (at[f"{joint}.{side}"][:, 2] for joint in ("heel", "ball", "tip"))
    return np.asarray(np.min([heel, ball - body.ball_height, tip], 0))


def stepping_clear(motion: Motion, source: Motion) -> Motion:
    """Lift each swinging sole as high as that of the `source`, which has legs of the same length."""
    ankles, at, old = ankles_of(motion), motion.joints(), source.joints()
    for column, side in enumerate(SIDES):
        own, wanted = _lowest(motion.body, at, side), _lowest(source.body, old, side)
        ankles[:, column, 2] += (wanted - own).clip(0) * ~motion.planted(side)
    return replace(motion, pose=legs_to(motion.body, motion.pose, ankles))
