"""Carry the arms round a trunk that is too stout for the solver to clear.

Its nearest way out of such a one is up and over. An animator would spread the arms, and turn the elbows out.
"""

from dataclasses import replace

import numpy as np

from refpipe.body.clearance import held_spans
from refpipe.body.fading import during
from refpipe.body.flesh import ARM_RADIUS, clearable_girth, girth_of, ways_out
from refpipe.body.limbs import ARMS, Limb, reaching
from refpipe.core.arrays import Array, Seconds, dot, norm, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, about, apply
from refpipe.core.skeleton import OUTWARD, Body, Pose, joints

WIDEST_SPREAD = 0.7  # a sine
SWIVELS = np.radians(np.arange(0, 61, 12))
SWIVEL_COSTS = 0.06  # upper arms that an elbow may stay inside, to save turning it out by a radian
BLUR: Seconds = 0.05


def _spread(body: Body, pose: Pose, arm: Limb, free: Array) -> Pose:
    overhang = (body.trunk_width - body.shoulder_width) / 2 + ARM_RADIUS * body.forearm
    hangs = dot(pose[arm.upper][..., 2], pose["chest"][..., 2]).clip(0)
    angle = np.arcsin(np.clip(overhang / body.upper_arm, 0, WIDEST_SPREAD)) * hangs * free
    axis = apply(pose["chest"], FORWARD) * OUTWARD[arm.side][0]
    return pose.turned([arm.upper, arm.lower, arm.end], about(axis, angle))


def _hand_out(body: Body, pose: Pose, arm: Limb, free: Array, blur: float) -> Pose:
    at = joints(body, pose)
    ways = ways_out(body, pose, at, arm.side, girth_of(body))
    wrist, grip = ways[arm.last], ways[arm.beyond[0]]
    way = smooth(np.where((norm(grip) > norm(wrist))[:, None], grip, wrist), blur)
    return reaching(body, pose, arm, at[arm.last] + way * free[:, None])


def _elbow_out(body: Body, pose: Pose, arm: Limb, free: Array, blur: float) -> Pose:
    at = joints(body, pose)
    line = unit(at[arm.last] - at[arm.root])
    goes = dot(np.cross(line, at[arm.middle] - at[arm.root]), apply(pose["chest"], OUTWARD[arm.side]))
    outwards = smooth(np.sign(goes), blur) * free

    def swivelled(angle: Array) -> Pose:
        return pose.turned([arm.upper, arm.lower], about(line, angle * outwards))

    def depth(angle: Array) -> Array:
        tried = swivelled(angle)
        ways = ways_out(body, tried, joints(body, tried), arm.side, girth_of(body))
        return np.asarray(np.maximum(norm(ways[arm.middle]), norm(ways[arm.lower])) / body.upper_arm)

    best = np.argmin([depth(angle) + SWIVEL_COSTS * angle for angle in SWIVELS], 0)
    return swivelled(smooth(SWIVELS[best], blur))


def round_the_trunk(motion: Motion) -> Motion:
    body, pose, blur = motion.body, motion.pose, BLUR / motion.step
    for arm in ARMS if (girth_of(body) > clearable_girth(body)).any() else ():
        free = 1 - during(held_spans(motion, arm.side), motion.times)
        pose = _elbow_out(
            body, _hand_out(body, _spread(body, pose, arm, free), arm, free, blur), arm, free, blur
        )
    return replace(motion, pose=pose)
