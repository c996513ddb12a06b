"""What acting adds to a body's outline and to its moments: the look, the palms and the fingers."""

from itertools import pairwise

import numpy as np

from refpipe.body.hands import RESTING, curls_of, shapes_at
from refpipe.body.props import line_of
from refpipe.core.arrays import Array, Seconds, ease
from refpipe.core.contacts import HandShape
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, UP, apply
from refpipe.core.skeleton import OUTWARD, SIDES, Joints, Side

# A turn counts as the move of a point this many metres out: 20° of the head or 35° of a palm ends a hold.
LOOK_METRES, PALM_METRES = 0.13, 0.075
# So does a change of shape: this is for each radian of a finger's curl.
FINGER_METRES = 0.08
HAND_METRES = 0.17
PROP_METRES = 0.25  # and 10° of a prop ends one
PLAIN_CHANGE = np.radians(60)  # of some finger's curl, between two shapes
FORMS_IN: Seconds = 0.1


def palm_of(motion: Motion, side: Side) -> Array:
    """Return the way that a palm faces."""
    return apply(motion.pose[f"hand.{side}"], -OUTWARD[side])


def tracked_sides(motion: Motion) -> list[Side]:
    return [side for side in SIDES if motion.shapes_of(side)]


def fingertips(motion: Motion, at: Joints, side: Side) -> Array:
    """Return where a hand's fingers would end if they were straight, which shows a flick of the wrist."""
    return np.asarray(at[f"wrist.{side}"] - motion.pose[f"hand.{side}"][..., 2] * HAND_METRES)


def gesture_outline(motion: Motion, at: Joints) -> Array:
    """Return (n, k, 3): points that move when the head, a prop or a tracked hand turns, or fingers do."""
    points = [np.zeros((len(motion.times), 0, 3))]
    if motion.framing == "upper":
        points.append((at["head"] + apply(motion.pose["head"], FORWARD) * LOOK_METRES)[:, None])
    for side in tracked_sides(motion):
        curls = curls_of(shapes_at(motion.shapes_of(side), motion.times, RESTING))
        points += [palm_of(motion, side)[:, None] * PALM_METRES, curls[..., None] * UP * FINGER_METRES]
    points += [line_of(prop, motion.pose)[:, None] * PROP_METRES for prop in motion.props]
    return np.concatenate(points, 1)


def _plainness(before: HandShape, after: HandShape) -> float:
    """Return how plainly a hand has changed, from 0 to 1. A thumb or a spread counts as a finger does."""
    one, other = np.array(before.angles), np.array(after.angles)
    change = max(abs(curls_of(one) - curls_of(other)).max(), abs(one - other).max())
    return float(ease(change / PLAIN_CHANGE))


def new_shapes(motion: Motion) -> list[tuple[HandShape, float]]:
    """Return each shape that a hand takes during a motion, and how plainly it differs from the last."""
    return [
        (after, _plainness(before, after))
        for side in SIDES
        for before, after in pairwise(motion.shapes_of(side))
        if motion.times[0] < after.start < motion.times[-1] - FORMS_IN
    ]
