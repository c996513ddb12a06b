"""Slow motion that carries no tag: steps and falls that take longer than they can.

A ramp is found by its slow steps, which a walk straight at the lens hardly shows, and other action lacks.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from refpipe.core.arrays import Array, Seconds, dot, interpolate, norm, runs, smooth, unit
from refpipe.core.filmed.clip import Ramp, real_times
from refpipe.core.filmed.track import Track, body_height, middle, pairs

WALK_STEP, RUN_STEP = 0.54, 0.36  # usual seconds
# Nobody strides out this slowly, against the usual.
SLOWEST = 1.8
FACTORS = 2, 8  # the least and the most that phones slow by, in powers of two
GRAVITY = 9.81 / 1.72  # in body heights
CLOCK = 20.0  # samples a second
PICTURE_UP = 0, -1, 0
STRIDE_SMOOTHING = 1.5  # samples
# The feet are wide apart beyond this many metres, and this share of this percentile of their distances.
WIDE_METRES, WIDE_SHARE, WIDEST_PERCENTILE = 0.25, 0.55, 90
UNEVEN = 0.2  # steps whose lengths in time typically differ by more than this share are no gait
# Frames follow each other if they are under this many times this percentile of the gaps apart.
CLOSE_GAPS, SHORT_GAP_PERCENTILE = 1.5, 10
MOST_STRIDES_A_STEP = 3.5  # feet part and close once in a step, so they cover about two
# A runner's knee bends further than this, in this percentile of the frames.
RUNNING_KNEE, BENT_PERCENTILE = np.radians(80), 90

# The floor is this percentile of the lower ankle's place. In body heights: feet above it are in the air,
# and hips that rise this far make a jump.
FLOOR_PERCENTILE, AIRBORNE, LEAST_RISE = 70, 0.04, 0.06
SHORTEST_FLIGHT = 5  # samples: enough to tell a parabola from noise
STEADY_SIZE = 0.2  # the most that the logarithm of a jumper's size may change; more is a move in depth
OFF_PARABOLA = 0.06  # of the rise: the most that the hips may stray, as a root mean square

# In a speed ramp the whole body is at least this many times slower than elsewhere, and so are its steps
# against the usual.
LEAST_RAMP = 1.6
PACE_SPAN: Seconds = 0.1
STEADY_SAMPLES = 13  # a pace holds for about a step
BRIEF_SAMPLES = 20  # a shorter hurry within a ramp is a fault of the track
STILL = 20  # times slower than the quickest
# What a phone may slow by, each with how much better it must fit than the usual ones, as a logarithm.
RAMP_FACTORS = {2: 0.0, 3: 0.2, 4: 0.0, 5: 0.2, 8: 0.0, 10: 0.2}
ODD_STEP = 0.5  # a step counts as no further than this logarithm from the usual: it may be a stop


class Step(NamedTuple):
    taken: Seconds
    usual: Seconds  # for its kind: a walk or a run


def _clock(track: Track) -> Array:
    return np.arange(*track.span(track.seen), 1 / CLOCK)


def _left_foot_lead(world: Array, times: Array, clock: Array) -> Array:
    """Return how many metres the left ankle is ahead of the right."""
    hips, ankles = world[:, pairs("hip")], world[:, pairs("ankle")]
    left = interpolate(times, clock, smooth(interpolate(clock, times, hips[:, 0] - hips[:, 1]), CLOCK))
    return dot(ankles[:, 0] - ankles[:, 1], unit(np.cross(left, PICTURE_UP)))


def _step_moments(track: Track, clock: Array, lead: Array) -> tuple[Array, float]:
    """Return each moment at which the other foot gets well ahead, and the widest that the feet part."""
    times = track.times[track.seen]
    # Its size is taken before it is smoothed, so that swapped legs don't matter.
    apart, lead = smooth(np.interp(clock, times, abs(lead)), STRIDE_SMOOTHING), np.interp(clock, times, lead)
    wide = max(WIDE_METRES, WIDE_SHARE * np.percentile(apart, WIDEST_PERCENTILE))
    strides = [(first, stop) for first, stop in runs(apart > wide) if first > 0]
    leaders = np.sign([lead[first:stop].sum() for first, stop in strides])
    changed = np.diff(leaders, prepend=0) != 0
    return clock[[first for first, _ in strides]][changed], float(apart.max())


def _parting_speed(times: Array, lead: Array) -> float:
    """Return how fast the feet part and close, between frames that follow each other."""
    gaps = np.diff(times)
    close = gaps < CLOSE_GAPS * np.percentile(gaps, SHORT_GAP_PERCENTILE)
    return float(np.median(abs(np.diff(abs(lead)))[close] / gaps[close]))


def _usual_step(world: Array) -> Seconds:
    hips, knees, ankles = (world[:, pairs(joint)] for joint in ("hip", "knee", "ankle"))
    bends = np.arccos(dot(unit(knees - hips), unit(ankles - knees)).clip(-1, 1)).max(1)
    return RUN_STEP if np.percentile(bends, BENT_PERCENTILE) > RUNNING_KNEE else WALK_STEP


def step_seconds(track: Track) -> Step | None:
    """Return how long a step takes, if there are even steps."""
    times, world, clock = track.times[track.seen], track.world[track.seen], _clock(track)
    lead = _left_foot_lead(world, times, clock)
    moments, widest = _step_moments(track, clock, lead)
    if len(steps := np.diff(moments)) < 2:
        return None
    step = float(np.median(steps))
    uneven = np.median(abs(steps / step - 1)) > UNEVEN
    # Sparsely sampled steps, and footwork between two stances, look like slow steps, but the feet then move
    # too fast for them.
    aliased = _parting_speed(times, lead) > MOST_STRIDES_A_STEP * widest / step
    return None if uneven or aliased else Step(step, _usual_step(world))


def _fall_rate(times: Array, arc: Array) -> float | None:
    """Return the acceleration of hips at these heights, if they rise and fall freely."""
    curve = np.polyfit(times, arc, 2)
    rise = arc.max() - max(arc[0], arc[-1])
    misfit = norm(np.polyval(curve, times) - arc) / np.sqrt(len(arc))
    is_jump = curve[0] < 0 and rise > LEAST_RISE and misfit < OFF_PARABOLA * rise
    return float(-2 * curve[0]) if is_jump else None


def _slowing_of_jumps(points: Array, clock: Array) -> float | None:
    heights = body_height(points)
    height = np.median(heights)
    lower_ankle, hips = points[:, pairs("ankle"), 1].max(1), -middle(points, "hip")[:, 1] / height
    clearance = (np.percentile(lower_ankle, FLOOR_PERCENTILE) - lower_ankle) / height
    for first, stop in runs(clearance > AIRBORNE):
        whole_flight = first > 0 and stop < len(clock) and stop - first >= SHORTEST_FLIGHT
        steady = abs(np.log(heights[first:stop] / height)).max() < STEADY_SIZE
        if (
            whole_flight
            and steady
            and (fall := _fall_rate(clock[first:stop] - clock[first], hips[first:stop]))
        ):
            return float(np.sqrt(GRAVITY / fall))
    return None


def slow_motion_factor(track: Track) -> int | None:
    """Return 2, 4 or 8 if the clip seems to play that many times slower than life."""
    clock = _clock(track)
    if len(clock) < CLOCK:
        return None
    slowing = step.taken / step.usual if (step := step_seconds(track)) else None
    if slowing is None and track.background is None:
        points = interpolate(clock, track.times[track.seen], track.points[track.seen])
        slowing = _slowing_of_jumps(points, clock)
    if slowing is None or slowing < SLOWEST:
        return None
    return int(np.clip(2 ** np.round(np.log2(slowing)), *FACTORS))


def _swing(track: Track, places: Array, clock: Array, over: Seconds) -> Array:
    """Return how far the limbs move in this time about each tick, whether or not their sides swap."""
    joints = np.stack([places[track.seen][:, pairs(name)] for name in ("knee", "ankle", "elbow", "wrist")], 1)
    before, after = (interpolate(clock + way * over / 2, track.times[track.seen], joints) for way in (-1, 1))
    return np.minimum(*(norm(after[:, :, ::order] - before).sum(-1) for order in (1, -1))).sum(-1)


def _pace(track: Track, clock: Array, over: Seconds) -> Array:
    """The picture is steadier, and the 3D guess is the same from any side and under any pan: take both."""
    height = np.interp(clock, track.times[track.seen], body_height(track.points[track.seen]))
    return np.sqrt(
        _swing(track, track.points, clock, over) / height * _swing(track, track.world, clock, over)
    )


def _ramp_over(track: Track, span: tuple[Seconds, Seconds], by_pace: float) -> Ramp | None:
    """Return the ramp that makes even steps of a usual length out of these, if there is one."""
    clock = _clock(track)
    lead = _left_foot_lead(track.world[track.seen], track.times[track.seen], clock)
    moments, _ = _step_moments(track, clock, lead)
    slow_steps = np.diff(moments[(moments > span[0]) & (moments < span[1])])
    if not 0 < len(slow_steps) < len(moments) - 1:  # steps must go on outside it
        return None

    def misfit(ramp: Ramp) -> float:
        steps = np.log(np.diff(real_times(moments, [ramp])))
        uneven = abs(steps - np.median(steps)).clip(max=ODD_STEP).sum()
        return uneven + abs(np.log(ramp.factor / by_pace)) + RAMP_FACTORS[int(ramp.factor)]

    ramp = min((Ramp(factor, *span) for factor in RAMP_FACTORS), key=misfit)
    steps, usual = np.diff(real_times(moments, [ramp])), _usual_step(track.world[track.seen])
    is_gait = np.median(abs(steps / np.median(steps) - 1)) < UNEVEN and np.median(steps) < SLOWEST * usual
    return ramp if is_gait and np.median(slow_steps) > LEAST_RAMP * usual else None


def speed_ramps(track: Track) -> list[Ramp]:
    """Return the stretches of a walk or a run that play slower than the rest, and than anybody steps."""
    clock = _clock(track)
    if len(clock) < CLOCK:
        return []
    # Not with scipy, whose loading would be a fifth of a second run.
    padded = np.pad(_pace(track, clock, PACE_SPAN), STEADY_SAMPLES // 2, "symmetric")
    pace = np.median(sliding_window_view(padded, STEADY_SAMPLES), 1)
    if not (is_slow := pace * LEAST_RAMP < pace.max()).any():
        return []
    slow = max(np.median(pace[is_slow]), pace.max() / STILL)
    usual = np.median(pace[pace > (slow + pace.max()) / 2])
    ramps = []
    is_slow = pace < np.sqrt(slow * usual)
    for (_, hurries), (slows, _) in pairwise(runs(is_slow)):
        is_slow[hurries:slows] = slows - hurries < BRIEF_SAMPLES
    for first, stop in runs(is_slow):
        start, end = clock[first] if first else track.times[0], [*clock, track.times[-1]][stop]
        # Over a time that is as much longer, the tracker's jitter counts for as little.
        by_pace = usual / np.median(_pace(track, clock[first:stop], PACE_SPAN * usual / slow)) * usual / slow
        ramps.append(_ramp_over(track, (round(float(start), 2), round(float(end), 2)), by_pace))
    return [ramp for ramp in ramps if ramp]
