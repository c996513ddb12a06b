"""`refpipe block`, for one clip."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip, fitted
from refpipe.core.filmed.sighting import Sighting
from refpipe.footage.files import is_images
from refpipe.pipeline.deliver.drafts import Draft, deliver
from refpipe.pipeline.deliver.media import copy_sound
from refpipe.pipeline.jobs.footage_job import FootageJob
from refpipe.pipeline.jobs.lineage import Lineage
from refpipe.pipeline.project import DEFAULT_FPS, Project
from refpipe.pipeline.remarks.gathered import Gathered, clock_of
from refpipe.pipeline.remarks.gathered_views import merged_views, views_of, with_views
from refpipe.pipeline.remarks.kept_edits import Kept, edited_results, kept_edits, saved_edits
from refpipe.pipeline.remarks.ledger import Ledger
from refpipe.pipeline.remarks.on_hands import checked_things
from refpipe.pipeline.remarks.on_poses import OnPoses
from refpipe.pipeline.remarks.stages import OnKeys
from refpipe.pipeline.remarks.things import Things
from refpipe.pipeline.remarks.told import write_lines
from refpipe.pipeline.reuse.archive import Archive
from refpipe.pipeline.reuse.pictures import REVIEW_PX, Pictures
from refpipe.pipeline.shot.capture import open_clip
from refpipe.pipeline.shot.clip_notes import clip_notes
from refpipe.pipeline.shot.filmed import filmed_take
from refpipe.pipeline.shot.performing import performance_of
from refpipe.pipeline.shot.views import view_cautions
from refpipe.pipeline.styled_keys import (
    cycle_review,
    filmed_cycle,
    is_restyled,
    options_of,
    recorded,
    shaped_shot,
    with_defaults,
)
from refpipe.quality.checks import with_checks
from refpipe.quality.doubt import unsolved_stretches
from refpipe.quality.footage import describe, judge_footage
from refpipe.results.blocked import Blocked, Move, ReviewSpan
from refpipe.results.result import Result
from refpipe.results.source import Source
from refpipe.results.workshop import Workshop
from refpipe.runtime.progress import Progress
from refpipe.settings.corrections import KINDS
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


@dataclass(frozen=True)
class Built:
    """A result in its workshop, and what publishing it must know."""

    result: Result
    carried_on: list[str]  # the digests of the files of corrections that it has taken over from


def _inherited(job: FootageJob, clip: Clip, lineage: Lineage, home: Path) -> tuple[Gathered, Settings]:
    """Return what the result has gathered, with the views that are new, and settings that have every view."""
    gathered = Gathered(clip, job.standing)
    gathered.gather(lineage, job.content, home)
    filed, flagged = views_of(job.standing), views_of(job.flagged)
    gathered.lines, views = merged_views(gathered.lines, job.clip, filed, flagged, lineage)
    return gathered, with_views(job.settings, views)


def _draft(
    job: FootageJob, workshop: Workshop, project: Project, progress: Progress, scratch: IO[bytes]
) -> tuple[Draft, Gathered]:
    # Only images need the project's rate, which Blender may still be reading from the rig.
    clip = open_clip(job.clip, job.settings, project.fps if is_images(job.clip) else DEFAULT_FPS)
    lineage = Lineage.of(job.content, workshop.home, job.beside_clip(), job.settings.again, bool(job.out))
    gathered, settings = _inherited(job, clip, lineage, workshop.home)
    settings, fps = with_defaults(settings, bool(settings.cycle), "filmed"), project.fps
    earlier = [result.folder for result in (*lineage.same_footage, *lineage.here)]
    keeps, clock = (
        settings.keep_edits or settings.follow_edits,
        partial(clock_of, clip=clip, settings=settings),
    )
    saved = (
        saved_edits(edited_results(lineage.same_footage, settings), clock, settings.follow_edits)
        if keeps
        else None
    )
    flags = {name: list(map(str, getattr(job.flagged, name))) for name in KINDS}
    flags["posed"] += saved.posed if saved else []
    ledger = Ledger(gathered, flags, next(iter(lineage.same_footage), None))
    archive, timeline = Archive(earlier, workshop.folder), _timeline(settings, fps)
    things = checked_things(Things(project), flags, timeline)
    pictures = None if settings.cycle else Pictures(archive, scratch)
    on_frame = pictures.take if pictures else None
    filmed = filmed_take(clip, job.content, settings, archive, progress, on_frame, project.expect)
    performed = performance_of(filmed, settings, timeline, ledger, things, archive, progress)
    filmed, captured, solved = performed.filmed, filmed.capture, performed.scene.lead
    clip, track = captured.clip, captured.track
    warnings, notes = clip_notes(captured, settings)
    warnings += judge_footage(clip, track, None if settings.cycle else fps * settings.retime, solved.framing)
    view_warnings, view_notes = view_cautions(filmed)
    with progress.stage("Choosing keys"):
        if settings.cycle:
            shaped = filmed_cycle(solved, settings, fps, project.leg)
        else:
            shaped = shaped_shot(performed.scene, settings, timeline)
        if not shaped.blocking.keys:
            raise FootageError(f"No pose could be keyed in {clip.path}.", "Film a longer take.")
        shaped = performed.hands.keyed(shaped)
        chosen = shaped.blocking.touching(shaped.scene.lead)
        ledger.correct(keying := OnKeys(shaped.scene, chosen.timeline, chosen))
        ledger.correct(posing := OnPoses(shaped.scene, chosen.timeline, track))
        kept, scene = Kept(posing.followed(keying.blocking)), posing.scene
        kept = kept_edits(saved, kept.blocking, scene.lead) if keeps else kept
    blocking, corrected = kept.blocking, solved if settings.cycle else scene.lead
    warnings += view_warnings + unsolved_stretches(filmed.solved.lead, corrected)
    if scene.camera:
        sighting = Sighting.of(track, scene.lead.times)
        misses = sighting.misses(solved if is_restyled(settings) else scene.lead, scene.camera)
        blocking = with_checks(blocking, scene, sighting, misses, kept.handwork.poses)
    stored = recorded(settings) | ledger.settings
    take = Move(job.clip.stem.encode(errors="replace").decode(), blocking)
    span = cycle_review(blocking) if settings.cycle else _shot_span(blocking, clip, settings)
    source = Source(
        name=job.clip.name,
        content=job.content,
        size=clip.size,
        slowmo=clip.slowmo,
        views=tuple(view.source for view in filmed.further),
        job=job.signature(),
        standing_job=job.standing_signature(settings.view),
        run=lineage.next_run,
        corrections=ledger.filed,
        gathered=ledger.lines,
        heeded=tuple(gathered.heeded),
        removed_keys=tuple(kept.removed),
    )
    blocked = Blocked(workshop.folder, (take,), span, options_of(settings))
    write_lines(workshop.folder, ledger.lines)
    notes += [*view_notes, *gathered.notes, *ledger.notes, *kept.notes, *posing.notes]
    notes += [] if settings.cycle else copy_sound(blocked, clip)
    return Draft(
        job.clip.name,
        blocked,
        [scene],
        stored,
        source,
        (*warnings, *performed.warnings, *ledger.warnings, *keying.warnings, *shaped.warnings),
        (*notes, *solved.cautions, *performed.notes, *shaped.notes),
        describe(clip, track),
        None if settings.cycle else filmed,
        pictures,
        kept.handwork,
    ), gathered


def from_footage(job: FootageJob, workshop: Workshop, project: Project, progress: Progress) -> Built:
    """Build a clip's result in the workshop."""
    with tempfile.TemporaryFile(dir=workshop.folder) as scratch:
        draft, gathered = _draft(job, workshop, project, progress, scratch)
        return Built(deliver(draft, project, progress), gathered.carried_on)
