"""Find the people in one picture, however small or off-centre."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property

import numpy as np

from refpipe.core.arrays import Array, norm
from refpipe.core.filmed.track import MIRRORED, NOSE, body_height, middle, pairs
from refpipe.tracking.models.files import Models
from refpipe.tracking.models.networks import Detector, Landmarker, Region, Sighting
from refpipe.tracking.models.quick_models import quick_model

BODY = pairs("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
TRUNK = pairs("shoulder", "hip")
BUST = pairs("eye", "ear", "shoulder")
SMALLEST_PERSON_PX = 40
# The detector sees 224 px, and misses people much under this share of its tile.
FINDS_DOWN_TO = 0.36
# A pose is believed if its trunk is this many body heights clear of the picture's sides, this share of its
# joints is in the picture, and it would stand less than this many pictures tall.
SIDE_CLEARANCE, JOINTS_IN_VIEW, TALLEST_PICTURES = 0.04, 0.4, 3
AT_A_SIDE = 0.25  # body heights from the hips. Somebody this near the edge may be on their way in or out
# Someone is filmed from the chest up if they would stand between these many heights of the picture: from
# the waist up, to a head that fills half of it.
CLOSE_UP_PICTURES = 1.3, 5.0
SHOULDERS_BELOW = 0.05  # body heights by which the joints may be below the picture, and their slope in it
# Tiles are this share of a side apart, so that anyone cut by one is whole in the next. A last one that
# would add less than this share of that step is left out.
TILE_STEP, TILE_SLACK = 0.65, 0.1
# The first tiles are this many times the picture's shorter side, and each round's are this share of the last.
FIRST_TILE, NEXT_TILE = 1.35, 0.55
# The detector is weak, so its best few proposals in a tile are tried, from this score up.
LEAST_SCORE, PROPOSALS = 0.35, 4
# The landmarker's presence that is worth a second look, and that which confirms a person.
FAINT, SURE = 0.3, 0.8
# In body heights: how far a real pose may move in a mirror, and in the heavy model's reading;
MIRROR_AGREES, HEAVY_AGREES = 0.04, 0.05
# how near a proposal is to known hips, and one trunk to another, to be the same person.
KNOWN_HIPS, SAME_TRUNK = 0.15, 0.12
# Nobody is sought who is under this share of the height of someone already found.
SHORTEST_COMPANY = 0.7


def _pair_middles(points: Array) -> Array:
    return np.asarray(points.reshape(-1, 2, 2).mean(1))


def is_close_up(sighting: Sighting, size: tuple[int, int]) -> bool:
    """Say whether the picture holds a head and shoulders, with the legs beyond its foot."""
    shoulders = middle(sighting.points, "shoulder") - [0, SHOULDERS_BELOW * sighting.height]
    shown = np.vstack([sighting.points[[NOSE, *pairs("eye")]], shoulders])
    nearest, furthest = CLOSE_UP_PICTURES
    return bool(
        ((shown >= 0) & (shown <= size)).all()
        and (sighting.points[pairs("knee"), 1] > size[1]).all()
        and nearest < sighting.height / size[1] < furthest
    )


def _comparable(sighting: Sighting, size: tuple[int, int]) -> list[int]:
    """Return the landmarks on which two readings should agree. In a close-up the rest are guesses."""
    return BUST if is_close_up(sighting, size) else BODY


def in_view(sighting: Sighting, size: tuple[int, int]) -> bool:
    """Say whether enough of a person is in the picture to believe their pose."""
    margin = SIDE_CLEARANCE * sighting.height
    across = _pair_middles(sighting.points[TRUNK])[:, 0]
    return is_close_up(sighting, size) or bool(
        ((across > margin) & (across < size[0] - margin)).all()
        and sighting.inside(size)[BODY].mean() >= JOINTS_IN_VIEW
        and SMALLEST_PERSON_PX <= sighting.height < TALLEST_PICTURES * max(size)
    )


def is_at_a_side(points: Array, size: tuple[int, int]) -> bool:
    across = middle(points, "hip")[0]
    return bool(min(across, size[0] - across) < AT_A_SIDE * body_height(points))


def apart(one: Sighting, other: Sighting) -> float:
    """Return how far two trunks are from each other, in body heights."""
    gap = _pair_middles(one.points[TRUNK] - other.points[TRUNK])
    return float(norm(gap).mean() / max(one.height, other.height, 1))


def is_new(sighting: Sighting, known: list[Sighting]) -> bool:
    return all(apart(sighting, other) > SAME_TRUNK for other in known)


def _tile_centres(length: int, side: float) -> Array:
    steps = int(np.ceil((length - side) / (TILE_STEP * side) - TILE_SLACK))
    return np.linspace(side / 2, length - side / 2, steps + 1) if steps > 0 else np.array([length / 2])


def tiles(size: tuple[int, int], side: float) -> Iterator[Region]:
    """Cover a picture with overlapping squares."""
    columns, rows = (_tile_centres(length, side) for length in size)
    yield from (Region(np.array([x, y]), side) for x in columns for y in rows)


class Finder:
    def __init__(self, models: Models, size: tuple[int, int]) -> None:
        self.size, self._models = size, models
        self.detector, self.landmarker = Detector(models.detector), Landmarker(quick_model(models.full))

    def of_size(self, size: tuple[int, int]) -> "Finder":
        """Return a finder for pictures of another size, with the same networks."""
        finder = copy(self)
        finder.size = size
        return finder

    def confirm(self, image: Array, scale: float, region: Region) -> Sighting | None:
        """Settle on the person in a region. A pose that is imagined fails to repeat in a mirror."""
        first = self.landmarker.look(image, scale, region)
        if first.presence < FAINT:
            return None
        second = self.landmarker.look(image, scale, first.region)
        if second.presence < SURE or not in_view(second, self.size):
            return None
        mirrored = self.landmarker.look(image, scale, second.region, mirrored=True)
        gap = _pair_middles((second.points - mirrored.points)[_comparable(second, self.size)])
        agrees = np.median(norm(gap)) < MIRROR_AGREES * second.height
        return second if mirrored.presence > SURE and agrees else None

    @cached_property
    def _heavy(self) -> Landmarker:
        return Landmarker(quick_model(self._models.heavy))

    def heavy_model_agrees(self, pixels: Array, sighting: Sighting) -> bool:
        """Say whether the heavy model sees the same pose in a sighting's crop. In a doorway it won't."""
        other = self._heavy.read(pixels, sighting.region)
        compared = _comparable(sighting, self.size)
        gaps = [norm(other.points[order] - sighting.points)[compared] for order in (slice(None), MIRRORED)]
        return bool(np.minimum(*gaps).mean() < HEAVY_AGREES * sighting.height)

    def _proposals(self, image: Array, scale: float, squares: Iterable[Region]) -> list[Region]:
        proposed = (self.detector.propose(image, scale, square, LEAST_SCORE) for square in squares)
        return [region for regions in proposed for region in regions[:PROPOSALS]]

    def _among(
        self, image: Array, scale: float, proposals: list[Region], known: list[Sighting]
    ) -> list[Sighting]:
        """Return the people in these regions who are not yet known."""
        found: list[Sighting] = []
        for region in proposals:
            if any(norm(region.centre - s.hips) < KNOWN_HIPS * s.height for s in known + found):
                continue
            sighting = self.confirm(image, scale, region)
            if sighting and is_new(sighting, known + found):
                found.append(sighting)
        return found

    def within(self, image: Array, scale: float, squares: list[Region]) -> list[Sighting]:
        return self._among(image, scale, self._proposals(image, scale, squares), [])

    @property
    def _first_side(self) -> float:
        return min(max(self.size), FIRST_TILE * min(self.size))

    def first_proposals(self, image: Array, scale: float) -> list[Region]:
        """Return what the largest squares hold. That depends on no other picture, so it can be
        found ahead.
        """
        return self._proposals(image, scale, tiles(self.size, self._first_side))

    def everyone(
        self,
        image: Array,
        scale: float,
        first_proposals: list[Region],
        known: list[Sighting],
        smallest: float,
    ) -> list[Sighting]:
        """Search in ever smaller squares, down to people `smallest` tall or much shorter than the tallest."""
        found, side = known + self._among(image, scale, first_proposals, known), self._first_side
        while side * FINDS_DOWN_TO > max([smallest, *(s.height * SHORTEST_COMPANY for s in found)]):
            side *= NEXT_TILE
            found += self._among(image, scale, self._proposals(image, scale, tiles(self.size, side)), found)
        return found
