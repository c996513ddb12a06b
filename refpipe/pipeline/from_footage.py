"""`refpipe block`, for one clip."""

import tempfile
from dataclasses import replace
from typing import IO

import numpy as np

from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.clip import Clip, fitted
from refpipe.core.errors import FootageError
from refpipe.core.options import Options
from refpipe.footage.files import is_images
from refpipe.pipeline.acting import acted
from refpipe.pipeline.capture import open_clip, tracking_key
from refpipe.pipeline.clip_notes import clip_notes
from refpipe.pipeline.corrections import Corrector
from refpipe.pipeline.deliver import Draft, deliver
from refpipe.pipeline.filmed import Archive, filmed_take
from refpipe.pipeline.footage_job import FootageJob
from refpipe.pipeline.kept_edits import Kept, edited_result, kept_edits
from refpipe.pipeline.media import copy_sound
from refpipe.pipeline.pictures import REVIEW_PX, Pictures
from refpipe.pipeline.project import DEFAULT_FPS, Project
from refpipe.pipeline.styled_keys import cycle_review, filmed_cycle, recorded, shaped_shot
from refpipe.pipeline.views import view_cautions
from refpipe.quality.doubt import unsolved_stretches
from refpipe.quality.footage import describe, judge_footage
from refpipe.results.places import existing_versions
from refpipe.results.plan import Plan, ReviewSpan, Take
from refpipe.results.result import Result
from refpipe.results.workshop import Workshop
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

# A time this close below a frame, in frames, is on it: timestamps are rounded.
ROUNDING = 1e-3


def _timeline(settings: Settings, fps: float) -> Timeline:
    timeline = Timeline(fps, 1, settings.retime)
    if settings.frame_start is None:
        return timeline
    return replace(
        timeline, first_frame=1 + settings.frame_start - timeline.nearest_frame(settings.start or 0.0)
    )


def _shot_span(blocking: Blocking, clip: Clip, settings: Settings) -> ReviewSpan:
    """Review what was asked for of the clip, and every key."""
    timeline = blocking.timeline
    first = timeline.nearest_frame(settings.start or 0.0)
    last = int(timeline.frame(min(settings.end or np.inf, clip.times[-1])) + ROUNDING)
    return ReviewSpan(
        min(first, blocking.keys[0].frame), max(last, blocking.keys[-1].frame), fitted(clip.size, REVIEW_PX)
    )


def _draft(
    job: FootageJob, workshop: Workshop, project: Project, progress: Progress, scratch: IO[bytes]
) -> Draft:
    settings = job.settings
    # Only images need the project's rate, which Blender may still be reading from the rig.
    clip = open_clip(job.clip, settings, project.fps if is_images(job.clip) else DEFAULT_FPS)
    key, fps = tracking_key(job.content, clip, settings), project.fps
    earlier = [
        *reversed(existing_versions(workshop.home)),
        job.beside_clip(),
        *filter(None, [settings.again]),
    ]
    edited = edited_result(earlier, job.clip, settings) if settings.keep_edits else None
    pictures = None if settings.cycle else Pictures(earlier, scratch)
    archive = Archive(earlier, workshop.folder, progress, pictures.take if pictures else None, project.expect)
    filmed = filmed_take(clip, settings, key, archive)
    acting = acted(filmed, settings, archive)
    filmed = replace(filmed, solved=acting.motion)
    corrector = Corrector(settings, _timeline(settings, fps), earlier, job.flagged)
    captured, solved = filmed.capture, corrector.solve_again(filmed.solved)
    clip, track = captured.clip, captured.track
    warnings, notes = clip_notes(captured, settings)
    warnings += judge_footage(clip, track, None if settings.cycle else fps * settings.retime, solved.framing)
    view_warnings, view_notes = view_cautions(filmed)
    warnings += view_warnings + unsolved_stretches(solved)
    with progress.stage("Choosing keys"):
        if settings.cycle:
            shaped = filmed_cycle(solved, settings, fps, project.leg)
        else:
            shaped = shaped_shot(solved, settings, _timeline(settings, fps))
        if not shaped.blocking.keys:
            raise FootageError(f"No pose could be keyed in {clip.path}.", "Film a longer take.")
        blocking = corrector.key_again(shaped.blocking, shaped.motion)
        kept = kept_edits(edited, blocking, shaped.motion) if settings.keep_edits else Kept(blocking)
    blocking = kept.blocking
    stored = recorded(settings, bool(settings.cycle), "filmed") | corrector.lasting
    take = Take(job.clip.stem.encode(errors="replace").decode(), blocking)
    span = cycle_review(blocking) if settings.cycle else _shot_span(blocking, clip, settings)
    source = {
        "name": job.clip.name,
        "path": job.path_from(workshop.home),
        "job": job.signature(),
        **filmed.record(),
        "corrections": corrector.in_clip_time,
        "removed_keys": list(kept.removed),
        "size": clip.size,
        "slowmo": clip.slowmo,
    }
    plan = Plan(workshop.folder, (take,), span, Options.read(stored), kept.poses)
    notes += [] if settings.cycle else copy_sound(plan, clip)
    return Draft(
        job.clip.name,
        plan,
        [shaped.motion],
        stored,
        source,
        (*warnings, *acting.warnings, *corrector.warnings, *shaped.warnings),
        (*notes, *view_notes, *corrector.notes, *kept.notes, *solved.cautions, *acting.notes, *shaped.notes),
        describe(clip, track),
        None if settings.cycle else filmed,
        pictures,
    )


def from_footage(job: FootageJob, workshop: Workshop, project: Project, progress: Progress) -> Result:
    """Build a clip's result in the workshop."""
    with tempfile.TemporaryFile(dir=workshop.folder) as scratch:
        return deliver(_draft(job, workshop, project, progress, scratch), project, progress)
