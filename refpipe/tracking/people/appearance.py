"""What a person looks like, to tell them from others, and how clearly the picture shows them."""

import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.filmed.track import pairs
from refpipe.tracking.models.networks import Region, Sighting, crop

# Outfits further apart than this, in Lab units, are on different people.
OTHER_OUTFIT = 22.0
# So are tops further apart than this, each seen more than once. One look can be off by nearly twice as much.
OTHER_TOP = 14.0
TOP_WEIGHTS = (0.5, 1, 1)  # of L, a and b: a shadow often falls on the trunk alone
OUTFIT_WEIGHTS = (0.7, 1, 1)  # lightness counts for less, since people walk through shadows
# The chest, the belly, the thighs and the shins count for these shares. One alone proves little, since an arm
# or a hem may lie across it, so none differs by more Lab units than this.
PART_SHARES, MOST_FOR_A_PART = (0.3, 0.3, 0.25, 0.15), 38
# Colours are sampled away from joints and outlines: these of so many even steps from joint to joint.
TRUNK_STEPS_ACROSS, TRUNK_MIDDLE = 6, slice(2, 4)
TRUNK_STEPS, CHEST, BELLY = 16, slice(1, 7), slice(8, 14)
LEG_STEPS, THIGH, SHIN = 10, slice(2, 8), slice(1, 7)

# Clarity is measured on a square of this many body heights and pixels, whatever the subject's size.
CLARITY_HEIGHTS, CLARITY_PX = 1.4, 320
CLARITY_COLUMNS = 6
PATCH_REACH_PX = 12  # around a wrist or an ankle
# So many of a patch's steepest slopes, and of its darkest and lightest pixels, may be specks.
STRAY_SLOPES, STRAY_PIXELS = 12, 20
SMALLEST_BOX_PX = 8
DARK_AND_LIGHT = 3, 97  # percentiles
GRAIN_GAIN = 4  # how much the filter that finds grain enlarges it, at the median


def outfit(image: Array, scale: float, sighting: Sighting) -> Array:
    """Return the Lab colours of the chest, the belly, the thighs and the shins."""
    shoulders, hips, knees, ankles = (
        sighting.points[pairs(name)] for name in ("shoulder", "hip", "knee", "ankle")
    )
    top, bottom = (
        np.linspace(left, right, TRUNK_STEPS_ACROSS)[TRUNK_MIDDLE] for left, right in (shoulders, hips)
    )
    trunk = np.linspace(top, bottom, TRUNK_STEPS)
    thighs, shins = np.linspace(hips, knees, LEG_STEPS)[THIGH], np.linspace(knees, ankles, LEG_STEPS)[SHIN]
    samples = np.reshape([trunk[CHEST], trunk[BELLY], thighs, shins], (len(PART_SHARES), -1, 2))
    x, y = (samples * scale).astype(int).transpose(2, 0, 1)
    colours = image[y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)]
    return np.asarray(cv2.cvtColor(colours.astype(np.float32) / 255, cv2.COLOR_RGB2Lab).mean(1))


def unlikeness(one: Array, other: Array) -> float:
    """Compare two outfits, in Lab units."""
    by_part = np.linalg.norm((one - other) * OUTFIT_WEIGHTS, axis=1)
    return float(np.minimum(by_part, MOST_FOR_A_PART) @ PART_SHARES)


def top_unlikeness(one: Array, other: Array) -> float:
    """Compare the tops of two outfits, leaving out a change that the legs share: that is the light."""
    change = one - other
    top, legs = change[:2], change[2:].mean(0)
    unshared = top - top.clip(np.minimum(legs, 0), np.maximum(legs, 0))
    # An arm may lie across the chest or the belly, so both must differ.
    return float(np.linalg.norm(unshared * TOP_WEIGHTS, axis=1).min())


def _edge_width(grey: Array, point: Array) -> float:
    """Return how wide the edge at a point is, in body heights: its contrast over its slope."""
    x, y = point.clip(PATCH_REACH_PX, CLARITY_PX - PATCH_REACH_PX - 1).astype(int)
    patch = grey[y - PATCH_REACH_PX : y + PATCH_REACH_PX + 1, x - PATCH_REACH_PX : x + PATCH_REACH_PX + 1]
    # Blur runs along the motion, so take the softer of the two directions.
    slope = min(np.sort(abs(np.diff(patch, axis=axis)), None)[-STRAY_SLOPES] for axis in (0, 1))
    dark, light = np.sort(patch, None)[[STRAY_PIXELS, -STRAY_PIXELS]]
    return float((light - dark) / (slope + 1) * CLARITY_HEIGHTS / CLARITY_PX)


def _box_around(grey: Array, points: Array) -> Array:
    low = points.min(0).clip(0, CLARITY_PX - SMALLEST_BOX_PX - 1).astype(int)
    high = np.maximum(points.max(0).astype(int), low + SMALLEST_BOX_PX)
    return grey[low[1] : high[1], low[0] : high[0]]


def clarity(image: Array, scale: float, sighting: Sighting) -> Array:
    """Measure one row of `Track.clarity`."""
    region = Region(sighting.hips, sighting.height * CLARITY_HEIGHTS)
    grey = cv2.cvtColor(crop(image, scale, region, CLARITY_PX), cv2.COLOR_RGB2GRAY).astype(np.float32)
    points = ((sighting.points - region.centre) / region.side + 0.5) * CLARITY_PX
    widths = [_edge_width(grey, point) for point in points[pairs("wrist", "ankle")]]
    body = _box_around(grey, points)
    contrast = np.ptp(np.percentile(body[::2, ::2], DARK_AND_LIGHT))
    grain = np.diff(np.diff(body, 2, axis=0), 2, axis=1)
    return np.array([*widths, contrast, np.median(abs(grain[::2])) / GRAIN_GAIN])
