"""`refpipe block`, for one clip."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import IO

import numpy as np

from refpipe.body.together.reposed import touching_again
from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.caution import Caution
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip, fitted
from refpipe.core.filmed.sighting import Sighting
from refpipe.core.scene import Scene
from refpipe.footage.files import is_images
from refpipe.pipeline.deliver.drafts import Draft, deliver
from refpipe.pipeline.deliver.media import copy_sound
from refpipe.pipeline.deliver.whose import whose
from refpipe.pipeline.jobs.footage_job import FootageJob
from refpipe.pipeline.jobs.lineage import Lineage
from refpipe.pipeline.jobs.several import check_rigs
from refpipe.pipeline.project import DEFAULT_FPS, Project
from refpipe.pipeline.remarks.gathered import Gathered, clock_of
from refpipe.pipeline.remarks.gathered_views import merged_views, views_of, with_views
from refpipe.pipeline.remarks.kept_edits import Kept, Saved, edited_results, kept_edits, saved_by_subject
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
from refpipe.pipeline.shot.company import filmed_company
from refpipe.pipeline.shot.filmed import filmed_take
from refpipe.pipeline.shot.performing import Performed, performances_of
from refpipe.pipeline.shot.together import keyed_together
from refpipe.pipeline.shot.views import view_cautions
from refpipe.pipeline.styled_keys import (
    Shaped,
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
from refpipe.results.blocked import Blocked, Move, Performer, ReviewSpan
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


@dataclass(frozen=True)
class _Part:
    """One performer, with their keys chosen."""

    scene: Scene  # of them alone, as it is keyed
    kept: Kept
    warnings: list[Caution]
    notes: list[Caution]


def _shaped_alone(
    performed: Performed, settings: Settings, timeline: Timeline, ledger: Ledger, project: Project
) -> Shaped:
    if settings.cycle:
        shaped = filmed_cycle(performed.scene.lead, settings, timeline.fps, project.leg)
    else:
        shaped = shaped_shot(performed.scene, settings, timeline)
    if not shaped.blocking.keys:
        raise FootageError(
            f"No pose could be keyed in {performed.filmed.capture.clip.path}.", "Film a longer take."
        )
    shaped = performed.hands.keyed(shaped)
    chosen = shaped.blocking.touching(shaped.scene.lead)
    ledger.correct(keying := OnKeys(shaped.scene, chosen.timeline, chosen))
    return replace(shaped, blocking=keying.blocking, warnings=[*keying.warnings, *shaped.warnings])


def _following_poses(cast: Sequence[Performed], shaped: Sequence[Shaped], ledger: Ledger) -> list[Shaped]:
    """Correct each performer from the poses that the animator gave them. Those who touch still do."""
    followed, posed = [], []
    for one, own in zip(cast, shaped, strict=True):
        posing = OnPoses(own.scene, own.blocking.timeline, one.filmed.capture.track)
        ledger.of(one.filmed.subject).correct(posing)
        blocking = posing.followed(own.blocking)
        followed.append(
            replace(own, scene=posing.scene, blocking=blocking, notes=[*posing.notes, *own.notes])
        )
        posed.append(posing.times)
    motions = touching_again([one.scene.lead for one in shaped], [one.scene.lead for one in followed], posed)
    return [replace(one, scene=one.scene.with_lead(now)) for one, now in zip(followed, motions, strict=True)]


def _part(
    performed: Performed, shaped: Shaped, saved: Saved | None, settings: Settings, ledger: Ledger, fps: float
) -> _Part:
    filmed, solved = performed.filmed, performed.scene.lead
    clip, track = filmed.capture.clip, filmed.capture.track
    kept, scene = Kept(shaped.blocking), shaped.scene
    if settings.keep_edits or settings.follow_edits:
        kept = kept_edits(saved, kept.blocking, scene.lead)
    warnings, notes = clip_notes(filmed.capture, settings)
    judged = judge_footage(clip, track, None if settings.cycle else fps * settings.retime, solved.framing)
    warnings += [one for one in judged if not (settings.is_several and one.code == "several-people")]
    view_warnings, view_notes = view_cautions(filmed)
    warnings += view_warnings + unsolved_stretches(
        filmed.solved.lead, solved if settings.cycle else scene.lead
    )
    # Beside others a body is moved a little, which is no fault of its fit to the picture.
    fit = performed.scene if ledger.subjects[1:] else scene
    if fit.camera:
        sighting = Sighting.of(track, fit.lead.times)
        misses = sighting.misses(solved if is_restyled(settings) else fit.lead, fit.camera)
        kept = replace(kept, blocking=with_checks(kept.blocking, fit, sighting, misses, kept.handwork.poses))
    notes += [*view_notes, *kept.notes, *solved.cautions, *performed.notes, *shaped.notes]
    return _Part(scene, kept, [*warnings, *performed.warnings, *shaped.warnings], notes)


def _blocked(name: str, parts: list[_Part], clip: Clip, settings: Settings, folder: Path) -> Blocked:
    first = parts[0].kept.blocking
    if not parts[1:]:
        span = cycle_review(first) if settings.cycle else _shot_span(first, clip, settings)
        return Blocked(folder, (Move(name, first),), span, options_of(settings))
    cast: list[Performer] = []
    for part, rig in zip(parts, cycle(settings.rigs), strict=False):
        subject = part.scene.lead.subject
        move = Move(f"{name} {subject}" if cast else name, part.kept.blocking)
        cast.append(Performer(subject, move, rig == settings.rigs[0], removed_keys=tuple(part.kept.removed)))
    spans = [_shot_span(one.move.blocking, clip, settings) for one in cast]
    span = replace(spans[0], first=min(one.first for one in spans), last=max(one.last for one in spans))
    return Blocked(folder, (cast[0].move,), span, options_of(settings), cast=tuple(cast))


def _draft(
    job: FootageJob, workshop: Workshop, project: Project, progress: Progress, scratch: IO[bytes]
) -> tuple[Draft, Gathered]:
    # Only images need the project's rate, which Blender may still be reading from the rig.
    clip = open_clip(job.clip, job.settings, project.fps if is_images(job.clip) else DEFAULT_FPS)
    lineage = Lineage.of(job.content, workshop.home, job.beside_clip(), job.settings.again, bool(job.out))
    gathered, settings = _inherited(job, clip, lineage, workshop.home)
    settings, fps = with_defaults(settings, bool(settings.cycle), "filmed"), project.fps
    earlier = [result.folder for result in (*lineage.same_footage, *lineage.here)]
    keeps = settings.keep_edits or settings.follow_edits
    edited = edited_results(lineage.same_footage, settings) if keeps else []
    saved = saved_by_subject(edited, partial(clock_of, clip=clip, settings=settings), settings.follow_edits)
    flags = {name: list(map(str, getattr(job.flagged, name))) for name in KINDS}
    flags["posed"] += [pose for one in saved.values() for pose in one.posed]
    ledger = Ledger(gathered, flags, next(iter(lineage.same_footage), None))
    archive, timeline = Archive(earlier, workshop.folder), _timeline(settings, fps)
    things = checked_things(Things(project), flags, timeline)
    pictures = None if settings.cycle else Pictures(archive, scratch)
    take = clip, job.content, settings, archive, progress, pictures.take if pictures else None, project.expect
    company, warnings = filmed_company(*take) if settings.is_several else ([filmed_take(*take)], [])
    check_rigs(len(settings.rigs), len(company))
    cast = performances_of(company, settings, timeline, ledger, things, archive, progress)
    with progress.stage("Choosing keys"):
        if cast[1:]:
            shaped, unheld = keyed_together(cast, settings, timeline, ledger)
        else:
            shaped, unheld = [_shaped_alone(cast[0], settings, timeline, ledger, project)], []
        parts = [
            _part(one, own, saved.get(one.filmed.subject if cast[1:] else None), settings, ledger, fps)
            for one, own in zip(cast, _following_poses(cast, shaped, ledger), strict=True)
        ]
    filmed = cast[0].filmed
    clip, name = filmed.capture.clip, job.clip.stem.encode(errors="replace").decode()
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
        removed_keys=tuple(parts[0].kept.removed),
    )
    blocked = _blocked(name, parts, clip, settings, workshop.folder)
    write_lines(workshop.folder, ledger.lines)
    warnings += [*whose(ledger.subjects, [part.warnings for part in parts]), *unheld, *ledger.warnings]
    notes = [*gathered.notes, *ledger.notes, *whose(ledger.subjects, [part.notes for part in parts])]
    return Draft(
        job.clip.name,
        blocked,
        [replace(parts[0].scene, performers=tuple(part.scene.lead for part in parts))],
        recorded(settings) | ledger.settings,
        source,
        warnings,
        notes + ([] if settings.cycle else copy_sound(blocked, clip)),
        describe(clip, filmed.capture.track),
        None if settings.cycle else filmed,
        pictures,
        parts[0].kept.handwork,
        partners=[(one.filmed, part.kept.handwork) for one, part in zip(cast[1:], parts[1:], strict=True)],
    ), gathered


def from_footage(
    job: FootageJob,
    workshop: Workshop,
    project: Project,
    progress: Progress,
    on_draft: Callable[[Draft], None] | None = None,
) -> Built:
    """Build a clip's result in the workshop."""
    with tempfile.TemporaryFile(dir=workshop.folder) as scratch:
        draft, gathered = _draft(job, workshop, project, progress, scratch)
        if on_draft:
            on_draft(draft)
        return Built(deliver(draft, project, progress), gathered.carried_on)
