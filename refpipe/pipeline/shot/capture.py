"""From a clip to one person's track."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import Track
from refpipe.footage.decode import Frame, pictures
from refpipe.footage.probe import probe
from refpipe.pipeline.reuse.archive import key_of
from refpipe.pipeline.reuse.recipe import tracking_recipe
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.slowmo import read_ramp, read_slowmo

# The settings that change what is tracked. Any other can change without tracking again.
TRACKED_BY = ("start", "end", "subject", "slowmo", "mirror", "rotate", "quality", "runtime")

type FrameListener = Callable[[Frame], None]


@dataclass(frozen=True)
class Followed:
    track: Track
    turns: int  # added to stand the picture upright
    other_turns: int | None = None  # nearly as likely
    people: Array | None = None  # the bytes of a PNG in which they are numbered, if there are several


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


def follow(
    clip: Clip,
    settings: Settings,
    progress: Progress,
    sampled: bool = False,
    on_frame: FrameListener | None = None,
) -> Followed:
    """Find the people in a clip and track the subject: throughout, or only on sampled frames."""
    from refpipe.pipeline.shot.casting import find_people, numbered_people, people_of_shots
    from refpipe.solving.camera.orientation import Turning, find_turning
    from refpipe.tracking import track as tracking
    from refpipe.tracking.edits import Edit, shots_between
    from refpipe.tracking.models.files import find_models
    from refpipe.tracking.people.enough import check_seen
    from refpipe.tracking.people.search import Finder

    effort = tracking.EFFORTS["draft" if sampled else settings.quality]
    choose = tracking.frames_to_sample if sampled else partial(tracking.frames_to_track, effort=effort)
    indices = choose(clip, settings.start or 0.0, settings.end or np.inf)
    models = find_models(settings.model_dir, progress.tell)
    with progress.stage("Finding people"):
        finder = Finder(models, clip.size)
        seen_under, cast = find_people(clip, indices, finder)
        turned = clip.turned(seen_under)

    def followed(edits: Sequence[Edit] = ()) -> tuple[Track, list[Edit]]:
        with progress.stage("Tracking each shot" if edits else "Tracking") as advance:
            return tracking.track(
                turned,
                partial(_shared, turned, None if edits else on_frame),
                indices,
                cast,
                min(settings.subject, len(cast.people)),  # an edit may yet part one person into two
                finder.of_size(turned.size),
                models,
                effort,
                settings.runtime == "mediapipe" and not sampled,
                advance,
                edits,
            )

    track, edits = followed()
    if edits:
        cast = people_of_shots(turned, shots_between(clip, indices, edits), finder, cast)
        track, _ = followed(edits)
    if settings.subject > len(cast.people):
        found = "only one person was" if len(cast.people) == 1 else f"only {len(cast.people)} people were"
        raise UsageError(
            f"--subject is {settings.subject}, but {found} found in {clip.path.name}.",
            "Run without it to see them numbered in people.png.",
        )
    check_seen(turned, indices, track)
    if track.seen.sum() < 2:
        raise FootageError(
            f"Nobody could be followed in {clip.path}.", "Film one person, whole in the frame and well lit."
        )
    track, turning = track.turned(-seen_under), Turning(0)
    if settings.rotate is None:
        turning = find_turning(track)
    people = numbered_people(cast, turned.size, (turning.quarters - seen_under) % 4)
    quarters = turning.quarters
    return Followed(track.turned(quarters), quarters, turning.runner_up, people)


def tracking_key(content: str, clip: Clip, settings: Settings) -> str:
    """Name all that a track depends on."""
    asked = settings.model_dump(mode="json", include=set(TRACKED_BY))
    return key_of(content, tracking_recipe(), round(clip.fps, 4), asked)
