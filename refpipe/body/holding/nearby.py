"""Solve again only as far as a change can reach, and leave the rest of a motion exactly as it is."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from refpipe.body.holding.step import REACHES
from refpipe.core.arrays import Array, ease, runs
from refpipe.core.contacts import Span
from refpipe.core.motion import Motion
from refpipe.core.rotations import mix
from refpipe.core.skeleton import PARTS, Pose


def _widened(span: Span) -> Span:
    return Span(span.start - REACHES, span.end + REACHES)


def _moved_by(motion: Motion, changed: Iterable[Span]) -> list[Span]:
    """A contact or a prop that a change reaches settles anew over all of its span."""
    near = list(map(_widened, changed))
    holding: list[Span] = [*motion.contacts, *motion.props]
    return [*near, *(one for one in holding if any(one.overlaps(span.start, span.end) for span in near))]


def _shares(times: Array, spans: list[Span]) -> Array:
    """Return how much of a new solve each sample takes: all that the spans reach, and then ever less."""
    away = np.min([abs(times - times.clip(span.start, span.end)) for span in spans], 0)
    return 1 - ease(away / REACHES - 1)


def solved_near(motion: Motion, changed: Iterable[Span], solve: Callable[[Motion], Motion]) -> Motion:
    """Apply `solve`, which may change poses and targets, to a motion that held until it was `changed`."""
    if not (moved := _moved_by(motion, changed)):
        return motion
    shares, hips, turns = _shares(motion.times, moved), motion.pose.hips.copy(), motion.pose.rotations.copy()
    contacts = motion.contacts
    for first, stop in runs(shares > 0):
        within, share = slice(first, stop), shares[first:stop, None]
        # The contacts beyond it still say where the ground is.
        solved = solve(replace(motion.part(within), contacts=contacts))
        hips[within] += (solved.pose.hips - hips[within]) * share
        turns[within] = mix(turns[within], solved.pose.rotations, np.tile(share, len(PARTS)))
        wholly_new = solved.times[share[:, 0] == 1]
        contacts = tuple(
            new if old.covers(wholly_new).any() else old
            for old, new in zip(contacts, solved.contacts, strict=True)
        )
    return replace(motion, pose=Pose(hips, turns), contacts=contacts)
