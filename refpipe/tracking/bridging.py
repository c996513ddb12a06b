"""Where a body moves smoothly, the sightings around a picture say as much as reading it would."""

from collections.abc import Sequence

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.filmed.track import pairs
from refpipe.tracking.models.networks import Region, Sighting

LIMBS = pairs("shoulder", "elbow", "wrist", "index", "hip", "knee", "ankle", "heel", "toe")
# A path is smooth if it bows from the straight line by under this share of the body's height. A hit, a hard
# landing or a swap of the legs bows it more. This many landmarks may, since a hidden one jumps about.
MOST_BOW, STRAY_LANDMARKS = 0.04, 2
LONGEST_SPAN: Seconds = 0.18  # of the three sightings: two steps of two frames, at 24 fps


def _through(times: Array, time: Seconds) -> Array:
    """Return the weights of values at these times that give the polynomial through them, at another."""
    return np.linalg.inv(np.vander(times - time))[-1]


def bridged(times: Sequence[Seconds], sightings: Sequence[Sighting], time: Seconds) -> Sighting | None:
    """Return the sighting at a time between the last two of three, unless the motion there is too sharp."""
    if times[-1] - times[0] > LONGEST_SPAN:
        return None
    curved, straight = _through(np.array(times), time), np.pad(_through(np.array(times[1:]), time), (1, 0))

    def mixed(weights: Array, values: Sequence[Array | float]) -> Array:
        return np.tensordot(weights, np.array(values), 1)

    points, regions = [one.points for one in sightings], [one.region for one in sightings]
    bows = np.sort(norm(mixed(curved - straight, points)[LIMBS]))
    if bows[-1 - STRAY_LANDMARKS] > MOST_BOW * sightings[-1].height:
        return None
    return Sighting(
        mixed(curved, points),
        mixed(straight, [one.visibility for one in sightings]),
        mixed(curved, [one.world for one in sightings]),
        min(one.presence for one in sightings),
        Region(mixed(straight, [region.centre for region in regions]), regions[-1].side, regions[-1].lean),
    )
