"""Handles that give the performance back between its keys."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from refpipe.blender.keying.curves import Channel
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.tidy import STILL
from refpipe.body.flight import flights
from refpipe.core.arrays import Array
from refpipe.core.blocking import Blocking

# A handle is drawn towards flat with this weight, against 1 for each frame that it shapes. That settles a
# handle between neighbouring keys, and keeps one from swinging wide for a small gain.
FLAT_PULL = 0.02
# A key within this many frames of the end of a flight is its take-off or its landing.
AT_THE_END = 1.5


def fitted_slopes(keys: Array, values: Array, frames: Array, wanted: Array, flat: Array) -> Array:
    """Return the slope at each key under which a Bezier curve comes nearest to `wanted` on `frames`.

    Keys that are `flat` get none.
    """
    before = (np.searchsorted(keys, frames, "right") - 1).clip(0, len(keys) - 2)
    gap = np.diff(keys)[before]
    share = (frames - keys[before]) / gap
    eased = (share**2 * (3 - 2 * share))[:, None]
    with_flat_handles = values[before] * (1 - eased) + values[before + 1] * eased
    effect, rows = np.zeros((len(frames), len(keys))), np.arange(len(frames))
    effect[rows, before] = gap * share * (1 - share) ** 2
    effect[rows, before + 1] = -gap * share**2 * (1 - share)
    effect[:, flat] = 0
    normal = effect.T @ effect + FLAT_PULL * np.eye(len(keys))
    return np.asarray(np.linalg.solve(normal, effect.T @ (wanted - with_flat_handles)))


def fit_handles(channel: Channel, performed: Channel) -> None:
    """Aim a channel's handles at the values that `performed` has on every frame. A hold stays still."""
    keys, frames = np.array(sorted(channel.points)), np.array(sorted(performed.points))
    values = np.array([channel.points[key].values for key in keys])
    wanted = np.array([performed.points[frame].values for frame in frames])
    if len(keys) < 2 or not np.ptp(values, axis=0).any():
        return
    # A quaternion may have gone the other way round, or an angle by a whole turn, between two keys.
    drift = values - wanted[np.searchsorted(frames, keys)]
    wanted = wanted + np.column_stack([np.interp(frames, keys, column) for column in drift.T])
    repeats = ~np.diff(values, axis=0).any(1)
    flat = np.r_[repeats, False] | np.r_[False, repeats]
    for key, slope in zip(keys.tolist(), fitted_slopes(keys, values, frames, wanted, flat), strict=True):
        channel.points[key] = replace(channel.points[key], slope=slope)


def fly_freely(performance: Performance, centre: Channel) -> None:
    """Give the hips a parabola through the keys of each flight."""
    blocking, frames = performance.blocking, np.array(sorted(centre.points))
    for start, end in flights(performance.motion):
        first, last = blocking.frame_of(start) - AT_THE_END, blocking.frame_of(end) + AT_THE_END
        keys = frames[(frames >= first) & (frames <= last)]
        values = np.array([centre.points[key].values for key in keys])
        if len(keys) < 3 or any((one == other).all() for one, other in pairwise(values)):
            continue
        bend, speed, _ = np.polyfit(keys - keys[0], values, 2)
        for key in keys.tolist():
            centre.points[key] = replace(centre.points[key], slope=speed + 2 * bend * (key - keys[0]))


def hold_still(blocking: Blocking, channels: Iterable[Channel]) -> None:
    """Flatten the handles at both ends of each hold, whatever speed the motion had there."""
    holds = [(hold.start, hold.end) for hold in blocking.holds if hold.kind != "double-support"]
    for channel, ends in product(channels, holds):
        points = [channel.points[frame] for frame in ends if frame in channel.points]
        if len(points) == 2 and np.allclose(points[0].values, points[1].values, atol=STILL):
            for frame, point in zip(ends, points, strict=True):
                channel.points[frame] = replace(point, slope=np.zeros_like(point.values))
