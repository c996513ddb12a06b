"""From a clip to one person's track and motion, by way of an earlier result where there is one."""

import json
import shutil
import zipfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.clip import Clip
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.motion import Motion
from refpipe.core.track import Track, turned_pixels
from refpipe.footage.decode import pictures
from refpipe.footage.probe import probe
from refpipe.pipeline.recipe import recipe
from refpipe.results import result as files
from refpipe.results.storage import load_motion, load_track, save_motion, save_track
from refpipe.review.raster import png
from refpipe.review.sheet import people_picture
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

if TYPE_CHECKING:
    from refpipe.tracking.search import Finder
    from refpipe.tracking.survey import Survey

# The settings that change what is tracked. Any other can change without tracking again.
TRACKED_BY = ("start", "end", "subject", "slowmo", "mirror", "rotate", "quality", "runtime")
SECONDS_A_LOOK = 0.6
# People are first sought down to this share of the picture's shorter side, and then down to this.
USUAL_SMALLEST, SMALLEST = 0.16, 0.06
SMALLEST_PX = 55


@dataclass(frozen=True)
class Capture:
    clip: Clip
    track: Track
    turns: int  # added to stand the picture upright
    other_turns: int | None = None  # nearly as likely
    people: Array | None = None  # the numbered picture, if there are several


def open_clip(path: Path, settings: Settings, fps: float) -> Clip:
    clip = probe(path, settings.image_fps or fps, settings.slowmo, settings.mirror)
    if (settings.start or 0) >= clip.times[-1]:
        raise UsageError(
            f"--start is {settings.start:g} s, but {path.name} is only {clip.duration:.2f} s long.",
            "Times are seconds of real time, not frames.",
        )
    return clip.turned((settings.rotate or 0) // 90)


def clip_notes(capture: Capture, settings: Settings) -> tuple[list[Caution], list[Caution]]:
    """Return warnings for what had to be assumed about a clip, and notes for what was read from it."""
    clip, warnings, notes = capture.clip, [], []
    if capture.turns:
        message = (
            "The picture seems to be on its side, and the file has no tag to turn it, so it was turned "
            f"{90 * capture.turns}° clockwise."
        )
        warnings.append(
            Caution(
                "picture-turned",
                message,
                "If they really are lying down, pass --rotate 0.",
                90 * capture.turns,
                0.0,
                float(clip.times[-1]),
            )
        )
    elif capture.other_turns:
        warnings.append(
            Caution(
                "which-way-up",
                "The subject is taken to be lying down or upside down, but the picture may be on its side.",
                f"If it is, pass --rotate {90 * capture.other_turns}. If not, --rotate 0 quiets this.",
                90 * capture.other_turns,
                0.0,
                float(clip.times[-1]),
            )
        )
    if clip.images and settings.image_fps is None:
        message = (
            f"Numbered images have no rate, so these were taken to be {clip.fps / clip.slowmo:.5g} fps; at "
            "any other, the timing is off."
        )
        warnings.append(
            Caution(
                "rate-assumed",
                message,
                "Give their rate with --image-fps.",
                round(clip.fps, 3),
                0.0,
                float(clip.times[-1]),
            )
        )
    if clip.slowmo != 1 and settings.slowmo is None:
        notes.append(
            Caution(
                "slow-motion",
                f"The clip is tagged as {clip.slowmo:g}x slow motion, and is blocked in real time.",
                "Pass --slowmo 1 to keep it slow.",
                clip.slowmo,
            )
        )
    return warnings, notes


def _look(clip: Clip, indices: Array, finder: "Finder", looks: int, smallest: float) -> "Survey":
    from refpipe.tracking.survey import survey

    times = clip.times[indices]
    wanted = times[0] + (np.arange(looks) + 0.5) / looks * np.ptp(times)
    chosen = np.unique(indices[abs(times - wanted[:, None]).argmin(1)])
    return survey(
        pictures(clip, chosen), finder.of_size(clip.size), max(smallest * min(clip.size), SMALLEST_PX)
    )


def _find_people(clip: Clip, indices: Array, finder: "Finder") -> tuple[int, "Survey"]:
    """Return who is in a clip, and the quarter turns under which the detector could see them."""
    seconds = clip.times[indices[-1]] - clip.times[indices[0]]
    looks = int(np.clip(seconds / SECONDS_A_LOOK, 4, 10))
    # The detector is best at upright bodies, so one that lies or hangs may show only in a turned picture.
    tries = [(0, looks, USUAL_SMALLEST), *((turns, 3, 0.25) for turns in (1, 3, 2)), (0, 3, SMALLEST)]
    if seconds > 1.5 * looks:  # they may be there only briefly
        tries.append((0, int(min(seconds / 1.5, 120)), 0.3))
    for turns, count, smallest in tries:
        cast = _look(clip.turned(turns), indices, finder, count, smallest)
        if cast.people and count < looks:
            again = _look(clip.turned(turns), indices, finder, looks, min(smallest, USUAL_SMALLEST))
            return turns, again if again.people else cast
        if cast.people:
            return turns, cast
    raise FootageError(
        f"Nobody was found in {clip.path}.",
        "Film one person, whole in the frame, well lit and at least a fifth of its height.",
    )


def _people(cast: "Survey", size: tuple[int, int], quarters: int) -> Array | None:
    """Return the numbered picture, turned upright, if there are several people."""
    best = [max(person.glimpses, key=lambda g: g.sighting.inside(size).sum()) for person in cast.people]
    if len(best) < 2:
        return None
    thumbnails = {index: np.rot90(image, -quarters).copy() for index, image in cast.thumbnails.items()}
    boxes = [(g.index, turned_pixels(g.sighting.points, size, quarters)) for g in best]
    return people_picture(thumbnails, boxes, size[::-1] if quarters % 2 else size)


def follow(clip: Clip, settings: Settings, progress: Progress, sampled: bool = False) -> Capture:
    """Find the people in a clip and track the subject: throughout, or only on sampled frames."""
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
        seen_under, cast = _find_people(clip, indices, finder)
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
    people = _people(cast, turned.size, (turning.quarters - seen_under) % 4)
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


def _recall(clip: Clip, key: list[Any], folder: Path, workshop: Path) -> tuple[Capture, Motion] | None:
    try:
        source = json.loads((folder / files.JSON).read_text("utf-8"))["source"]
        if source["tracking"] != key:
            return None
        found = (
            Capture(
                clip.turned(source["turns"]),
                load_track(folder / files.TRACK),
                source["turns"],
                source["other_turns"],
            ),
            load_motion(folder / files.SOLVED),
        )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        return None  # not a whole result, so the clip is simply tracked again
    for name in (files.TRACK, files.SOLVED, files.PEOPLE):
        if (folder / name).exists():
            (workshop / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(folder / name, workshop / name)
    return found


def capture(
    clip: Clip, settings: Settings, key: list[Any], earlier: list[Path], workshop: Path, progress: Progress
) -> tuple[Capture, Motion]:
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
    return replace(followed, people=None), load_motion(workshop / files.SOLVED)
