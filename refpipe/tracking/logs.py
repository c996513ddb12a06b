"""What has been learnt of a clip so far, and of each subject. There is a row for each different picture."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import batched
from math import floor

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.filmed.clip import Clip, Picture, Reader
from refpipe.core.filmed.track import LANDMARKS, Track
from refpipe.tracking.edits import Glances
from refpipe.tracking.lock import Still
from refpipe.tracking.models.networks import Region, Sighting
from refpipe.tracking.opinions import COLUMNS, PIXELS, VISIBILITY, WORLD, SecondOpinions, blend, reading_of
from refpipe.tracking.people.appearance import CLARITY_COLUMNS, clarity
from refpipe.tracking.scenery import Background, Repeats, small_grey, uprights

CLARITY_FRAMES = 100  # at most this many are measured for blur and noise
REREAD_PICTURES = 15  # are decoded and held at once, to follow somebody backwards
COVERED_VISIBILITY = 0.2  # a landmark on somebody else is behind them, or is theirs
OUTSIDE_VISIBILITY = 0.1  # a landmark beyond the picture is a guess, however sure the model says it is


class ClipLog:
    """What is the same for everybody in a clip."""

    def __init__(
        self,
        clip: Clip,
        size: tuple[int, int],
        heavy_share: float,
        aside: ThreadPoolExecutor,
        cuts: list[Seconds],
    ) -> None:
        """`aside` is one thread, for whatever the followers need not wait for."""
        self.clip, self._size, self.scale = clip, size, size[0] / clip.size[0]
        self._heavy_share, self.aside, self.cuts = heavy_share, aside, cuts
        self.glances, self.repeats, self.background = Glances(), Repeats(), Background(clip.size[0])
        self.times: list[Seconds] = []
        self._indices: list[int] = []

    def stills(self, pictures: Iterable[Picture]) -> Iterator[tuple[Still, Array]]:
        """Give each new picture a row, and yield it with a small grey copy."""
        for picture in pictures:
            image = picture.rgb(self._size, for_networks=True)
            grey = small_grey(image)
            if not self.repeats.is_repeat(grey, picture.time):
                self.times.append(picture.time)
                self._indices.append(picture.index)
                self.glances.add(grey, picture.time)
                yield Still(len(self.times) - 1, picture.index, picture.time, image), grey

    def backwards(self, read: Reader, rows: range) -> Iterator[Still]:
        """Decode these rows again, and yield the last first."""
        for batch in batched(reversed(rows), REREAD_PICTURES, strict=False):
            row_of = {self._indices[row]: row for row in reversed(batch)}
            yield from reversed(
                [
                    Still(row_of[one.index], one.index, one.time, one.rgb(self._size, for_networks=True))
                    for one in read(np.array(list(row_of)))
                ]
            )

    def with_cuts(
        self, stills: Iterable[tuple[Still, Array]], people: Callable[[], Sequence[Region]]
    ) -> Iterator[tuple[Still, bool]]:
        """Say of each still whether it shows another scene. The background is followed one picture ahead."""
        steps: deque[tuple[Still, Future[bool]]] = deque()
        for still, grey in stills:
            steps.append((still, self.aside.submit(self.background.step, grey, still.time, people())))
            if len(steps) > 1:
                before, step = steps.popleft()
                yield before, step.result()
        yield from ((last, step.result()) for last, step in steps)

    def heavy_is_due(self, still: Still) -> bool:
        return floor(still.row * self._heavy_share) > floor((still.row - 1) * self._heavy_share)


class PersonLog:
    """The readings of somebody who is followed."""

    def __init__(self, shared: ClipLog, most_rows: int) -> None:
        self._shared = shared
        self._readings = np.full((most_rows, LANDMARKS, COLUMNS), np.nan, np.float32)
        self._covered = np.zeros((most_rows, LANDMARKS), np.float32)

    def record(self, still: Still, sighting: Sighting) -> None:
        self._readings[still.row] = reading_of(sighting)
        self._covered[still.row] = still.cover.over(sighting.points) if still.cover else 0

    def _track_of(self, careful: dict[int, Array]) -> Track:
        shared, times = self._shared, np.array(self._shared.times)
        readings = blend(times, self._readings[: len(times)], careful).astype(np.float32)
        points = readings[..., PIXELS]
        outside = ((points < 0) | (points > shared.clip.size)).any(-1)
        believed = np.where(outside, OUTSIDE_VISIBILITY, 1).astype(np.float32)
        believed *= 1 - (1 - COVERED_VISIBILITY) * self._covered[: len(times)]
        return Track(
            times=times,
            points=points,
            visibility=readings[..., VISIBILITY].clip(0, 1) * believed,
            world=readings[..., WORLD],
            size=shared.clip.size,
            fps=shared.repeats.fps(shared.clip.fps),
            background=shared.background.result(),
            cuts=tuple(shared.cuts),
        )

    def rough_track(self) -> Track:
        """Return the track without second opinions, which is the same whoever the subjects are."""
        return self._track_of({})

    def track(self) -> Track:
        return self.rough_track()


class SubjectLog(PersonLog):
    """A subject also has second opinions, the scenery beside them, and how clearly they are shown."""

    def __init__(self, shared: ClipLog, most_rows: int, opinions: SecondOpinions) -> None:
        super().__init__(shared, most_rows)
        self._opinions = opinions
        self._clarities: dict[int, Future[Array]] = {}
        self._clarity_every = 1 + most_rows // CLARITY_FRAMES
        self._edges_by_shot: dict[int, tuple[Seconds, Future[Array]]] = {}

    def record(self, still: Still, sighting: Sighting) -> None:
        super().record(still, sighting)
        aside, scale = self._shared.aside, self._shared.scale
        if (shot := bisect_right(self._shared.cuts, still.time)) not in self._edges_by_shot:
            self._edges_by_shot[shot] = (
                still.time,
                aside.submit(uprights, still.image, scale, sighting.region),
            )
        if still.row % self._clarity_every == 0:
            self._clarities[still.row] = aside.submit(clarity, still.image, scale, sighting)
        if self._shared.heavy_is_due(still):
            self._opinions.ask(still, scale, sighting.region)

    def track(self) -> Track:
        track = self._track_of(self._opinions.answers())
        clarities = np.full((len(track.times), CLARITY_COLUMNS), np.nan, np.float32)
        for row, measured in self._clarities.items():
            clarities[row] = measured.result()
        edges = (np.insert(found.result(), 0, time, axis=1) for time, found in self._edges_by_shot.values())
        return replace(track, clarity=clarities, uprights=np.concatenate([np.zeros((0, 5)), *edges]))
