"""What a person looks like, to tell them from others, and how clearly the picture shows them."""

import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.track import pairs
from refpipe.tracking.networks import Region, Sighting, crop

# Outfits further apart than this, in Lab units, are on different people.
OTHER_OUTFIT = 22.0
# So are tops further apart than this, each seen more than once. One look can be off by nearly twice as much.
OTHER_TOP = 14.0
TOP_WEIGHTS = (0.5, 1, 1)  # of L, a and b: a shadow often falls on the trunk alone
CLARITY_PX = 320


def outfit(image: Array, scale: float, sighting: Sighting) -> Array:
    """Return the Lab colours of the chest, the belly, the thighs and the shins."""
    joints = sighting.points[pairs("shoulder", "hip", "knee", "ankle")].reshape(4, 2, 2)
    trunk = np.linspace(joints[:2, 0], joints[:2, 1], 6)[2:4].swapaxes(0, 1)
    parts = [
        np.linspace(trunk[0], trunk[1], 16)[1:7],
        np.linspace(trunk[0], trunk[1], 16)[8:14],
        np.linspace(joints[1], joints[2], 10)[2:8],
        np.linspace(joints[2], joints[3], 10)[1:7],
    ]
    x, y = (np.reshape(parts, (4, -1, 2)) * scale).astype(int).transpose(2, 0, 1)
    colours = image[y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)]
    return np.asarray(cv2.cvtColor(colours.astype(np.float32) / 255, cv2.COLOR_RGB2Lab).mean(1))


def unlikeness(one: Array, other: Array) -> float:
    """Compare two outfits. Lightness counts for less, since people walk through shadows."""
    # One part alone proves little: an arm or a hem may lie across it.
    return float(np.minimum(np.linalg.norm((one - other) * [0.7, 1, 1], axis=1), 38) @ [0.3, 0.3, 0.25, 0.15])


def top_unlikeness(one: Array, other: Array) -> float:
    """Compare the tops of two outfits, leaving out a change that the legs share: that is the light."""
    change = one - other
    top, legs = change[:2], change[2:].mean(0)
    unshared = top - top.clip(np.minimum(legs, 0), np.maximum(legs, 0))
    # An arm may lie across the chest or the belly, so both must differ.
    return float(np.linalg.norm(unshared * TOP_WEIGHTS, axis=1).min())


def clarity(image: Array, scale: float, sighting: Sighting) -> Array:
    """Measure one row of `Track.clarity`, at a size that is the same for every subject."""
    region = Region(sighting.hips, sighting.height * 1.4)
    grey = cv2.cvtColor(crop(image, scale, region, CLARITY_PX), cv2.COLOR_RGB2GRAY).astype(np.float32)
    points = ((sighting.points - region.centre) / region.side + 0.5) * CLARITY_PX
    widths = []
    for x, y in points[pairs("wrist", "ankle")].clip(12, CLARITY_PX - 13).astype(int):
        patch = grey[y - 12 : y + 13, x - 12 : x + 13]
        # Blur runs along the motion, so take the softer of the two directions.
        slopes = [np.partition(abs(np.diff(patch, axis=a)).ravel(), -12)[-12] for a in (0, 1)]
        low, high = np.partition(patch.ravel(), (20, -20))[[20, -20]]
        widths.append((high - low) / (min(slopes) + 1) * 1.4 / CLARITY_PX)
    low, high = points.min(0).clip(0, CLARITY_PX - 9).astype(int), points.max(0).astype(int)
    body = grey[low[1] : max(high[1], low[1] + 8), low[0] : max(high[0], low[0] + 8)]
    grain = np.diff(np.diff(body, 2, axis=0), 2, axis=1)
    return np.array([*widths, np.ptp(np.percentile(body[::2, ::2], (3, 97))), np.median(abs(grain[::2])) / 4])
