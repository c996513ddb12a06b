"""The least accelerated way from one place and speed to another: a cubic."""

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot, ease, norm

PROBES = np.linspace(0, 1, 5)


def cubic(start: Array, end: Array, leaving: Array, arriving: Array, share: Array) -> Array:
    """`leaving` and `arriving` are the velocities at its ends, times its duration."""
    return np.asarray(
        start + (end - start) * ease(share) + share * (1 - share) * (leaving * (1 - share) - arriving * share)
    )


def carried_on(
    start: Array,
    end: Array,
    leaving: Array,
    arriving: Array,
    since: Array,
    seconds: Seconds,
    lasting: Seconds,
) -> Array:
    """Return a cubic on which each end's velocity dies away within a time. Kept up, it would overshoot."""
    still, lasting = 0 * start, min(seconds, lasting)
    return np.asarray(
        cubic(start, end, still, still, since / seconds)
        + cubic(still, still, leaving * lasting, still, (since / lasting).clip(0, 1))
        + cubic(still, still, still, arriving * lasting, (1 + (since - seconds) / lasting).clip(0, 1))
    )


def effort(gap: Array, leaving: Array, arriving: Array, seconds: Array) -> Array:
    """Return the squared acceleration, over time, of a cubic that covers a gap between two velocities."""
    beyond, change = gap - (leaving + arriving) / 2 * seconds[..., None], arriving - leaving
    return np.asarray(12 * dot(beyond, beyond) / seconds**3 + dot(change, change) / seconds)


def top_speed(gap: Array, leaving: Array, arriving: Array, seconds: Array) -> Array:
    mean = gap / seconds[..., None]
    speeds = [
        norm(6 * u * (1 - u) * mean + (1 - u) * (1 - 3 * u) * leaving + u * (3 * u - 2) * arriving)
        for u in PROBES[1:-1]
    ]
    return np.asarray(np.max(speeds, 0))
