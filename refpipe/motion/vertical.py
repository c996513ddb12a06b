"""Which way is up: from the body, then its footfalls, the scenery's edges, and how phones are held."""

import numpy as np

from refpipe.core.arrays import Array, dot, norm, unit
from refpipe.core.rotations import UP, X, Z, apply
from refpipe.core.track import Track
from refpipe.motion.camera import View, camera_rays
from refpipe.motion.observe import Shot

# How far the prior's vertical may be off: in the camera's pitch, and in its roll.
PITCH_DOUBT, ROLL_DOUBT = np.radians([3.0, 2.5])
# Most phones are held level to within this; the rest, with these odds, are at any angle.
LEVEL_ROLL, ROLLED = np.radians(0.8), 0.05
# An edge that is truly upright is off by this much, and by more if it is short.
EDGE_ERROR, EDGE_END_ERROR = np.radians([0.35, 0.025])
# Edges come in bundles that err together, so each counts for this much of one.
EDGE_WEIGHT = 0.5


def _floor(view: View, feet: Array, planted: Array) -> tuple[Array, Array, bool]:
    """Return the floor's slope in X and Y, how firm that is, and whether the footfalls are level at all.

    A tilt that is too large for an error of the prior's is a real slope, or stairs.
    """
    ahead, sideways = (unit(view.tilt @ axis * [1, 1, 0])[:2] for axis in (Z, X))
    firmness = np.zeros((3, 3))
    firmness[:2, :2] = np.outer(ahead, ahead) / PITCH_DOUBT**2 + np.outer(sideways, sideways) / ROLL_DOUBT**2
    if planted.sum() < 5:
        return np.zeros(2), firmness[:2, :2], True
    points = feet[planted]
    design = np.column_stack([points[:, :2] - points[:, :2].mean(0), np.ones(len(points))])
    weights = np.ones(len(points))
    for _ in range(6):
        # Samples of one footfall share their error, so each counts for a part of one.
        weighted = design.T * weights / 0.025**2 / 12
        plane = np.linalg.solve(weighted @ design + firmness, weighted @ points[:, 2])
        weights = 1 / (1 + ((design @ plane - points[:, 2]) / 0.04) ** 2)
    rise = np.ptp(np.percentile(design[:, :2] @ plane[:2], (3, 97)))
    steep = np.hypot(plane[:2] @ ahead / np.radians(10), plane[:2] @ sideways / np.radians(6)) > 1
    if steep and rise > 0.15:
        return np.zeros(2), firmness[:2, :2], False
    return plane[:2], (weighted @ design + firmness)[:2, :2], True


def _edge_support(track: Track, shot: Shot, view: View, ups: Array) -> Array:
    """Return the log odds of each vertical, from how many edges point along it."""
    edges = np.zeros((0, 5)) if track.uprights is None else track.uprights
    edges = edges[
        np.searchsorted(track.cuts, edges[:, 0], "right")
        == np.searchsorted(track.cuts, shot.times[0], "right")
    ]
    rotation = view.rotation[np.searchsorted(shot.times, edges[:, 0]).clip(0, len(shot.times) - 1)]
    ends = camera_rays(
        (edges[:, 1:].reshape(-1, 2, 2) - np.array(track.size) / 2) / track.size[0], view.focal
    )
    across = apply(rotation, np.cross(ends[:, 0], ends[:, 1]))
    error = EDGE_ERROR + EDGE_END_ERROR / norm(across)
    fits = np.exp(-0.5 * (ups @ unit(across).T / error) ** 2) * np.radians(3) / error
    return np.asarray(EDGE_WEIGHT * np.log1p(fits).sum(1))


def find_up(track: Track, shot: Shot, view: View, feet: Array, planted: Array) -> tuple[Array, bool]:
    """Return the vertical in a view that the prior has levelled, and whether the ground is level."""
    slope, firmness, level = _floor(view, feet, planted)
    steps = np.radians(np.arange(-9, 9.1, 0.25))
    offsets = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    ups = unit(UP - np.pad(slope + offsets, ((0, 0), (0, 1))))
    odds = -dot(offsets @ firmness, offsets) / 2 + _edge_support(track, shot, view, ups)
    odds += np.log(ROLLED + np.exp(-0.5 * (ups @ (view.tilt @ X) / LEVEL_ROLL) ** 2))
    return unit(np.exp(odds - odds.max()) @ ups), level
