"""Keep a character's arms out of its own thighs and head, and out of each other.

The solver keeps every body's arms out of its trunk. These parts differ far more from one character to the
next, so they are measured on its skin, and cleared as it is keyed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refpipe.body.flesh import ARM_RADIUS, CORE
from refpipe.body.holding.step import Step
from refpipe.body.holding.terms import FLESH_SLACK
from refpipe.core.arrays import Array, Seconds, dot, norm, smooth, unit
from refpipe.core.contacts import Point, Span, covered
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, inverse
from refpipe.core.skeleton import OTHER, SIDES, Body, Joints, Pose, Side

HAND_RADIUS = 0.22  # of the palm's length: half of its thickness, since a hand may lie flat on anything
THIGH_YIELDS = 0.5  # an arm that leans on it keeps this share of its own thickness off it
SIDE_LASTS: Seconds = 0.15


@dataclass(frozen=True)
class Bulk:
    """In the lengths of the `Body` that it goes with."""

    thigh: float  # its radius
    skull_centre: Point  # from the head's joint, in the head's axes
    skull_radii: Point

    def scaled(self, by: float) -> "Bulk":
        (x, y, z), (wide, deep, high) = self.skull_centre, self.skull_radii
        return Bulk(self.thigh * by, (x * by, y * by, z * by), (wide * by, deep * by, high * by))


def nearest_on(start: Array, end: Array, points: Array) -> Array:
    along = end - start
    return np.asarray(start + along * (dot(points - start, along) / dot(along, along)).clip(0, 1)[..., None])


def _out_of_a_bone(start: Array, end: Array, radius: float, points: Array, step: Seconds) -> Array:
    """Deep inside, the nearest way out is chance. So a point leaves on the side that it is on around then."""
    off = points - nearest_on(start, end, points)
    if not (inside := norm(off) < radius).any():
        return 0 * off
    way = unit(smooth(unit(off), SIDE_LASTS / step, (norm(off) / radius).clip(CORE, 1) ** 8))
    gone = dot(off, way)
    return np.asarray(
        way * ((np.sqrt((gone**2 + radius**2 - dot(off, off)).clip(0)) - gone) * inside)[:, None]
    )


def _out_of_the_head(bulk: Bulk, pose: Pose, at: Joints, radius: float, points: Array) -> Array:
    local = apply(inverse(pose["head"]), points - at["head"]) - bulk.skull_centre
    depth = np.maximum(norm(local / np.add(bulk.skull_radii, radius)), CORE)
    return apply(pose["head"], local * (1 / depth - 1).clip(0)[:, None])


def _radii(body: Body, side: Side) -> dict[str, float]:
    arm, hand = ARM_RADIUS * body.forearm, HAND_RADIUS * body.hand
    return {f"elbow.{side}": arm, f"forearm.{side}": arm, f"wrist.{side}": hand, f"grip.{side}": hand}


def ways_off(motion: Motion, at: Joints, bulk: Bulk, side: Side) -> Iterator[tuple[str, str | None, Array]]:
    """Yield points of an arm, any joint of the other arm that they are in, and their shortest ways out."""
    body, other = motion.body, OTHER[side]
    for joint, radius in _radii(body, side).items():
        yield joint, None, _out_of_the_head(bulk, motion.pose, at, radius, at[joint])
        for leg in SIDES:
            thigh = at[f"hip.{leg}"], at[f"knee.{leg}"], bulk.thigh + THIGH_YIELDS * radius
            yield joint, None, _out_of_a_bone(*thigh, at[joint], motion.step)
        for start, end in ((f"elbow.{other}", f"wrist.{other}"), (f"wrist.{other}", f"grip.{other}")):
            bone = at[start], at[end], _radii(body, other)[start] + radius
            yield joint, end, _out_of_a_bone(*bone, at[joint], motion.step)


def held_spans(motion: Motion, side: Side) -> list[Span]:
    """Return when something else has a say in where a hand is."""
    held = [one for one in motion.contacts if one.involves(f"hand.{side}") or one.involves(f"arm.{side}")]
    return [*held, *(prop for prop in motion.props if side in prop.sides)]


def clear_of_itself(bulk: Bulk, step: Step) -> None:
    for side in SIDES:
        free = ~covered(held_spans(step.motion, side), step.motion.times)
        for joint, inside, way in ways_off(step.motion, step.at, bulk, side):
            if len(when := np.flatnonzero(norm(way) * free)):
                rows = step.rows(joint, when, alone=True)
                if inside:  # each arm gives way to the other
                    rows = rows - step.rows(inside, when, alone=True)
                step.wish_along(when, rows, unit(way[when]), norm(way[when]), FLESH_SLACK)
