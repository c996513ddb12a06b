"""refpipe from Python. Options are the settings of docs/reference.md, such as `fps=30`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refpipe.blender_process import BlenderProcess
from refpipe.core.caution import Caution
from refpipe.core.result import Result
from refpipe.errors import FootageError
from refpipe.folders import SUFFIX, claim, publish
from refpipe.jobs import Job
from refpipe.progress import Listener, Progress
from refpipe.studio import DEFAULT_FPS, Studio


def _published(result: Result, home: Path, source: str) -> Result:
    folder = publish(result.folder, home, source)
    if folder == home:
        return replace(result, folder=folder)
    kept = Caution("edit-kept", f"{home} holds work that refpipe did not write, so it was left alone and this run went to {folder.name}.", "")
    return replace(result, folder=folder, notes=(*result.notes, kept))


def run_job(job: Job, listener: Listener | None = None, verbose: bool = False, only_if_new: bool = False) -> Result | None:
    """Block one clip. With `only_if_new`, return None if it is done already, and never wait for another run."""
    if not job.clip.exists():
        raise FootageError(f"{job.clip} does not exist.", "Check the path.")
    settings = job.settings()
    while True:
        home = job.home(settings)
        with claim(home, wait=not only_if_new) as workshop:
            if job.home(settings) != home:  # a clip with the same stem took the name while we waited
                continue
            if only_if_new and job.finished(settings):
                return None
            with BlenderProcess(verbose) as blender:
                studio = Studio(blender, settings)
                from refpipe.pipeline.block import block as build  # slow to import, so Blender starts first

                return _published(build(job, settings, home, workshop, studio, Progress(listener)), home, job.clip.name)


def block(clip: str | Path, *, on_progress: Listener | None = None, verbose: bool = False, **options: Any) -> Result:
    """Block a clip and return the result. Raises `RefpipeError`, which names the cause and the remedy."""
    result = run_job(Job(Path(os.path.abspath(clip)), options), on_progress, verbose)
    assert result is not None
    return result


@dataclass(frozen=True)
class Verdict:
    """What `check` makes of a clip."""

    warnings: list[Caution]
    notes: list[Caution]
    measurements: dict[str, Any]
    people_png: bytes | None  # everybody numbered, if there are several


def check(clip: str | Path, *, on_progress: Listener | None = None, **options: Any) -> Verdict:
    """Judge footage from sampled frames, without Blender."""
    from refpipe.pipeline.capture import clip_notes, follow, open_clip
    from refpipe.quality.footage import describe, judge_footage
    from refpipe.review.raster import png

    job = Job(Path(os.path.abspath(clip)), options)
    settings = job.settings()
    fps = settings.fps or DEFAULT_FPS
    captured = follow(open_clip(job.clip, settings, fps), settings, Progress(on_progress), sampled=True)
    warnings, notes = clip_notes(captured, settings)
    return Verdict(
        warnings + judge_footage(captured.clip, captured.track, fps * settings.retime),
        notes,
        describe(captured.clip, captured.track),
        None if captured.people is None else png(captured.people),
    )


def cycle(brief: str = "", *, on_progress: Listener | None = None, verbose: bool = False, **options: Any) -> Result:
    """Make a walk, a run or an idle from words."""
    from refpipe.pipeline.words import build_cycle, understand

    order = understand(brief, options)
    name = "-".join(re.findall(r"\w+", brief.lower())[:6])[:60] or order.gait
    home = order.settings.out or Path.cwd() / f"{name}{SUFFIX}"
    with claim(home) as workshop, BlenderProcess(verbose) as blender:
        return _published(build_cycle(order, workshop, Studio(blender, order.settings), Progress(on_progress)), home, brief)
