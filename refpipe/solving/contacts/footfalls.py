"""When each foot is down, and on what."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from refpipe.body.feet import flat_foot, roll_of
from refpipe.core.arrays import Array, Seconds, norm, runs, smooth
from refpipe.core.contacts import FLOOR, Contact, Declared, Ground, Spot, point
from refpipe.core.skeleton import SIDES, Side
from refpipe.solving.contacts.soles import propped, stood_on
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.observe import Observation

type Plant = Contact[Ground]

# An ankle has stopped under a speed of this share of the hips', plus this many legs a second. It does so this
# long after the heel lands.
STOPPED, ANKLE_LAG = (0.39, 0.23), 0.018
PACE_BLUR: Seconds = 0.2
# A foot is neither down nor up for less than this.
BRIEFEST: Seconds = 0.08
# A foot that lands within this many legs of the floor is on it. A stair is twice as high.
ON_FLOOR = 0.09
# A foot that is not stood on for less than this is only pushing off. To turn over, it is free for this long.
TIPPED, TURNS_OVER = 0.25, 0.1
# A foot was shifted if the lifter's odds dip under these, and its place differs by this many legs either
# side.
WAVERS, SHIFTED = 0.8, 0.09
SHIFT_TAKES: Seconds = 0.3
STEPPED = 0.1  # legs across the view
SHORTEST_RUN = 0.1  # in legs, squared: footfalls closer than this say little of a slope


def _landing(guess: Guess, side: Side, times: Array, lands: Seconds) -> Seconds:
    """Take a second opinion on when a foot lands, from when its ankle slows. The two err differently."""
    speed = norm(guess.velocity + np.gradient(guess.leg(side), axis=0) * RATE)
    margin = np.polyval(STOPPED, norm(smooth(guess.velocity[:, :2], PACE_BLUR * RATE))) - speed
    slows = np.flatnonzero((margin[:-1] <= 0) & (margin[1:] > 0) & (abs(times[1:] - lands) < 2 / RATE))
    if not len(slows):
        return lands
    pair = slice(slows[0], slows[0] + 2)
    return (lands + float(np.interp(0, margin[pair], times[pair])) - ANKLE_LAG) / 2


def _down(guess: Guess, side: Side, times: Array) -> Iterator[Plant]:
    """Yield one foot's footfalls in a stretch. One that is cut off by an end of it may be of any length."""
    margin, spans = guess.planted[:, SIDES.index(side)] - 0.5, list[list[Seconds]]()
    for first, stop in runs(margin > 0):
        rising, falling = slice(max(first - 1, 0), first + 1), slice(stop - 1, stop + 1)
        start = float(np.interp(0, margin[rising], times[rising]))
        end = float(np.interp(0, -margin[falling], times[falling]))
        if spans and start - spans[-1][1] < BRIEFEST:
            spans[-1][1] = end
        else:  # a landing just after the subject is first seen may as well have come before
            spans.append([start if start > times[0] + BRIEFEST else float(times[0]), end])
    for start, end in spans:
        if end - start >= BRIEFEST or (end > start and (start == times[0] or end == times[-1])):
            lands = start if start == times[0] else min(_landing(guess, side, times, start), end)
            yield Contact(lands, end, f"foot.{side}", Ground())


def with_declared_feet(guess: Guess, times: Array, declared: Sequence[Declared]) -> Guess:
    """Overrule the lifter on when each foot is down."""
    planted = guess.planted.copy()
    for one in (one for one in declared if one.part.startswith("foot")):
        planted[one.covers(times), SIDES.index(one.part[-1])] = one.is_borne
    return replace(guess, planted=planted)


def on_declared_ground(plants: list[Plant], declared: Sequence[Declared]) -> list[Plant]:
    """Bring to the floor each plant that the animator says is on it."""

    def is_on_floor(plant: Plant) -> bool:
        return any(
            d.part == plant.part and d.on == FLOOR and d.overlaps(plant.start, plant.end) for d in declared
        )

    return [
        replace(plant, target=Ground((*plant.target.ball[:2], 0.0))) if is_on_floor(plant) else plant
        for plant in plants
    ]


def find_footfalls(observed: Observation, guess: Guess) -> list[Plant]:
    """Return the footfalls, with their times finer than a frame and their places not yet known."""
    found = (_down(guess.part(s), side, observed.times[s]) for side in SIDES for s in observed.stretches)
    return sorted((footfall for some in found for footfall in some), key=lambda footfall: footfall.start)


def with_shifts(footfall: Plant, times: Array, guess: Guess, balls: Array) -> Iterator[Plant]:
    """Cut from a footfall the times when the foot was dragged to a new place, and the lifter half saw it."""
    column, inside = SIDES.index(footfall.side), np.flatnonzero(footfall.covers(times))
    path, around = balls[inside, column], round(SHIFT_TAKES * RATE)
    for first, stop in runs(guess.planted[inside, column] < WAVERS):
        if first < around or (stop == len(inside) and stop - first < around):
            continue  # as any footfall wavers at its ends
        before, after = (
            path[max(first - 2 * around, 0) : first],
            path[min(stop, len(path) - 3) :][: 2 * around],
        )
        if norm(np.median(after, 0) - np.median(before, 0)) > SHIFTED:
            yield replace(footfall, end=float(times[inside[first - 2]]))
            if stop <= len(inside) - around / 2:
                yield from with_shifts(
                    replace(footfall, start=float(times[inside[stop + 1]])), times, guess, balls
                )
            return
    yield footfall


def _has_stepped(paths: Array) -> bool:
    """Say whether a toe and its ankle go far, and the same way: else the foot has only rolled or pivoted."""
    toe, ankle = (paths - paths[0]).swapaxes(0, 1)
    return bool((norm(toe + ankle) / 2 - 2 * norm(toe - ankle) > STEPPED).any())


def with_steps(footfall: Plant, times: Array, pictured: Array) -> Iterator[Plant]:
    """Cut from a footfall the small steps that the lifter missed, as it does towards the lens.

    `pictured` is (n, 2, 3): the paths of its toe and its ankle across the view. NaN is a landmark
    that is hidden, which wanders.
    """
    inside, window = np.flatnonzero(footfall.covers(times)), round(SHIFT_TAKES * RATE)
    paths = median_filter(pictured[inside], (window, 1, 1), mode="nearest")
    is_long = len(inside) > 3 * window and np.isfinite(pictured[inside]).all()
    if not (is_long and _has_stepped(paths[window // 2 : -window // 2])):
        yield footfall
        return
    speed = norm(np.gradient(smooth(paths, 1.5), axis=0)).min(1)
    fastest = window // 2 + int(speed[window // 2 : -window // 2].argmax())
    first, stop = next(run for run in runs(speed >= speed[fastest] / 3) if run[0] <= fastest < run[1])
    first, stop = max(first, fastest - window), min(stop, fastest + window)
    if first > BRIEFEST * RATE:
        yield from with_steps(replace(footfall, end=float(times[inside[first - 1]])), times, pictured)
    if len(inside) - stop > BRIEFEST * RATE:
        yield from with_steps(replace(footfall, start=float(times[inside[stop]])), times, pictured)


def sort_footfalls(
    times: Array, guess: Guess, footfalls: list[Plant], kneels: Array
) -> tuple[list[Plant], list[Contact[Spot]]]:
    """Tell feet that are stood on from those that only rest: on tucked toes, on a heel, on a side."""
    plants, resting = [], []
    stood = {side: stood_on(guess, side) for side in SIDES}
    for footfall in footfalls:
        start, kneeling = footfall.start, kneels[:, SIDES.index(footfall.side)]
        for first, stop in runs(footfall.covers(times) & (~stood[footfall.side] | kneeling)):
            pushes_off = stop - first <= TIPPED * RATE and propped(guess, footfall.side)[first:stop].any()
            if kneeling[first:stop].any() or not pushes_off:
                plants.append(replace(footfall, start=start, end=float(times[first]) - TURNS_OVER))
                resting.append(Contact(float(times[first]), float(times[stop - 1]), footfall.part, Spot()))
                start = float(times[stop - 1]) + TURNS_OVER
        plants.append(replace(footfall, start=start))
    return (
        [plant for plant in plants if plant in footfalls or plant.end - plant.start > TIPPED],
        [contact for contact in resting if contact.end - contact.start > BRIEFEST],
    )


def on_the_ground(plants: list[Plant], times: Array, balls: Array, feet: Array, level: bool) -> list[Plant]:
    """Give each plant the height at which it landed, and the slope of the ground there."""
    insides = [abs(times - times.clip(plant.start, plant.end)) < 0.6 / RATE for plant in plants]
    columns = [SIDES.index(plant.side) for plant in plants]
    places = np.array([np.median(balls[where], 0) for where in zip(insides, columns, strict=True)])
    placed = []
    for number, (plant, ball) in enumerate(zip(plants, places, strict=True)):
        if level:
            ground = Ground(point(ball * [1, 1, abs(ball[2]) > ON_FLOOR]))
        else:
            around, turns = places[max(number - 1, 0) : number + 2], feet[insides[number], columns[number]]
            flat, run = flat_foot(foot := turns[len(turns) // 2]), around[-1] - around[0]
            climb = np.arctan(run[2] * -(run @ flat[:, 1]) / max(norm(run[:2]) ** 2, SHORTEST_RUN))
            # On stairs the ground climbs but the foot lies level; on a slope the foot climbs with it.
            ground = Ground(point(ball), float(np.clip(-roll_of(foot, flat), min(climb, 0), max(climb, 0))))
        placed.append(replace(plant, target=ground))
    return placed
