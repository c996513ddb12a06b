"""From motions and their keys to a whole result: the .blend, its media, the sheet and the report."""

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from refpipe import __version__
from refpipe.body.carry import Carry, carry_of, pace_of, sizes_of
from refpipe.body.load import Load
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.pipeline import media
from refpipe.pipeline.capture import Capture
from refpipe.pipeline.project import Studio
from refpipe.quality.motion import run_checks, self_intersections, unreadable_keys
from refpipe.results import result as files
from refpipe.results.figures import load_figures
from refpipe.results.result import Result
from refpipe.results.storage import load_motion, save_motion
from refpipe.review.raster import png
from refpipe.review.report import report
from refpipe.review.sheet import pose_sheet, previews
from refpipe.review.side_view import SideView
from refpipe.runtime.progress import Progress


def _measured(result: Result, performed: Motion, on_rig: dict[str, float]) -> tuple[Result, Carry]:
    blocking = result.blocking
    carry, pace = carry_of(performed, blocking, Load.of(result.settings)), pace_of(performed, blocking)
    checks = run_checks(performed, blocking, carry, pace, on_rig)
    rows = [
        {
            "code": c.code,
            "title": c.title,
            "value": round(c.value, 2),
            "limit": c.limit,
            "unit": c.unit,
            "passed": c.passed,
        }
        for c in checks
    ]
    warnings = [
        *self_intersections(performed, blocking),
        *(check.caution(blocking) for check in checks if not check.passed),
    ]
    return replace(
        result,
        measurements=result.measurements | pace | sizes_of(carry) | {"checks": rows},
        warnings=(*result.warnings, *warnings),
        unreadable=unreadable_keys(performed, blocking),
    ), carry


def deliver(
    result: Result,
    motions: list[Motion],
    title: str,
    filmed: tuple[Capture, Motion] | None,
    studio: Studio,
    progress: Progress,
    earlier: Sequence[Path] = (),
) -> Result:
    """Write everything into `result.folder`. `filmed` is the footage to review over, and its solve."""
    blender, folder = studio.blender, result.folder
    for take, motion in zip(result.takes, motions, strict=True):
        save_motion(folder / take.motion_file, motion)
    if bone_map := result.settings["bone_map"]:
        studio.ready()  # which explains a map that is faulty or missing
        shutil.copyfile(bone_map, folder / files.BONE_MAP)
    result.save()
    framing = media.framing_of(result, [motions[0], *(filmed[1:] if filmed else ())])
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as pool:
        scratch = Path(name)
        blender.send("key", folder=folder, scratch=scratch)
        with progress.stage("Writing the review") as advance:
            cuts = media.write_media(result, motions[0], filmed, framing, earlier, advance)
        with progress.stage("Keying the rig"):
            studio.ready()
            keyed = blender.answer()
        with progress.stage("Saving"):
            figures, performed = load_figures(scratch / "figures.npz"), load_motion(scratch / "performed.npz")
            result, carry = _measured(result, performed, keyed["measured"])
            result = replace(
                result,
                rig=keyed["rig"],
                takes=tuple(
                    replace(take, name=name) for take, name in zip(result.takes, keyed["names"], strict=True)
                ),
                notes=(
                    *result.notes,
                    *(Caution(**note) for note in studio.ready()["notes"] + keyed["notes"]),
                ),
                versions={"refpipe": __version__, "blender": keyed["blender"]},
            )
            result.save()
            if result.settings["pose_assets"]:
                np.save(scratch / "previews.npy", previews(result, figures, framing))
            blender.send(
                "save",
                folder=folder,
                previews=scratch / "previews.npy" if result.settings["pose_assets"] else None,
            )
            facing = np.cross(performed.pose["pelvis"][..., 0].mean(0), UP)
            sheet = pose_sheet(
                result, figures, framing, cuts, SideView(figures, keyed["floor"], facing, framing.cell)
            )
            written = pool.submit(lambda: (folder / files.SHEET).write_bytes(png(sheet)))
            (folder / files.REPORT).write_text(report(result, title, carry, sheet), "utf-8", "replace")
            written.result()
            blender.answer()
    if result.settings["export"]:
        with progress.stage("Exporting"):
            blender.ask(
                "export",
                folder=folder,
                to=folder,
                formats=result.settings["export"],
                fps=None,
                in_place=False,
            )
    result = replace(result, measurements=result.measurements | {"seconds": progress.seconds})
    result.save()
    return result
