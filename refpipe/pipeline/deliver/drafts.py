"""From a draft to a whole result: the .blend, its media, the sheet and the report."""

import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from refpipe import __version__
from refpipe.body.carry import Carry, carry_of, pace_of, sizes_of
from refpipe.body.load import Load
from refpipe.body.readability import unreadable_keys
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.rotations import UP
from refpipe.core.scene import Scene
from refpipe.pipeline.deliver import media
from refpipe.pipeline.deliver.whose import whose
from refpipe.pipeline.project import Project
from refpipe.pipeline.reuse.pictures import Pictures
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.pipeline.shot.views import view_rows
from refpipe.quality.motion import run_checks, self_intersections
from refpipe.results import result as files
from refpipe.results.answers import Character, Keying
from refpipe.results.blocked import Blocked
from refpipe.results.exports import Baking
from refpipe.results.handwork import NO_HANDWORK, HandEdits
from refpipe.results.result import Result
from refpipe.results.source import Source
from refpipe.results.storage import save
from refpipe.review.report import report, template
from refpipe.review.sheet import Crops, encoded, pose_sheet, previews
from refpipe.review.shot_row import ShotRow
from refpipe.review.side_view import SideView
from refpipe.review.together import stacked, with_others
from refpipe.runtime.machine import return_freed_memory
from refpipe.runtime.progress import Progress

STILLS_AHEAD = 150  # of a megabyte each, which tracking has just given back


@dataclass(frozen=True)
class Draft:
    """A blocking, and all that is known of its result before the rig is keyed."""

    title: str
    blocked: Blocked
    scenes: list[Scene]  # one for each take
    settings: dict[str, Any]  # for the record only
    source: Source
    warnings: Sequence[Caution]
    notes: Sequence[Caution]
    measurements: dict[str, Any] = field(default_factory=dict)
    filmed: Filmed | None = None  # the footage to review over
    pictures: Pictures | None = None  # its frames
    handwork: HandEdits = NO_HANDWORK  # in place of the first move's own keys
    partners: Sequence[tuple[Filmed, HandEdits]] = ()  # the same two of each further performer


def _judged(draft: Draft, keying: Keying, character: Character) -> tuple[Result, Carry]:
    """Measure what the rig does, and return the answer."""
    blocked, blocking, performed = draft.blocked, draft.blocked.blocking, keying.performed.lead
    carry, pace = carry_of(performed, blocking, Load.of(blocked.options)), pace_of(performed, blocking)
    checks = run_checks(performed, blocking, carry, pace, keying.measured, blocked.options.snap)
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
    warnings = *draft.warnings, *character.warnings, *keying.warnings
    matched = keying.performed.cameras[0]
    return Result(
        blocked.folder,
        tuple(replace(move, name=name) for move, name in zip(blocked.moves, keying.actions, strict=True)),
        blocked.stage,
        blocked.options,
        draft.settings,
        keying.rig,
        warnings=(*warnings, *self_intersections(performed, blocking), *failed),
        notes=(*draft.notes, *character.notes, *keying.notes),
        unreadable=keying.shot.unreadable if keying.shot else unreadable_keys(performed, matched, blocking),
        measurements=draft.measurements | pace | sizes_of(carry) | {"checks": rows},
        source=draft.source,
        versions={"refpipe": __version__, "blender": keying.blender},
        framing=performed.framing,
        props=keying.props,
        controls=keying.controls,
        cast=blocked.cast,
        performer=blocked.performer,
    ), carry


def _all_judged(draft: Draft, keyings: Sequence[Keying], character: Character) -> tuple[Result, Carry]:
    """Judge each performer's rig. The result is the first's, with the others in its cast."""
    if not draft.blocked.cast:
        return _judged(draft, keyings[0], character)
    judged = [
        _judged(replace(draft, blocked=blocked, warnings=(), notes=()), keying, Character())
        for blocked, keying in zip(draft.blocked.each(), keyings, strict=True)
    ]
    parts, subjects = [result for result, _ in judged], draft.blocked.subjects
    cast = tuple(
        replace(
            one,
            move=part.moves[0],
            rig=part.rig,
            controls=part.controls,
            unreadable=part.unreadable,
            props=part.props,
        )
        for one, part in zip(draft.blocked.cast, parts, strict=True)
    )
    # A touch that the performers cannot make, their characters cannot either.
    unheld = {(one.code, one.message.partition(":")[0]) for one in draft.warnings}
    own = [
        [w for w in part.warnings if (w.code, w.message.partition(":")[0]) not in unheld] for part in parts
    ]
    warnings = *draft.warnings, *character.warnings, *whose(subjects, own)
    notes = *draft.notes, *character.notes, *whose(subjects, [part.notes for part in parts])
    return replace(parts[0], cast=cast, warnings=warnings, notes=notes), judged[0][1]


def _store_inputs(draft: Draft, project: Project) -> None:
    """Put what Blender reads, now and in a later export, into the result's folder."""
    blocked = draft.blocked
    for move, scene in zip(blocked.moves, draft.scenes, strict=True):
        save(blocked.folder / move.motion_file, scene)
    if blocked.options.bone_map and project.character:  # asking explains a map that is faulty or missing
        shutil.copyfile(blocked.options.bone_map, blocked.folder / files.BONE_MAP)


def _sheet(
    result: Result,
    filmed: Filmed | None,
    keying: Keying,
    framing: Crops,
    cut: list[Array],
) -> Array:
    figures, performed = keying.figures, keying.performed.lead
    facing = np.cross(performed.pose["pelvis"][..., 0].mean(0), UP)
    views = view_rows(filmed, result, keying, framing.cell) if filmed else []
    upper = performed.body if result.framing == "upper" else None
    side = SideView(figures, keying.floor, facing, framing.cell, upper, bool(result.cast))
    shot = ShotRow(figures, keying.shot, framing.cell).draw if keying.shot and figures.points.size else None
    return pose_sheet(result, figures, framing, cut, side, views, shot)


def _whole_sheet(
    result: Result, draft: Draft, keyings: Sequence[Keying], crops: Sequence[Crops], stills: Iterable[Array]
) -> Array:
    """`stills` has the pictures of each performer's keys in turn."""
    sheets, left = [], iter(stills)
    for part, keying, framing in zip(result.each(), keyings, crops, strict=True):
        cut = [framing.cut(number, image) for number, image in enumerate(islice(left, len(part.keys)))]
        sheets.append(_sheet(part, draft.filmed, keying, framing, cut))
    return (
        stacked(sheets, [f"Subject {subject}" for subject in result.subjects]) if result.cast else sheets[0]
    )


def _begun(stills: Iterable[Array]) -> Iterator[Array]:
    """Decode the first pictures now, while there is only Blender to wait for. Each is let go once used."""
    rest = iter(stills)
    ready = deque(islice(rest, STILLS_AHEAD))
    return chain((ready.popleft() for _ in range(len(ready))), rest)


def deliver(draft: Draft, project: Project, progress: Progress) -> Result:
    """Write all but `blocking.json` into the draft's folder. Blender works while pictures are drawn."""
    blender, blocked, filmed = project.blender, draft.blocked, draft.filmed
    _store_inputs(draft, project)
    with ThreadPoolExecutor(1) as pool:
        handwork = [draft.handwork, *(edits for _, edits in draft.partners)]
        keyed = blender.send(lambda session: session.key(blocked, handwork, project.rigs))
        company = [filmed, *(one for one, _ in draft.partners)] if filmed else []
        with progress.stage("Writing the review") as advance:
            stills = media.write_media(blocked, blocked.scene(), company, draft.pictures, advance)
            stills = _begun(stills)
            template()
        with progress.stage("Keying the rig"):
            character = project.character
            keyings = [replace(one, figures=with_others(one.figures, one.others)) for one in keyed()]
        with progress.stage("Saving"):
            return_freed_memory()  # a long clip's sheet needs more than anything else
            result, carry = _all_judged(draft, keyings, character)
            crops = [
                media.crops_of(
                    part, [part.scene(), *(one.solved for one in company[n : n + 1])], keying.figures
                )
                for n, (part, keying) in enumerate(zip(blocked.each(), keyings, strict=True))
            ]
            thumbnails = (
                previews(result, keyings[0].figures, crops[0]) if blocked.options.pose_assets else None
            )
            saved = blender.send(lambda session: session.save(result, thumbnails))
            as_png, as_jpeg = encoded(_whole_sheet(result, draft, keyings, crops, stills), pool)
            page = report(result, draft.title, carry, as_jpeg)
            (blocked.folder / files.REPORT).write_text(page, "utf-8", "replace")
            (blocked.folder / files.SHEET).write_bytes(as_png.result().data)
            saved()
    if formats := blocked.options.export:
        with progress.stage("Exporting"):
            blender.ask(lambda session: session.export(result, blocked.folder, Baking(formats)))
    return replace(result, measurements=result.measurements | {"seconds": progress.seconds})
