"""The shape of a hand, as the bend of each joint of its fingers."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.contacts import HandShape, covered
from refpipe.core.motion import Motion
from refpipe.core.props import OWN
from refpipe.core.shipped import read_toml, shipped
from refpipe.core.skeleton import Side

FINGERS = ("index", "middle", "ring", "pinky")
# A shape is 17 angles in radians: three for each finger from the knuckle out, three for the thumb, how far
# the thumb swings across the palm, and how far the fingers fan out.
FINGER_JOINTS, THUMB, THUMB_ACROSS, SPREAD = slice(0, 12), slice(12, 15), 15, 16
# The share of the spread by which each finger swings towards the thumb.
FAN = {"index": 0.6, "middle": 0.0, "ring": -0.5, "pinky": -1.2}
PHALANGES = np.array([0.46, 0.3, 0.24])  # of a finger's length
WRIST_BEND = np.radians(70)  # the most that a wrist can do
RESTING = "relaxed"
CLOSING = ("open", "relaxed", "grip", "fist")  # the shapes that a finger passes through as it curls


@dataclass(frozen=True)
class Design:
    """A shape that a tracked hand can snap to."""

    angles: Array
    cues: dict[str, bool]  # what tells it from others whose fingers are curled alike


def joints_of(finger: str) -> slice:
    first = 3 * FINGERS.index(finger)
    return slice(first, first + 3)


@cache
def _library() -> dict[str, Any]:
    return read_toml(shipped("configs/hands.toml"))


@cache
def shapes() -> dict[str, Array]:
    """Return the designed shapes of configs/hands.toml, by name."""
    return {
        name: np.radians(
            [
                *(angle for digit in (*FINGERS, "thumb") for angle in shape[digit]),
                shape["thumb_across"],
                shape.get("spread", 0),
            ]
        )
        for name, shape in _library().items()
    }


@cache
def designs() -> dict[str, Design]:
    return {
        name: Design(shapes()[name], shape["cues"]) for name, shape in _library().items() if "cues" in shape
    }


def curls_of(angles: Array) -> Array:
    """Return the angle from the palm to the line between each finger's knuckle and its tip."""
    headings = angles[..., FINGER_JOINTS].reshape(*angles.shape[:-1], len(FINGERS), len(PHALANGES)).cumsum(-1)
    return np.asarray(np.arctan2(np.sin(headings) @ PHALANGES, np.cos(headings) @ PHALANGES))


def shape_with_curls(like: Array, curls: Array) -> Array:
    """Curl each finger of a shape this far, with its joints bent as they are in a closing hand."""
    closing, shape = np.array([shapes()[name] for name in CLOSING]), like.copy()
    for finger, curl, stages in zip(FINGERS, curls, curls_of(closing).T, strict=True):
        shape[joints_of(finger)] = [
            np.interp(curl, stages, joint) for joint in closing[:, joints_of(finger)].T
        ]
    return shape


def shapes_at(tracked: list[HandShape], times: Array, preset: str) -> Array:
    """Return one hand's shape at each time: as it was tracked, else the preset, else at rest."""
    if not tracked:
        return np.tile(shapes().get(preset, shapes()[RESTING]), (len(times), 1))
    current = np.searchsorted([shape.start for shape in tracked], times, "right") - 1
    return np.array([shape.angles for shape in tracked])[current.clip(0)]


def fingers_at(motion: Motion, side: Side, times: Array, preset: str) -> Array:
    """Return the shape to key: as the animator said, else open on what it rests on, else as `shapes_at`."""
    free = shapes_at(motion.shapes_of(side), times, preset)
    on_things = (one for one in motion.rests if one.part == f"hand.{side}" and one.target.on.startswith(OWN))
    fingers = np.where(
        (motion.palm_down(side, times) | covered(on_things, times))[:, None], shapes()["open"], free
    )
    for said in motion.said_shapes:
        if said.side == side:
            fingers[said.covers(times)] = said.angles
    return fingers
