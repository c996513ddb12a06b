"""From a clip to one person's track and motion, by way of an earlier result where there is one."""

import json
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.clip import Clip
from refpipe.core.errors import FootageError, RefpipeError, UsageError
from refpipe.core.motion import Motion
from refpipe.core.track import Track
from refpipe.footage.decode import pictures
from refpipe.footage.probe import probe
from refpipe.pipeline.recipe import recipe
from refpipe.results import result as files
from refpipe.results.receipt import is_changed
from refpipe.results.storage import load_motion, load_track, save_motion, save_track
from refpipe.review.raster import png
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

# The settings that change what is tracked. Any other can change without tracking again.
TRACKED_BY = ("start", "end", "subject", "slowmo", "mirror", "rotate", "quality", "runtime")
STORED = (files.TRACK, files.SOLVED, files.PEOPLE)


@dataclass(frozen=True)
class Capture:
    clip: Clip
    track: Track
    turns: int  # added to stand the picture upright
    other_turns: int | None = None  # nearly as likely
    people: Array | None = None  # the numbered picture, if there are several


@dataclass(frozen=True)
class Filmed:
    """A clip, tracked and solved."""

    capture: Capture
    solved: Motion
    key: list[Any]  # all that both were made from


def open_clip(path: Path, settings: Settings, fps: float) -> Clip:
    clip = probe(path, settings.image_fps or fps, settings.slowmo, settings.mirror)
    if (settings.start or 0) >= clip.times[-1]:
        raise UsageError(
            f"--start is {settings.start:g} s, but {path.name} is only {clip.duration:.2f} s long.",
            "Times are seconds of real time, not frames.",
        )
    return clip.turned((settings.rotate or 0) // 90)


def follow(clip: Clip, settings: Settings, progress: Progress, sampled: bool = False) -> Capture:
    """Find the people in a clip and track the subject: throughout, or only on sampled frames."""
    from refpipe.pipeline.casting import find_people, numbered_people
    from refpipe.solving.orientation import Turning, find_turning
    from refpipe.tracking import track as tracking
    from refpipe.tracking.models import find_models
    from refpipe.tracking.scenery import layering
    from refpipe.tracking.search import Finder

    effort = tracking.EFFORTS["draft" if sampled else settings.quality]
    choose = tracking.frames_to_sample if sampled else partial(tracking.frames_to_track, effort=effort)
    indices = choose(clip, settings.start or 0.0, settings.end or np.inf)
    models = find_models(settings.model_dir, progress.tell)
    with progress.stage("Finding people"):
        finder = Finder(models, clip.size)
        seen_under, cast = find_people(clip, indices, finder)
        turned = clip.turned(seen_under)
    if settings.subject > len(cast.people):
        found = "only one person was" if len(cast.people) == 1 else f"only {len(cast.people)} people were"
        raise UsageError(
            f"--subject is {settings.subject}, but {found} found in {clip.path.name}.",
            "Run without it to see them numbered in people.png.",
        )
    with progress.stage("Tracking") as advance:
        track = tracking.track(
            turned,
            partial(pictures, turned),
            indices,
            cast,
            settings.subject,
            finder.of_size(turned.size),
            models,
            effort,
            settings.runtime == "mediapipe" and not sampled,
            advance,
        )
    if track.seen.sum() < 2:
        raise FootageError(
            f"Nobody could be followed in {clip.path}.", "Film one person, whole in the frame and well lit."
        )
    track, turning = track.turned(-seen_under), Turning(0)
    if settings.rotate is None:
        turning = find_turning(track, layering(np.rot90(next(iter(cast.thumbnails.values())), seen_under)))
    people = numbered_people(cast, turned.size, (turning.quarters - seen_under) % 4)
    quarters = turning.quarters
    return Capture(clip.turned(quarters), track.turned(quarters), quarters, turning.runner_up, people)


def tracking_key(content: str, clip: Clip, settings: Settings) -> list[Any]:
    """Return all that a track and its motion depend on."""
    return [
        content,
        recipe(),
        round(clip.fps, 4),
        *(getattr(settings, name) for name in TRACKED_BY),
    ]


def _recall(clip: Clip, key: list[Any], folder: Path, workshop: Path) -> Filmed | None:
    if is_changed(folder, STORED):
        return None
    try:
        source = json.loads((folder / files.JSON).read_text("utf-8"))["source"]
        if source["tracking"] != key:
            return None
        found = Filmed(
            Capture(
                clip.turned(source["turns"]),
                load_track(folder / files.TRACK),
                source["turns"],
                source["other_turns"],
            ),
            load_motion(folder / files.SOLVED),
            key,
        )
    except (OSError, ValueError, KeyError, TypeError, RefpipeError):
        return None  # not a whole result, so the clip is simply tracked again
    for name in STORED:
        if (folder / name).exists():
            (workshop / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / name, workshop / name)
    return found


def capture(
    clip: Clip, settings: Settings, key: list[Any], earlier: list[Path], workshop: Path, progress: Progress
) -> Filmed:
    """Return the track and the solved motion, and store both in the workshop."""
    for folder in earlier:
        if recalled := _recall(clip, key, folder, workshop):
            return recalled
    from refpipe.solving.solve import solve

    followed = follow(clip, settings, progress)
    with progress.stage("Solving in 3D"):
        save_track(workshop / files.TRACK, followed.track)
        save_motion(workshop / files.SOLVED, solve(followed.track))
    if followed.people is not None:
        (workshop / files.PEOPLE).write_bytes(png(followed.people))
    return Filmed(replace(followed, people=None), load_motion(workshop / files.SOLVED), key)
