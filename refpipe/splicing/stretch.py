"""A take as its action plays it, at the splice's rate: with its keys moved, and its poses held."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import Array, Seconds, interpolate, runs
from refpipe.core.blocking import Key
from refpipe.core.contacts import Span, covered
from refpipe.core.motion import SAMPLE_RATE, Motion
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Body
from refpipe.splicing.spans import respanned
from refpipe.splicing.takes import Take

FURTHEST_MOVE: Seconds = 0.21  # of a cut: five frames at 24 fps
MOVES_INWARD = 1 / 3  # and never more than this share of its stretch
SPARE: Seconds = 1.0  # beyond each end, from which the body's course is read
CROWDED = 1.5  # frames: a key that others would push further from its time is left out


class TooShort(Exception):
    """A take has a pose on too few frames of its range to be cut."""

    def __init__(self, number: int) -> None:
        self.number = number


def samples_a_frame(fps: float) -> int:
    return ceil(round(SAMPLE_RATE / fps, 2))


@dataclass(frozen=True)
class Stretch:
    """Its frames count from the first that was asked for, which is at time zero. Each has a sample."""

    take: Take
    fps: float
    scene: Scene
    keys: dict[int, Key]  # the take's, by the frames that they are now on

    @property
    def speed(self) -> float:
        """How many of the take's frames pass in one of its own."""
        return self.take.blocking.timeline.fps / self.fps

    @property
    def last(self) -> int:
        return max(1, round((self.take.last - self.take.first) / self.speed))

    def in_take(self, frames: Array | int) -> Array:
        """Return the take's frames that are nearest to these."""
        return np.asarray(np.floor(self.take.first + np.asarray(frames) * self.speed + 0.5), int)

    def from_take(self, frames: Array | float) -> Array:
        """Return where frames of the take are now. What was on a key stays on it."""
        were = np.array([key.frame for key in self.keys.values()])
        late = np.array(list(self.keys)) - (were - self.take.first) / self.speed
        return np.asarray((frames - np.float64(self.take.first)) / self.speed + np.interp(frames, were, late))

    @property
    def seen(self) -> Array:
        """The frames that have a pose."""
        frames = self.scene.lead.times * self.fps
        return np.asarray(np.rint(frames[abs(frames - np.rint(frames)) < 1e-3]), int)

    @property
    def seen_inside(self) -> Array:
        return np.asarray(self.seen[(self.seen >= 0) & (self.seen <= self.last)])

    def cuts(self, at_the_end: bool) -> Array:
        """Return the frames that one end may be cut on, the nearest to what was asked for first.

        No pose that the animator changed is cut away.
        """
        seen, posed = self.seen, np.rint(self.from_take(np.array(list(self.take.handwork.poses))))
        inside, way = self.seen_inside, -1 if at_the_end else 1
        asked, furthest = inside[::way][0], round(FURTHEST_MOVE * self.fps)
        kept = (posed[(posed >= 0) & (posed <= self.last)] - asked) * way
        inward = min(furthest, int(MOVES_INWARD * np.ptp(inside)), *kept)
        cuts = seen[((seen - asked) * way >= -furthest) & ((seen - asked) * way <= inward)]
        return np.asarray(cuts[np.argsort(abs(cuts - asked), kind="stable")])


def _keys(take: Take, speed: float) -> dict[int, Key]:
    keys, timeline, frame = dict[int, Key](), take.blocking.timeline, -np.inf
    for key in take.blocking.keys:
        is_on_time = speed != 1 and key.frame == timeline.nearest_frame(key.time)
        place = ((float(timeline.frame(key.time)) if is_on_time else key.frame) - take.first) / speed
        if frame + 1 - place <= CROWDED or key.frame in take.handwork.poses:
            keys[frame := int(max(np.floor(place + 0.5), frame + 1))] = key
    return keys


def _moments(stretch: Stretch, frames: Array) -> Array:
    """Return the moment of the take's motion that each frame shows.

    Behind a hold the motion runs on, unseen. Where a cut may fall in one, it must stand still too.
    """
    places, keys = np.array(list(stretch.keys)), list(stretch.keys.values())
    reach, pace = FURTHEST_MOVE * stretch.fps + 1, 1 / stretch.fps / stretch.take.blocking.timeline.retime
    moments = [
        key.pose_time
        if key.kind != "hold" or any(start - reach <= cut <= end + reach for cut in (0, stretch.last))
        else key.time
        for key, start, end in zip(keys, np.r_[places[0], places[:-1]], places, strict=True)
    ]
    return np.asarray(np.interp(frames, places, moments) + (frames - frames.clip(*places[[0, -1]])) * pace)


def _resampled(motion: Motion, moments: Array, times: Array) -> Motion:
    """Return a motion that shows these moments at these times, less those at which nobody was seen."""
    seen = covered((Span(*motion.times[part][[0, -1]]) for part in motion.stretches), moments)
    moments, times = moments[seen], times[seen]

    def crossing(moment: Seconds, inner: int, outer: int) -> Seconds:
        if not 0 <= outer < len(times) or moments[inner] == moments[outer]:
            return float(times[inner])
        share = np.clip((moment - moments[inner]) / (moments[outer] - moments[inner]), 0, 1)
        return float(times[inner] + share * (times[outer] - times[inner]))

    def shown(span: Span) -> Iterator[Span]:
        for first, stop in runs(span.covers(moments)):
            yield replace(
                span, start=crossing(span.start, first, first - 1), end=crossing(span.end, stop - 1, stop)
            )

    confidence, doubt = (interpolate(moments, motion.times, one) for one in (motion.confidence, motion.doubt))
    resampled = replace(
        motion, times=times, pose=motion.at(moments), confidence=confidence, doubt=doubt, cautions=()
    )
    return respanned(resampled, shown)


def _on(body: Body, motion: Motion) -> Motion:
    """Give a motion to another body. Its arms need clear only the trunk of the rig, which keying sees to."""
    slim = replace(body, trunk_width=body.trunk_width / 2, trunk_depth=body.trunk_depth / 2)
    return replace(reproportioned(motion, slim), body=body)


def played(take: Take, fps: float, body: Body) -> Stretch:
    """Return a take's range, and a little more, as this body performs it at this rate."""
    motion = take.scene.lead
    stretch = Stretch(take, fps, take.scene, _keys(take, take.blocking.timeline.fps / fps))
    each, spare = samples_a_frame(fps), ceil(SPARE * fps)
    frames = np.arange(-spare * each, (stretch.last + spare) * each + 1) / each
    camera = take.scene.cameras[0].at(
        take.blocking.timeline.time(take.first + frames[::each] * stretch.speed)
    )
    scene = Scene(
        (_resampled(motion, _moments(stretch, frames), frames / fps),),
        (replace(camera, times=frames[::each] / fps),),
    )
    if motion.body != body:
        scene = scene.placed(scale=body.leg / motion.body.leg).with_lead(_on(body, scene.lead))
    return replace(stretch, scene=scene)
