"""From a clip to the tracks of its subjects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.errors import UsageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import MOST_PERFORMERS, Track
from refpipe.footage.decode import Frame, pictures
from refpipe.footage.probe import probe
from refpipe.pipeline.reuse.archive import key_of
from refpipe.pipeline.reuse.recipe import tracking_recipe
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.slowmo import read_ramp, read_slowmo

# The settings that change what is tracked. Any other can change without tracking again.
TRACKED_BY = ("start", "end", "slowmo", "mirror", "rotate", "quality", "runtime")

type FrameListener = Callable[[Frame], None]


@dataclass(frozen=True)
class Followed:
    track: Track
    turns: int  # added to stand the picture upright
    other_turns: int | None = None  # nearly as likely
    people: Array | None = None  # the bytes of a PNG in which they are numbered, if there are several


@dataclass(frozen=True)
class Company:
    """Subjects who were followed together. Their tracks have the same times, and stand the same way up."""

    followed: tuple[Followed, ...]


@dataclass(frozen=True, kw_only=True)
class Capture(Followed):
    clip: Clip  # upright

    @classmethod
    def of(cls, clip: Clip, followed: Followed) -> "Capture":
        return cls(**vars(followed), clip=clip.turned(followed.turns))


def open_clip(path: Path, settings: Settings, fps: float) -> Clip:
    asked = read_slowmo(settings.slowmo)
    slowmo = list(map(read_ramp, asked)) if isinstance(asked, tuple) else asked
    clip = probe(path, settings.image_fps or fps, slowmo, settings.mirror)
    if (settings.start or 0) >= clip.times[-1]:
        raise UsageError(
            f"--start is {settings.start:g} s, but {path.name} is only {clip.duration:.2f} s long.",
            "Times are seconds of real time, not frames.",
        )
    return clip.turned((settings.rotate or 0) // 90)


def _shared(clip: Clip, on_frame: FrameListener | None, indices: Iterable[int]) -> Iterator[Frame]:
    for frame in pictures(clip, indices):
        if on_frame:
            on_frame(frame)
        yield frame


def _check_found(subjects: Sequence[int], count: int, clip: Clip) -> None:
    if max(subjects) > count:
        found = "only one person was" if count == 1 else f"only {count} people were"
        raise UsageError(
            f"--subject is {','.join(map(str, subjects))}, but {found} found in {clip.path.name}.",
            "Run without it to see them numbered in people.png.",
        )


def follow_several(
    clip: Clip,
    settings: Settings,
    subjects: Sequence[int] | None,
    progress: Progress,
    sampled: bool = False,
    on_frame: FrameListener | None = None,
) -> Company:
    """Find the people in a clip and track these, in one pass: throughout, or only on sampled frames.

    With no `subjects` they are the most prominent, less any who are only glimpsed.
    """
    from refpipe.pipeline.shot.casting import find_people, numbered_people, people_of_shots
    from refpipe.solving.camera.orientation import Turning, find_turning
    from refpipe.tracking import track as tracking
    from refpipe.tracking.edits import Edit, shots_between
    from refpipe.tracking.models.files import find_models
    from refpipe.tracking.opinions import Opinions
    from refpipe.tracking.people.enough import check_seen, is_seen_enough
    from refpipe.tracking.people.search import Finder

    effort = tracking.EFFORTS["draft" if sampled else settings.quality]
    choose = tracking.frames_to_sample if sampled else partial(tracking.frames_to_track, effort=effort)
    indices = choose(clip, settings.start or 0.0, settings.end or np.inf)
    models = find_models(settings.model_dir, progress.tell)
    with progress.stage("Finding people"):
        finder = Finder(models, clip.size)
        seen_under, cast = find_people(clip, indices, finder)
        turned = clip.turned(seen_under)
    opinions: Opinions = {}

    def followed(
        stage: str, edits: Sequence[Edit] = (), listener: FrameListener | None = None
    ) -> tracking.Tracked:
        # One who was not found is passed over for now, since following may yet part one person into two.
        found = [n for n in subjects or range(1, MOST_PERFORMERS + 1) if n <= len(cast.people)] or [1]
        with progress.stage(stage) as advance:
            return tracking.track(
                turned,
                partial(_shared, turned, listener),
                partial(pictures, turned),
                indices,
                cast,
                found,
                finder.of_size(turned.size),
                models,
                effort,
                settings.runtime == "mediapipe" and not sampled,
                advance,
                edits,
                opinions,
            )

    tracked = followed("Tracking", listener=on_frame)
    if edits := tracked.edits:
        cast = people_of_shots(turned, shots_between(clip, indices, edits), finder, cast)
        tracked = followed("Tracking each shot", edits)
    if tracked.recount:
        cast = tracked.recount
        tracked = followed("Tracking each person", edits)
    tracks = tracked.tracks
    if subjects:
        _check_found(subjects, len(cast.people), clip)
    else:
        tracks = [track for track in tracks if is_seen_enough(turned, indices, track)] or tracks
    for track in tracks:
        check_seen(turned, indices, track)
    tracks = [track.turned(-seen_under) for track in tracks]
    turning = find_turning(tracks[0]) if settings.rotate is None else Turning(0)
    quarters = turning.quarters
    people = numbered_people(cast, turned.size, (quarters - seen_under) % 4)
    return Company(
        tuple(Followed(one.turned(quarters), quarters, turning.runner_up, people) for one in tracks)
    )


def follow(
    clip: Clip,
    settings: Settings,
    progress: Progress,
    sampled: bool = False,
    on_frame: FrameListener | None = None,
) -> Followed:
    """Track the one subject that the settings name."""
    return follow_several(clip, settings, [settings.first_subject], progress, sampled, on_frame).followed[0]


def company_key(content: str, clip: Clip, settings: Settings, subjects: Sequence[int] | None) -> str:
    """Name all that the tracks of `follow_several` depend on."""
    asked = settings.model_dump(mode="json", include=set(TRACKED_BY))
    return key_of(content, tracking_recipe(), round(clip.fps, 4), asked, subjects and list(subjects))


def tracking_key(content: str, clip: Clip, settings: Settings) -> str:
    """Name all that the track of `follow` depends on."""
    return key_of(company_key(content, clip, settings, [settings.first_subject]))
