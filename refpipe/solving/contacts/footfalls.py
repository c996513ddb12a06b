"""When each foot is down, and how it lies and rolls while it is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.body.feet import flat_foot, planted_heading, roll_of
from refpipe.core.arrays import Array, Seconds, across, ease, norm, runs, smooth, unit
from refpipe.core.contacts import Contact, Plant, covered
from refpipe.core.rotations import LEFT, UP, about, from_forward
from refpipe.core.skeleton import SIDES, Side
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.observe import Observation

PLANTED = 0.5  # the odds from which a foot is down
# An ankle has stopped under a speed of this share of the hips', plus this many legs a second. It does so this
# long after the heel lands.
STOPPED, ANKLE_LAG = (0.39, 0.23), 0.018
SHORTEST_PLANT: Seconds = 0.07
SHORTEST_LIFT: Seconds = 0.09
# A landing this soon after the subject is first seen may as well have come before.
FIRST_LANDING: Seconds = 0.07
# A foot that lands within this many legs of the floor is on it. A stair is twice as high.
ON_FLOOR = 0.09
# A raised foot is on a step if it alone carries the body for this long, or if it stays flat for this long.
CARRIES: Seconds = 0.1
PUT_UP: Seconds = 0.6
# A foot is stood on while its leg stands this steeply (a sine) or its sole is this flat, unless it lies on
# its side or has rolled right over its toes. Anything briefer than TIPPED is only a step's push-off.
STOOD_UNDER, NEARLY_FLAT = 0.55, np.radians(25)
ON_ITS_SIDE, OVER_ITS_TOES = np.radians([30, 72])
TIPPED: Seconds = 0.25
# Between being stood on and merely resting, a foot is free for this long, to turn over.
TURNS_OVER: Seconds = 0.1
# Kneeling, a foot rolls no further than the first of these with its toes tucked. By the second it is pointed,
# and lies at the third. The knee is then under this height, and the shin's slope under this sine.
TUCKED, HEDGED, POINTED = np.radians([88, 118, 155])
KNEE_DOWN, LYING_SHIN = 0.25, 0.5
DOWN_ANYWAY = 0.3  # added to the odds of such a foot, which the lifter has seldom seen
# A foot was shifted if the lifter's odds dip under these, and its place differs by this many legs either
# side.
WAVERS, SHIFTED = 0.8, 0.09
# A brief footfall is in the air, as on a pedal, if the heights of its thirds differ by this many legs.
BOBS = 0.085
SHIFT_TAKES: Seconds = 0.3
PACE_BLUR: Seconds = 0.2
STOOD_BLUR = 1.5  # moments
# A roll under the first of these radians is noise, and by the second more it is all real.
ROLL_NOISE, ROLL_RAMP = 0.05, 0.17
# The ankle's hinge leans this much on the hip line, and is levelled once it is this nearly level (a cosine).
HIP_LINE_SHARE, NEARLY_LEVEL = 0.3, 0.5
NEAREST_MOMENT = 0.6  # ticks
SHORTEST_RUN = 0.1  # in legs, squared: footfalls closer than this say little of a slope


def _kneeling(guess: Guess, side: Side) -> Array:
    """Return, from 0 to 1, how plainly a knee is near the floor with its shin lying behind it."""
    knee_height = guess.height + guess.bone(f"thigh.{side}")[:, 2]
    slope = abs(unit(guess.bone(f"shin.{side}"))[:, 2])
    return np.asarray((1 - ease(knee_height / KNEE_DOWN - 1)) * (1 - ease(slope / LYING_SHIN - 1)))


def _slowing(guess: Guess, side: Side, times: Array, landing: Seconds) -> Seconds:
    """Return a second opinion on when a foot lands, from when its ankle slows. The two err differently."""
    leg = guess.bone(f"thigh.{side}") + guess.bone(f"shin.{side}")
    speed = norm(guess.velocity + np.gradient(leg, axis=0) * RATE)
    margin = np.polyval(STOPPED, norm(smooth(guess.velocity[:, :2], PACE_BLUR * RATE))) - speed
    slows = np.flatnonzero((margin[:-1] <= 0) & (margin[1:] > 0) & (abs(times[1:] - landing) < 2 / RATE))
    if not len(slows):
        return landing
    pair = slice(slows[0], slows[0] + 2)
    return float(np.interp(0, margin[pair], times[pair])) - ANKLE_LAG


def _down_spans(guess: Guess, side: Side, times: Array) -> list[list[Seconds]]:
    odds = guess.planted[:, SIDES.index(side)] + DOWN_ANYWAY * _kneeling(guess, side)
    spans: list[list[Seconds]] = []
    for first, stop in runs(odds > PLANTED):
        start, rising, falling = float(times[0]), slice(first - 1, first + 1), slice(stop - 1, stop + 1)
        if (
            first
            and (landing := float(np.interp(PLANTED, odds[rising], times[rising]))) > start + FIRST_LANDING
        ):
            start = landing
        end = float(np.interp(-PLANTED, -odds[falling], times[falling]))
        if spans and start - spans[-1][1] < SHORTEST_LIFT:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    return spans


def find_plants(observed: Observation, guess: Guess) -> list[Plant]:
    """Return the footfalls, with their times finer than a frame and their places not yet known."""
    plants = [
        Plant(side, start, end, (0, 0, 0))
        for side in SIDES
        for stretch in observed.stretches
        for start, end in _down_spans(guess.part(stretch), side, observed.times[stretch])
        if end - start >= SHORTEST_PLANT
        or (end > start and {start, end} & set(observed.times[stretch][[0, -1]]))
    ]
    return sorted(plants, key=lambda plant: plant.start)


def with_true_landing(footfall: Plant, observed: Observation, guess: Guess) -> Plant:
    """Time a landing by two opinions."""
    if footfall.start in [observed.times[stretch.start] for stretch in observed.stretches]:
        return footfall
    start = (footfall.start + _slowing(guess, footfall.side, observed.times, footfall.start)) / 2
    return replace(footfall, start=min(start, footfall.end))


def _bobs(heights: Array) -> bool:
    """Medians are compared, since the landmarks of a small or hidden foot jump about while it stands."""
    is_brief = 3 <= len(heights) < RATE
    return bool(is_brief and np.ptp([np.median(third) for third in np.array_split(heights, 3)]) > BOBS)


def on_pedals(footfalls: list[Plant], observed: Observation, balls: Array) -> bool:
    """Say whether many footfalls bob up and down in the picture, so that none of them is on the ground."""
    paths = [balls[one.covers(observed.times), SIDES.index(one.side), 2][1:-1] for one in footfalls]
    return sum(map(_bobs, paths)) >= max(3, len(footfalls) / 3)


def with_shifts(footfall: Plant, observed: Observation, guess: Guess, balls: Array) -> list[Plant]:
    """Cut from a footfall the times when the foot was dragged to a new place, and the lifter half saw it."""
    column, inside = SIDES.index(footfall.side), np.flatnonzero(footfall.covers(observed.times))
    path, around = balls[inside, column], round(SHIFT_TAKES * RATE)
    for first, stop in runs(guess.planted[inside, column] < WAVERS):
        if first < around or (stop == len(inside) and stop - first < around):
            continue  # as any footfall wavers at its ends
        before, after = (
            path[max(first - 2 * around, 0) : first],
            path[min(stop, len(path) - 3) :][: 2 * around],
        )
        if norm(np.median(after, 0) - np.median(before, 0)) > SHIFTED:
            left = replace(footfall, end=float(observed.times[inside[first - 2]]))
            if stop > len(inside) - around / 2:
                return [left]
            return [
                left,
                *with_shifts(
                    replace(footfall, start=float(observed.times[inside[stop + 1]])), observed, guess, balls
                ),
            ]
    return [footfall]


def _free_foot(guess: Guess, side: Side) -> Array:
    sole, shin = unit(guess.bone(f"foot.{side}")), unit(guess.bone(f"shin.{side}"))
    foot = from_forward(sole, _left_of_foot(sole, shin, unit(guess.bone("hips"))))
    # Behind a knee that is down, the toes tuck or point. The lifter hedges between the two, so decide.
    roll = roll_of(foot, flat_foot(foot, 0.0))
    pointing = ease((roll - TUCKED) / (HEDGED - TUCKED)) * _kneeling(guess, side)
    return np.asarray(foot @ about(LEFT, pointing * (POINTED - roll).clip(0)))


def _stood_on(guess: Guess, side: Side) -> Array:
    """Say at which moments a foot, if it is down, is stood on."""
    foot, shin = _free_foot(guess, side), guess.bone(f"shin.{side}")
    roll, leg = roll_of(foot, flat_foot(foot, 0.0)), unit(guess.bone(f"thigh.{side}") + shin)
    propping = (-leg[:, 2] > STOOD_UNDER) & (shin[:, 2] < 0)
    upright = (abs(foot[:, 2, 0]) < np.sin(ON_ITS_SIDE)) & (roll < OVER_ITS_TOES)
    return np.asarray(smooth(1.0 * ((propping | (abs(roll) < NEARLY_FLAT)) & upright), STOOD_BLUR) > 0.5)


def sort_footfalls(
    observed: Observation, guess: Guess, footfalls: list[Plant], knees: Sequence[Contact] = ()
) -> tuple[list[Plant], list[Contact]]:
    """Tell feet that are stood on from those that only rest: on tucked toes, on a heel, on a side."""
    plants, resting, times = [], [], observed.times
    stood = {side: _stood_on(guess, side) for side in SIDES}
    for footfall in footfalls:
        inside = footfall.covers(times)
        kneeling = covered((knee for knee in knees if knee.part == f"knee.{footfall.side}"), times)
        tipped = [
            (a, b)
            for a, b in runs(inside & (~stood[footfall.side] | kneeling))
            if b - a > TIPPED * RATE or kneeling[a:b].any() or not _propped(guess, footfall.side)[a:b].any()
        ]
        start = footfall.start
        for first, stop in tipped:
            plants.append(replace(footfall, start=start, end=float(times[first]) - TURNS_OVER))
            resting.append(
                Contact(f"foot.{footfall.side}", float(times[first]), float(times[stop - 1]), (0, 0, 0))
            )
            start = float(times[stop - 1]) + TURNS_OVER
        plants.append(replace(footfall, start=start))
    return (
        [plant for plant in plants if plant in footfalls or plant.end - plant.start > TIPPED],
        [contact for contact in resting if contact.end - contact.start > SHORTEST_PLANT],
    )


def _propped(guess: Guess, side: Side) -> Array:
    """Say when the hips are as high over a foot as they are in a step."""
    return np.asarray(-(guess.bone(f"thigh.{side}") + guess.bone(f"shin.{side}"))[:, 2] > STOOD_UNDER)


def _foot(observed: Observation, guess: Guess, plants: list[Plant], side: Side) -> Array:
    foot = _free_foot(guess, side)
    for plant in plants:
        inside = plant.covers(observed.times)
        if plant.side != side or not inside.any():
            continue
        roll = roll_of(foot[inside], flat_foot(foot[inside], 0.0))
        turn = planted_heading(foot[inside], 1 / RATE)
        # A sole that is nearly flat is flat: the rest is noise, and would rock a standing foot.
        roll = roll * ease((abs(roll) - ROLL_NOISE) / ROLL_RAMP)
        foot[inside] = about(UP, turn) @ about(LEFT, roll)
    return foot


def _left_of_foot(sole: Array, shin: Array, hips: Array) -> Array:
    """Return the ankle's hinge: square to shin and sole, and level while the foot is."""
    hinge = np.cross(sole, shin) + HIP_LINE_SHARE * across(hips, sole)
    level = np.cross(UP, sole)
    return np.asarray(hinge + 2 * level * ease((level * unit(hinge)).sum(-1, keepdims=True) / NEARLY_LEVEL))


def foot_rotations(observed: Observation, guess: Guess, plants: list[Plant]) -> Array:
    """Return (n, 2, 3, 3). A planted foot keeps one heading, unless it clearly pivots."""
    return np.stack([_foot(observed, guess, plants, side) for side in SIDES], 1)


def _on_a_step(plant: Plant, plants: list[Plant], times: Array) -> bool:
    """Say whether a foot that is still, above the floor, is on something. If not, it is held in the air."""
    others = covered((other for other in plants if other.side != plant.side), times)
    return bool((plant.covers(times) & ~others).sum() > CARRIES * RATE or plant.end - plant.start > PUT_UP)


def on_the_ground(plants: list[Plant], times: Array, balls: Array, feet: Array, level: bool) -> list[Plant]:
    """Give each plant the height at which it landed, and the slope of the ground there."""
    placed = []
    for plant in plants:
        inside = abs(times - np.clip(times, plant.start, plant.end)) < NEAREST_MOMENT / RATE
        ball = np.median(balls[inside, SIDES.index(plant.side)], 0)
        if level and abs(ball[2]) <= ON_FLOOR:
            placed.append(plant.placed(ball * [1, 1, 0]))
        elif not level or ball[2] < 0 or _on_a_step(plant, plants, times):
            placed.append(plant.placed(ball))
    if level:
        return placed
    sloped = []
    for number, plant in enumerate(placed):
        around = np.array([near.ball for near in placed[max(number - 1, 0) : number + 2]])
        foot = feet[
            np.searchsorted(times, (plant.start + plant.end) / 2).clip(0, len(times) - 1),
            SIDES.index(plant.side),
        ]
        flat, run = flat_foot(foot, 0.0), around[-1] - around[0]
        ground = np.arctan(run[2] * -(run @ flat[:, 1]) / max(norm(run[:2]) ** 2, SHORTEST_RUN))
        # On stairs the ground climbs but the foot lies level; on a slope the foot climbs with it.
        sloped.append(
            replace(plant, slope=float(np.clip(-roll_of(foot, flat), min(ground, 0), max(ground, 0))))
        )
    return sloped
