"""refpipe from Python. Options are the settings of docs/reference.md, such as `fps=30`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from refpipe.pipeline.commands.check import Verdict, check_footage
from refpipe.pipeline.commands.export import Exported, export_results, formats_for
from refpipe.pipeline.commands.spline import Splined, spline_result
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.pipeline.run import run_brief, run_footage, run_splice
from refpipe.pipeline.splice import job as splice_job
from refpipe.pipeline.splice.asked import Given
from refpipe.results.exports import Baking
from refpipe.results.result import Result, load_result
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.progress import Listener, Progress
from refpipe.settings.model import Common
from refpipe.settings.sources import resolve_flags

__all__ = ["Exported", "Splined", "Verdict", "block", "check", "cycle", "export", "splice", "spline"]


def block(
    clip: str | Path, *, on_progress: Listener | None = None, verbose: bool = False, **options: Any
) -> Result:
    """Block a clip and return the result. Raises `RefpipeError`, which names the cause and the remedy."""
    job = Request(Path(os.path.abspath(clip)), options).job()
    with BlenderProcess(verbose) as blender:
        result = run_footage(job, blender, Progress(on_progress))
    assert result is not None
    return result


def check(clip: str | Path, *, on_progress: Listener | None = None, **options: Any) -> Verdict:
    """Judge footage from sampled frames, without Blender."""
    return check_footage(Request(Path(os.path.abspath(clip)), options).job(), Progress(on_progress))


def cycle(
    brief: str = "", *, on_progress: Listener | None = None, verbose: bool = False, **options: Any
) -> Result:
    """Make a walk, a run or an idle from words."""
    from refpipe.pipeline.jobs.brief_job import understand  # slow to import, and footage has no use for it

    job = understand(brief, options)
    with BlenderProcess(verbose) as blender:
        return run_brief(job, blender, Progress(on_progress))


def splice(
    *takes: Given | list[Given], on_progress: Listener | None = None, verbose: bool = False, **options: Any
) -> Result:
    """Join stretches of results. Each is a result or its folder, `"OUT:START:END"`, or such a tuple."""
    listed = [one for given in takes for one in (given if isinstance(given, list) else [given])]
    job = splice_job.understand(listed, options)
    with BlenderProcess(verbose) as blender:
        return run_splice(job, blender, Progress(on_progress))


def export(
    out: str | Path | Sequence[str | Path],
    formats: str | Sequence[str] = (),
    *,
    file: str | Path | None = None,
    fps: float | str | None = None,
    in_place: bool = False,
    root_bone: bool = False,
    verbose: bool = False,
) -> Exported:
    """Bake a result's blocking, or another .blend in it, as last saved. Several go into one `file`.

    `formats` are any of glb, fbx and bvh. The default is what the name of `file` says, or else glb.
    """
    asked = resolve_flags(Common, {"export": formats, "fps": fps}, {"export": "format"})
    results = [
        load_result(os.path.abspath(one)) for one in ([out] if isinstance(out, str | os.PathLike) else out)
    ]
    path = Path(os.path.abspath(Path(file).expanduser())) if file else None
    baking = Baking(formats_for(path, asked.export), asked.fps, in_place, root_bone)
    with BlenderProcess(verbose) as blender:
        return export_results(results, path, baking, blender)


def spline(out: str | Path, *, verbose: bool = False) -> Splined:
    """Spline a result's blocking, or another .blend in it, as last saved, into a file beside it."""
    result = load_result(os.path.abspath(out))
    with BlenderProcess(verbose) as blender:
        return spline_result(result, blender)
