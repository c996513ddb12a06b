"""Feet and fingers, which every kind of rig poses by the same rules."""

import numpy as np

from refpipe.blender.keying.performance import Footing
from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.hands import FAN, FINGERS, SPREAD, THUMB, THUMB_ACROSS, joints_of
from refpipe.core.arrays import Array, across, unit
from refpipe.core.rotations import FORWARD, UP, about, inverse
from refpipe.core.skeleton import OUTWARD, Body, Pose, Side, joints

# A thumb bends towards the little finger, and by this share towards the palm's side of the hand.
THUMB_INWARDS = 0.3


def standing(body: Body, side: Side, pose: Pose, footing: Footing) -> tuple[Array, Array, Array, Array]:
    """Return the foot's rotation and ankle as if it lay flat, its roll, and the ankle once it has rolled."""
    foot, down = pose[f"foot.{side}"], footing.down
    flat = footing.bank @ flat_foot(inverse(footing.bank) @ foot, footing.slope)
    free = joints(body, pose)[f"ankle.{side}"]
    roll = roll_of(foot, flat) * down
    lying, rolled = (
        np.where(down[:, None], footing.ball + ankle_over_ball(body, flat, by), free)
        for by in (0 * roll, roll)
    )
    return np.where(down[:, None, None], flat, foot), lying, roll, rolled


def curl_axis(side: Side, hand: Array, digit: str, along: Array) -> Array:
    """Return the axis about which a bone of a digit closes."""
    palm = hand @ -OUTWARD[side]
    if digit == "thumb":
        return unit(np.cross(along, hand @ -FORWARD + THUMB_INWARDS * palm))
    return np.cross(hand @ -UP, palm)


def curls(
    side: Side, hand: Array, chains: dict[str, list[str]], along: dict[str, Array], shape: Array
) -> dict[str, Array]:
    """Return each finger bone's turn against the one before it, whatever curl the rig has at rest.

    `hand` is the hand's rotation at rest, `chains` the bones of each digit, and `along` the way that each
    bone points. All are in the armature's space.
    """
    palm, turns = hand @ -OUTWARD[side], {}
    for finger in FINGERS:
        before, axis = hand @ -UP, curl_axis(side, hand, finger, hand @ -UP)
        fan = about(np.cross(hand @ -UP, hand @ FORWARD), FAN[finger] * shape[:, SPREAD])
        for name, bend in zip(chains[finger], shape[:, joints_of(finger)].T, strict=False):
            at_rest = np.arctan2(np.cross(before, along[name]) @ axis, across(before, axis) @ along[name])
            turns[name], before = fan @ about(axis, bend - at_rest), along[name]
            fan = np.eye(3)  # only the knuckle swings sideways
    for joint, (name, bend) in enumerate(zip(chains["thumb"], shape[:, THUMB].T, strict=False)):
        axis = curl_axis(side, hand, "thumb", along[name])
        over = about(unit(np.cross(hand @ FORWARD, palm)), shape[:, THUMB_ACROSS] * (joint == 0))
        turns[name] = over @ about(axis, bend)
    return turns
