"""What each foot does across a seam: it stays, or it rolls off, swings, and lands."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from refpipe.body.feet import ankle_over_ball, ankles_of, flat_foot, roll_of
from refpipe.body.limbs import legs_to
from refpipe.core.arrays import Array, Seconds, ease, norm
from refpipe.core.contacts import INSTANT, Contact, Ground, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    apply,
    from_vector,
    heading,
    inverse,
    to_vector,
    wrapped,
)
from refpipe.core.skeleton import SIDES, Pose, Side, sided
from refpipe.splicing.curves import carried_on
from refpipe.splicing.ends import under_ball
from refpipe.splicing.plans import Swing

# A foot as one row: the point under its ball, its heading and roll, the ground's slope, and any other turn.
PLACE, HEADING, ROLL, SLOPE, BANK = slice(0, 3), 3, 4, 5, slice(6, 9)
GIVEN_BACK: Seconds = 0.15  # after which a foot that gave way is on its own path again
# Both feet are down for this share of a swing, at each of its ends, and it lasts no longer than this.
BOTH_DOWN, SLOWEST_SWING = 0.1, 0.6
# Radians, for a stride of a leg's length: the heel's rise as it leaves, and the toes' as it lands.
PUSH_OFF, HEEL_STRIKE = 0.7, -0.25
FLATTENS, RISES = 0.1, 0.2  # seconds that those take
# In legs, a step clears the ground by this share of its length, within these heights. A hurried one, less.
CLEARS, CLEARANCE, UNHURRIED = 0.25, (0.03, 0.06), 0.35


def given_way(motion: Motion, plant: Contact[Ground], own: Motion, other: Motion) -> Motion:
    """Move a whole plant from where it is in the one sample of `own` to where the `other` has it."""
    side, column = plant.side, SIDES.index(plant.side)
    was, now = (under_ball(one, side, plant.target.slope)[0] for one in (own, other))
    twist = wrapped(heading(other.pose[plant.part][0]) - heading(own.pose[plant.part][0]))
    away = np.maximum(plant.start - motion.times, motion.times - plant.end)
    near = slice(*np.flatnonzero(away < GIVEN_BACK)[[0, -1]] + [0, 1])
    part, share = motion.part(near), 1 - ease(away[near] / GIVEN_BACK)
    turn, ankles, ball = about(UP, twist * share), ankles_of(part), under_ball(part, side, plant.target.slope)
    ankles[:, column] = ball + np.outer(share, now - was) + apply(turn, ankles[:, column] - ball)
    moved = legs_to(motion.body, part.pose.turned(sided(("foot", "toe"), side), turn), ankles)
    rotations = motion.pose.rotations.copy()
    for name in sided(("thigh", "shin", "foot", "toe"), side):
        Pose(motion.pose.hips, rotations)[name][near] = moved[name]
    target = replace(plant.target, ball=point(np.add(plant.target.ball, now - was)))
    contacts = tuple(replace(one, target=target) if one == plant else one for one in motion.contacts)
    return replace(motion, pose=Pose(motion.pose.hips, rotations), contacts=contacts)


@dataclass(frozen=True)
class _Knot:
    time: Seconds
    foot: Array
    rate: Array
    plant: Contact[Ground] | None

    @classmethod
    def of(cls, two: Motion, sample: int, side: Side) -> "_Knot":
        """Read a foot at one of two samples, with its speed between them."""
        time, turns = float(two.times[sample]), two.pose[f"foot.{side}"]
        plant = two.plant_at(side, time)
        slope = plant.target.slope if plant else 0.0
        flat = flat_foot(turns, slope)
        roll = roll_of(turns, flat)
        bank = to_vector(inverse(flat @ about(LEFT, roll)) @ turns)
        angles = np.unwrap(np.column_stack([heading(turns), roll]), axis=0)
        rows = np.column_stack([under_ball(two, side, slope), angles, [slope] * 2, bank])
        rate = (rows[1] - rows[0]) / np.ptp(two.times)
        rate[PLACE] *= plant is None
        return cls(time, rows[sample], rate, plant)

    def still(self, time: Seconds, roll: float) -> "_Knot":
        """Return the foot in the same plant at another time."""
        foot = self.foot.copy()
        foot[ROLL] = roll
        return replace(self, time=time, foot=foot, rate=0 * self.rate)


@dataclass(frozen=True)
class Footwork:
    ankles: Array
    turns: Array
    plants: list[Contact[Ground]]  # those at its ends only as far as the seam goes


def _swung(leaves: _Knot, lands: _Knot, begins: Seconds, ends: Seconds, leg: float) -> list[_Knot]:
    """Return the knots after `leaves` and up to the landing. A foot that is already rolling loses no time."""
    gap = lands.foot[PLACE] - leaves.foot[PLACE]
    stride = float(np.clip(gap @ about(UP, lands.foot[HEADING]) @ FORWARD / leg, 0, 1))
    spare, knots = max(BOTH_DOWN * (ends - begins), (ends - begins - SLOWEST_SWING) / 2), []
    if leaves.plant:
        lifts = begins + spare * float(1 - ease(leaves.foot[ROLL] / PUSH_OFF))
        knots.append(leaves.still(lifts, max(leaves.foot[ROLL], PUSH_OFF * stride)))
    if lands.plant:
        arrives = ends - spare * float(1 - ease(lands.foot[ROLL] / HEEL_STRIKE))
        knots.append(lands.still(arrives, min(lands.foot[ROLL], HEEL_STRIKE * stride)))
    return knots


def _with_flat_feet(knots: list[_Knot]) -> list[_Knot]:
    """Between its landing and its leaving, a foot lies flat."""
    flat = [
        first.still(time, 0)
        for first, last in pairwise(knots)
        if first.plant and first.plant is last.plant and last.time - first.time > FLATTENS + RISES
        if first.foot[ROLL] <= 0 <= last.foot[ROLL]
        for time in (first.time + FLATTENS, last.time - RISES)
    ]
    return sorted([*knots, *flat], key=lambda knot: knot.time)


def _knots(first: _Knot, last: _Knot, swings: list[Swing], leg: float) -> list[_Knot]:
    if not swings:
        return [first, replace(last, plant=first.plant)]
    seconds, stop, inner = last.time - first.time, first, list[_Knot]()
    for swing in swings:
        begins, ends, lands = first.time + swing.begins * seconds, first.time + swing.ends * seconds, last
        if swing.footprint is not None:
            foot = np.zeros_like(first.foot)
            foot[PLACE], foot[HEADING] = (
                swing.footprint,
                np.interp(swing.ends, (0, 1), (first.foot[HEADING], last.foot[HEADING])),
            )
            plant = Contact(ends, ends, f"foot.{swing.side}", Ground(point(swing.footprint), aimed=True))
            lands = _Knot(ends, foot, 0 * foot, plant)
        inner += _swung(stop, lands, begins, ends, leg)
        stop = lands
    return [first, *(knot for knot in inner if first.time + INSTANT < knot.time < last.time - INSTANT), last]


def _arc(first: _Knot, last: _Knot, share: Array, leg: float) -> Array:
    """Return a swing's lift. It is steep where it meets the ground, and smooth where it meets the air."""
    rising, falling = (1 if knot.plant else 2 for knot in (first, last))
    top = rising / (rising + falling)
    height = np.clip(CLEARS * norm(last.foot[PLACE] - first.foot[PLACE]) / leg, *CLEARANCE) * leg
    height *= min(1.0, (last.time - first.time) / UNHURRIED) ** (rising + falling - 2)
    return np.asarray(height * (share / top) ** rising * ((1 - share) / (1 - top)) ** falling)


def footwork(before: Motion, after: Motion, side: Side, swings: list[Swing], times: Array) -> Footwork:
    """Take a foot from the last two samples of one stretch to the first two of the next."""
    body = before.body
    first, last = _Knot.of(before, 1, side), _Knot.of(after, 0, side)
    angles = [HEADING, ROLL]
    last.foot[angles] = first.foot[angles] + wrapped(last.foot[angles] - first.foot[angles])
    rows = np.zeros((len(times), len(first.foot)))
    knots = _with_flat_feet(_knots(first, last, swings, body.leg))
    for start, end in pairwise(knots):
        seconds, inside = max(end.time - start.time, INSTANT), (times >= start.time) & (times <= end.time)
        since = times[inside, None] - start.time
        rows[inside] = carried_on(start.foot, end.foot, start.rate, end.rate, since, seconds, SLOWEST_SWING)
        if not (start.plant and start.plant is end.plant):
            above_the_ground = rows[inside, 2].clip(min(start.foot[2], end.foot[2]))
            rows[inside, 2] = above_the_ground + _arc(start, end, since[:, 0] / seconds, body.leg)
    plants = []
    for plant, stood in groupby(knots, lambda knot: knot.plant):
        down = [knot.time for knot in stood]
        plants += [replace(plant, start=down[0], end=down[-1])] if plant else []
    flat = about(UP, rows[:, HEADING]) @ about(LEFT, -rows[:, SLOPE])
    return Footwork(
        rows[:, PLACE] + ankle_over_ball(body, flat, rows[:, ROLL]),
        flat @ about(LEFT, rows[:, ROLL]) @ from_vector(rows[:, BANK]),
        plants,
    )
