"""A load and a slope: the body leans until its weight is back over its feet."""

from dataclasses import replace

import numpy as np

from refpipe.body.carry import COURSE, course
from refpipe.body.feet import ankles_of, plant_feet
from refpipe.body.load import BODY_KG, HAND, Load, loaded_centre
from refpipe.core.arrays import Array, dot, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, from_vector, inverse
from refpipe.core.skeleton import ARM, OTHER, OUTWARD, SIDES, Pose, Side, sided
from refpipe.styling.restyle import bend_elbow, replanted, turned_about

# The share of the correction that the spine makes. The hips shift for the rest.
SPINE_SHARE = 0.6


def _swing(motion: Motion, side: Side) -> float:
    return float(dot(apply(motion.pose[f"upper_arm.{side}"], -UP), apply(course(motion), FORWARD)).std())


def shows_load(motion: Motion, load: Load) -> bool:
    """Say whether the performer already moves as if carrying this: their carrying arms hardly swing."""
    swings = {side: _swing(motion, side) for side in SIDES}
    if load.grip in HAND:
        return swings[HAND[load.grip]] < 0.35 * swings[OTHER[HAND[load.grip]]]
    raised = min(apply(motion.pose[f"forearm.{side}"], -UP)[:, 2].mean() for side in SIDES) > -0.6
    return load.grip == "both" and max(swings.values()) < 0.07 and bool(raised)


def _holding(motion: Motion, pose: Pose, load: Load, facing: Array) -> Pose:
    """Put the arms where they hold the load."""
    body, strain = motion.body, float(np.tanh(load.kilograms / 12))
    if load.grip == "both":
        gap = (load.size(body)[0] + 0.04 - body.shoulder_width) / 2 / (body.forearm + body.hand)
        for side in SIDES:
            upper = pose["chest"] @ about(LEFT, -0.15) @ about(UP, OUTWARD[side][0] * gap)
            pose = pose.with_parts(
                {f"upper_arm.{side}": upper} | dict.fromkeys(sided(ARM[2:], side), upper @ about(LEFT, -1.25))
            )
    elif load.grip in HAND:
        side = HAND[load.grip]
        out, reach = OUTWARD[side][0], body.upper_arm + body.forearm + body.hand
        gap = (body.hip_width / 2 + 0.09 + load.size(body)[0] / 2 - body.shoulder_width / 2) / reach
        hanging = facing @ about(FORWARD, out * (max(gap, 0) + 0.06 * strain))
        swung = apply(inverse(facing), apply(motion.pose[f"upper_arm.{side}"], -UP))[:, 1]
        upper = turned_about(facing, LEFT, (swung - swung.mean()) * 0.3 * (1 - 0.6 * strain)) @ hanging
        pose = bend_elbow(pose.with_parts(dict.fromkeys(sided(ARM[1:], side), upper)), side, 0.1)
        pose = pose.turned([f"clavicle.{side}"], turned_about(facing, FORWARD, -out * 0.12 * strain))
        pose = pose.turned(sided(ARM[1:], OTHER[side]), turned_about(facing, FORWARD, -out * 0.42 * strain))
    return pose


def _balanced(motion: Motion, pose: Pose, load: Load | None, wanted: Array, ankles: Array) -> Motion:
    """Lean the spine and shift the hips until the centre of gravity is over `wanted`."""
    facing, body = course(motion), motion.body

    def error(centre: Array) -> Array:
        return smooth((wanted - centre) * [1, 1, 0], COURSE / motion.step)

    def held(pose: Pose) -> Pose:
        return _holding(motion, pose, load, facing) if load else pose

    # A lean of one radian moves the centre about this far.
    lever = 0.17 * body.leg * (1 + 2 * (load.kilograms / BODY_KG if load else 0))
    lean = np.cross(UP, error(loaded_centre(body, held(pose), load))) * SPINE_SHARE / lever
    lean = 0.5 * np.tanh(lean / 0.5)
    # The head keeps level, and the pelvis leans less than the chest.
    for parts, share in (
        (["pelvis"], 0.45),
        (["chest", *sided(ARM[:1])], 1.3),
        (["neck"], 0.6),
        (["head"], 0.15),
    ):
        pose = pose.turned(parts, from_vector(lean * share))
    pose = held(pose)
    result = replace(motion, pose=pose)
    for _ in range(3):
        pose = pose.moved(error(loaded_centre(body, result.pose, load)) * 1.1)
        result = replanted(motion, pose, ankles)
    return result


def loaded(motion: Motion, load: Load) -> Motion:
    sag = UP * 0.06 * load.kilograms / BODY_KG * motion.body.leg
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
    way = unit(way if np.linalg.norm(way) > 0.5 * motion.body.leg else apply(facing, FORWARD).mean(0))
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
        plants.append(
            replace(
                plant.placed(tipped(np.array(plant.ball))), slope=plant.slope + float(np.arcsin(along[2]))
            )
        )
    # The hips stay over the feet, not square to the slope.
    height = hips * UP
    pose = Pose(
        tipped(hips - height) + height * (1 - 0.1 * abs(np.radians(degrees))), motion.pose.rotations
    ).turned(sided(("foot", "toe")), tip)
    ankles = tipped(ankles_of(motion))
    draft = plant_feet(replace(motion, pose=pose, plants=tuple(plants)), ankles)
    # Climbing, the weight goes ahead of the hips; descending, behind them.
    wanted = loaded_centre(motion.body, draft.pose, None) + way * 0.22 * np.radians(degrees) * motion.body.leg
    return _balanced(draft, draft.pose, None, wanted, ankles)
