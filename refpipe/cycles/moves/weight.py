"""The hips through a move: the shape's own path, carried over the prints that the feet really make."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from refpipe.core.arrays import Array, Seconds, ease, smooth
from refpipe.core.contacts import INSTANT
from refpipe.core.skeleton import SIDES, Side
from refpipe.cycles.moves.ends import End, Print
from refpipe.cycles.moves.timing import Timing, between

# The hips take this long to follow a foot that is not where the shape has it. Their speed ahead gives less.
FOLLOWS, FOLLOWS_AHEAD = 0.13, 0.25
SPEED_BLUR: Seconds = 0.08
# In legs over the ankle: the hips of someone who stands straight, and the lowest that any crouch goes.
STRAIGHT, DEEPEST = 0.99, 0.35


def stretched(timing: Timing, tempo: Array, ends: tuple[End, End]) -> tuple[Array, Array]:
    """Return the shape's path and its prints in metres, at the loops' speeds. The stance's come first."""
    shape, leg = timing.shape, ends[0].motion.body.leg
    path, balls = timing.of(shape.path) * leg, np.array([*shape.stance, *(step.ball for step in shape.steps)])
    paces = zip(ends, tempo[[0, -1]], shape.speeds, strict=True)
    if not (own := [end.speed * slower / speed for end, slower, speed in paces if end.is_gait]):
        return path, balls * leg
    # It is the speed that is kept, and not the distance, or rounding to frames would make the body surge.
    longer = between(shape, own)
    speed = smooth(np.gradient(shape.path[:, 1], shape.times), SPEED_BLUR / shape.times[1]) * longer / tempo
    path[:, 1] = cumulative_trapezoid(timing.of(speed), timing.times, initial=0)
    path[:, 1] -= np.interp(0, timing.times, path[:, 1])
    was, now = ([0, 0, *(step.lands for step in steps)] for steps in (shape.steps, timing.steps))
    # However long a step is, a leg reaches no further ahead of the hips than the shape's does.
    reach = np.minimum(np.interp(was, shape.times, longer), leg)
    ahead = (balls[:, 1] - np.interp(was, shape.times, shape.path[:, 1])) * reach
    return path, np.column_stack([balls[:, 0] * leg, np.interp(now, timing.times, path[:, 1]) + ahead])


def _off_the_shape(timing: Timing, balls: Array, prints: dict[Side, list[Print]]) -> tuple[Array, Array]:
    """Return how far the feet that bear the body are from the shape's, and whether any does."""
    off, count = np.zeros((len(timing.times), 2)), np.zeros(len(timing.times))
    for column, side in enumerate(SIDES):
        theirs = [balls[column], *(b for b, s in zip(balls[2:], timing.steps, strict=True) if s.side == side)]
        first = sum(one.start < INSTANT for one in prints[side]) - 1
        for one, ball in zip(prints[side][first:], theirs, strict=False):
            now = (timing.times > one.start - INSTANT) & (timing.times < one.end + INSTANT)
            off[now] += one.ball[:2] - ball
            count += now
    return off / np.maximum(count, 1)[:, None], count > 0


def over_the_feet(
    timing: Timing,
    shaped: Array,
    balls: Array,
    prints: dict[Side, list[Print]],
    in_loops: Array,
    travels: bool,
) -> Array:
    """Return the hips over the ground. They speed up and slow down as the shape's do, and meet the loops'."""
    times, (off, is_borne) = timing.times, _off_the_shape(timing, balls, prints)
    ends = np.searchsorted(times, [-INSTANT, timing.seconds - INSTANT])
    if travels:  # a manner carries its hips further ahead of its feet than the shape does, or further behind
        off[:, 1] += np.interp(timing.going, [0, 1], (in_loops - shaped - off)[ends, 1])
    is_free = (times > timing.frame + INSTANT) & (times < timing.seconds - timing.frame - INSTANT)
    change, bends = in_loops - shaped, np.diff(np.eye(len(times)), 2, axis=0)[ends[0] : ends[1] - 1]
    for axis, follows in enumerate((FOLLOWS, FOLLOWS_AHEAD if travels else FOLLOWS)):
        rows = np.vstack([bends * (follows / (times[1] - times[0])) ** 2, np.eye(len(times))[is_borne]])
        wanted = np.r_[np.zeros(len(bends)), off[is_borne, axis]] - rows[:, ~is_free] @ change[~is_free, axis]
        free = rows[:, is_free]
        change[is_free, axis] = np.linalg.solve(free.T @ free, free.T @ wanted)
    return np.asarray(shaped + change)


def height(timing: Timing, in_loops: Array, end: End) -> Array:
    """A body that is carried low has less room to sink, and straightens its legs to jump."""
    body, rise = end.motion.body, timing.added(timing.shape.rise)
    stands = (in_loops - body.ankle_height) / body.leg
    rise = np.where(rise < 0, rise * ((stands - DEEPEST) / (STRAIGHT - DEEPEST)).clip(0, 1), rise)
    if moments := jump_of(timing):
        crouches, leaves, lands, sinks = moments
        pushed = ease((timing.times - crouches) / (leaves - crouches))
        rise += (STRAIGHT - stands) * pushed * ease((sinks - timing.times) / (sinks - lands))
    return np.asarray(in_loops + rise * body.leg)


def jump_of(timing: Timing) -> tuple[Seconds, Seconds, Seconds, Seconds] | None:
    """Return when a jump is lowest, takes off, lands, and is lowest again."""
    first, second = timing.steps[:2]
    if first.lands != second.lands:
        return None
    rise, times = timing.added(timing.shape.rise), timing.times
    before, after = (times[now][rise[now].argmin()] for now in (times < first.lifts, times > first.lands))
    return float(before), first.lifts, first.lands, float(after)
