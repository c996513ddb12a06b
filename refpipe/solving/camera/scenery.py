"""What the scenery's straight edges say about the vertical: uprights point along it, the rest meet on the
horizon.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from refpipe.core.arrays import Array, norm, unit
from refpipe.core.filmed.track import Track
from refpipe.core.rotations import UP, apply
from refpipe.solving.camera.viewpoint import Viewpoint, camera_rays
from refpipe.solving.observe import Observation

# An edge's direction is off by this much, and by more if it is short.
EDGE_ERROR, EDGE_END_ERROR = np.radians([0.35, 0.025])
# How widely edges scatter by chance around the vertical, where many things lean, and around a vanishing
# point.
STRAY_UPRIGHT, STRAY_LEVEL = np.radians([3, 8])
# Uprights come in pieces that err together, so each counts for this much of one.
UPRIGHT_WEIGHT = 0.5
# Pieces whose lines are this close are one line, which alone points at nothing in particular.
SAME_LINE = np.radians(0.5)
# Vanishing points are sought this far from the horizon, in steps this fine. A room or a tiled floor has two,
# and a third is sought because a chance bundle can outscore one of them.
HORIZON_BAND, HORIZON_STEP, BUNDLES = np.radians(12), np.radians(0.4), 3
# The log odds that chance alone gives the best vanishing point among a few dozen edges.
CHANCE = 9.0
NO_FIT = 10.0**2  # errors squared, past which the odds would only underflow, slowly
NEGLIGIBLE = 4.0  # log odds under chance: a direction that never does better is not worth looking up


@dataclass(frozen=True)
class Edges:
    """Straight edges, as directions from the camera in the world's axes."""

    normals: Array  # (k, 3) of the plane through each edge and the camera
    middles: Array  # (k, 3)
    lengths: Array  # (k,) radians

    @classmethod
    def of(cls, track: Track, observed: Observation, view: Viewpoint) -> "Edges":
        rows = np.zeros((0, 5)) if track.uprights is None else track.uprights
        shots = np.searchsorted(track.cuts, rows[:, 0], "right")
        rows = rows[shots == np.searchsorted(track.cuts, observed.times[0], "right")]
        rotation = view.rotation[np.searchsorted(observed.times, rows[:, 0]).clip(0, len(observed.times) - 1)]
        pixels = rows[:, 1:].reshape(-1, 2, 2)
        ends = apply(
            rotation[:, None], camera_rays((pixels - np.array(track.size) / 2) / track.size[0], view.focal)
        )
        normals = np.cross(ends[:, 0], ends[:, 1])
        return cls(unit(normals), unit(ends.sum(1)), norm(normals))

    def only(self, chosen: Array) -> "Edges":
        return Edges(self.normals[chosen], self.middles[chosen], self.lengths[chosen])

    def distinct(self) -> "Edges":
        """Keep the longest piece of each line."""
        off_line = abs(self.normals @ self.middles.T) < SAME_LINE / 2
        parallel = abs(self.normals @ self.normals.T) > np.cos(4 * SAME_LINE)
        return self.only(~(off_line & parallel & (self.lengths[:, None] > self.lengths)).any(0))

    def odds(self, points: Array, stray: float) -> Array:
        """Return (points, edges): the log odds, against chance, that an edge runs to a vanishing point."""
        # Single precision is plenty, and there are millions of pairs.
        points, middles, normals, lengths = (
            values.astype(np.float32) for values in (points, self.middles, self.normals, self.lengths)
        )
        away = np.sqrt(np.maximum(1 - (points @ middles.T) ** 2, 1e-9))
        error = float(EDGE_ERROR) + float(EDGE_END_ERROR) / lengths
        fits = np.exp(-0.5 * np.minimum((points @ normals.T / away / error) ** 2, NO_FIT)) * (
            float(stray) / error
        )
        # Lines that merely cross each other do not vanish there.
        return np.asarray(np.log1p(fits * (away > lengths)))


def _horizon_support(edges: Edges, ups: Array) -> Array:
    """Return the log odds of each vertical, from how well bundles of level lines meet on its horizon."""
    around = np.arange(0, np.pi, HORIZON_STEP)
    level = np.column_stack([np.cos(around), np.sin(around), 0 * around])
    rises = np.arange(-HORIZON_BAND, HORIZON_BAND, HORIZON_STEP)
    odds = edges.odds(unit(level + rises[:, None, None] * UP).reshape(-1, 3), STRAY_LEVEL)
    horizons = (-(ups @ level.T) / ups[:, 2:] + HORIZON_BAND) / HORIZON_STEP
    support = np.zeros(len(ups))
    for _ in range(BUNDLES):
        total = odds.sum(1)
        if total.max() < CHANCE:
            break
        bundle = odds[total.argmax()] > np.log(2)
        own = odds[:, bundle].sum(1).reshape(len(rises), -1)
        near = np.flatnonzero(own.max(0) > CHANCE - NEGLIGIBLE)
        best = map_coordinates(own, np.broadcast_arrays(horizons[:, near], near), order=1).max(1, initial=0)
        support += np.logaddexp(best - CHANCE, 0)
        odds = odds[:, ~bundle]
    return support


def scenery_support(edges: Edges, ups: Array) -> Array:
    """Return the log odds of each of these verticals, which are near the view's own."""
    uprights = UPRIGHT_WEIGHT * edges.odds(ups, STRAY_UPRIGHT).sum(1)
    return np.asarray(uprights + _horizon_support(edges.distinct(), ups))
