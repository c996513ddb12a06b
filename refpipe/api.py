"""refpipe from Python. Options are the settings of docs/reference.md, such as `fps=30`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refpipe.core.caution import Caution
from refpipe.core.errors import FootageError
from refpipe.footage.files import fingerprint, source_files
from refpipe.pipeline.footage_job import Job
from refpipe.pipeline.project import DEFAULT_FPS, Studio
from refpipe.results.places import SUFFIX
from refpipe.results.publish import hand_out, publish
from refpipe.results.result import Result, load_result
from refpipe.results.workshop import Workshop, claim
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.progress import Listener, Progress
from refpipe.settings.model import Common
from refpipe.settings.sources import resolve_flags


def _published(
    result: Result, workshop: Workshop, blender: BlenderProcess, source: str, clip: Path | None = None
) -> Result:
    def aim(destination: Path) -> None:
        blender.ask("aim", folder=workshop.folder, destination=destination)

    folder, notes = publish(workshop, source, clip, aim)
    return replace(result, folder=folder, notes=(*result.notes, *notes))


def run_job(
    job: Job, listener: Listener | None = None, verbose: bool = False, only_if_new: bool = False
) -> Result | None:
    """Block one clip. With `only_if_new`, return None if it is done, and never wait for another run."""
    settings = job.settings()
    if not job.clip.exists():
        raise FootageError(f"{job.clip} does not exist.", "Check the path.")
    while True:
        home = job.home(settings)
        with claim(home, wait=not only_if_new) as workshop:
            if job.home(settings) != home:  # a clip with the same stem took the name while we waited
                continue
            if only_if_new and job.finished(settings):
                return None
            before = fingerprint(source_files(job.clip))
            with BlenderProcess(verbose) as blender:
                studio = Studio(blender, settings)
                from refpipe.pipeline.from_footage import (
                    block as build,  # slow to import, so Blender starts first
                )

                result = build(job, settings, home, workshop.folder, studio, Progress(listener))
                if fingerprint(source_files(job.clip)) != before:
                    raise FootageError(
                        f"{job.clip} changed while it was being blocked.",
                        "Let its copy finish, and run again.",
                    )
                return _published(result, workshop, blender, job.clip.name, job.clip)


def block(
    clip: str | Path, *, on_progress: Listener | None = None, verbose: bool = False, **options: Any
) -> Result:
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


def cycle(
    brief: str = "", *, on_progress: Listener | None = None, verbose: bool = False, **options: Any
) -> Result:
    """Make a walk, a run or an idle from words."""
    from refpipe.pipeline.brief_job import understand

    order = understand(brief, options)
    name = "-".join(re.findall(r"\w+", brief.lower())[:14])[:80] or order.settings.gait or "cycle"
    home = order.settings.out or Path.cwd() / f"{name}{SUFFIX}"
    with claim(home) as workshop, BlenderProcess(verbose) as blender:
        studio = Studio(blender, order.settings)
        from refpipe.pipeline.from_brief import build_cycle  # slow to import, so Blender starts first

        return _published(
            build_cycle(order, workshop.folder, studio, Progress(on_progress)), workshop, blender, brief
        )


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    notes: list[Caution]


def export(
    out: str | Path,
    formats: str | Sequence[str] = "glb",
    *,
    fps: float | str | None = None,
    in_place: bool = False,
    verbose: bool = False,
) -> Exported:
    """Bake a result's .blend as it was last saved. `formats` are any of glb, fbx and bvh."""
    asked = resolve_flags(Common, {"export": formats, "fps": fps}, {"export": "format"})
    result = load_result(os.path.abspath(out))
    with claim(result.folder) as workshop, BlenderProcess(verbose) as blender:
        answer = blender.ask(
            "export",
            folder=result.folder,
            to=workshop.folder,
            formats=asked.export,
            fps=asked.fps,
            in_place=in_place,
        )
        files, notes = hand_out(workshop, answer["files"])
    return Exported(files, [*(Caution(**note) for note in answer["notes"]), *notes])
