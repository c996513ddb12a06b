"""Follow one person through a clip, on every core."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import floor

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.filmed.clip import Clip, Picture, Reader, fitted
from refpipe.core.filmed.track import LANDMARKS, Track
from refpipe.tracking.edits import Edit, Glances, find_edits, shots_between
from refpipe.tracking.follow import Follower, Still
from refpipe.tracking.models.files import Models
from refpipe.tracking.models.networks import PoseReader, Region, Sighting, crop
from refpipe.tracking.opinions import COLUMNS, PIXELS, VISIBILITY, WORLD, SecondOpinions, blend, reading_of
from refpipe.tracking.people.appearance import CLARITY_COLUMNS, clarity
from refpipe.tracking.people.enough import check_span
from refpipe.tracking.people.search import Finder
from refpipe.tracking.people.survey import Person, Survey
from refpipe.tracking.scenery import Background, Repeats, small_grey, uprights
from refpipe.tracking.threads import ahead, workers

# The networks see a body about 200 px tall, so a larger picture only costs time.
WORKING_HEIGHT_PX = 300
# Shrinking to more than this share saves less than it costs. The scenery needs a picture this large.
WORTH_SHRINKING, SMALLEST_PICTURE_PX = 0.6, 640
FULL_COST = 0.33  # of the heavy model's
# A rate this share of a stride short of a multiple counts as that multiple: 59.94 fps is twice 30.
RATE_SLACK = 0.1
# A clip is judged by about this many frames, at no more than this rate, and by a burst from its middle.
SAMPLED_FRAMES, SAMPLED_FPS = 50, 10
BURST: Seconds = 0.8
CLARITY_FRAMES = 100  # at most this many are measured for blur and noise
FOLLOWING_SHARE = 0.95  # of the progress; the rest is the wait for the heavy model
OUTSIDE_VISIBILITY = 0.1  # a landmark beyond the picture is a guess, however sure the model says it is


@dataclass(frozen=True)
class Effort:
    fps: float  # the most pictures a second that are tracked
    heavy_share: float  # of those, on which the heavy model gives a second opinion
    least_work: int  # in readings by the heavy model. A short clip spends what is left of it on more of them

    def heavy(self, pictures: int) -> float:
        """Return the share of this many pictures that the heavy model reads."""
        return min(1.0, max(self.heavy_share, self.least_work / pictures - FULL_COST))


EFFORTS = {"draft": Effort(20, 0, 0), "standard": Effort(30, 1 / 5, 198), "best": Effort(60, 1, 0)}


def _evenly(clip: Clip, start: Seconds, end: Seconds, most_fps: float) -> Array:
    inside = clip.between(start, end)
    stride = max(1, int(clip.fps / most_fps + RATE_SLACK))
    if (stride == 1 and not clip.ramps) or not len(inside):
        return inside
    first, last = clip.times[inside[[0, -1]]]
    return np.unique(clip.nearest(np.arange(first, last + 1e-6, stride / clip.fps)))


def frames_to_track(clip: Clip, start: Seconds, end: Seconds, effort: Effort) -> Array:
    """Choose evenly spaced frames between two times."""
    check_span(clip, start, end)
    return _evenly(clip, start, end, effort.fps)


def frames_to_sample(clip: Clip, start: Seconds, end: Seconds) -> Array:
    """Choose enough frames to judge a clip by: some all through it, and a burst that shows repeats."""
    check_span(clip, start, end)
    end = min(end, float(clip.times[-1]))
    spread = _evenly(clip, start, end, min(SAMPLED_FPS, SAMPLED_FRAMES / (end - start)))
    middle = (start + end) / 2
    burst_start, burst_end = max(start, middle - BURST / 2), min(end, middle + BURST / 2)
    return np.union1d(spread, _evenly(clip, burst_start, burst_end, EFFORTS["standard"].fps))


@contextmanager
def _pose_reader(finder: Finder, models: Models, effort: Effort, use_mediapipe: bool) -> Iterator[PoseReader]:
    if not use_mediapipe:
        yield finder.landmarker
        return
    from refpipe.tracking.models.pose_landmarker import PoseLandmarker

    model = models.heavy if effort.heavy_share else models.full
    with closing(PoseLandmarker(models.detector, model)) as reader:
        yield reader


def _working_size(clip: Clip, person: Person) -> tuple[int, int]:
    """Return the smallest picture in which this person is always large enough."""
    scale = WORKING_HEIGHT_PX / min(glimpse.sighting.height for glimpse in person.glimpses)
    if scale > WORTH_SHRINKING:
        return clip.size
    return fitted(clip.size, max(SMALLEST_PICTURE_PX, scale * max(clip.size)))


class _Log:
    """What has been learnt of a clip so far. It has a row for each picture that is not a repeat."""

    def __init__(
        self,
        clip: Clip,
        size: tuple[int, int],
        most_rows: int,
        opinions: SecondOpinions,
        heavy_share: float,
        aside: ThreadPoolExecutor,
        cuts: list[Seconds],
    ) -> None:
        """`aside` is one thread, for whatever the follower need not wait for."""
        self._aside, self._cuts, self.glances = aside, cuts, Glances()
        self._clip, self._size, self.scale = clip, size, size[0] / clip.size[0]
        self._opinions, self._heavy_share = opinions, heavy_share
        self._readings = np.full((most_rows, LANDMARKS, COLUMNS), np.nan, np.float32)
        self._clarities: dict[int, Future[Array]] = {}
        self._clarity_every = 1 + most_rows // CLARITY_FRAMES
        self._edges_by_shot: dict[int, tuple[Seconds, Future[Array]]] = {}
        self._repeats, self.background = Repeats(), Background(clip.size[0])
        self._times: list[Seconds] = []

    def stills(self, pictures: Iterable[Picture]) -> Iterator[tuple[Still, Array]]:
        """Give each new picture a row, and yield it with a small grey copy."""
        for picture in pictures:
            image = picture.rgb(self._size, for_networks=True)
            grey = small_grey(image)
            if not self._repeats.is_repeat(grey, picture.time):
                self._times.append(picture.time)
                self.glances.add(grey, picture.time)
                yield Still(len(self._times) - 1, picture.index, picture.time, image), grey

    def with_cuts(
        self, stills: Iterable[tuple[Still, Array]], subject: Callable[[], Region]
    ) -> Iterator[tuple[Still, bool]]:
        """Say of each still whether it shows another scene. The background is followed one picture ahead."""
        steps: deque[tuple[Still, Future[bool]]] = deque()
        for still, grey in stills:
            steps.append((still, self._aside.submit(self.background.step, grey, still.time, subject())))
            if len(steps) > 1:
                before, step = steps.popleft()
                yield before, step.result()
        yield from ((last, step.result()) for last, step in steps)

    def heavy_is_due(self, still: Still) -> bool:
        return floor(still.row * self._heavy_share) > floor((still.row - 1) * self._heavy_share)

    def record(self, still: Still, sighting: Sighting) -> None:
        self._readings[still.row] = reading_of(sighting)
        if (shot := bisect_right(self._cuts, still.time)) not in self._edges_by_shot:
            self._edges_by_shot[shot] = (
                still.time,
                self._aside.submit(uprights, still.image, self.scale, sighting.region),
            )
        if still.row % self._clarity_every == 0:
            self._clarities[still.row] = self._aside.submit(clarity, still.image, self.scale, sighting)
        if self.heavy_is_due(still):
            self._opinions.ask(still.row, crop(still.image, self.scale, sighting.region), sighting.region)

    def track(self, people: int, subject: int) -> Track:
        times = np.array(self._times)
        readings = blend(times, self._readings[: len(times)], self._opinions.answers()).astype(np.float32)
        points = readings[..., PIXELS]
        outside = ((points < 0) | (points > self._clip.size)).any(-1)
        believed = np.where(outside, OUTSIDE_VISIBILITY, 1).astype(np.float32)
        clarities = np.full((len(times), CLARITY_COLUMNS), np.nan, np.float32)
        for row, measured in self._clarities.items():
            clarities[row] = measured.result()
        edges = (np.insert(found.result(), 0, time, axis=1) for time, found in self._edges_by_shot.values())
        return Track(
            times=times,
            points=points,
            visibility=readings[..., VISIBILITY].clip(0, 1) * believed,
            world=readings[..., WORLD],
            size=self._clip.size,
            fps=self._repeats.fps(self._clip.fps),
            background=self.background.result(),
            clarity=clarities,
            uprights=np.concatenate([np.zeros((0, 5)), *edges]),
            cuts=tuple(self._cuts),
            people=people,
            subject=subject,
        )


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
    edits: Sequence[Edit] = (),
) -> tuple[Track, list[Edit]]:
    """Follow person number `subject` of a survey through the frames with these indices.

    Given `edits`, they are followed only in the shots where the survey saw them. Else the edits are found.
    """
    person = cast.people[subject - 1]
    others = [other for other in cast.people if other is not person]
    heavy_share = 0 if use_mediapipe else effort.heavy(len(indices))
    glimpsed, cuts = [glimpse.index for glimpse in person.glimpses], [edit.time for edit in edits]
    shots = [shot for shot in shots_between(clip, indices, edits) if np.isin(glimpsed, shot).any()]
    theirs = {int(index) for shot in shots for index in shot}
    with (
        workers() as pool,
        ThreadPoolExecutor(1) as aside,
        _pose_reader(finder, models, effort, use_mediapipe) as reader,
    ):
        opinions = SecondOpinions(models, pool)
        log = _Log(clip, _working_size(clip, person), len(indices), opinions, heavy_share, aside, cuts)
        follower, shot = Follower(person, others, finder, reader, log.scale, log.record), 0
        for still, is_cut in log.with_cuts(ahead(log.stills(read(indices))), follower.last_region):
            last_shot, shot = shot, bisect_right(cuts, still.time)
            if is_cut or shot != last_shot:
                follower.after_a_cut()
            if still.index in theirs:
                follower.step(still, not (use_mediapipe or log.heavy_is_due(still)))
            done = (still.index - indices[0] + 1) / (indices[-1] - indices[0] + 1)
            progress(FOLLOWING_SHARE * done)
        follower.finish()
        followed = log.track(len(cast.people), subject)
    return followed, list(edits) or find_edits(
        log.glances, followed, log.background.upheavals, clip.times[indices]
    )
