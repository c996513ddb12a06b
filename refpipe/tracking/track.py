"""Follow one person through a clip, on every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.clip import Clip, Reader, fitted
from refpipe.core.track import LANDMARKS, LEGS, MIRRORED, Track, body_height
from refpipe.tracking.appearance import clarity
from refpipe.tracking.enough import check_seen, check_span
from refpipe.tracking.follow import Follower, Still
from refpipe.tracking.models import Models
from refpipe.tracking.networks import Landmarker, PoseReader, Region, Sighting, crop
from refpipe.tracking.scenery import Background, Repeats, small_grey, uprights
from refpipe.tracking.search import Finder
from refpipe.tracking.survey import Survey

# The networks see a body about 200 px tall, so a larger picture only costs time.
WORKING_HEIGHT_PX = 300
FULL_COST = 0.28  # of the heavy model's
SAMPLED_FRAMES = 50
CLARITY_FRAMES = 100  # at most this many are measured for blur and noise


@dataclass(frozen=True)
class Effort:
    fps: float  # the most pictures a second that are tracked
    heavy_share: float  # of those, on which the heavy model gives a second opinion
    least_work: int  # in readings by the heavy model. A short clip spends what is left of it on more of them

    def heavy(self, pictures: int) -> float:
        return min(1.0, max(self.heavy_share, self.least_work / pictures - FULL_COST))


EFFORTS = {"draft": Effort(20, 0, 0), "standard": Effort(30, 0.25, 190), "best": Effort(60, 1, 0)}


def _evenly(clip: Clip, start: Seconds, end: Seconds, most_fps: float) -> Array:
    inside = clip.between(start, end)
    stride = max(1, int(clip.fps / most_fps + 0.1))
    if stride == 1 or not len(inside):
        return inside
    return np.unique(
        clip.nearest(np.arange(clip.times[inside[0]], clip.times[inside[-1]] + 1e-6, stride / clip.fps))
    )


def frames_to_track(clip: Clip, start: Seconds, end: Seconds, effort: Effort) -> Array:
    """Choose evenly spaced frames between two times."""
    check_span(clip, start, end)
    return _evenly(clip, start, end, effort.fps)


def frames_to_sample(clip: Clip, start: Seconds, end: Seconds) -> Array:
    """Choose enough frames to judge a clip by: some all through it, and a burst that shows repeats."""
    check_span(clip, start, end)
    end = min(end, float(clip.times[-1]))
    spread = _evenly(clip, start, end, min(10, SAMPLED_FRAMES / max(end - start, 0.1)))
    middle = (start + end) / 2
    burst = _evenly(clip, max(start, middle - 0.4), min(end, middle + 0.4), EFFORTS["standard"].fps)
    return np.union1d(spread, burst)


def _ahead[T](items: Iterator[T], count: int = 3) -> Iterator[T]:
    """Run an iterator a few items ahead, on another thread."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item


def _columns(sighting: Sighting) -> Array:
    return np.column_stack([sighting.points, sighting.visibility, sighting.world]).astype(np.float32)


class _SecondOpinions:
    """Has the heavy model read crops on other threads while tracking goes on."""

    def __init__(self, models: Models, pool: ThreadPoolExecutor) -> None:
        self._models, self._pool, self._own = models, pool, threading.local()
        self._room = threading.Semaphore(200)  # crops that may wait, to bound memory
        self.rows: dict[int, Future[Array | None]] = {}

    def _read(self, pixels: Array, region: Region, mirrored: bool) -> Array | None:
        try:
            if not hasattr(self._own, "landmarker"):
                self._own.landmarker = Landmarker(self._models.heavy)
            sighting = self._own.landmarker.read(pixels, region, mirrored)
            return _columns(sighting) if sighting.presence > 0.5 else None
        finally:
            self._room.release()

    def ask(self, row: int, pixels: Array, region: Region) -> None:
        self._room.acquire()
        self.rows[row] = self._pool.submit(self._read, pixels, region, len(self.rows) % 2 == 1)


def _blend(times: Array, quick: Array, careful: dict[int, Array]) -> Array:
    """Move the quick readings towards the careful ones, in the rows between them too."""
    rows = np.array(sorted(careful), int)
    if not len(rows):
        return quick
    first, second = quick[rows], np.array([careful[row] for row in rows])
    crossed = second.copy()
    crossed[:, LEGS] = second[:, MIRRORED[LEGS]]
    gaps = [norm((reading - first)[:, LEGS, :2]).sum(1) for reading in (second, crossed)]
    change = np.where((gaps[1] < 0.7 * gaps[0])[:, None, None], crossed, second) - first
    # A large difference is a slip in one reading, and says nothing of the rows around it.
    steady = norm(change[..., :2]) < 0.05 * body_height(first[..., :2])[:, None]
    spread = interpolate(times, times[rows], change * steady[..., None])
    spread[rows] = change
    return np.asarray(quick + 0.8 * spread)


def track(
    clip: Clip,
    read: Reader,
    indices: Array,
    cast: Survey,
    subject: int,
    finder: Finder,
    models: Models,
    effort: Effort,
    use_mediapipe: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> Track:
    """Follow person number `subject` of a survey through the frames with these indices."""
    person = cast.people[subject - 1]
    smallest = min(glimpse.sighting.height for glimpse in person.glimpses)
    scale = WORKING_HEIGHT_PX / smallest
    size = clip.size if scale > 0.6 else fitted(clip.size, max(640, scale * max(clip.size)))
    scale = size[0] / clip.size[0]
    heavy = 0 if use_mediapipe else effort.heavy(len(indices))
    readings = np.full((len(indices), LANDMARKS, 6), np.nan, np.float32)
    clarities = np.full((len(indices), 6), np.nan, np.float32)
    repeats, background, times = Repeats(), Background(clip.size[0]), list[Seconds]()
    edges: dict[int, Array] = {}

    def fresh() -> Iterator[tuple[Still, Array]]:
        row = 0
        for picture in read(indices):
            image = picture.rgb(size, for_networks=True)
            grey = small_grey(image)
            if not repeats.is_repeat(grey, picture.time):
                yield Still(row, picture.index, picture.time, image), grey
                row += 1

    def record(still: Still, sighting: Sighting) -> None:
        readings[still.row] = _columns(sighting)
        if (shot := len(background.cuts)) not in edges:
            edges[shot] = np.insert(uprights(still.image, scale, sighting.region), 0, still.time, 1)
        if still.row % (1 + len(indices) // CLARITY_FRAMES) == 0:
            clarities[still.row] = clarity(still.image, scale, sighting)
        if still.row * heavy % 1 < heavy:
            opinions.ask(still.row, crop(still.image, scale, sighting.region), sighting.region)

    with ExitStack() as stack:
        pool = ThreadPoolExecutor(min(os.process_cpu_count() or 2, 4))
        stack.callback(pool.shutdown, cancel_futures=True)
        opinions = _SecondOpinions(models, pool)
        reader: PoseReader = finder.landmarker
        if use_mediapipe:
            from refpipe.tracking.pose_landmarker import PoseLandmarker

            model = models.heavy if effort.heavy_share else models.full
            reader = stack.enter_context(closing(PoseLandmarker(models.detector, model)))
        others = [other for other in cast.people if other is not person]
        follower = Follower(person, others, finder, reader, scale, record)
        for still, grey in _ahead(fresh()):
            where = follower.lock.sighting.region if follower.lock else person.glimpses[0].sighting.region
            if background.step(grey, still.time, where):
                follower.after_a_cut()
            follower.step(still)
            times.append(still.time)
            progress(0.95 * (still.index - indices[0] + 1) / (indices[-1] - indices[0] + 1))
        careful = {
            row: found for row, asked in opinions.rows.items() if (found := asked.result()) is not None
        }

    blended = _blend(np.array(times), readings[: len(times)], careful).astype(np.float32)
    points = blended[..., :2]
    outside = ((points < 0) | (points > clip.size)).any(-1)
    followed = Track(
        times=np.array(times),
        points=points,
        visibility=blended[..., 2].clip(0, 1) * np.where(outside, 0.1, 1).astype(np.float32),
        world=blended[..., 3:],
        size=clip.size,
        fps=repeats.fps(clip.fps),
        background=background.result(),
        clarity=clarities[: len(times)],
        uprights=np.concatenate([np.zeros((0, 5)), *edges.values()]),
        cuts=tuple(background.cuts),
        people=len(cast.people),
        subject=subject,
    )
    check_seen(clip, indices, followed)
    return followed
