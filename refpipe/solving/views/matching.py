"""Whether a further view shows the same take, and when it can be believed. Lengths are in legs.

Only the motion and the sound are compared, so two silent takes at the very same pace pass as one.
"""

from collections.abc import Sequence

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot, norm, smooth
from refpipe.core.filmed.view import View
from refpipe.solving.lifter.features import RATE
from refpipe.solving.views.alignment import Alignment, Solo, aligned_at, misses
from refpipe.solving.views.syncing import SHORTEST_OVERLAP, likely_offsets, movement

# Two views show one take if their movements are this alike, and they agree for this share of the time.
SAME_MOVEMENT, MOSTLY_AGREE = 0.8, 0.6
# Any two walks are that alike. So a motion that is this like itself, this much later, must pass more:
REPEATS, PERIODS = 0.75, (0.5, 2.0)
# a closer likeness, for this long,
SAME_STEPS, ENOUGH_STEPS = 0.93, 1.8
# with the same offset in both halves of it, and the body on the same path.
SAME_TEMPO: Seconds = 0.025
SAME_PATH = 0.06
DELAYS = np.linspace(-0.12, 0.12, 61)  # seconds, that are tried on each half
# The sound's offset stands unless another is this much likelier: a take can be filmed twice to one tune.
SOUND_TRUSTED = 1.3
# A view counts fully while its rays miss by less than the first of these, and not at all from the second.
AGREES, DISAGREES = 0.035, 0.06
AGREEMENT_BLUR: Seconds = 0.25
FADE: Seconds = 0.04


def _alike(one: Array, other: Array) -> float:
    """Return 1 if two movements are the same, and 0 if one says nothing about the other."""
    return float(2 * dot(one, other).sum() / max((norm(one) ** 2 + norm(other) ** 2).sum(), 1e-9))


def _likeness(first: Solo, alignment: Alignment, moments: Array) -> float:
    theirs = alignment.sample(first.times[moments], movement(alignment.other.points))
    return _alike(movement(first.points)[moments], theirs @ alignment.turn.T)


def agreement(first: Solo, alignment: Alignment) -> Array:
    """Return how far the other view counts at each moment: not where it is absent, or shows
    something else.
    """
    shared, counts = alignment.shared(first), np.zeros(len(first.times))
    trust = first.visibility()[shared] * alignment.sample(first.times[shared], alignment.other.visibility())
    missed = abs(misses(first, first.rays(), alignment, shared)[0])
    misfit = smooth((missed * trust).sum(1) / np.maximum(trust.sum(1), 1e-9), AGREEMENT_BLUR * RATE)
    counts[shared] = ((DISAGREES - misfit) / (DISAGREES - AGREES)).clip(0, 1)
    # It fades in within its own time, so that the pose does not jump where it starts.
    return np.asarray(np.minimum(counts, (2 * smooth(counts, FADE * RATE) - 1).clip(0)))


def _repeats(first: Solo) -> bool:
    moving = movement(first.points)
    longest = min(PERIODS[1] * RATE, len(moving) - SHORTEST_OVERLAP * RATE)
    lags = range(int(PERIODS[0] * RATE), int(longest))
    return any(_alike(moving[lag:], moving[:-lag]) > REPEATS for lag in lags)


def _same_steps(first: Solo, alignment: Alignment) -> bool:
    shared = alignment.shared(first)
    if len(shared) < ENOUGH_STEPS * RATE or _likeness(first, alignment, shared) < SAME_STEPS:
        return False
    own, theirs = movement(first.points), movement(alignment.other.points) @ alignment.turn.T
    early, late = (
        max(DELAYS, key=lambda delay: _alike(own[half], alignment.sample(first.times[half] - delay, theirs)))
        for half in np.array_split(shared, 2)
    )
    travelling = first.reading.travelling or alignment.other.reading.travelling
    off_path = norm(misses(first, first.rays(), alignment, shared)[2]).mean()
    return bool(abs(late - early) <= SAME_TEMPO and (travelling or off_path <= SAME_PATH))


def _evidence(first: Solo, alignment: Alignment, on_motion_alone: bool) -> float:
    """Return how strongly an alignment says that the views show one take: 0 if they do not."""
    shared = alignment.shared(first)
    likeness = _likeness(first, alignment, shared)
    if likeness < SAME_MOVEMENT or agreement(first, alignment)[shared].mean() < MOSTLY_AGREE:
        return 0.0
    if on_motion_alone and _repeats(first) and not _same_steps(first, alignment):
        return 0.0
    # Length counts for little, or a walk would be matched a stride off wherever that overlaps more.
    return float(np.arctanh(min(likeness, 0.999)) * len(shared) ** 0.25)


def match(first: Solo, people: Sequence[Solo], view: View) -> Alignment | None:
    """Line another view up with the first by the likeliest of its people, unless none is the performer."""
    told = view.heard_offset if view.offset is None else view.offset
    best, strongest = None, 0.0
    for other in people:
        offsets = [] if told is None else [told]
        if view.offset is None:
            offsets += likely_offsets(first.times, first.points, other.times, other.points)
        for offset in offsets:
            if alignment := aligned_at(first, other, offset, view.offset is not None):
                trust = SOUND_TRUSTED if offset == told else 1
                if (evidence := _evidence(first, alignment, offset != told) * trust) > strongest:
                    best, strongest = alignment, evidence
    return best
