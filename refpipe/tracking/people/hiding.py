"""Paint other people out of a picture. The landmarker knows of only one body, and makes one out of two.

Each pixel goes to whoever explains it best, by how near it is to a part of theirs and how like that part's
colours. One that two explain as well, such as on clasped hands, is left for both.

Where two who dress alike overlap, or bare arms cross, only their places tell them apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.tracking.models.networks import Region, Sighting
from refpipe.tracking.people import figure

CELLS_A_HEIGHT = 96  # ownership is settled on a grid this fine
AROUND = 0.16  # body heights beyond somebody's landmarks, for their hair and clothes and what they missed
IN_THE_WAY = 0.36  # of the side of a crop, from its middle. Anyone further off distracts nobody
FALL_OFF = 1.5  # a part's claim falls with this power of one more than the squared radii from it
FAINTEST_PART = 0.15  # of a claim, for a part that the model could not see
ANYWHERE = 0.01  # the subject's claim to their own colours, since they may not be where they are expected
ANY_COLOUR = 1e-4  # how likely a colour is that was never seen on somebody
CLEARLY = 2.0  # times the subject's claim that another's must be
SCENERY, SCENERY_RADII = 0.08, 2.0  # the background's claim, and how far from everybody its colours are taken
# In cells: claims are pooled over this blur; the patch is this much wider; its paint comes from this far.
POOLING, FRINGE, PAINT_BLUR = 1.0, 5, 9.0
STEPS_ALONG_A_ROD = 5


@dataclass(frozen=True)
class Claim:
    """Where somebody is thought to be, and what they look like."""

    sighting: Sighting
    palette: Array


@dataclass(frozen=True)
class Cover:
    """A picture with the others painted out."""

    image: Array
    _painted: Array  # (rows, columns) from 0 to 1
    _corner: Array  # of that grid, in the picture's pixels
    _cell: Array

    def over(self, points: Array) -> Array:
        """Return how far each of these points is on somebody else, from 0 to 1."""
        cells = np.floor((points - self._corner) / self._cell).astype(int)
        limits = np.array(self._painted.shape[::-1])
        x, y = np.moveaxis(cells.clip(0, limits - 1), -1, 0)
        return np.asarray(self._painted[y, x] * ((cells >= 0) & (cells < limits)).all(-1))

    def share_of(self, sighting: Sighting) -> float:
        """Return how much of a body, leaving out its arms, is on somebody else."""
        ends = figure.rods(sighting)[~figure.ARM_RODS]
        return float(self.over(np.linspace(ends[:, 0], ends[:, 1], STEPS_ALONG_A_ROD)).mean())


def is_in_the_way(other: Sighting, region: Region) -> bool:
    return bool((abs((other.points - region.centre) @ region.turn).max(1) < IN_THE_WAY * region.side).any())


def _strength(claim: Claim, away: Array, cells: Array) -> Array:
    shown = np.maximum(figure.rods_shown(claim.sighting), FAINTEST_PART).astype(np.float32)
    likely = claim.palette[:, cells][figure.PART_OF_ROD] + ANY_COLOUR
    return np.asarray((likely * shown[:, None, None] / (1 + away) ** FALL_OFF).max(0))


def _wins(one: Array, other: Array) -> Array:
    """Say where one claim is the stronger, over a few cells around."""
    return np.asarray(cv2.GaussianBlur(one / (one + other), (0, 0), POOLING) > 0.5)


def _spread(colours: Array, known: Array) -> Array:
    """Carry the known colours smoothly into the rest."""
    weights = known.astype(np.float32)
    usual = colours[known].mean(0) if known.any() else colours.mean((0, 1))
    total, weight = (cv2.GaussianBlur(v, (0, 0), PAINT_BLUR) for v in (colours * weights[..., None], weights))
    return np.asarray((total + 1e-3 * usual) / (weight[..., None] + 1e-3))


def covered(image: Array, scale: float, own: Claim, others: Sequence[Claim]) -> Cover | None:
    """Paint these others out of an image that holds the picture at `scale`, if any of them is in it."""
    theirs = np.concatenate([other.sighting.points for other in others])
    margin = AROUND * max(other.sighting.height for other in others)
    low, high = (
        (corner * scale).clip(0, image.shape[1::-1]).astype(int)
        for corner in (theirs.min(0) - margin, theirs.max(0) + margin)
    )
    tallest = max(claim.sighting.height for claim in (own, *others))
    columns, rows = ((high - low) / scale / tallest * CELLS_A_HEIGHT).astype(int).tolist()
    if min(columns, rows) < FRINGE:
        return None
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    small = cv2.resize(image[window], (columns, rows), interpolation=cv2.INTER_AREA)
    corner, cell = low / scale, (high - low) / scale / (columns, rows)
    x = (corner[0] + cell[0] * (np.arange(columns) + 0.5)).astype(np.float32)
    y = (corner[1] + cell[1] * (np.arange(rows) + 0.5)).astype(np.float32)[:, None]

    cells = figure.colour_cells(small)
    own_away, *aways = (figure.squared_radii_away(claim.sighting, x, y) for claim in (own, *others))
    mine = _strength(own, own_away, cells) + ANYWHERE * own.palette[:, cells].max(0)
    other = np.max([_strength(one, away, cells) for one, away in zip(others, aways, strict=True)], 0)
    from_others = np.min([away.min(0) for away in aways], 0)
    is_open = np.minimum(from_others, own_away.min(0)) > SCENERY_RADII**2
    scenery = SCENERY * (figure.shares(figure.counted(cells[is_open]))[cells] + ANY_COLOUR)

    is_theirs = _wins(other, CLEARLY * mine) & (_wins(other, scenery) | (from_others < 1))
    is_mine = _wins(CLEARLY * mine, other) & _wins(mine, scenery)
    fringe = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (FRINGE, FRINGE))
    patch = (cv2.dilate(is_theirs.astype(np.uint8), fringe) > 0) & (is_theirs | ~is_mine)

    # What crosses the subject's trunk is painted as that trunk, and all else as the background.
    colours, on_trunk = small.astype(np.float32), own_away[figure.TRUNK_RODS].min(0) < 1
    paint = _spread(colours, ~(patch | is_mine))
    if (patch & on_trunk).any() and (is_mine & on_trunk).any():
        paint[on_trunk] = _spread(colours, is_mine & on_trunk)[on_trunk]
    size, painted = (high - low).tolist(), image.copy()
    opacity = cv2.resize(patch.astype(np.float32), size)
    painted[window] = cv2.blendLinear(
        cv2.resize(paint.astype(np.uint8), size), image[window], opacity, 1 - opacity
    )
    return Cover(painted, cv2.GaussianBlur(is_theirs.astype(np.float32), (0, 0), POOLING), corner, cell)
