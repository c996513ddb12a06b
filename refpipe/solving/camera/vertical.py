"""Which way is up: from the lifter, what the body rests on, the scenery, and how phones are held."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, dot, ease, norm, unit
from refpipe.core.rotations import UP, X, Z
from refpipe.solving.camera.scenery import Edges, scenery_support
from refpipe.solving.camera.viewpoint import Viewpoint
from refpipe.solving.lifter.guess import Guess

# How far the lifter's vertical may be off, in the camera's pitch and in its roll: for someone on their feet,
# and for someone who is never upright, whose body says little about it.
STANDING_DOUBT, LYING_DOUBT = np.radians([3.0, 2.5]), np.radians([5.0, 9.0])
# Most phones are held level to within this; the rest, with these odds, are at any angle.
LEVEL_ROLL, ROLLED = np.radians(0.8), 0.05
# In legs: how far a footfall is placed from the floor, and the distance past which it is on something else.
FOOTFALL_ERROR, OFF_THE_FLOOR = 0.025, 0.04
SAMPLES_A_FOOTFALL = 12  # they share one error, so each counts for a part of one
# Footfalls that tilt more than this, along the view or across it, show no error of the lifter's. If they
# also rise by this many legs, they really climb.
REAL_SLOPE, REAL_RISE = np.radians([10, 6]), 0.15
# Other parts that bear weight are on the floor, to within this many legs, with these odds against a support.
BEARING_ERROR, ON_THE_FLOOR = 0.05, 20.0
# Verticals are tried out to this many times the lifter's doubt, at this many steps either way.
SEARCH, STEPS = 3.0, 30
ONE_ANSWER = np.radians(4)  # verticals this near the likeliest are averaged with it
# A body stands if, at this percentile of the shot, it is as upright as the second of these cosines.
MOST_UPRIGHT, STANDS = 85, (0.6, 0.9)


@dataclass(frozen=True)
class Bearings:
    """Where the body touches down, as offsets from the camera in legs."""

    feet: Array  # (k, 3) the ball of a planted foot, at each moment of each footfall
    others: list[Array]  # for hands, knees and so on: (k, 3) the ground under them, at each still moment


def uprightness(guess: Guess) -> float:
    """Return 1 if the body is on its feet for a good part of the shot, falling to 0 if it never is."""
    feet_to_neck = (
        guess.bone("trunk") - sum(guess.bone(f"{b}.{s}") for b in ("thigh", "shin") for s in "LR") / 2
    )
    return float(ease((np.percentile(unit(feet_to_neck)[:, 2], MOST_UPRIGHT) - STANDS[0]) / np.ptp(STANDS)))


def _footfall_plane(feet: Array, firmness: Array) -> tuple[Array, Array]:
    """Return the slope, in X and Y, of the plane through most footfalls, and how firm that is."""
    design = np.column_stack([feet[:, :2] - feet[:, :2].mean(0), np.ones(len(feet))])
    prior, weights = np.pad(firmness, (0, 1)), np.ones(len(feet))
    for _ in range(6):
        weighted = design.T * weights / FOOTFALL_ERROR**2 / SAMPLES_A_FOOTFALL
        plane = np.linalg.solve(weighted @ design + prior, weighted @ feet[:, 2])
        weights = 1 / (1 + ((design @ plane - feet[:, 2]) / OFF_THE_FLOOR) ** 2)
    return plane[:2], (weighted @ design + prior)[:2, :2]


def _really_climbs(feet: Array, slope: Array) -> bool:
    """Steep footfalls are on a slope or stairs, unless they hardly rise: then a foot has been misplaced."""
    return bool(np.ptp(np.percentile(feet[:, :2] @ slope, (3, 97))) > REAL_RISE)


def _bearing_support(bearings: Bearings, ups: Array) -> Array:
    """Return the log odds of each vertical, from whether it brings what bears weight onto one floor."""
    groups = [points for points in (bearings.feet, *bearings.others) if len(points)]
    if len(groups) < 2:
        return np.zeros(len(ups))
    heights = np.array([np.median(ups @ points.T, 1) for points in groups])
    misses = (heights[1:] - heights[0]) / BEARING_ERROR
    # Over the floor a part may be on a support. Under it, it cannot be.
    under = np.log1p(misses.clip(None, 0) ** 2)
    return np.asarray((np.log1p(ON_THE_FLOOR * np.exp(-(misses**2) / 2)) - under).sum(0))


def find_up(view: Viewpoint, guess: Guess, bearings: Bearings, edges: Edges) -> tuple[Array, bool]:
    """Return the vertical in a view that the lifter has levelled, and whether the ground is level."""
    axes = np.array([unit(view.tilt @ axis * [1, 1, 0])[:2] for axis in (Z, X)])  # ahead, and sideways
    doubt = LYING_DOUBT + (STANDING_DOUBT - LYING_DOUBT) * uprightness(guess)
    slope, firmness, level = np.zeros(2), axes.T / doubt**2 @ axes, True
    if len(bearings.feet) >= SAMPLES_A_FOOTFALL / 2:
        plane = _footfall_plane(bearings.feet, firmness)
        if norm(axes @ plane[0] / REAL_SLOPE) <= 1:
            slope, firmness = plane
        else:
            level = not _really_climbs(bearings.feet, plane[0])
    steps = np.linspace(-SEARCH, SEARCH, 2 * STEPS + 1)
    offsets = (np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) * doubt) @ axes
    ups = unit(UP - np.pad(slope + offsets, ((0, 0), (0, 1))))
    odds = -dot(offsets @ firmness, offsets) / 2 + scenery_support(edges, ups)
    odds += _bearing_support(bearings, ups) * level
    odds += np.log(ROLLED + np.exp(-0.5 * (ups @ (view.tilt @ X) / LEVEL_ROLL) ** 2))
    near_best = norm(ups - ups[odds.argmax()]) < ONE_ANSWER
    return unit((np.exp(odds - odds.max()) * near_best) @ ups), level
