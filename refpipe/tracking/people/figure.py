"""A person as the picture shows them: a rod for each part of the body, and the colours that each part has."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from refpipe.core.arrays import Array
from refpipe.core.filmed.track import LANDMARKS, NOSE, pairs
from refpipe.tracking.models.networks import LANDMARK_PX, Sighting
from refpipe.tracking.people.survey import Glimpse

# The landmarks at the ends of each part, on either side, and half its width in body heights.
_PARTS = {
    "trunk": ("shoulder", "hip", 0.06),
    "head": ("ear", "eye", 0.06),
    "upper arm": ("shoulder", "elbow", 0.033),
    "forearm": ("elbow", "index", 0.027),
    "thigh": ("hip", "knee", 0.052),
    "shin": ("knee", "ankle", 0.038),
    "foot": ("heel", "toe", 0.03),
}
TRUNK_PART = 0
PART_OF_ROD = np.repeat(np.arange(len(_PARTS)), 2)
RADII = np.repeat([radius for *_, radius in _PARTS.values()], 2)
_LANDMARKS = np.concatenate(
    [np.column_stack([pairs(start), pairs(end)]) for start, end, _ in _PARTS.values()]
)
TRUNK_RODS = PART_OF_ROD == TRUNK_PART
ARM_RODS = np.isin(PART_OF_ROD, [list(_PARTS).index(name) for name in ("upper arm", "forearm")])
TRUNK_INSET = 0.25  # of the way to the other side: the joints lie on the trunk's outline, and its rods inside

# Colours are counted in cells of this many 8-bit Lab units, about grey, and spread over this many cells.
CELLS, CELL_UNITS, CELL_BLUR = (16, 32, 32), (16, 4, 4), 0.8
CORE = 0.65  # of a rod's radius: further out, a pixel may be of what is behind it
OF_THE_WHOLE = 0.1  # a part may show any of the body's colours, since an arm or a hem may lie across it
SAMPLE_STEP = 2  # pixels of a crop


def _end_weights() -> Array:
    weights = np.eye(LANDMARKS)[_LANDMARKS]
    weights[TRUNK_RODS] += TRUNK_INSET * (weights[TRUNK_RODS][::-1] - weights[TRUNK_RODS])
    head = list(_PARTS).index("head") == PART_OF_ROD
    weights[head, 1] = (weights[head, 0] + np.eye(LANDMARKS)[NOSE]) / 2
    return weights


_END_WEIGHTS = _end_weights()


def rods(sighting: Sighting) -> Array:
    """Return (rods, 2, 2): both ends of each rod, in pixels."""
    return np.asarray(_END_WEIGHTS @ sighting.points)


def rods_shown(sighting: Sighting) -> Array:
    return np.asarray(sighting.visibility[_LANDMARKS].mean(1))


def squared_radii_away(sighting: Sighting, x: Array, y: Array) -> Array:
    """Return (rods, *pixels): the square of how far pixels are from each rod, in its radii."""
    ends = rods(sighting).astype(np.float32)[..., None, None]
    (start_x, start_y), (way_x, way_y) = ends[:, 0].swapaxes(0, 1), (ends[:, 1] - ends[:, 0]).swapaxes(0, 1)
    x, y = x - start_x, y - start_y
    along = ((x * way_x + y * way_y) / (way_x**2 + way_y**2 + 1)).clip(0, 1)
    radii = (RADII * sighting.height).astype(np.float32)[:, None, None]
    return np.asarray(((x - along * way_x) ** 2 + (y - along * way_y) ** 2) / radii**2)


def colour_cells(image: Array) -> Array:
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.int16)
    cells = (lab - np.int16(128)) // np.array(CELL_UNITS, np.int16) + np.array(CELLS, np.int16) // 2
    return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(cells, -1, 0)), CELLS, mode="clip"))


def counted(cells: Array) -> Array:
    return np.bincount(cells, minlength=int(np.prod(CELLS))).astype(np.float32)


def shares(counts: Array) -> Array:
    """Turn counts of colours into how likely each is, allowing for a little change in the light."""
    return np.asarray(gaussian_filter(counts.reshape(CELLS), CELL_BLUR).ravel() / max(counts.sum(), 1))


def palette(glimpses: Iterable[Glimpse], others: list[Glimpse]) -> Array:
    """Return (parts, cells): how likely each colour is on each part. Where others overlap is left out."""
    counts = np.zeros((len(_PARTS), np.prod(CELLS)), np.float32)
    grid = np.mgrid[:LANDMARK_PX:SAMPLE_STEP, :LANDMARK_PX:SAMPLE_STEP][::-1]
    for glimpse in glimpses:
        sighting, cells = glimpse.sighting, colour_cells(glimpse.crop[::SAMPLE_STEP, ::SAMPLE_STEP].copy())
        affine = sighting.region.to_picture(LANDMARK_PX)
        x, y = (np.tensordot(affine[:, :2], grid, 1) + affine[:, 2, None, None]).astype(np.float32)
        clear = np.ones(cells.shape, bool)
        for other in (other for other in others if other.index == glimpse.index):
            clear &= squared_radii_away(other.sighting, x, y).min(0) > 1
        cores = squared_radii_away(sighting, x, y) < CORE**2
        for part, core, shown in zip(PART_OF_ROD, cores, rods_shown(sighting), strict=True):
            counts[part] += shown * counted(cells[core & clear])
    by_part = np.array([shares(part) for part in counts])
    return np.asarray((1 - OF_THE_WHOLE) * by_part + OF_THE_WHOLE * by_part.mean(0))
