"""Find where on an object a part of the body rests."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from refpipe.body.staging.scenery import HEADROOM, Mesh
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.rotations import UP
from refpipe.core.skeleton import Body

# Lengths here are in legs.
GRAIN, CELLS = 0.025, 48  # of the grid on which a top is sought, and its cells either way from the middle
LOOKS_FROM = 1.0  # over the joint, so that a canopy or a higher shelf is not taken for the top
# The radius of the level patch that each kind of part wants. It makes do with a share of that.
FOOTPRINTS = {"hips": 0.2, "foot": 0.15, "hand": 0.12}
SMALL_FOOTPRINT, SHARES = 0.05, (1.0, 0.7, 0.4)
LEVEL_GRADE = 0.4
HEIGHT_COUNTS = 2.0  # times as much as the way along the ground, in choosing between tops
# A limb takes the side of an object, such as a wall, if that is this much nearer than any top.
SIDE_IS_NEARER = 0.35
THIGH_ON_THE_SEAT = 0.6  # of its length at the most, so that the knees are past the edge
DEEPEST_SEAT, A_DROP = 3.0, 0.1
BACKREST = 0.25  # above a seat


@dataclass(frozen=True)
class Rest:
    point: Array  # on the surface
    normal: Array


def _tops(mesh: Mesh, joint: Array, leg: float) -> Array:
    """Return a grid of points on the object as seen from above, near a joint. One is under the joint."""
    middle = np.rint((mesh.nearest(joint)[0] - joint) / (GRAIN * leg))
    cells = np.arange(-CELLS, CELLS + 1)
    grid = np.stack([*np.meshgrid(cells + middle[0], cells + middle[1]), np.zeros((len(cells),) * 2)], -1)
    points = joint + grid * GRAIN * leg + UP * LOOKS_FROM * leg
    heights = mesh.heights(points, HEADROOM * leg)
    if np.isnan(heights).all():
        points[..., 2] = mesh.top + leg
        heights = mesh.heights(points, 0.0)
    return np.dstack([points[..., :2], heights])


def _level_within(heights: Array, cells: int, leg: float) -> Array:
    padded, size = np.pad(heights, cells, constant_values=np.nan), len(heights)
    level = np.isfinite(heights)
    for row, column in product((0, cells // 2, cells, cells + cells // 2, 2 * cells), repeat=2):
        away = np.hypot(row - cells, column - cells) * GRAIN * leg
        level &= abs(padded[row : row + size, column : column + size] - heights) <= LEVEL_GRADE * away
    return np.asarray(level)


def _on_top(mesh: Mesh, kind: str, joint: Array, leg: float) -> Array | None:
    tops = _tops(mesh, joint, leg)
    for share in SHARES:
        cells = max(round(share * FOOTPRINTS.get(kind, SMALL_FOOTPRINT) / GRAIN), 1)
        if len(level := tops[_level_within(tops[..., 2], cells, leg)]):
            return np.asarray(level[norm((level - joint) * [1, 1, HEIGHT_COUNTS]).argmin()])
    return None


def _near_the_edge(mesh: Mesh, body: Body, seat: Array, ahead: Array) -> Array:
    """Slide forward on a seat that is deeper than the thighs are long."""
    along = np.arange(0, DEEPEST_SEAT, GRAIN) * body.leg
    line = seat + np.outer(along, ahead)
    line[:, 2] = mesh.heights(line + UP * A_DROP * body.leg, 0.0)
    is_over = line[:, 2] > seat[2] - A_DROP * body.leg
    if is_over.all():
        return seat
    return np.asarray(line[np.searchsorted(along, along[is_over.argmin()] - THIGH_ON_THE_SEAT * body.thigh)])


def rest_on(mesh: Mesh, body: Body, kind: str, joint: Array, ahead: Array, level: float) -> Rest:
    """Return the place for this kind of part that is nearest to its joint.

    The body faces `ahead`, and its feet are at this `level`.
    """
    side = Rest(*mesh.nearest(joint))
    top = None if kind in ("trunk", "head") else _on_top(mesh, kind, joint, body.leg)
    if top is None:
        return side
    if kind == "hips":
        is_raised = top[2] > level + A_DROP * body.leg
        return Rest(_near_the_edge(mesh, body, top, ahead) if is_raised else top, UP)
    if kind != "foot" and norm(top - joint) > norm(side.point - joint) + SIDE_IS_NEARER * body.leg:
        return side
    return Rest(top, mesh.nearest(top + UP * 1e-3 * body.leg)[1])


def seat_faces(mesh: Mesh, body: Body, seat: Array) -> Array | None:
    """Return the way that a seat with a backrest faces: square to the nearest stretch of that."""
    tops = _tops(mesh, seat + UP * body.leg, body.leg).reshape(-1, 3)
    tall = tops[:, 2] - seat[2]
    if not (tall > BACKREST * body.leg).any():
        return None
    back = tops[tall > max(BACKREST * body.leg, 0.7 * np.nanmax(tall)), :2]  # which leaves out armrests
    across = np.linalg.svd(back - back.mean(0), full_matrices=False)[2][-1]
    return unit(np.array([*across, 0]) * np.sign((seat[:2] - back.mean(0)) @ across))
