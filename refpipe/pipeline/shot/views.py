"""The further views of a take: what to say of them, and their rows of the sheet."""

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.filmed.clip import fitted
from refpipe.core.motion import Camera
from refpipe.footage.encode import conformed
from refpipe.pipeline.shot.filmed import Filmed, Further
from refpipe.results.blocked import Keying, Plan
from refpipe.results.figures import Figures
from refpipe.review.view_rows import framed, view_cell

PICTURE_PX = 854


def view_cautions(filmed: Filmed) -> tuple[list[Caution], list[Caution]]:
    """Return a warning for each view that was left out, and a note for each that was used."""
    warnings, notes = [], []
    for view in filmed.further:
        if match := view.match:
            message = (
                f"The view {view.name} starts at {match.offset:+.3f} s, and helps from {match.start:.2f} to "
                f"{match.end:.2f} s."
            )
            notes.append(Caution("view-used", message, "", round(match.offset, 3)))
        else:
            reason = "does not seem to show this take" if view.capture else "shows nobody who can be followed"
            advice = (
                "Film the same moment from both phones, with the performer the largest person in each. For a "
                "steady walk or run with no sound, give --view-offset."
            )
            warnings.append(Caution("view-unmatched", f"{view.name} {reason}, so it was left out.", advice))
    return warnings, notes


def _row(view: Further, camera: Camera, plan: Plan, figures: Figures, cell: tuple[int, int]) -> list[Array]:
    assert view.capture
    assert view.match
    clip, size = view.capture.clip, fitted(view.capture.clip.size, PICTURE_PX)
    framing = framed(figures, camera, size, cell)
    times = np.array([key.pose_time for key in plan.keys]) - view.match.offset
    shown = (times >= -1 / clip.fps) & (times <= clip.duration)
    pictures = conformed(clip, np.maximum.accumulate(times[shown]), size)
    return [
        view_cell(figures, camera, framing, size, number, next(pictures) if there else None, view.name)
        for number, there in enumerate(shown)
    ]


def view_rows(
    filmed: Filmed, plan: Plan, keying: Keying, figures: Figures, cell: tuple[int, int]
) -> list[list[Array]]:
    used = [view for view in filmed.further if view.match]
    return [
        _row(view, camera, plan, figures, cell)
        for view, camera in zip(used, keying.other_cameras, strict=True)
    ]
