"""Find the people in one picture, however small or off-centre."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np

from refpipe.core.arrays import Array, norm
from refpipe.core.track import MIRRORED, pairs
from refpipe.tracking.models import Models
from refpipe.tracking.networks import Detector, Landmarker, Region, Sighting

BODY = pairs("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
TRUNK = pairs("shoulder", "hip")
SMALLEST_PERSON_PX = 40
# The detector sees 224 px, and misses people much under this share of its tile.
FINDS_DOWN_TO = 0.36


def in_view(sighting: Sighting, size: tuple[int, int]) -> bool:
    """Say whether enough of a person is in the picture to believe their pose."""
    margin = 0.04 * sighting.height
    middles = sighting.points[TRUNK].reshape(2, 2, 2).mean(1)
    within_sides = ((middles[:, 0] > margin) & (middles[:, 0] < size[0] - margin)).all()
    return bool(
        within_sides
        and sighting.inside(size)[BODY].mean() >= 0.4
        and sighting.height >= SMALLEST_PERSON_PX
        and sighting.height < 3 * max(size)
    )


def apart(one: Sighting, other: Sighting) -> float:
    """Return how far two trunks are from each other, in body heights."""
    gap = (one.points[TRUNK] - other.points[TRUNK]).reshape(2, 2, 2).mean(1)
    return float(norm(gap).mean() / max(one.height, other.height, 1))


def tiles(size: tuple[int, int], side: float) -> Iterator[Region]:
    """Cover a picture with overlapping squares."""
    counts = [max(1, int(np.ceil((length - side) / (0.65 * side) - 0.1)) + 1) for length in size]
    x, y = (
        np.linspace(side / 2, length - side / 2, count) if count > 1 else [length / 2]
        for length, count in zip(size, counts, strict=True)
    )
    yield from (Region(np.array([a, b]), side) for a in x for b in y)


class Finder:
    def __init__(self, models: Models, size: tuple[int, int]) -> None:
        self.size, self._models = size, models
        self.detector, self.landmarker = Detector(models.detector), Landmarker(models.full)

    def of_size(self, size: tuple[int, int]) -> "Finder":
        """Return a finder for pictures of another size, with the same networks."""
        finder = copy(self)
        finder.size = size
        return finder

    def confirm(self, image: Array, scale: float, region: Region) -> Sighting | None:
        """Settle on the person in a region. A pose that is imagined fails to repeat in a mirror."""
        first = self.landmarker.look(image, scale, region)
        if first.presence < 0.3:
            return None
        second = self.landmarker.look(image, scale, first.region)
        if second.presence < 0.8 or not in_view(second, self.size):
            return None
        mirrored = self.landmarker.look(image, scale, second.region, mirrored=True)
        gap = (second.points[BODY] - mirrored.points[BODY]).reshape(-1, 2, 2).mean(1)
        agrees = np.median(norm(gap)) < 0.04 * second.height
        return second if mirrored.presence > 0.8 and agrees else None

    @cached_property
    def _heavy(self) -> Landmarker:
        return Landmarker(self._models.heavy)

    def heavy_model_agrees(self, pixels: Array, sighting: Sighting) -> bool:
        """Say whether the heavy model sees the same pose in a sighting's crop. In a doorway it won't."""
        other = self._heavy.read(pixels, sighting.region)
        gaps = [norm(other.points[order][BODY] - sighting.points[BODY]) for order in (slice(None), MIRRORED)]
        return bool(np.minimum(*gaps).mean() < 0.05 * sighting.height)

    def within(
        self, image: Array, scale: float, squares: list[Region], known: list[Sighting]
    ) -> list[Sighting]:
        """Return the people in these squares who are not yet known."""
        found: list[Sighting] = []
        for square in squares:
            for region in self.detector.propose(image, scale, square, 0.35)[:4]:
                if any(norm(region.centre - s.hips) < 0.15 * s.height for s in known + found):
                    continue
                sighting = self.confirm(image, scale, region)
                if sighting and all(apart(sighting, other) > 0.12 for other in known + found):
                    found.append(sighting)
        return found

    def everyone(self, image: Array, scale: float, known: list[Sighting], smallest: float) -> list[Sighting]:
        """Search in ever smaller squares, down to people `smallest` tall or half the tallest."""
        found, side = list(known), min(max(self.size), 1.35 * min(self.size))
        while True:
            found += self.within(image, scale, list(tiles(self.size, side)), found)
            if side * FINDS_DOWN_TO <= max([smallest, *(s.height * 0.7 for s in found)]):
                return found
            side *= 0.55
