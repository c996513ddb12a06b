"""Make a move from its shape and the two loops that it joins.

The shape gives the footfalls, the way in which speed is gained or lost, and what the trunk and the arms do
about it. The loops give the manner: how the body is carried, and how it steps.
"""

from dataclasses import replace

import numpy as np

from refpipe.body.holding.solve import with_feet_at
from refpipe.body.limbs import ARMS
from refpipe.core.arrays import Array, interpolate
from refpipe.core.contacts import INSTANT, Contact, Ground, in_order, point
from refpipe.core.motion import Motion
from refpipe.core.options import Grip
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, mix
from refpipe.core.skeleton import ARM, OUTWARD, SIDES, Pose, bend_angle, sided
from refpipe.cycles.moves import weight
from refpipe.cycles.moves.ends import End, clock
from refpipe.cycles.moves.footwork import distance, footprints, footwork
from refpipe.cycles.moves.shape import Shape
from refpipe.cycles.moves.timing import Timing, tempos, timed

FURTHEST_BOW = 1.15  # radians: a chest that is already carried forward adds less, so as to stay within this
ELBOW_RANGE = (0.1, 2.4)  # radians
KNEE_FOLLOWS_FOOT = 0.7  # and for the rest, the pelvis
CARRYING = {"left": "L", "right": "R", "both": "LR", "back": ""}


def _in_step(timing: Timing, end: End, is_first: bool) -> Array:
    """Return a loop's time at each sample, so that a gait lands whenever the move does."""
    at, alike = (0.0, timing.frame) if is_first else (timing.seconds, timing.seconds - timing.frame)
    if not end.is_gait:
        return timing.times - at
    landings = np.array([step.lands for step in timing.steps if step.lands < timing.seconds + INSTANT])
    if is_first:
        return clock(timing.times, landings, end.landings[end.landings > INSTANT][: len(landings)], at, alike)
    return clock(timing.times, landings, end.landings[end.landings < INSTANT][-len(landings) :], at, alike)


def _leaning(pose: Pose, timing: Timing, grip: Grip | None) -> Pose:
    room = (1 - np.arcsin(-pose["chest"][:, 1, 2]) / FURTHEST_BOW).clip(0, 1)
    pelvis, chest, head = about(LEFT, timing.added(timing.shape.bow).T * room)
    pose = pose.turned(["pelvis"], pelvis).turned(["chest", *sided(ARM[:1])], chest)
    pose = pose.turned(sided(ARM[1:]) * (grip == "both"), chest)
    return pose.turned(["neck"], mix(chest, head, 0.5)).turned(["head"], head)


def _swinging(pose: Pose, timing: Timing, grip: Grip | None) -> Pose:
    """An arm that carries something keeps still."""
    forward, out, elbow = timing.added(timing.shape.arms).T
    for side, arm in zip(SIDES, ARMS, strict=True):
        if grip and side in CARRYING[grip]:
            continue
        bent = bend_angle(pose[arm.upper], pose[arm.lower])
        more = (
            np.clip(bent + elbow, np.minimum(bent, ELBOW_RANGE[0]), np.maximum(bent, ELBOW_RANGE[1])) - bent
        )
        pose = pose.turned([arm.lower, arm.end], about(pose[arm.upper][..., 0], -more))
        swing = about(LEFT, -forward) @ about(FORWARD, OUTWARD[side][0] * out)
        pose = pose.turned(sided(ARM[1:], side), swing)
    return pose


def _turning(pose: Pose, turns: Array) -> Pose:
    pelvis, chest, head = about(UP, turns.T)
    pose = pose.turned(["pelvis"], pelvis).turned(["chest", *sided(ARM)], chest)
    return pose.turned(["neck"], about(UP, turns[:, 1:].mean(1))).turned(["head"], head)


def move_between(
    shape: Shape, ends: tuple[End, End], turn: float, cadence: float, fps: float, on: int, grip: Grip | None
) -> tuple[Motion, Timing]:
    """Return a move that starts at time zero, with a little of each loop around it. `turn` is in radians."""
    tempo, body = tempos(shape, ends, cadence), ends[0].motion.body
    timing = timed(shape, tempo, ends, fps, on)
    times, going, travels = timing.times, timing.going, ends[0].is_gait or ends[1].is_gait
    clocks = [_in_step(timing, end, end_number == 0) for end_number, end in enumerate(ends)]
    first, last = (end.motion.at(when) for end, when in zip(ends, clocks, strict=True))

    path, balls = weight.stretched(timing, tempo, ends)
    offset = FORWARD * distance(timing, ends[1], balls[2:, 1]) * travels
    prints = {side: footprints(side, timing, ends, balls[2:, 1], turn, offset) for side in SIDES}
    feet = [footwork(side, timing, ends, prints[side]) for side in SIDES]
    in_loops = np.where(going[:, None] < 0.5, first.hips, apply(about(UP, turn), last.hips) + offset)
    over = weight.over_the_feet(timing, path, balls, prints, in_loops[:, :2], travels)
    height = weight.height(timing, first.hips[:, 2] + (last.hips - first.hips)[:, 2] * going, ends[0])

    pose = Pose(np.column_stack([over, height]), mix(first.rotations, last.rotations, going[:, None]))
    turns = timing.rising(shape.turn) * turn
    pose = _turning(_swinging(_leaning(pose, timing, grip), timing, grip), turns)
    for side, foot in zip(SIDES, feet, strict=True):
        knee = (
            KNEE_FOLLOWS_FOOT * (foot.turn - foot.turn[0]) * bool(turn)
            + (1 - KNEE_FOLLOWS_FOOT) * turns[:, 0]
        )
        pose = pose.turned([f"thigh.{side}"], about(UP, knee)).with_parts({f"foot.{side}": foot.foot})
    plants = [
        Contact(one.start, one.end, f"foot.{side}", Ground(point(one.ball))).within(times[0], times[-1])
        for side in SIDES
        for one in prints[side]
        if one.end > times[0] and one.start < times[-1]
    ]
    doubts = [
        interpolate(when, end.motion.times, end.motion.doubt) for end, when in zip(ends, clocks, strict=True)
    ]
    doubt = doubts[0] + (doubts[1] - doubts[0]) * going[:, None]
    draft = replace(Motion.of(body, times, pose, in_order(plants)), doubt=doubt)
    return with_feet_at(draft, np.stack([foot.ankle for foot in feet], 1)), timing
