"""`refpipe check`: judge footage from sampled frames, without Blender."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.core.filmed.clip import Clip
from refpipe.pipeline.jobs.footage_job import FootageJob
from refpipe.pipeline.project import DEFAULT_FPS
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

if TYPE_CHECKING:
    from refpipe.pipeline.shot.capture import Followed

MOST_READ_WHOLE = 1000  # frames: half a minute or so


@dataclass(frozen=True)
class Verdict:
    """What `check` makes of a clip."""

    warnings: list[Caution]
    notes: list[Caution]
    measurements: dict[str, Any]
    people_png: bytes | None  # everybody numbered, if there are several


def _looked_at(clip: Clip, settings: Settings, progress: Progress) -> "Followed":
    """Sampled frames cannot place an edit or a ramp, so a short clip that hints at one is read whole."""
    from refpipe.footage.decode import pictures
    from refpipe.pipeline.shot.capture import follow
    from refpipe.quality.slow_motion import slow_motion_factor, speed_ramps
    from refpipe.tracking.edits import looks_edited
    from refpipe.tracking.track import EFFORTS, frames_to_track

    indices = frames_to_track(clip, settings.start or 0.0, settings.end or math.inf, EFFORTS["draft"])
    if len(indices) > MOST_READ_WHOLE:
        return follow(clip, settings, progress, sampled=True)
    over = threading.Event()
    with ThreadPoolExecutor(1) as aside:  # following a few frames leaves a core free to glance at them all
        every = takewhile(lambda _: not over.is_set(), pictures(clip, indices))
        edited = aside.submit(looks_edited, every, clip.size)
        try:
            sampled = follow(clip, settings, progress, sampled=True)
            if not (edited.result() or speed_ramps(sampled.track) or slow_motion_factor(sampled.track)):
                return sampled
        except RefpipeError:
            if not edited.result():
                raise
        finally:
            over.set()
    return follow(clip, settings.model_copy(update={"quality": "draft"}), progress)


def check_footage(job: FootageJob, progress: Progress) -> Verdict:
    from refpipe.pipeline.shot.acting import framing_for
    from refpipe.pipeline.shot.capture import Capture, open_clip
    from refpipe.pipeline.shot.clip_notes import clip_notes
    from refpipe.quality.footage import describe, judge_footage

    settings, fps = job.settings, job.settings.fps or DEFAULT_FPS
    clip = open_clip(job.clip, settings, fps)
    captured = Capture.of(clip, _looked_at(clip, settings, progress))
    warnings, notes = clip_notes(captured, settings)
    return Verdict(
        warnings
        + judge_footage(
            captured.clip, captured.track, fps * settings.retime, framing_for([captured.track], settings)
        ),
        notes,
        describe(captured.clip, captured.track),
        None if captured.people is None else captured.people.tobytes(),
    )
