"""A picture, and a follower's hold on somebody in it."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.tracking.models.networks import Region, Sighting
from refpipe.tracking.people.hiding import Cover

# The subject may stray this many heights from where they were expected, and this many more a second, for
# up to this time. The logarithm of their size may change by this, and by one more a second.
STRAY_HEIGHTS, STRAY_SPEED, LONGEST_STRAY, SIZE_JUMP = 0.2, 2.0, 0.25, 0.35
# How long the lock takes to adopt a new speed, and a new look; and the most of a look that one picture gives.
VELOCITY_LAG: Seconds = 0.12
OUTFIT_LAG: Seconds = 0.5
MOST_OF_A_LOOK = 0.3


@dataclass(frozen=True)
class Still:
    row: int
    index: int
    time: Seconds
    image: Array
    cover: Cover | None = None  # for one follower, where others are in the way

    @property
    def view(self) -> Array:
        """The image that a pose is read from."""
        return self.cover.image if self.cover else self.image


@dataclass(frozen=True)
class Lock:
    """The subject as last seen."""

    time: Seconds
    sighting: Sighting
    outfit: Array
    velocity: Array

    def expected(self, time: Seconds) -> Region:
        return self.sighting.region.moved(self.velocity * (time - self.time))

    def expected_pose(self, time: Seconds) -> Sighting:
        points = self.sighting.points + self.velocity * (time - self.time)
        return replace(self.sighting, points=points, region=self.expected(time))

    def can_reach(self, time: Seconds, region: Region) -> bool:
        """Say whether the subject can have got to this place and size."""
        elapsed, expected = abs(time - self.time), self.expected(time)
        reach = self.sighting.height * (STRAY_HEIGHTS + STRAY_SPEED * min(elapsed, LONGEST_STRAY))
        growth = abs(np.log(region.side / expected.side))
        return bool(norm(region.centre - expected.centre) <= reach and growth <= SIZE_JUMP + elapsed)

    def heading_for(self, later: "Lock") -> "Lock":
        way = later.sighting.region.centre - self.sighting.region.centre
        return replace(self, velocity=way / (later.time - self.time))

    def updated(self, time: Seconds, sighting: Sighting, worn: Array) -> "Lock":
        elapsed = time - self.time
        velocity = (sighting.region.centre - self.sighting.region.centre) / elapsed
        return Lock(
            time,
            sighting,
            self.outfit + (worn - self.outfit) * min(MOST_OF_A_LOOK, abs(elapsed) / OUTFIT_LAG),
            self.velocity + (velocity - self.velocity) * min(1.0, abs(elapsed) / VELOCITY_LAG),
        )
