"""Which way is up: from the lifter, where the feet fall, the scenery, and how phones are held."""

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
# Verticals are tried out to this many times the lifter's doubt, at this many steps either way.
SEARCH, STEPS = 3.0, 30
ONE_ANSWER = np.radians(4)  # verticals this near the likeliest are averaged with it
# A body stands if, at this percentile of the shot, it is as upright as the second of these cosines.
MOST_UPRIGHT, STANDS = 85, (0.6, 0.9)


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


def find_up(view: Viewpoint, guess: Guess, feet: Array, edges: Edges) -> tuple[Array, bool]:
    """Return the vertical in a view that the lifter has levelled, and whether the ground is level.

    `feet` is (k, 3): the place of each footfall from the camera, once for each of its moments.
    """
    axes = np.array([unit(view.tilt @ axis * [1, 1, 0])[:2] for axis in (Z, X)])  # ahead, and sideways
    doubt = LYING_DOUBT + (STANDING_DOUBT - LYING_DOUBT) * uprightness(guess)
    slope, firmness, level = np.zeros(2), axes.T / doubt**2 @ axes, True
    if len(feet) >= SAMPLES_A_FOOTFALL / 2:
        plane = _footfall_plane(feet, firmness)
        if norm(axes @ plane[0] / REAL_SLOPE) <= 1:
            slope, firmness = plane
        else:
            level = not _really_climbs(feet, plane[0])
    steps = np.linspace(-SEARCH, SEARCH, 2 * STEPS + 1)
    offsets = (np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) * doubt) @ axes
    ups = unit(UP - np.pad(slope + offsets, ((0, 0), (0, 1))))
    odds = -dot(offsets @ firmness, offsets) / 2 + scenery_support(edges, ups)
    odds += np.log(ROLLED + np.exp(-0.5 * (ups @ (view.tilt @ X) / LEVEL_ROLL) ** 2))
    near_best = norm(ups - ups[odds.argmax()]) < ONE_ANSWER
    return unit((np.exp(odds - odds.max()) * near_best) @ ups), level
