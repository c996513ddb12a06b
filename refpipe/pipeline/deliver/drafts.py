"""From a draft to a whole result: the .blend, its media, the sheet and the report."""

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from refpipe import __version__
from refpipe.body.carry import Carry, carry_of, pace_of, sizes_of
from refpipe.body.load import Load
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.pipeline.deliver import media
from refpipe.pipeline.project import Project
from refpipe.pipeline.reuse.pictures import Pictures
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.pipeline.shot.views import view_rows
from refpipe.quality.motion import run_checks, self_intersections, unreadable_keys
from refpipe.results import result as files
from refpipe.results.blocked import Character, Keying, Plan
from refpipe.results.figures import Figures, load_figures
from refpipe.results.result import Result
from refpipe.results.storage import load_motion, save_motion
from refpipe.review.report import report
from refpipe.review.sheet import Framing, encoded, pose_sheet, previews
from refpipe.review.side_view import SideView
from refpipe.runtime.machine import return_freed_memory
from refpipe.runtime.progress import Progress


@dataclass(frozen=True)
class Draft:
    """A plan, and all that is known of its result before the rig is keyed."""

    title: str
    plan: Plan
    motions: list[Motion]  # one for each take
    settings: dict[str, Any]  # for the record only
    source: dict[str, Any]
    warnings: Sequence[Caution]
    notes: Sequence[Caution]
    measurements: dict[str, Any] = field(default_factory=dict)
    filmed: Filmed | None = None  # the footage to review over
    pictures: Pictures | None = None  # its frames


def _judged(draft: Draft, keying: Keying, performed: Motion, character: Character) -> tuple[Result, Carry]:
    """Measure what the rig does, and return the answer."""
    plan, blocking = draft.plan, draft.plan.blocking
    carry, pace = carry_of(performed, blocking, Load.of(plan.options)), pace_of(performed, blocking)
    checks = run_checks(performed, blocking, carry, pace, keying.measured)
    rows = [
        {
            "code": check.code,
            "title": check.title,
            "value": round(check.value, 2),
            "limit": check.limit,
            "unit": check.unit,
            "passed": check.passed,
        }
        for check in checks
    ]
    failed = (check.caution(blocking) for check in checks if not check.passed)
    return Result(
        plan.folder,
        tuple(replace(take, name=name) for take, name in zip(plan.takes, keying.actions, strict=True)),
        plan.stage,
        draft.settings,
        keying.rig,
        warnings=(*draft.warnings, *character.warnings, *self_intersections(performed, blocking), *failed),
        notes=(*draft.notes, *character.notes, *keying.notes),
        unreadable=unreadable_keys(performed, blocking),
        measurements=draft.measurements | pace | sizes_of(carry) | {"checks": rows},
        source=draft.source,
        versions={"refpipe": __version__, "blender": keying.blender},
        framing=performed.framing,
    ), carry


def _store_inputs(draft: Draft, project: Project) -> None:
    """Put what Blender reads, now and in a later export, into the result's folder."""
    plan = draft.plan
    for take, motion in zip(plan.takes, draft.motions, strict=True):
        save_motion(plan.folder / take.motion_file, motion)
    if plan.options.bone_map and project.character:  # asking explains a map that is faulty or missing
        shutil.copyfile(plan.options.bone_map, plan.folder / files.BONE_MAP)


def _sheet(
    result: Result,
    filmed: Filmed | None,
    keying: Keying,
    performed: Motion,
    figures: Figures,
    framing: Framing,
    crops: list[Array],
) -> Array:
    facing = np.cross(performed.pose["pelvis"][..., 0].mean(0), UP)
    views = view_rows(filmed, result.plan, keying, figures, framing.cell) if filmed else []
    upper = performed.body if result.framing == "upper" else None
    side = SideView(figures, keying.floor, facing, framing.cell, upper)
    return pose_sheet(result, figures, framing, crops, side, views)


def deliver(draft: Draft, project: Project, progress: Progress) -> Result:
    """Write everything but `blocking.json` into the plan's folder. Blender works while pictures are drawn."""
    blender, plan, filmed = project.blender, draft.plan, draft.filmed
    _store_inputs(draft, project)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        figures_file, performed_file = Path(scratch) / "figures.npz", Path(scratch) / "performed.npz"
        blender.send("key", plan=plan, figures=figures_file, performed=performed_file)
        with progress.stage("Writing the review") as advance:
            stills = media.write_media(plan, draft.motions[0], filmed, draft.pictures, advance)
        with progress.stage("Keying the rig"):
            character = project.character  # answers come in order, and this is the first
            keying: Keying = blender.answer()
        with progress.stage("Saving"):
            return_freed_memory()  # a long clip's sheet needs more than anything else
            figures, performed = load_figures(figures_file), load_motion(performed_file)
            result, carry = _judged(draft, keying, performed, character)
            framing = media.framing_of(
                plan, [draft.motions[0], *([filmed.solved] if filmed else [])], figures
            )
            thumbnails = previews(result, figures, framing) if plan.options.pose_assets else None
            blender.send("save", result=result, previews=thumbnails)
            crops = [framing.cut(number, image) for number, image in enumerate(stills)]
            as_png, as_jpeg = encoded(
                _sheet(result, filmed, keying, performed, figures, framing, crops), pool
            )
            page = report(result, draft.title, carry, as_jpeg)
            (plan.folder / files.REPORT).write_text(page, "utf-8", "replace")
            (plan.folder / files.SHEET).write_bytes(as_png.result().data)
            blender.answer()
    if formats := plan.options.export:
        with progress.stage("Exporting"):
            blender.ask("export", result=result, to=plan.folder, formats=formats, fps=None, in_place=False)
    return replace(result, measurements=result.measurements | {"seconds": progress.seconds})
