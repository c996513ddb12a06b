"""How a foot lies and rolls on the ground."""

import numpy as np

from refpipe.core.arrays import Array, Seconds, ease, smooth
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, facing_of, heading, inverse
from refpipe.core.skeleton import SIDES, Body, Joints

# A planted foot that seems to turn less than this is not turning. One that does, turns this smoothly.
PIVOT = np.radians(28)
PIVOT_BLUR: Seconds = 0.12
# A foot's heading and place are best known while it is flat. By this roll, in radians, they count this much.
ROLLED, ROLLED_COUNTS = 0.5, 0.07
# Toes bend under the foot as far as this, until it has rolled so far over that they point instead.
DEEPEST_TUCK, TUCKED_UNTIL, POINTED_FROM = np.radians([80, 105, 135])


def flat_foot(foot: Array, slope: Array | float = 0.0) -> Array:
    """Return the rotation that a foot would have if it were put flat on this slope."""
    return np.asarray(facing_of(foot) @ about(LEFT, -np.asarray(slope)))


def roll_of(foot: Array, flat: Array) -> Array:
    """Return a foot's roll in radians: above zero the heel is up, below it the toes."""
    forward = apply(inverse(flat) @ foot, FORWARD)
    return np.asarray(np.arctan2(-forward[..., 2], -forward[..., 1]))


def flatness(roll: Array) -> Array:
    """Return how much each moment of a plant says about where, and which way, the foot stands."""
    return np.asarray(1 + ROLLED_COUNTS - ease(abs(roll) / ROLLED))


def ankle_over_ball(body: Body, flat: Array, roll: Array) -> Array:
    """Return the ankle's offset from `Ground.ball`, as the foot rocks on its heel or its ball."""
    ankle = UP * body.ankle_height - FORWARD * body.ball
    pivot = np.where(roll[..., None] > 0, UP * body.ball_height, -FORWARD * (body.ball + body.heel))
    return apply(flat, pivot + apply(about(LEFT, roll), ankle - pivot))


def rolled_to(body: Body, foot: Array, roll: Array) -> tuple[Array, Array]:
    """Return a foot that has rocked on level ground to another roll, and how far that moves its ankle."""
    flat = flat_foot(foot)
    was = roll_of(foot, flat)
    return about(flat[..., 0], roll - was) @ foot, ankle_over_ball(body, flat, roll) - ankle_over_ball(
        body, flat, was
    )


def planted_heading(foot: Array, step: Seconds) -> Array:
    """Return which way a foot points through one plant: always the same way, unless it clearly pivots."""
    turn, weights = np.unwrap(heading(foot)), flatness(roll_of(foot, flat_foot(foot)))
    slow = smooth(turn, PIVOT_BLUR / step, weights)
    return slow if np.ptp(slow) > PIVOT else np.full(len(turn), np.average(turn, weights=weights))


def toe_bend(roll: Array) -> Array:
    """Return how far the toes of a foot on the ground bend: they lie flat, or point in line with it."""
    return np.asarray(
        roll.clip(0, DEEPEST_TUCK) * (1 - ease((roll - TUCKED_UNTIL) / (POINTED_FROM - TUCKED_UNTIL)))
    )


def ankles_in(at: Joints) -> Array:
    return np.stack([at[f"ankle.{side}"] for side in SIDES], 1)


def ankles_of(motion: Motion) -> Array:
    return ankles_in(motion.joints())
