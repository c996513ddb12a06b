"""A load and a slope: the body leans until its weight is back over its feet."""

from dataclasses import replace

import numpy as np

from refpipe.body.carry import COURSE, course
from refpipe.body.feet import ankles_of
from refpipe.body.holding.solve import with_feet_at
from refpipe.body.load import BODY_KG, HAND, Load, loaded_centre
from refpipe.core.arrays import Array, dot, smooth, unit
from refpipe.core.contacts import Ground, in_order, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, from_vector, inverse
from refpipe.core.skeleton import ARM, OTHER, OUTWARD, SIDES, Pose, Side, sided
from refpipe.styling.restyle import bend_elbow, turned_about

# The share of the correction that the spine makes. The hips shift for the rest.
SPINE_SHARE = 0.6
# The head keeps level, and the pelvis leans less than the chest: each part's share of the lean.
LEAN_SHARES = ((["pelvis"], 0.45), (["chest", *sided(ARM[:1])], 1.3), (["neck"], 0.6), (["head"], 0.15))
LEVER = 0.17  # legs that the centre of gravity moves for a lean of one radian, with no load
FURTHEST_LEAN = 0.5  # radians
SHIFT_ROUNDS, OVERSHOOT = 3, 1.1  # the planted legs take back a little of each shift of the hips
# An arm that carries swings less than this share of the other. Two swing less than this, with the forearms
# raised above this (both sines).
CARRYING_SWING, STILL_ARMS, RAISED_FOREARM = 0.35, 0.07, -0.6
STRAINING_KG = 12  # the pose shows most of its strain by this weight
BOX_GAP, THIGH_GAP = 0.04, 0.09  # metres: for the hands beside a box, and from the hip joint to a case
# Radians. With a box, the upper arms and the elbows come forward; with a case, the elbow is just unlocked.
BOX_UPPER_ARM, BOX_ELBOW, CASE_ELBOW = 0.15, 1.25, 0.1
# Radians at full strain: the case is held out, its shoulder drops, and the free arm goes out to balance.
CASE_OUT, SHOULDER_DROP, FREE_ARM_OUT = 0.06, 0.12, 0.42
KEPT_SWING, STRAIN_DAMPS = 0.3, 0.6  # shares of the carrying arm's swing
SAG = 0.06  # legs, under the body's own weight again
GOES_SOMEWHERE = 0.5  # legs
# For each radian of slope: the share by which the hips sink, and the legs by which the weight goes ahead.
SLOPE_CROUCH, SLOPE_LEAN = 0.1, 0.22


def _swing(motion: Motion, side: Side) -> float:
    return float(dot(apply(motion.pose[f"upper_arm.{side}"], -UP), apply(course(motion), FORWARD)).std())


def shows_load(motion: Motion, load: Load) -> bool:
    """Say whether the performer already moves as if carrying this: their carrying arms hardly swing."""
    swings = {side: _swing(motion, side) for side in SIDES}
    if load.grip in HAND:
        return swings[HAND[load.grip]] < CARRYING_SWING * swings[OTHER[HAND[load.grip]]]
    raised = min(apply(motion.pose[f"forearm.{side}"], -UP)[:, 2].mean() for side in SIDES) > RAISED_FOREARM
    return load.grip == "both" and max(swings.values()) < STILL_ARMS and bool(raised)


def _holding(motion: Motion, pose: Pose, load: Load, facing: Array) -> Pose:
    """Put the arms where they hold the load."""
    body, strain = motion.body, float(np.tanh(load.kilograms / STRAINING_KG))
    if load.grip == "both":
        gap = (load.size(body)[0] + BOX_GAP - body.shoulder_width) / 2 / (body.forearm + body.hand)
        for side in SIDES:
            upper = pose["chest"] @ about(LEFT, -BOX_UPPER_ARM) @ about(UP, OUTWARD[side][0] * gap)
            pose = pose.with_parts(
                {f"upper_arm.{side}": upper}
                | dict.fromkeys(sided(ARM[2:], side), upper @ about(LEFT, -BOX_ELBOW))
            )
    elif load.grip in HAND:
        side = HAND[load.grip]
        out, reach = OUTWARD[side][0], body.upper_arm + body.forearm + body.hand
        gap = (body.hip_width / 2 + THIGH_GAP + load.size(body)[0] / 2 - body.shoulder_width / 2) / reach
        hanging = facing @ about(FORWARD, out * (max(gap, 0) + CASE_OUT * strain))
        swung = apply(inverse(facing), apply(motion.pose[f"upper_arm.{side}"], -UP))[:, 1]
        upper = (
            turned_about(facing, LEFT, (swung - swung.mean()) * KEPT_SWING * (1 - STRAIN_DAMPS * strain))
            @ hanging
        )
        pose = bend_elbow(pose.with_parts(dict.fromkeys(sided(ARM[1:], side), upper)), side, CASE_ELBOW)
        pose = pose.turned([f"clavicle.{side}"], turned_about(facing, FORWARD, -out * SHOULDER_DROP * strain))
        pose = pose.turned(
            sided(ARM[1:], OTHER[side]), turned_about(facing, FORWARD, -out * FREE_ARM_OUT * strain)
        )
    return pose


def _balanced(motion: Motion, pose: Pose, load: Load | None, wanted: Array, ankles: Array) -> Motion:
    """Lean the spine and shift the hips until the centre of gravity is over `wanted`."""
    facing, body = course(motion), motion.body

    def error(centre: Array) -> Array:
        return smooth((wanted - centre) * [1, 1, 0], COURSE / motion.step)

    def held(pose: Pose) -> Pose:
        return _holding(motion, pose, load, facing) if load else pose

    lever = LEVER * body.leg * (1 + 2 * (load.kilograms / BODY_KG if load else 0))
    lean = np.cross(UP, error(loaded_centre(body, held(pose), load))) * SPINE_SHARE / lever
    # Only a load in front leans a body back. Down a slope, it sits back on its hips.
    may_lean = bool(load) | (dot(lean, facing[..., 0]) > 0)
    lean = FURTHEST_LEAN * np.tanh(lean / FURTHEST_LEAN) * may_lean[:, None]
    for parts, share in LEAN_SHARES:
        pose = pose.turned(parts, from_vector(lean * share))
    pose = held(pose)
    result = replace(motion, pose=pose)
    for _ in range(SHIFT_ROUNDS):
        pose = pose.moved(error(loaded_centre(body, result.pose, load)) * OVERSHOOT)
        result = with_feet_at(replace(motion, pose=pose), ankles)
    return result


def loaded(motion: Motion, load: Load) -> Motion:
    sag = UP * SAG * load.kilograms / BODY_KG * motion.body.leg
    return _balanced(
        motion,
        motion.pose.moved(-sag),
        load,
        loaded_centre(motion.body, motion.pose, None),
        ankles_of(motion),
    )


def inclined(motion: Motion, degrees: float) -> Motion:
    """Tip the ground up along the way that the body goes, about where it is at time zero."""
    hips, facing = motion.pose.hips, course(motion)
    way = (hips[-1] - hips[0]) * [1, 1, 0]
    way = unit(
        way if np.linalg.norm(way) > GOES_SOMEWHERE * motion.body.leg else apply(facing, FORWARD).mean(0)
    )
    tip, origin = (
        about(np.cross(way, UP), np.radians(degrees)),
        motion.at(max(motion.times[0], 0.0)).hips * [1, 1, 0],
    )

    def tipped(points: Array) -> Array:
        return np.asarray(apply(tip, points - origin) + origin)

    plants = []
    for plant in motion.plants:
        forward = apply(tip @ motion.at((plant.start + plant.end) / 2)[f"foot.{plant.side}"], -LEFT)
        along = unit(np.cross(apply(tip, UP), forward))
        ground = Ground(
            point(tipped(np.array(plant.target.ball))), plant.target.slope + float(np.arcsin(along[2]))
        )
        plants.append(replace(plant, target=ground))
    # The hips stay over the feet, not square to the slope.
    height = hips * UP
    pose = Pose(
        tipped(hips - height) + height * (1 - SLOPE_CROUCH * abs(np.radians(degrees))), motion.pose.rotations
    ).turned(sided(("foot", "toe")), tip)
    ankles, others = tipped(ankles_of(motion)), (one for one in motion.contacts if one not in motion.plants)
    draft = with_feet_at(replace(motion, pose=pose, contacts=in_order([*plants, *others])), ankles)
    # Climbing, the weight goes ahead of the hips; descending, behind them.
    wanted = (
        loaded_centre(motion.body, draft.pose, None)
        + way * SLOPE_LEAN * np.radians(degrees) * motion.body.leg
    )
    return _balanced(draft, draft.pose, None, wanted, ankles)
