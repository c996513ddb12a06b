"""What the animator is told of a splice: where it was cut, what was made up, and what its takes warned of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from refpipe.core.caution import Caution, listed
from refpipe.core.contacts import Span
from refpipe.pipeline.splice.asked import Asked
from refpipe.splicing.join import Piece, Spliced

# A seam is more than a join if a joint hurries this much in it, or the hips rise or sink by this many legs.
MOST_HASTE, MOST_RISE = 1.5, 0.25
# Warnings that are of the rig, or are found on it, and so are found again if they still hold.
FOUND_AGAIN = {"self-intersection", "odd-size", "texture-missing"}
FEET = {"L": "left", "R": "right"}


def span_of(made: Spliced, first: int, last: int) -> Span:
    return Span(*made.blocking.timeline.time(np.array([first, last])).tolist())


def seams_of(takes: Sequence[Asked], made: Spliced) -> tuple[Span, ...]:
    """Return what was made up: now, and by an earlier splice that is among the takes."""
    seams = [(before.end + 1, after.start - 1) for before, after in pairwise(made.pieces)]
    for asked, piece in zip(takes, made.pieces, strict=True):
        seams += filter(None, (piece.shown(*seam) for seam in asked.result.seams))
    return tuple(span_of(made, *seam) for seam in sorted(seams))


def _cut(asked: Asked, piece: Piece, at_the_end: bool) -> str | None:
    frame, own, wanted = (
        (piece.end, piece.stretch.last, asked.last) if at_the_end else (piece.start, 0, asked.first)
    )
    if frame - piece.delay == own:
        return None
    return (
        f"{asked.name} {'ends' if at_the_end else 'starts'} on its frame {piece.in_take(frame)}, not {wanted}"
    )


def seam_notes(takes: Sequence[Asked], made: Spliced) -> Iterator[Caution]:
    for (earlier, before), (later, after) in pairwise(zip(takes, made.pieces, strict=True)):
        first, last = before.end + 1, after.start - 1
        frames = f"Frame {first} was" if first == last else f"Frames {first}-{last} were"
        feet = [f"the {FEET[side]}" for side in after.steps]
        steps = f", with a step of {listed(feet)} foot" * bool(feet)
        message = f"{frames} made up between {earlier.name} and {later.name}{steps}."
        if moved := [*filter(None, (_cut(earlier, before, True), _cut(later, after, False)))]:
            message += f" The cut was moved to where poses and feet agree best: {'; '.join(moved)}."
        span = span_of(made, first, last)
        yield Caution(
            "cut-moved" if moved else "seam-bridged", message, "", last - first + 1, span.start, span.end
        )


def far_seams(takes: Sequence[Asked], made: Spliced) -> Iterator[Caution]:
    motion = made.scene.lead
    for (earlier, before), (later, after) in pairwise(zip(takes, made.pieces, strict=True)):
        span = span_of(made, before.end, after.start)
        rise = float(np.ptp(motion.at(np.array([span.start, span.end])).hips[:, 2])) / motion.body.leg
        if after.haste > MOST_HASTE or rise > MOST_RISE:
            yield Caution(
                "seam-far",
                f"{earlier.name} ends far from the pose in which {later.name} starts, so the way between "
                "them is a plain blend, and may look mechanical.",
                "Cut where the poses are more alike, put a take of the move between them, or pose it.",
                round(after.haste, 2),
                span.start,
                span.end,
            )


def carried_warnings(takes: Sequence[Asked], made: Spliced) -> Iterator[Caution]:
    for asked, piece in zip(takes, made.pieces, strict=True):
        result = asked.result
        again = FOUND_AGAIN | {check["code"] for check in result.measurements.get("checks", ())}
        for warning in (one for one in result.warnings if one.code not in again):
            frames = (piece.start, piece.end) if asked.is_loop else piece.shown(*result.frames_of(warning))
            if frames:
                span = span_of(made, *frames)
                yield replace(
                    warning, message=f"In {asked.name}: {warning.message}", start=span.start, end=span.end
                )
