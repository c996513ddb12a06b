"""`refpipe block`, for one clip."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from refpipe.blocking.segment import amended
from refpipe.core.blocking import Timeline, exact_rate
from refpipe.core.clip import fitted
from refpipe.core.errors import FootageError
from refpipe.pipeline.capture import capture, clip_notes, open_clip, tracking_key
from refpipe.pipeline.deliver import deliver
from refpipe.pipeline.footage_job import Job
from refpipe.pipeline.project import Studio
from refpipe.pipeline.styled_keys import CYCLE_PICTURE, filmed_cycle, recorded, shaped_shot
from refpipe.quality.doubt import unsolved_stretches
from refpipe.quality.footage import describe, judge_footage
from refpipe.results.places import existing_versions
from refpipe.results.receipt import is_changed
from refpipe.results.result import PEOPLE, SOLVED, TRACK, Result, Stage, Take
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

REVIEW_PX = 854


def _timeline(settings: Settings, fps: float) -> Timeline:
    timeline = Timeline(fps, 1, settings.retime)
    if settings.frame_start is None:
        return timeline
    return replace(
        timeline, first_frame=1 + settings.frame_start - timeline.nearest_frame(settings.start or 0.0)
    )


def block(
    job: Job, settings: Settings, home: Path, workshop: Path, studio: Studio, progress: Progress
) -> Result:
    """Build a clip's result in the workshop."""
    fps = float(exact_rate(studio.fps))
    clip = open_clip(job.clip, settings, fps)
    source: dict[str, Any] = {
        "name": job.clip.name,
        "job": job.signature(settings),
        "tracking": tracking_key(job.content, clip, settings),
    }
    earlier = [*reversed(existing_versions(home)), job.beside_clip()]
    tracked = [folder for folder in earlier if not is_changed(folder, (TRACK, SOLVED, PEOPLE))]
    filmed = captured, solved = capture(clip, settings, source["tracking"], tracked, workshop, progress)
    clip, track = captured.clip, captured.track
    warnings, notes = clip_notes(captured, settings)
    warnings += judge_footage(clip, track, None if settings.cycle else fps * settings.retime)
    warnings += unsolved_stretches(solved)
    with progress.stage("Choosing keys"):
        if settings.cycle:
            shaped = filmed_cycle(solved, settings, fps, studio.leg)
            stage = Stage(shaped.blocking.keys[0].frame, shaped.blocking.keys[-1].frame - 1, CYCLE_PICTURE)
        else:
            timeline = _timeline(settings, fps)
            shaped = shaped_shot(solved, settings, timeline)
            if not shaped.blocking.keys:
                raise FootageError(f"No pose could be keyed in {clip.path}.", "Film a longer take.")
            last = max(
                int(timeline.frame(min(settings.end or np.inf, clip.times[-1])) + 1e-3),
                shaped.blocking.keys[-1].frame,
            )
            stage = Stage(timeline.nearest_frame(settings.start or 0.0), last, fitted(clip.size, REVIEW_PX))
        blocking = amended(shaped.blocking, shaped.motion, settings.add_key, settings.drop_key)
    result = Result(
        workshop,
        (Take(job.clip.stem.encode(errors="replace").decode(), blocking),),
        replace(stage, first=min(stage.first, blocking.keys[0].frame)),
        recorded(settings, bool(settings.cycle), "filmed"),
        warnings=(*warnings, *shaped.warnings),
        notes=(*notes, *solved.cautions, *shaped.notes),
        measurements=describe(clip, track),
        source=source
        | {
            "turns": captured.turns,
            "other_turns": captured.other_turns,
            "size": clip.size,
            "slowmo": clip.slowmo,
        },
    )
    return deliver(
        result, [shaped.motion], job.clip.name, None if settings.cycle else filmed, studio, progress, earlier
    )
