"""The further views of a take: what to say of them, and their rows of the sheet."""

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.filmed.clip import fitted
from refpipe.core.scene import Camera
from refpipe.footage.encode import conformed
from refpipe.pipeline.shot.filmed import Filmed, Further
from refpipe.results.answers import Figures, Keying
from refpipe.results.blocked import Blocked
from refpipe.review.view_rows import framed, view_cell

PICTURE_PX = 854
LEAST_PARALLAX = 0.1  # which is about 20 degrees between the two


def view_cautions(filmed: Filmed) -> tuple[list[Caution], list[Caution]]:
    """Return a warning for each view that was left out or is of no help, and a note for each that helps."""
    warnings, notes = [], []
    for view in filmed.further:
        if (match := view.match) and match.parallax < LEAST_PARALLAX:
            message = f"{view.source.name} is filmed from nearly the same angle, so it shows no more depth."
            advice = "Stand the second phone about a quarter of the way round the performer."
            warnings.append(Caution("view-same-angle", message, advice, round(match.parallax, 2)))
        elif match:
            message = (
                f"The view {view.source.name} starts at {match.offset:+.3f} s, and helps from "
                f"{match.start:.2f} to {match.end:.2f} s."
            )
            notes.append(Caution("view-used", message, "", round(match.offset, 3)))
        else:
            reason = "does not seem to show this take" if view.capture else "shows nobody who can be followed"
            advice = (
                "Film the same moment from both phones, with the performer the largest person in each. For a "
                "steady walk or run with no sound, give --view-offset."
            )
            warnings.append(
                Caution("view-unmatched", f"{view.source.name} {reason}, so it was left out.", advice)
            )
    return warnings, notes


def _row(
    view: Further, camera: Camera, blocked: Blocked, figures: Figures, cell: tuple[int, int]
) -> list[Array]:
    assert view.capture
    assert view.match
    clip, size = view.capture.clip, fitted(view.capture.clip.size, PICTURE_PX)
    framing = framed(figures, camera, size, cell)
    times = np.array([key.pose_time for key in blocked.keys]) - view.match.offset
    shown = (times >= -1 / clip.fps) & (times <= clip.duration)
    pictures = conformed(clip, np.maximum.accumulate(times[shown]), size)
    return [
        view_cell(figures, camera, framing, size, number, next(pictures) if there else None, view.source.name)
        for number, there in enumerate(shown)
    ]


def view_rows(filmed: Filmed, blocked: Blocked, keying: Keying, cell: tuple[int, int]) -> list[list[Array]]:
    used = [view for view in filmed.further if view.match]
    return [
        _row(view, camera, blocked, keying.figures, cell)
        for view, camera in zip(used, keying.other_cameras, strict=True)
    ]
