"""One foot through a move: where it stands, and how it swings from each place to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from refpipe.body.feet import ankle_over_ball, ankles_of, flat_foot, roll_of
from refpipe.core.arrays import Array, ease, interpolate
from refpipe.core.contacts import INSTANT
from refpipe.core.rotations import LEFT, UP, about, apply, from_vector, heading, inverse, to_vector, wrapped
from refpipe.core.skeleton import SIDES, Side
from refpipe.cycles.moves.ends import FAR, End, Print, clock
from refpipe.cycles.moves.timing import Timing

FLATTEST = 0.35  # the share of a gait's stance at which its foot is as flat as it gets
EARLIER_COUNTS = (3, 1)
LEAST_LIFT = 0.025  # legs, in the middle of any swing
# A foot is told by these: the share of the way to its next print, how far it is off the line to that,
# sideways and up, its roll, its turn from the way that it stands, and what else it is tipped by, as a vector.
ALONG, ASIDE, ABOVE, ROLL, TURN = range(5)
TIPPED, TOLD = slice(5, 8), 8


@dataclass(frozen=True)
class Footwork:
    ankle: Array
    foot: Array  # rotations
    turn: Array  # about the vertical, from print to print


def _entered(print_: Print, turn: float, offset: Array, timing: Timing) -> Print:
    """Put a print of the last loop where the move ends."""
    ball = apply(about(UP, turn), print_.ball) + offset
    return Print(print_.start + timing.seconds, print_.end + timing.seconds, ball, print_.turn + turn)


def distance(timing: Timing, entered: End, places: Array) -> float:
    """Return how far ahead the last loop starts, if its prints are to be about where the shape's land.

    The earlier of its two counts for more, since the body is faster then, and has less choice.
    """
    last = {step.side: (step, place) for step, place in zip(timing.steps, places, strict=True)}
    ahead = [
        (step.lands, next(one.ball[1] for one in entered.prints(step.side) if one.end > -INSTANT) - place)
        for step, place in last.values()
        if step.lands < timing.seconds + INSTANT
    ]
    return float(np.average([far for _, far in sorted(ahead)], weights=EARLIER_COUNTS[: len(ahead)]))


def footprints(
    side: Side, timing: Timing, ends: tuple[End, End], places: Array, turn: float, offset: Array
) -> list[Print]:
    """Return the first loop's prints, then the move's, then the last loop's.

    `places` has how far along Y each of the shape's steps lands, for those that neither loop decides.
    """
    before = [one for one in ends[0].prints(side) if one.start < INSTANT]
    after = [_entered(one, turn, offset, timing) for one in ends[1].prints(side) if one.end > -INSTANT]
    prints, first, last = before[-3:], before[-1], after[0]
    steps = [(step, place) for step, place in zip(timing.steps, places, strict=True) if step.side == side]
    for step, place in steps:
        prints[-1] = replace(prints[-1], end=step.lifts) if step.lifts > 0 else prints[-1]
        if step is steps[-1][0]:
            prints.append(replace(last, start=step.lands) if step.lands < timing.seconds + INSTANT else last)
        else:
            share = float(np.interp(step.lands, timing.times, timing.going))
            ball = np.array([first.ball[0] + (last.ball[0] - first.ball[0]) * share, place, 0])
            prints.append(Print(step.lands, FAR, ball, first.turn + (last.turn - first.turn) * share))
    return prints + after[1:3]


def _events(prints: Sequence[Print]) -> Array:
    return np.array([time for one in prints for time in (one.start, one.end)])


def _balls(end: End, side: Side) -> tuple[Array, Array, Array, Array]:
    """Return a loop's foot as the print that it would have if it were put flat, its roll, turn and tip."""
    foot = end.motion.pose[f"foot.{side}"]
    roll = roll_of(foot, flat := flat_foot(foot))
    ankle = ankles_of(end.motion)[:, SIDES.index(side)]
    tipped = to_vector(inverse(flat @ about(LEFT, roll)) @ foot)
    return ankle - ankle_over_ball(end.motion.body, flat, roll), roll, heading(foot), tipped


def _as_in_gait(side: Side, timing: Timing, prints: list[Print], end: End, is_first: bool) -> Array:
    """Return the foot as this gait would swing it between these prints."""
    own = end.prints(side)
    if is_first:
        own = own[max(sum(one.start < INSTANT for one in own) - 3, 0) :][: len(prints)]
    else:
        own = own[: sum(one.end <= -INSTANT for one in own) + 3][-len(prints) :]
    # The far loop's own prints may outnumber those that this one has to spare, and there it has no say.
    prints = prints[: len(own)] if is_first else prints[-len(own) :]
    at, alike = (0.0, timing.frame) if is_first else (timing.seconds, timing.seconds - timing.frame)
    times = clock(timing.times, _events(prints), _events(own), at, alike)
    # A foot that stays, for an idle, stays flat.
    flat = [one.start + FLATTEST * (one.end - one.start) for one in (own[0], own[-1])]
    times = times.clip(flat[0], flat[1])
    ball, roll, turn, tipped = (interpolate(times, end.motion.times, curve) for curve in _balls(end, side))
    told = np.zeros((len(times), TOLD))
    told[:, ROLL], told[:, TIPPED] = roll, tipped
    for (one, other), (left, next_) in zip(pairwise(prints), pairwise(own), strict=True):
        now, gone = one.swings_to(other, timing.times), ball - left.ball
        told[now, ALONG] = gone[now, 1] / (next_.ball[1] - left.ball[1])
        told[now, ASIDE], told[now, ABOVE] = gone[now, 0], gone[now, 2]
        told[now, TURN] = wrapped(turn[now] - left.turn)
    return told


def _as_from_a_stand(side: Side, timing: Timing, prints: list[Print], idle: End) -> Array:
    """Return the foot as the shape swings it."""
    column, told = SIDES.index(side), np.zeros((len(timing.times), TOLD))
    stood = np.interp(0, idle.motion.times, _balls(idle, side)[1])
    roll = timing.of_foot(timing.shape.roll[:, column], side) * timing.left * (1 - timing.arrived)
    lift = timing.of_foot(timing.shape.lift[:, column], side)
    is_free = np.zeros(len(roll))
    for one, other in pairwise(prints):
        share = (timing.times - one.end) / (other.start - one.end)
        now = one.swings_to(other, timing.times)
        raised = lift - np.interp(share, [0, 1], np.interp([one.end, other.start], timing.times, lift))
        told[now, ALONG] = ease(share[now])
        told[now, ABOVE] = np.maximum(raised, LEAST_LIFT * np.sin(np.pi * share))[now] * idle.motion.body.leg
        is_free = np.maximum(is_free, ease(1 - np.maximum(-share, share - 1).clip(0) * 2))
    # A foot rolls only around its swings. What is measured at other times is noise, and would rock it.
    told[:, ROLL] = stood + roll * is_free
    return told


def _as_the_loops_step(timing: Timing, prints: list[Print], ends: tuple[End, End], along: Array) -> Array:
    """A run's foot is in the air at its first pose, and must be on its way to the loop's own print there."""
    moved, times = np.zeros((len(along), 3)), timing.times
    for one, other in pairwise(prints):
        now, missed = one.swings_to(other, times), one.ball - other.ball
        if one.end < 0 < other.start:
            missed[1] -= ends[0].speed * ends[0].seconds
            moved[now] = np.outer(along * (1 - ease(times / other.start)), missed)[now]
        elif one.end < timing.seconds < other.start - INSTANT:
            missed[1] -= ends[1].speed * ends[1].seconds
            moved[now] = np.outer((along - 1) * ease((times - one.end) / (timing.seconds - one.end)), missed)[
                now
            ]
    return moved


def footwork(side: Side, timing: Timing, ends: tuple[End, End], prints: list[Print]) -> Footwork:
    told = np.zeros((len(timing.times), TOLD))
    for end, share, is_first in zip(ends, (1 - timing.going, timing.going), (True, False), strict=True):
        own = (
            _as_in_gait(side, timing, prints, end, is_first)
            if end.is_gait
            else _as_from_a_stand(side, timing, prints, end)
        )
        told += own * share[:, None]
    last = (np.searchsorted([one.start - INSTANT for one in prints], timing.times) - 1).clip(0)
    coming, stood = np.minimum(last + 1, len(prints) - 1), np.array([[*one.ball, one.turn] for one in prints])
    place = stood[last] + (stood[coming] - stood[last]) * told[:, ALONG, None]
    ball = place[:, :3] + np.outer(told[:, ASIDE], LEFT) + np.outer(told[:, ABOVE], UP)
    ball += _as_the_loops_step(timing, prints, ends, told[:, ALONG])
    flat = about(UP, place[:, 3] + told[:, TURN])
    ankle = ball + ankle_over_ball(ends[0].motion.body, flat, told[:, ROLL])
    return Footwork(ankle, flat @ about(LEFT, told[:, ROLL]) @ from_vector(told[:, TIPPED]), place[:, 3])
