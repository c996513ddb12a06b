"""`refpipe export`: bake a saved .blend."""

from dataclasses import dataclass
from pathlib import Path

from refpipe.core.caution import Caution
from refpipe.pipeline.jobs.several import refuse_several
from refpipe.results.files import patiently
from refpipe.results.publish import hand_out
from refpipe.results.result import BLEND, Result
from refpipe.results.workshop import claim
from refpipe.runtime.blender import BlenderProcess


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    notes: list[Caution]


def export_result(
    result: Result,
    formats: tuple[str, ...],
    fps: float | None,
    in_place: bool,
    blender: BlenderProcess,
) -> Exported:
    if in_place:
        refuse_several(result, "--in-place")
    with claim(result.folder) as workshop:
        names, baking_notes = blender.ask(
            lambda session: session.export(result, workshop.folder, formats, fps, in_place)
        )
        # They are named after the file that they come from, so a spline pass does not replace a blocking.
        renamed = [result.blend.stem + name.removeprefix(Path(BLEND).stem) for name in names]
        for name, new in zip(names, renamed, strict=True):
            patiently((workshop.folder / name).replace, workshop.folder / new)
        files, notes = hand_out(workshop, renamed)
    return Exported(files, [*baking_notes, *notes])
