"""The heavy model's second opinion on some of the pictures, and how it corrects the rest."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from refpipe.core.arrays import Array, interpolate, norm
from refpipe.core.filmed.track import LEGS, MIRRORED, body_height
from refpipe.tracking.lock import Still
from refpipe.tracking.models.files import Models
from refpipe.tracking.models.networks import PRESENT, Landmarker, Region, Sighting, crop
from refpipe.tracking.models.quick_models import quick_model

# The columns of a reading: one row for each landmark.
PIXELS, VISIBILITY, WORLD, COLUMNS = slice(0, 2), 2, slice(3, 6), 6
WAITING_CROPS = 200  # 40 MB; tracking waits for the heavy model beyond that
# The two models disagree on which leg is which if crossing them leaves under this share of their gap.
CROSSED_FITS_BETTER = 0.7
# A difference of more body heights than this is a slip in one reading, and says nothing of the rows around.
SLIP_HEIGHTS = 0.1
HEAVY_WEIGHT = 0.8  # the heavy model is the better, but the two err differently
SAME_CROP = 0.03  # of its side. Readings from one picture to the next differ by more than such crops' do

type Opinion = Future[Array | None]
# For each frame, the regions of it that have been read with nobody painted out.
type Opinions = dict[int, list[tuple[Region, Opinion]]]


def _is_same_crop(one: Region, other: Region) -> bool:
    corners = (region.placed(np.eye(2), 1) for region in (one, other))
    return bool(norm(np.subtract(*corners)).max() < SAME_CROP * one.side)


def reading_of(sighting: Sighting) -> Array:
    return np.column_stack([sighting.points, sighting.visibility, sighting.world]).astype(np.float32)


class HeavyReaders:
    """Has the heavy model read crops on other threads while tracking goes on."""

    def __init__(self, models: Models, pool: ThreadPoolExecutor, known: Opinions) -> None:
        self._models, self._pool, self._own = models, pool, threading.local()
        self._earlier, self._known = {index: [*read] for index, read in known.items()}, known
        self._room = threading.Semaphore(WAITING_CROPS)

    def _read(self, pixels: Array, region: Region, mirrored: bool) -> Array | None:
        try:
            if not hasattr(self._own, "landmarker"):
                self._own.landmarker = Landmarker(quick_model(self._models.heavy))
            sighting = self._own.landmarker.read(pixels, region, mirrored)
            return reading_of(sighting) if sighting.presence > PRESENT else None
        finally:
            self._room.release()

    def read(self, still: Still, scale: float, region: Region, mirrored: bool) -> Opinion:
        for before, opinion in () if still.cover else self._earlier.get(still.index, ()):
            if _is_same_crop(before, region) and not opinion.cancelled():
                return opinion
        self._room.acquire()
        opinion = self._pool.submit(self._read, crop(still.view, scale, region), region, mirrored)
        if not still.cover:
            self._known.setdefault(still.index, []).append((region, opinion))
        return opinion


class SecondOpinions:
    """What the heavy model has been asked about one person."""

    def __init__(self, readers: HeavyReaders) -> None:
        self._readers = readers
        self._asked: dict[int, Opinion] = {}

    def ask(self, still: Still, scale: float, region: Region) -> None:
        mirrored = len(self._asked) % 2 == 1  # every other one, so that their faults cancel
        self._asked[still.row] = self._readers.read(still, scale, region, mirrored)

    def answers(self) -> dict[int, Array]:
        """Wait for the readings, and return those that found someone, by their row."""
        return {row: found for row, asked in self._asked.items() if (found := asked.result()) is not None}


def _with_legs_like(readings: Array, others: Array) -> Array:
    """Swap left and right in those readings whose legs the others have the other way."""
    crossed = readings.copy()
    crossed[:, LEGS] = readings[:, MIRRORED[LEGS]]
    gap, crossed_gap = (norm((way - others)[:, LEGS, PIXELS]).sum(1) for way in (readings, crossed))
    return np.where((crossed_gap < CROSSED_FITS_BETTER * gap)[:, None, None], crossed, readings)


def blend(times: Array, quick: Array, careful: dict[int, Array]) -> Array:
    """Move the quick readings towards the careful ones, in the rows between them too."""
    rows = np.array(sorted(careful), int)
    if not len(rows):
        return quick
    first = quick[rows]
    change = _with_legs_like(np.array([careful[row] for row in rows]), first) - first
    steady = norm(change[..., PIXELS]) < SLIP_HEIGHTS * body_height(first[..., PIXELS])[:, None]
    spread = interpolate(times, times[rows], change * steady[..., None])
    spread[rows] = change
    return np.asarray(quick + HEAVY_WEIGHT * spread)
