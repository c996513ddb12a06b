"""When each foot is down, and how it lies and rolls while it is."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, across, ease, norm, runs, unit
from refpipe.core.feet import flat_foot, planted_heading, roll_of
from refpipe.core.motion import Plant
from refpipe.core.rotations import LEFT, UP, about, from_forward
from refpipe.core.skeleton import SIDES, Side
from refpipe.motion.features import RATE
from refpipe.motion.lifter import Guess
from refpipe.motion.observe import Shot

SHORTEST_PLANT: Seconds = 0.07
SHORTEST_LIFT: Seconds = 0.09
# A landing this soon after the subject is first seen may as well have come before.
FIRST_LANDING: Seconds = 0.07
# A foot that lands within this many legs of the floor is on it. A stair is twice as high.
ON_FLOOR = 0.09


def find_plants(shot: Shot, guess: Guess) -> list[Plant]:
    """Return the plants, with their times finer than a frame and their places not yet known."""
    plants: list[Plant] = []
    for column, side in enumerate(SIDES):
        for stretch in shot.stretches:
            odds, times = guess.planted[stretch, column], shot.times[stretch]
            spans: list[list[float]] = []
            for first, stop in runs(odds > 0.5):
                start = (
                    np.interp(0.5, odds[first - 1 : first + 1], times[first - 1 : first + 1])
                    if first
                    else times[0]
                )
                end = np.interp(-0.5, -odds[stop - 1 : stop + 1], times[stop - 1 : stop + 1])
                start = times[0] if start - times[0] < FIRST_LANDING else start
                if spans and start - spans[-1][1] < SHORTEST_LIFT:
                    spans[-1][1] = float(end)
                else:
                    spans.append([float(start), float(end)])
            plants += [
                Plant(side, start, end, (0, 0, 0))
                for start, end in spans
                if end - start >= SHORTEST_PLANT or (end > start and (start == times[0] or end == times[-1]))
            ]
    return sorted(plants, key=lambda plant: plant.start)


def _foot(shot: Shot, guess: Guess, plants: list[Plant], side: Side) -> Array:
    sole, shin = unit(guess.bone(f"foot.{side}")), unit(guess.bone(f"shin.{side}"))
    foot = from_forward(sole, _left_of_foot(sole, shin, unit(guess.bone("hips"))))
    for plant in plants:
        inside = plant.covers(shot.times)
        if plant.side != side or not inside.any():
            continue
        roll = roll_of(foot[inside], flat_foot(foot[inside], 0.0))
        turn = planted_heading(foot[inside], 1 / RATE)
        # A sole that is nearly flat is flat: the rest is noise, and would rock a standing foot.
        roll = roll * ease((abs(roll) - 0.05) / 0.17)
        foot[inside] = about(UP, turn) @ about(LEFT, roll)
    return foot


def _left_of_foot(sole: Array, shin: Array, hips: Array) -> Array:
    """Return the ankle's hinge: square to shin and sole, and level while the foot is."""
    hinge = np.cross(sole, shin) + 0.3 * across(hips, sole)
    level = np.cross(UP, sole)
    return np.asarray(hinge + 2 * level * ease((level * unit(hinge)).sum(-1, keepdims=True) / 0.5))


def foot_rotations(shot: Shot, guess: Guess, plants: list[Plant]) -> Array:
    """Return (n, 2, 3, 3). A planted foot keeps one heading, unless it clearly pivots."""
    return np.stack([_foot(shot, guess, plants, side) for side in SIDES], 1)


def grounded(plants: list[Plant], times: Array, balls: Array, feet: Array, level: bool) -> list[Plant]:
    """Give each plant the height at which it landed, and the slope of the ground there."""
    placed = []
    for plant in plants:
        inside = abs(times - np.clip(times, plant.start, plant.end)) < 0.6 / RATE
        ball = np.median(balls[inside, SIDES.index(plant.side)], 0)
        placed.append(plant.placed(ball * [1, 1, not level or abs(ball[2]) > ON_FLOOR]))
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
        ground = np.arctan(run[2] * -(run @ flat[:, 1]) / max(norm(run[:2]) ** 2, 0.1))
        # On stairs the ground climbs but the foot lies level; on a slope the foot climbs with it.
        sloped.append(
            replace(plant, slope=float(np.clip(-roll_of(foot, flat), min(ground, 0), max(ground, 0))))
        )
    return sloped
