"""Keep planted feet where they landed: heel, flat, then ball, with legs that reach them."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, smooth, unit
from refpipe.core.contacts import Plant
from refpipe.core.motion import Motion, joined
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, from_vector, heading, inverse, to_vector
from refpipe.core.skeleton import SIDES, Body, Side, bend_limb

# A leg is never quite straight: there an IK knee loses its direction, and pops.
LONGEST_REACH = 0.9985
STEEPEST_ROLL = np.radians(75)
TOE_RELAXES: Seconds = 0.1
# A planted foot that seems to turn less than this is not turning.
PIVOT = np.radians(28)
# A leg props the hips up if it stands steeper than the second of these sines, and not at all below the first.
LYING, PROPPING = 0.35, 0.6
# A foot's heading and place are best known while it is flat: they count for little by this roll, in radians.
ROLLED = 0.5
ROLLED_HEADING, ROLLED_PLACE = 0.05, 0.1  # what they count for then
PIVOT_BLUR: Seconds = 0.12
STEEPEST_HEEL_STRIKE = 0.8  # radians
LIFTED, LIFTED_GIVES = 0.35, 0.9  # by this roll a heel is up, and bears this much less
# A heel that has risen by the first of these radians may roll by the second, to keep the knee's bend.
RISING, GIVE = 0.25, 0.3
TRAILING, FLAT_ENOUGH = (
    0.08,
    -0.02,
)  # legs behind the hip, and radians of roll, from which a heel may be lifted
# Newton's method on the roll: its rounds, its nudge in radians, and the least gain, in lengths of the foot.
ROLL_ROUNDS, NUDGE, LEAST_GAIN = 5, 0.01, 0.3
SWING_BLEND: Seconds = 0.25  # over which a swinging foot takes up the correction of its plant
# The hips follow corrections with these blurs, in seconds: along the ground, in height, and when they sink.
SHIFT_BLUR, RISE_BLUR, SINK_BLUR = 0.15, 0.03, 0.025
SINK_ROUNDS, DEEPEST_SINK = 4, 0.2  # legs
ALMOST_A_STEP = 0.99  # reaches the next sample, but never the one after


def flat_foot(foot: Array, slope: Array | float) -> Array:
    """Return the rotation that a foot would have if it were put flat on this slope."""
    return np.asarray(about(UP, heading(foot)) @ about(LEFT, -np.asarray(slope)))


def roll_of(foot: Array, flat: Array) -> Array:
    """Return a foot's roll in radians: above zero the heel is up, below it the toes."""
    forward = apply(inverse(flat) @ foot, FORWARD)
    return np.asarray(np.arctan2(-forward[..., 2], -forward[..., 1]))


def ankle_over_ball(body: Body, flat: Array, roll: Array) -> Array:
    """Return the ankle's offset from `Plant.ball`, as the foot rocks on its heel or its ball."""
    ankle = UP * body.ankle_height - FORWARD * body.ball
    pivot = np.where(roll[..., None] > 0, UP * body.ball_height, -FORWARD * (body.ball + body.heel))
    return apply(flat, pivot + apply(about(LEFT, roll), ankle - pivot))


def planted_heading(foot: Array, step: Seconds) -> Array:
    """Return which way a foot points through one plant: always the same way, unless it clearly pivots."""
    turn = np.unwrap(heading(foot))
    flatness = 1 + ROLLED_HEADING - ease(abs(roll_of(foot, flat_foot(foot, 0.0))) / ROLLED)
    slow = smooth(turn, PIVOT_BLUR / step, flatness)
    return slow if np.ptp(slow) > PIVOT else np.full(len(turn), np.average(turn, weights=flatness))


class _Foot:
    """One foot through a stretch: where the draft has it, and where its plants pin it."""

    def __init__(self, motion: Motion, side: Side, ankle: Array | None) -> None:
        self.body, self.times, self.side = motion.body, motion.times, side
        self.plants = [plant for plant in motion.plants if plant.side == side]
        self.down, self.ball = np.zeros(len(self.times), bool), np.zeros((len(self.times), 3))
        slope, reach = np.zeros(len(self.times)), motion.step * ALMOST_A_STEP
        self.free, self.hinge = motion.pose[f"foot.{side}"], motion.pose[f"thigh.{side}"][..., 0]
        turn = heading(self.free)
        for plant in self.plants:
            # The samples on either side are pinned too, so that the foot is exact at both ends.
            inside = slice(*np.searchsorted(self.times, (plant.start - reach, plant.end + reach)))
            self.down[inside], self.ball[inside], slope[inside] = True, plant.ball, plant.slope
            if inside.stop > inside.start:
                turn[inside] = planted_heading(self.free[inside], motion.step)
        at = motion.joints()
        self.hip, self.free_ankle = at[f"hip.{side}"], at[f"ankle.{side}"] if ankle is None else ankle
        self.reach = np.minimum(norm(self.hip - self.free_ankle), LONGEST_REACH * self.body.leg)
        self.props = ease((unit(self.hip - self.free_ankle)[:, 2] - LYING) / (PROPPING - LYING))
        self.flat = flat_foot(about(UP, turn), slope)
        self.roll = roll_of(self.free, flat_foot(self.free, slope)).clip(-STEEPEST_HEEL_STRIKE, STEEPEST_ROLL)

    def pinned(self, roll: Array | None = None) -> Array:
        return np.asarray(
            self.ball + ankle_over_ball(self.body, self.flat, self.roll if roll is None else roll)
        )

    def bearing(self) -> Array:
        """Return how much this foot decides the height of the hips. A lifted heel can give."""
        return np.asarray(self.down * (1 - LIFTED_GIVES * ease(self.roll / LIFTED)))

    def roll_to_reach(self, hip: Array) -> None:
        """Lift or lower a heel that is already rising, or lift one that is out of reach behind."""
        trailing = dot(hip - self.pinned(), apply(self.flat, FORWARD)) > TRAILING * self.body.leg
        give, start = ease(self.roll / RISING) * GIVE, self.roll
        for _ in range(ROLL_ROUNDS):
            span = norm(hip - self.pinned())
            gain = np.maximum(
                (span - norm(hip - self.pinned(self.roll + NUDGE))) / NUDGE, LEAST_GAIN * self.body.ball
            )
            wanted = np.clip(
                self.roll + (span - self.reach) / gain, start - np.minimum(give, start.clip(0)), start + give
            )
            needed = self.roll + (span - LONGEST_REACH * self.body.leg) / gain
            wanted = np.where(trailing & (start > FLAT_ENOUGH), np.maximum(wanted, needed), wanted)
            self.roll = np.minimum(wanted, STEEPEST_ROLL)

    def carried(self, values: Array) -> Array:
        """Spread values that are known while the foot is down through its swings."""
        if not self.down.any():
            return np.zeros_like(values)
        return interpolate(self.times, self.times[self.down], values[self.down])

    def solve(self, shift: Array) -> tuple[Array, Array, Array]:
        """Return the ankle, and the rotations of foot and toe, once the hips have moved."""
        rolled = self.flat @ about(LEFT, self.roll)
        landed = np.maximum.accumulate(np.where(self.down, self.times, -np.inf))
        lands = np.minimum.accumulate(np.where(self.down, self.times, np.inf)[::-1])[::-1]
        near = 1 - ease(np.minimum(self.times - landed, lands - self.times) / SWING_BLEND)[:, None]
        ankle = self.free_ankle + shift + near * self.carried(self.pinned() - self.free_ankle - shift)
        foot = from_vector(near * self.carried(to_vector(rolled @ inverse(self.free)))) @ self.free
        foot[self.down] = rolled[self.down]
        bent = interpolate(np.maximum(landed, self.times[0]), self.times, self.roll.clip(0) * self.down)
        toe = foot @ about(LEFT, -bent * (1 - ease((self.times - landed) / TOE_RELAXES)))
        if self.plants:  # a swinging foot clears the lower of the two places that it goes between
            ends = (
                interpolate(t.clip(self.times[0], self.times[-1]), self.times, self.carried(self.ball[:, 2]))
                for t in (landed, lands)
            )
            body = self.body
            heel = apply(foot, -FORWARD * body.heel - UP * body.ankle_height)[:, 2]
            ball = apply(foot, FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))[:, 2]
            tip = ball + apply(toe, FORWARD * body.toe - UP * body.ball_height)[:, 2]
            lowest = ankle[:, 2] + np.minimum.reduce([heel, ball - body.ball_height, tip])
            level = not any(plant.slope for plant in self.plants)
            ankle[:, 2] += np.maximum(np.minimum(*ends) - lowest, 0) * ~self.down * level
        return ankle, foot, toe


def _hip_shift(feet: list[_Foot], step: Seconds) -> Array:
    """Move the hips so that planted legs keep the bend that the draft gave them."""
    times, bearing = feet[0].times, np.array([foot.bearing() for foot in feet])
    total = bearing.sum(0)
    if not total.any():
        return np.zeros((len(times), 3))

    def shared(values: list[Array], seconds: Seconds) -> Array:
        shares = bearing * [foot.props for foot in feet]
        mean = (np.array(values) * shares[..., None]).sum(0)[total > 0] / total[total > 0, None]
        return smooth(interpolate(times, times[total > 0], mean), seconds / step)

    shift = shared([foot.pinned() - foot.free_ankle for foot in feet], SHIFT_BLUR)
    spans = [foot.hip + shift - foot.pinned() for foot in feet]
    rises = [
        (foot.reach - norm(span)) / np.maximum(unit(span)[:, 2], PROPPING)
        for foot, span in zip(feet, spans, strict=True)
    ]
    return np.asarray(shift + UP * shared([rise[:, None] for rise in rises], RISE_BLUR))


def _sink(feet: list[_Foot], shift: Array, step: Seconds) -> Array:
    """Return how far the hips must come down for every planted foot to be in reach."""
    needed = np.zeros(len(shift))
    for foot in feet:
        span = foot.hip + shift - foot.pinned()
        allowed = np.sqrt(np.maximum((LONGEST_REACH * foot.body.leg) ** 2 - dot(span[:, :2], span[:, :2]), 0))
        needed = np.maximum(
            needed, np.minimum(span[:, 2] - allowed, DEEPEST_SINK * foot.body.leg) * foot.down * foot.props
        )
    sink = needed
    for _ in range(SINK_ROUNDS):
        sink = np.maximum(smooth(sink, SINK_BLUR / step), needed)
    return sink


def _plant_stretch(draft: Motion, ankles: Array | None) -> Motion:
    feet = [
        _Foot(draft, side, None if ankles is None else ankles[:, column]) for column, side in enumerate(SIDES)
    ]
    shift = _hip_shift(feet, draft.step) if ankles is None else np.zeros_like(draft.pose.hips)
    for foot in feet:
        foot.roll_to_reach(foot.hip + shift)
    shift = shift - UP * _sink(feet, shift, draft.step)[:, None]
    parts, body = {}, draft.body
    for foot in feet:
        ankle, parts[f"foot.{foot.side}"], parts[f"toe.{foot.side}"] = foot.solve(shift)
        span = ankle - foot.hip - shift
        span = unit(span) * np.minimum(norm(span), LONGEST_REACH * body.leg)[:, None]
        parts[f"thigh.{foot.side}"], parts[f"shin.{foot.side}"] = bend_limb(
            span, body.thigh, body.shin, foot.hinge, 1
        )
    return replace(draft, pose=draft.pose.moved(shift).with_parts(parts))


def ankles_of(motion: Motion) -> Array:
    at = motion.joints()
    return np.stack([at[f"ankle.{side}"] for side in SIDES], 1)


def plant_feet(draft: Motion, ankles: Array | None = None) -> Motion:
    """Pin each foot to its plants, changing the draft as little as that allows.

    The hips move so that the knees keep their bend. Given (n, 2, 3) `ankles`, the feet go there
    instead, the knees bend to suit, and the hips only sink if a planted foot is out of reach.
    """
    planted = joined(
        [_plant_stretch(draft.part(s), None if ankles is None else ankles[s]) for s in draft.stretches]
    )
    return replace(draft, pose=planted.pose)


def settle_plants(motion: Motion, ankles: Array | None = None) -> tuple[Plant, ...]:
    """Move each plant over the ground to where the motion has that foot, on average."""
    ankles, plants = ankles_of(motion) if ankles is None else ankles, []
    for plant in motion.plants:
        inside = plant.covers(motion.times)
        if inside.any():
            foot = motion.pose[f"foot.{plant.side}"][inside]
            flat = flat_foot(foot, plant.slope)
            roll = roll_of(foot, flat)
            balls = ankles[inside, SIDES.index(plant.side)] - ankle_over_ball(motion.body, flat, roll)
            x, y, _ = np.average(balls, 0, 1 + ROLLED_PLACE - ease(abs(roll) / ROLLED))
            plant = plant.placed(np.array([x, y, plant.ball[2]]))
        plants.append(plant)
    return tuple(plants)
