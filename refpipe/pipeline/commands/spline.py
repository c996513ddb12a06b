"""`refpipe spline`: the animator's saved blocking, splined into a file beside it."""

from dataclasses import dataclass
from pathlib import Path

from refpipe.core.caution import Caution
from refpipe.results.publish import hand_out
from refpipe.results.result import BLEND, SPLINED, Result
from refpipe.results.workshop import claim
from refpipe.runtime.blender import BlenderProcess


@dataclass(frozen=True)
class Splined:
    file: Path
    notes: list[Caution]


def spline_result(result: Result, blender: BlenderProcess) -> Splined:
    # Each file has a spline pass of its own, so that one does not replace another's.
    name = SPLINED if result.saved_as == BLEND else f"splined.{result.blend.stem}.blend"
    with claim(result.folder) as workshop:
        made = blender.ask(lambda session: session.spline(result, workshop.folder / name))
        (file,), notes = hand_out(workshop, [name])
    return Splined(file, [*made, *notes])
