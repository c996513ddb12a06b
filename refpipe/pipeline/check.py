"""`refpipe check`: judge footage from sampled frames, without Blender."""

from dataclasses import dataclass
from typing import Any

from refpipe.core.caution import Caution
from refpipe.pipeline.footage_job import FootageJob
from refpipe.pipeline.project import DEFAULT_FPS
from refpipe.runtime.progress import Progress


@dataclass(frozen=True)
class Verdict:
    """What `check` makes of a clip."""

    warnings: list[Caution]
    notes: list[Caution]
    measurements: dict[str, Any]
    people_png: bytes | None  # everybody numbered, if there are several


def check_footage(job: FootageJob, progress: Progress) -> Verdict:
    from refpipe.pipeline.acting import framing_for
    from refpipe.pipeline.capture import follow, open_clip
    from refpipe.pipeline.clip_notes import clip_notes
    from refpipe.quality.footage import describe, judge_footage
    from refpipe.review.raster import png

    settings, fps = job.settings, job.settings.fps or DEFAULT_FPS
    captured = follow(open_clip(job.clip, settings, fps), settings, progress, sampled=True)
    warnings, notes = clip_notes(captured, settings)
    return Verdict(
        warnings
        + judge_footage(
            captured.clip, captured.track, fps * settings.retime, framing_for([captured.track], settings)
        ),
        notes,
        describe(captured.clip, captured.track),
        None if captured.people is None else png(captured.people),
    )
