"""Slow motion that carries no tag: steps and falls that take longer than they can."""

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot, interpolate, norm, runs, smooth, unit
from refpipe.core.track import Track, body_height, pairs

WALK_STEP, RUN_STEP = 0.54, 0.36  # usual seconds
# Nobody strides out this slowly, against the usual.
SLOWEST = 1.8
GRAVITY = 9.81 / 1.72  # in body heights
CLOCK = 20.0


def step_seconds(track: Track) -> tuple[Seconds, Seconds] | None:
    """Return how long a step takes, and how long one of its kind usually does, if there are even steps."""
    times, world = track.times[track.seen], track.world[track.seen]
    clock = np.arange(times[0], times[-1], 1 / CLOCK)
    hips, knees, ankles = (world[:, pairs(joint)] for joint in ("hip", "knee", "ankle"))
    left = interpolate(times, clock, smooth(interpolate(clock, times, hips[:, 0] - hips[:, 1]), CLOCK))
    lead = dot(ankles[:, 0] - ankles[:, 1], unit(np.cross(left, [0, -1, 0])))
    gaps = np.diff(times)
    close = gaps < 1.5 * np.percentile(gaps, 10)
    pace = float(np.median(abs(np.diff(abs(lead)))[close] / gaps[close]))
    # Its size is taken before it is smoothed, so that swapped legs don't matter.
    apart, lead = smooth(np.interp(clock, times, abs(lead)), 1.5), np.interp(clock, times, lead)
    wide = [span for span in runs(apart > max(0.25, 0.55 * np.percentile(apart, 90))) if span[0] > 0]
    sides = np.sign([lead[first:stop].sum() for first, stop in wide])
    steps = np.diff(
        [clock[first] for (first, _), new in zip(wide, np.diff(sides, prepend=0), strict=True) if new]
    )
    if len(steps) < 2 or np.median(abs(steps / np.median(steps) - 1)) > 0.2:
        return None
    # Quick steps that are sampled sparsely look like slow ones, but between close frames the feet move
    # too far.
    if pace > 5 * apart.max() / np.median(steps):
        return None
    bends = np.arccos(dot(unit(knees - hips), unit(ankles - knees)).clip(-1, 1)).max(1)
    running = np.percentile(bends, 90) > np.radians(80)
    return float(np.median(steps)), RUN_STEP if running else WALK_STEP


def _from_jumps(points: Array, clock: Array) -> float | None:
    height = np.median(body_height(points))
    lowest, hips = points[:, pairs("ankle"), 1].max(1), -points[:, pairs("hip"), 1].mean(1) / height
    for first, stop in runs((np.percentile(lowest, 70) - lowest) / height > 0.04):
        if first and stop < len(clock) and stop - first > 4:
            times, arc = clock[first:stop] - clock[first], hips[first:stop]
            curve = np.polyfit(times, arc, 2)
            rise = arc.max() - max(arc[0], arc[-1])
            steady = abs(np.log(body_height(points[first:stop]) / height)).max() < 0.2
            if (
                curve[0] < 0
                and rise > 0.06
                and steady
                and norm(np.polyval(curve, times) - arc) < 0.06 * rise * len(arc) ** 0.5
            ):
                return float(np.sqrt(GRAVITY / (-2 * curve[0])))
    return None


def slow_motion_factor(track: Track) -> int | None:
    """Return 2, 4 or 8 if the clip seems to play that many times slower than life."""
    times = track.times[track.seen]
    clock = np.arange(times[0], times[-1], 1 / CLOCK)
    if len(clock) < CLOCK:
        return None
    factor = step[0] / step[1] if (step := step_seconds(track)) else None
    if factor is None and track.background is None:
        factor = _from_jumps(interpolate(clock, times, track.points[track.seen]), clock)
    return None if factor is None or factor < SLOWEST else int(2 ** np.clip(np.round(np.log2(factor)), 1, 3))
