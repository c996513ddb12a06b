"""Follow people through a clip, on every core."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.filmed.clip import Clip, Reader, fitted
from refpipe.core.filmed.framing import MOST_WITH_FEET, SHOWN
from refpipe.core.filmed.track import MOST_PERFORMERS, Track, pairs
from refpipe.tracking.edits import Edit, find_edits, shots_between
from refpipe.tracking.follow import Follower
from refpipe.tracking.logs import ClipLog, PersonLog, SubjectLog
from refpipe.tracking.models.files import Models
from refpipe.tracking.models.networks import PoseReader
from refpipe.tracking.opinions import HeavyReaders, Opinions, SecondOpinions
from refpipe.tracking.people.embraces import with_arms_round
from refpipe.tracking.people.enough import check_span
from refpipe.tracking.people.recount import recounted
from refpipe.tracking.people.search import Finder
from refpipe.tracking.people.survey import Person, Survey
from refpipe.tracking.people.trails import Trail
from refpipe.tracking.threads import ahead, workers

# The networks see a body about 200 px tall, so a larger picture only costs time.
WORKING_HEIGHT_PX = 300
# Shrinking to more than this share saves less than it costs. The scenery needs a picture this large.
WORTH_SHRINKING, SMALLEST_PICTURE_PX = 0.6, 640
FOLLOWING_COST = 0.44  # to decode a picture and follow somebody into it, in readings by the heavy model
# A shot from the waist up spends only this share of a short clip's work on the body, since its hands and face
# are still to be read. Its arms are about as true with second opinions on this share, and worse with fewer.
CLOSE_WORK, CLOSE_SHARE = 0.5, 1 / 3
# A rate this share of a stride short of a multiple counts as that multiple: 59.94 fps is twice 30.
RATE_SLACK = 0.1
# A clip is judged by about this many frames, at no more than this rate, and by a burst from its middle.
SAMPLED_FRAMES, SAMPLED_FPS = 50, 10
BURST: Seconds = 0.8
FOLLOWING_SHARE = 0.95  # of the progress; the rest is the wait for the heavy model


@dataclass(frozen=True)
class Effort:
    fps: float  # the most pictures a second that are tracked
    heavy_share: float  # of those, on which the heavy model gives a second opinion
    least_work: int  # in readings by the heavy model. A short clip spends what is left of it on more of them

    def heavy(self, pictures: int, is_close: bool = False) -> float:
        """Return the share of this many pictures that the heavy model reads."""
        spare, of_less = (work * self.least_work / pictures - FOLLOWING_COST for work in (1, CLOSE_WORK))
        return max(self.heavy_share, min(1.0, spare, max(of_less, CLOSE_SHARE) if is_close else 1.0))


EFFORTS = {"draft": Effort(20, 0, 0), "standard": Effort(30, 1 / 6, 218), "best": Effort(60, 1, 0)}


@dataclass(frozen=True)
class Tracked:
    tracks: list[Track]  # of the subjects
    edits: list[Edit]
    recount: Survey | None  # who is really there, if following them showed that the survey was wrong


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


def _working_size(clip: Clip, people: Sequence[Person]) -> tuple[int, int]:
    """Return the smallest picture in which these people are always large enough."""
    scale = WORKING_HEIGHT_PX / min(glimpse.sighting.height for one in people for glimpse in one.glimpses)
    if scale > WORTH_SHRINKING:
        return clip.size
    return fitted(clip.size, max(SMALLEST_PICTURE_PX, scale * max(clip.size)))


def _is_close(cast: Survey, clip: Clip) -> bool:
    """Say whether a shot is from about the waist up: hardly a look at anybody showed a foot."""
    looks = (glimpse.sighting for one in cast.people for glimpse in one.glimpses)
    feet = [(look.inside(clip.size) & (look.visibility > SHOWN))[pairs("ankle")].any() for look in looks]
    return bool(np.mean(feet) <= MOST_WITH_FEET)


def _frames_of(person: Person, clip: Clip, shots: list[Array]) -> set[int]:
    """Return the frames in which somebody may be: of the shots where the survey saw them, in their spans."""
    glimpsed = [glimpse.index for glimpse in person.glimpses]
    frames = (int(index) for shot in shots if np.isin(glimpsed, shot).any() for index in shot)
    spans = person.spans or [(-np.inf, np.inf)]
    return {index for index in frames if any(start <= clip.times[index] < end for start, end in spans)}


def track(
    clip: Clip,
    read: Reader,
    read_again: Reader,
    indices: Array,
    cast: Survey,
    subjects: Sequence[int],
    finder: Finder,
    models: Models,
    effort: Effort,
    use_mediapipe: bool = False,
    progress: Callable[[float], None] = lambda _: None,
    edits: Sequence[Edit] = (),
    opinions: Opinions | None = None,
) -> Tracked:
    """Follow the people of a survey who have these numbers through the frames with these indices.

    The most prominent are followed too, so a subject's track does not depend on who else was asked for.
    Given `edits`, each is followed only in the shots where the survey saw them. Else the edits are found.
    `opinions` gathers the heavy model's readings, so that following the clip again need not repeat them.
    """
    people = {n: one for n, one in enumerate(cast.people, 1) if n <= MOST_PERFORMERS or n in subjects}
    heavy_share = 0 if use_mediapipe else effort.heavy(len(indices), _is_close(cast, clip))
    cuts, shots = [edit.time for edit in edits], shots_between(clip, indices, edits)
    frames = {number: _frames_of(person, clip, shots) for number, person in people.items()}
    with workers() as pool, ThreadPoolExecutor(1) as aside, ExitStack() as readers:
        log = ClipLog(clip, _working_size(clip, list(people.values())), heavy_share, aside, cuts)
        heavy = HeavyReaders(models, pool, {} if opinions is None else opinions)
        logs = {
            number: SubjectLog(log, len(indices), SecondOpinions(heavy))
            if number in subjects
            else PersonLog(log, len(indices))
            for number in people
        }
        trails = {
            n: Trail(one, [other for other in cast.people if other is not one]) for n, one in people.items()
        }
        followers = {
            number: Follower(
                trail,
                [other for other in trails.values() if other is not trail],
                finder,
                readers.enter_context(_pose_reader(finder, models, effort, use_mediapipe)),
                log.scale,
                logs[number].record,
            )
            for number, trail in trails.items()
        }
        shot, stills = 0, ahead(log.stills(read(indices)))
        for still, is_cut in log.with_cuts(stills, lambda: [one.last_region() for one in followers.values()]):
            last_shot, shot = shot, bisect_right(cuts, still.time)
            if is_cut or shot != last_shot:
                for follower in followers.values():
                    follower.after_a_cut(still)
            for number, follower in followers.items():
                if still.index in frames[number]:
                    follower.step(still, not (use_mediapipe or log.heavy_is_due(still)))
            done = (still.index - indices[0] + 1) / (indices[-1] - indices[0] + 1)
            progress(FOLLOWING_SHARE * done)
        for follower in followers.values():
            follower.finish()
            follower.trace_loose_ends(partial(log.backwards, read_again))
        tracks = [replace(logs[n].track(), people=len(cast.people), subject=n) for n in subjects]
    rough = {number: one.rough_track() for number, one in logs.items()}
    tracks = [with_arms_round(one, [rough[n] for n in rough if n != one.subject]) for one in tracks]
    witnesses = tracks if len(people) == 1 else list(rough.values())
    found = list(edits) or find_edits(log.glances, witnesses, log.background.upheavals, clip.times[indices])
    return Tracked(tracks, found, recounted(cast, list(trails.values()), witnesses))
