"""Where each of several people has been, so that no two are followed onto one body."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.filmed.track import MIRRORED
from refpipe.tracking.models.networks import Sighting
from refpipe.tracking.people.figure import palette
from refpipe.tracking.people.search import BODY, apart
from refpipe.tracking.people.survey import Person

# Somebody who is missed is still where they were this many pictures away, if that is within this time.
FRESH_ROWS = 5
FRESH: Seconds = 0.3
SAME_BODY = 0.045  # body heights between the joints of two readings, on average
ONE_TRUNK = 0.06  # and between their trunks


@dataclass(frozen=True)
class Mark:
    time: Seconds
    sighting: Sighting
    outfit: Array


def joints_apart(one: Sighting, other: Sighting) -> float:
    """Return how far two poses are from each other in body heights, whichever way round they are read."""
    gaps = (norm(one.points - other.points[order])[BODY].mean() for order in (slice(None), MIRRORED))
    return float(min(gaps) / max(one.height, other.height, 1))


class Trail:
    def __init__(self, person: Person, others: list[Person]) -> None:
        self.person, self.others = person, others
        self.marks: dict[int, Mark] = {}  # by row
        self._breaks: list[int] = []  # the first row after each cut

    @cached_property
    def palette(self) -> Array:
        return palette(self.person.glimpses, [g for other in self.others for g in other.glimpses])

    def break_at(self, row: int) -> None:
        self._breaks.append(row)

    def is_unbroken(self, row: int, other_row: int) -> bool:
        return bisect_right(self._breaks, row) == bisect_right(self._breaks, other_row)

    def near(self, row: int, time: Seconds) -> Mark | None:
        """Return their mark in this picture, or else in the nearest that still says where they are."""
        for other in (row + step * way for step in range(FRESH_ROWS + 1) for way in (-1, 1)):
            mark = self.marks.get(other)
            if mark and abs(mark.time - time) < FRESH and self.is_unbroken(row, other):
                return mark
        return None

    def has(self, row: int, time: Seconds, sighting: Sighting, expected: Sighting) -> bool:
        """Say whether a reading is of this person, though it was taken of somebody `expected` there."""
        mark = self.near(row, time)
        if mark is None:
            return False
        limit = SAME_BODY if row in self.marks else np.minimum(SAME_BODY, joints_apart(sighting, expected))
        return bool(joints_apart(sighting, mark.sighting) < limit)

    def has_trunk(self, row: int, time: Seconds, sighting: Sighting) -> bool:
        mark = self.near(row, time)
        return mark is not None and apart(sighting, mark.sighting) < ONE_TRUNK
